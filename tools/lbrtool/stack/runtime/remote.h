/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bounded reading of another process's memory, which is untrusted and may change.
 * A walk begins with an allowance of reads. A read that fails, or exceeds it, gives
 * zeroes and sets failed until the next walk, so that every loop over pointers ends
 * and a reader needs to check only once.
 */
#ifndef LBRTOOL_STACK_RUNTIME_REMOTE_H
#define LBRTOOL_STACK_RUNTIME_REMOTE_H

#include <sys/types.h>

#include "util/hashmap.h"

#define REMOTE_PAGE_SIZE	4096UL
#define REMOTE_MAX_PAGES_AHEAD	15
/* Longer names are cut. */
#define REMOTE_MAX_TEXT		1024UL

struct remote {
	/* As pread(). */
	ssize_t (*read)(void *context, u64 address, void *data, size_t size);
	void *context;
	size_t pages_ahead;	/* to fetch after each one that is needed */
	struct hashmap pages;
	u64 allowance;
	bool failed;
};

void remote_begin(struct remote *remote, u64 allowance);
/* Drops the cached pages, so that the next reads see the memory as it is then. */
void remote_forget(struct remote *remote);
bool remote_read(struct remote *remote, u64 address, void *data, size_t size);
/* The same, for an address that may well be bad: that does not fail the walk. */
bool remote_try(struct remote *remote, u64 address, void *data, size_t size);
/* Fails the walk unless @condition holds. Returns whether the walk is still good. */
bool remote_expect(struct remote *remote, bool condition);
/* For each item of a linked list. False at its end, or in a cycle. The state begins as zeroes. */
bool remote_follow(struct remote *remote, u64 item, u64 state[2]);
u64 remote_number(struct remote *remote, u64 address, size_t size);

#define remote_u8(remote, address)	((u8)remote_number(remote, address, sizeof(u8)))
#define remote_u16(remote, address)	((u16)remote_number(remote, address, sizeof(u16)))
#define remote_u32(remote, address)	((u32)remote_number(remote, address, sizeof(u32)))
#define remote_u64(remote, address)	remote_number(remote, address, sizeof(u64))

/* The caller frees the result of each of these, which is never NULL. */
/* Fails if @size is more than the allowance could pay for. */
void *remote_copy(struct remote *remote, u64 address, u64 size);
/* A string that ends in a NUL. */
char *remote_string(struct remote *remote, u64 address);
/* @length bytes of UTF-8. */
char *remote_utf8(struct remote *remote, u64 address, u64 length);
/* Converts @length characters to UTF-8. @width is 1 for Latin-1, 2 for UTF-16, or 4. */
char *remote_text(struct remote *remote, u64 address, u64 length, size_t width);
/* The same for characters that have been read. */
char *units_to_utf8(const void *units, size_t length, size_t width);

#endif /* LBRTOOL_STACK_RUNTIME_REMOTE_H */
