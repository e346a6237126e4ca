// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stack/runtime/remote.h"
#include "util/alloc.h"
#include "util/bytes.h"

#define MAX_CACHED_PAGES	4096
/* A long read costs as much of the allowance as one short read for each of these. */
#define BYTES_PER_READ		64
/* What a page that is not cached costs. */
#define READS_PER_FETCH		128

void remote_begin(struct remote *remote, u64 allowance)
{
	remote->allowance = allowance;
	remote->failed = false;
}

void remote_forget(struct remote *remote)
{
	hashmap_clear(&remote->pages, free);
}

/* NULL if the page cannot be read. */
static const u8 *get_page(struct remote *remote, u64 start)
{
	static u8 block[(1 + REMOTE_MAX_PAGES_AHEAD) * REMOTE_PAGE_SIZE];
	const u8 *page = hashmap_get(&remote->pages, &start, sizeof(start));
	ssize_t size;

	if (page || !start)
		return page;
	if (remote->pages.count >= MAX_CACHED_PAGES)
		remote_forget(remote);
	remote->allowance -= min_u64(remote->allowance, READS_PER_FETCH);
	size = remote->read(remote->context, start, block,
			    (1 + remote->pages_ahead) * REMOTE_PAGE_SIZE);
	for (size_t at = 0; (ssize_t)(at + REMOTE_PAGE_SIZE) <= size; at += REMOTE_PAGE_SIZE) {
		u64 address = start + at;
		struct hashmap_entry *entry = hashmap_insert(&remote->pages, &address,
							     sizeof(address));

		entry->value = entry->value ?: xmemdup(block + at, REMOTE_PAGE_SIZE);
	}
	return hashmap_get(&remote->pages, &start, sizeof(start));
}

bool remote_expect(struct remote *remote, bool condition)
{
	remote->failed |= !condition;
	return !remote->failed;
}

bool remote_try(struct remote *remote, u64 address, void *data, size_t size)
{
	u64 cost = 1 + size / BYTES_PER_READ;

	memset(data, 0, size);
	if (!remote_expect(remote, cost <= remote->allowance))
		return false;
	remote->allowance -= cost;
	for (size_t done = 0, length; done < size; done += length) {
		size_t skip = (address + done) % REMOTE_PAGE_SIZE;
		const u8 *page = get_page(remote, address + done - skip);

		if (!page) {
			memset(data, 0, done);
			return false;
		}
		length = min_u64(size - done, REMOTE_PAGE_SIZE - skip);
		memcpy((u8 *)data + done, page + skip, length);
	}
	return true;
}

bool remote_read(struct remote *remote, u64 address, void *data, size_t size)
{
	return remote_expect(remote, remote_try(remote, address, data, size));
}

/* Brent's method: it remembers one item, and another after twice as many steps. */
bool remote_follow(struct remote *remote, u64 item, u64 state[2])
{
	u64 *remembered = &state[0], steps = ++state[1];

	if (!item || !remote_expect(remote, item != *remembered))
		return false;
	if (!(steps & (steps - 1)))
		*remembered = item;
	return true;
}

u64 remote_number(struct remote *remote, u64 address, size_t size)
{
	u64 value = 0;

	remote_read(remote, address, &value, size);
	return value;
}

void *remote_copy(struct remote *remote, u64 address, u64 size)
{
	char *copy;

	if (!remote_expect(remote, size / BYTES_PER_READ < remote->allowance))
		return xcalloc(1, 1);
	copy = xcalloc(size + 1, 1);
	remote_read(remote, address, copy, size);
	return copy;
}

char *remote_string(struct remote *remote, u64 address)
{
	char text[REMOTE_MAX_TEXT] = "";

	/* No piece crosses a page's end, since the next page may be absent. */
	for (size_t done = 0, length; done < sizeof(text); done += length) {
		length = min_u64(sizeof(text) - done,
				 BYTES_PER_READ - (address + done) % BYTES_PER_READ);
		remote_read(remote, address + done, text + done, length);
		if (memchr(text + done, '\0', length))
			break;
	}
	return xstrndup(text, sizeof(text));
}

char *remote_utf8(struct remote *remote, u64 address, u64 length)
{
	return remote_copy(remote, address, min_u64(length, REMOTE_MAX_TEXT));
}

static char *put_utf8(char *out, u32 code)
{
	static const u8 first_bytes[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char)(first_bytes[more] | code >> (6 * more));
	while (more--)
		*out++ = (char)(0x80 | ((code >> (6 * more)) & 0x3f));
	return out;
}

char *units_to_utf8(const void *units, size_t length, size_t width)
{
	char *text = xmalloc(4 * length + 1), *out = text;

	for (size_t i = 0; i < length; i++) {
		const u8 *unit = (const u8 *)units + i * width;
		u32 code = load_number(unit, width);
		u32 low = i + 1 < length ? load_number(unit + width, width) : 0;

		if (width == 2 && code >> 10 == 0x36 && low >> 10 == 0x37) {
			code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
			i++;
		}
		out = put_utf8(out, code);
	}
	*out = '\0';
	return text;
}

char *remote_text(struct remote *remote, u64 address, u64 length, size_t width)
{
	u8 units[4 * REMOTE_MAX_TEXT];

	length = remote_expect(remote, width <= 4) ? min_u64(length, REMOTE_MAX_TEXT) : 0;
	remote_read(remote, address, units, length * width);
	return units_to_utf8(units, length, width);
}
