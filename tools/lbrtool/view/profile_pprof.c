// SPDX-License-Identifier: GPL-2.0
/* pprof's profile.proto, gzipped. The few kinds of field need no protobuf library. */
#define ZLIB_CONST
#include <string.h>
#include <zlib.h>

#include "analysis/profile.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/escape.h"
#include "view/view.h"

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* The field numbers of each message. */
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION,
	PROFILE_FUNCTION, PROFILE_STRING, PROFILE_DURATION = 10,
};

enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_NAMED };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

/* Each file is mapped at 0, so that addresses are file offsets, the same on every machine. */
#define FILE_SPAN	BIT(47)
#define GZIP_WINDOW	(MAX_WBITS + 16)

struct message {
	u8 *bytes;
	size_t size;
};

struct encoder {
	struct message profile;
	struct hashmap strings;		/* -> index + 1 */
	struct hashmap mappings;	/* dso -> id */
};

static void put_varint(struct message *message, u64 value)
{
	for (; value > 0x7f; value >>= 7)
		*array_add(message->bytes, message->size) = value | 0x80;
	*array_add(message->bytes, message->size) = value;
}

static void put_number(struct message *message, unsigned int field, u64 value)
{
	put_varint(message, field << 3 | WIRE_VARINT);
	put_varint(message, value);
}

static void put_bytes(struct message *message, unsigned int field, const void *bytes, size_t size)
{
	put_varint(message, field << 3 | WIRE_BYTES);
	put_varint(message, size);
	for (size_t i = 0; i < size; i++)
		*array_add(message->bytes, message->size) = ((const u8 *)bytes)[i];
}

/* Uses up @inner. */
static void put_message(struct message *message, unsigned int field, struct message inner)
{
	put_bytes(message, field, inner.bytes, inner.size);
	free(inner.bytes);
}

static u64 string_index(struct encoder *encoder, const char *text)
{
	struct hashmap_entry *entry = hashmap_insert(&encoder->strings, text, strlen(text));

	if (!entry->value) {
		/* A protobuf string must be UTF-8, and pprof prints it to a terminal. */
		char *safe = escape_dup(text, ESCAPE_TERMINAL);

		put_bytes(&encoder->profile, PROFILE_STRING, safe, strlen(safe));
		free(safe);
		entry->value = (void *)encoder->strings.count;
	}
	return (uintptr_t)entry->value - 1;
}

/* A value type and a label are both two strings, in fields 1 and 2. */
static struct message string_pair(struct encoder *encoder, const char *first, const char *second)
{
	struct message pair = {};

	put_number(&pair, LABEL_KEY, string_index(encoder, first));
	put_number(&pair, LABEL_STRING, string_index(encoder, second));
	return pair;
}

static u64 mapping_id(struct encoder *encoder, struct dso *dso)
{
	struct hashmap_entry *entry = hashmap_insert(&encoder->mappings, &dso, sizeof(dso));
	struct message mapping = {};

	if (entry->value)
		return (uintptr_t)entry->value;
	entry->value = (void *)encoder->mappings.count;
	put_number(&mapping, MAPPING_ID, encoder->mappings.count);
	put_number(&mapping, MAPPING_LIMIT, FILE_SPAN);
	put_number(&mapping, MAPPING_FILE, string_index(encoder, dso_path(dso)));
	put_number(&mapping, MAPPING_BUILD_ID, string_index(encoder, dso_build_id(dso) ?: ""));
	put_number(&mapping, MAPPING_NAMED, true);
	put_message(&encoder->profile, PROFILE_MAPPING, mapping);
	return encoder->mappings.count;
}

static void put_site(struct encoder *encoder, const struct site *site)
{
	struct message function = {}, location = {}, line = {};

	put_number(&function, FUNCTION_ID, site->id + 1);
	put_number(&function, FUNCTION_NAME, string_index(encoder, site->label));
	put_number(&function, FUNCTION_FILE, string_index(encoder, site->source_file ?: ""));
	put_message(&encoder->profile, PROFILE_FUNCTION, function);

	put_number(&location, LOCATION_ID, site->id + 1);
	if (site->frame.dso) {
		put_number(&location, LOCATION_MAPPING, mapping_id(encoder, site->frame.dso));
		put_number(&location, LOCATION_ADDRESS, site->frame.offset);
	}
	put_number(&line, LINE_FUNCTION, site->id + 1);
	put_number(&line, LINE_NUMBER, site->line);
	put_message(&location, LOCATION_LINE, line);
	put_message(&encoder->profile, PROFILE_LOCATION, location);
}

static void put_path(struct encoder *encoder, const struct path *path)
{
	struct message sample = {};

	for (size_t i = path->outline_depth; i--;)
		put_number(&sample, SAMPLE_LOCATION, path->outline[i]->id + 1);
	put_number(&sample, SAMPLE_VALUE, path->count);
	put_number(&sample, SAMPLE_VALUE, path->time_ns);
	put_message(&sample, SAMPLE_LABEL, string_pair(encoder, "comm", path->place->comm));
	put_message(&sample, SAMPLE_LABEL,
		    string_pair(encoder, "state", wait_kind_name(path->kind)));
	put_message(&encoder->profile, PROFILE_SAMPLE, sample);
}

static void write_gzip(FILE *out, const struct message *message)
{
	z_stream stream = { .next_in = message->bytes, .avail_in = message->size };
	u8 chunk[16384];
	int result;

	result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
			      MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
	while (result == Z_OK) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		result = deflate(&stream, Z_FINISH);
		fwrite(chunk, 1, sizeof(chunk) - stream.avail_out, out);
	}
	deflateEnd(&stream);
	if (result != Z_STREAM_END)
		die("cannot compress the profile: %s", zError(result));
}

static void print_pprof(struct report *report)
{
	const struct profile *profile = report->profile;
	struct encoder encoder = {};

	string_index(&encoder, "");
	put_message(&encoder.profile, PROFILE_SAMPLE_TYPE,
		    string_pair(&encoder, "blocks", "count"));
	put_message(&encoder.profile, PROFILE_SAMPLE_TYPE,
		    string_pair(&encoder, "blocked", "nanoseconds"));
	put_number(&encoder.profile, PROFILE_DURATION, profile->end_ns - profile->start_ns);
	/* pprof takes the first mapping for the program. */
	for (size_t i = 0; profile->nr_paths && i < profile->paths[0]->outline_depth; i++)
		if (profile->paths[0]->outline[i]->frame.dso)
			mapping_id(&encoder, profile->paths[0]->outline[i]->frame.dso);
	for (size_t i = 0; i < profile->sites.nr_sites; i++)
		put_site(&encoder, profile->sites.sites[i]);
	for (size_t i = 0; i < profile->nr_paths; i++)
		put_path(&encoder, profile->paths[i]);

	write_gzip(report->out, &encoder.profile);
	free(encoder.profile.bytes);
	hashmap_clear(&encoder.strings, NULL);
	hashmap_clear(&encoder.mappings, NULL);
}

const struct report_view profile_pprof_view = {
	"pprof", CONTENT_BLOCKS, .print = print_pprof, .binary = true,
};
