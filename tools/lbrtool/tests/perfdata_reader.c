// SPDX-License-Identifier: GPL-2.0
/* The perf.data reader on files that are odd, cut, damaged or too large. */
#include <zstd.h>

#include "perfdata/internal.h"
#include "perfdata/perfdata.h"
#include "tests/report_fixture.h"
#include "tests/switch_file.h"

NAMED_FUNCTION(wait_here)

#define BLOCKS		50
#define WHOLE_ANSWER	"app;_start;wait_here 50000\n"

static struct switch_file begin(int fd, bool pipe_mode)
{
	struct switch_file file = switch_file_new(fd, pipe_mode, false);

	put_process(&file, 10);
	return file;
}

static void put_blocks(struct switch_file *file)
{
	for (u64 i = 1; i <= BLOCKS; i++) {
		put_sample(file, ID_SWITCH, &(struct switch_sample){
			.tid = 10, .time = 2 * i * MS, .state = STATE_SLEEPING,
			.functions = STACK(AT(wait_here), AT(_start)) });
		put_switch_in(file, 10, (2 * i + 1) * MS);
	}
}

/* Returns the size of the file. */
static off_t make_file(int fd, bool pipe_mode)
{
	struct switch_file file = begin(fd, pipe_mode);

	put_blocks(&file);
	ck_assert_int_eq(writer_close(file.writer), 0);
	return lseek(fd, 0, SEEK_END);
}

static struct perfdata_file_header header_of(int fd)
{
	struct perfdata_file_header header;

	ck_assert_int_eq(pread(fd, &header, sizeof(header), 0), sizeof(header));
	return header;
}

static void patch(int fd, u64 offset, u64 value, size_t size)
{
	ck_assert_int_eq(pwrite(fd, &value, size, offset), size);
}

TEST(every_cut_gives_a_part_or_one_line)
{
	for (int pipe_mode = 0; pipe_mode < 2; pipe_mode++) {
		int fd = new_file(), nr_partial = 0;

		for (off_t size = make_file(fd, pipe_mode) - 1; size > 0; size -= 14) {
			const struct outcome *outcome;
			char end[40];

			ck_assert_int_eq(ftruncate(fd, size), 0);
			outcome = report(fd, "folded");
			snprintf(end, sizeof(end), "ends at byte %ld", size);
			if (outcome->result)
				assert_refused(fd, "lbrtool: ");
			else
				assert_has(outcome->err, "is truncated");
			nr_partial += !outcome->result && strstr(outcome->err, end) &&
				      strstr(outcome->out, "app;_start;wait_here ");
		}
		ck_assert_int_gt(nr_partial, 500);
	}
}

TEST(the_file_of_a_killed_perf_is_read_to_its_end)
{
	struct perfdata_file_header header;
	int fd = new_file();

	make_file(fd, false);
	header = header_of(fd);
	ck_assert_int_eq(ftruncate(fd, header.data.offset + header.data.size), 0);
	patch(fd, offsetof(struct perfdata_file_header, data.size), 0, sizeof(u64));
	ck_assert_str_eq(report(fd, "folded")->out, WHOLE_ANSWER);
	assert_has(report(fd, "folded")->err, "is truncated");
}

TEST(unknown_records_are_skipped_by_size)
{
	int fd = new_file();
	struct switch_file file = begin(fd, false);

	for (u32 type = 60; type < 300; type += 60) {
		writer_begin(file.writer, type, 0);
		writer_put_string(file.writer, "from a later perf");
		writer_end(file.writer);
	}
	put_blocks(&file);
	writer_close(file.writer);
	ck_assert_str_eq(report(fd, "folded")->out, WHOLE_ANSWER);
}

TEST(attributes_of_any_size_are_read)
{
	for (u32 size = PERF_ATTR_SIZE_VER0; size <= 512; size += 448) {
		u64 record[80] = { PERFDATA_RECORD_ATTR | (16ULL + size) << 48,
				   PERF_TYPE_RAW | (u64)size << 32, 0x1234 };
		int fd = new_file();
		struct perfdata *data;
		struct stream stream;

		memset(record + 1 + PERF_ATTR_SIZE_VER0 / 8, 0xff, 8);
		ck_assert_int_eq(pwrite(fd, PERFDATA_MAGIC "\20\0\0\0\0\0\0", 16, 0), 16);
		ck_assert_int_eq(pwrite(fd, record, 16 + size, 16), 16 + size);
		stream_init(&stream, fd);
		data = perfdata_open(&stream, "test");
		ck_assert_uint_eq(perfdata_event(data, 0)->attr.config, 0x1234);
		/* After the shortest attribute comes its id, not config2. */
		ck_assert_uint_eq(perfdata_event(data, 0)->attr.config2, size == 512 ? ~0ULL : 0);
		perfdata_close(data);
	}
}

/* Appends @bytes, compressed, in pieces whose ends fall anywhere. */
static void put_compressed(struct switch_file *file, const void *bytes, size_t size, size_t piece)
{
	u8 *packed = xmalloc(ZSTD_compressBound(size));
	size_t left = ZSTD_compress(packed, ZSTD_compressBound(size), bytes, size, 1);

	for (size_t at = 0; at < left; at += piece) {
		writer_begin(file->writer, PERFDATA_RECORD_COMPRESSED, 0);
		writer_put(file->writer, packed + at, min_u64(piece, left - at));
		writer_end(file->writer);
	}
	free(packed);
	writer_close(file->writer);
}

TEST(compressed_records_span_pieces)
{
	int plain = new_file(), fd = new_file();
	struct switch_file file = switch_file_new(fd, false, false);
	struct perfdata_file_header header;
	size_t size;
	char *bytes;

	make_file(plain, false);
	header = header_of(plain);
	bytes = contents_of(plain, &size);
	put_compressed(&file, bytes + header.data.offset, header.data.size, 37);
	ck_assert_str_eq(report(fd, "folded")->out, WHOLE_ANSWER);
	free(bytes);

	patch(fd, header_of(fd).data.offset + 104, 0, sizeof(u32));
	assert_refused(fd, "cannot decompress");
}

TEST(a_compression_bomb_is_refused)
{
	/* Each byte is 0x70: records of an unknown type, of 0x7070 bytes each. */
	size_t size = 2 * PERFDATA_INFLATE_ALLOWANCE;
	char *bytes = memset(xmalloc(size), 0x70, size);
	int fd = new_file();
	struct switch_file file = begin(fd, true);

	put_compressed(&file, bytes, size, 60000);
	free(bytes);
	assert_refused(fd, "grow past the limit");
}

TEST(impossible_sizes_are_refused)
{
	static const struct {
		size_t offset;
		u64 value;
		const char *cause;
	} cases[] = {
		{ 0, 0x50455246494c4532, "big-endian" },
		{ 0, 0x1122334455667788, "is not a recording" },
		{ offsetof(struct perfdata_file_header, size), 1 << 30, "its header claims" },
		{ offsetof(struct perfdata_file_header, attr_size), 0, "gives an event 0 bytes" },
		{ offsetof(struct perfdata_file_header, attrs.size), 1ULL << 40, "past the limit" },
		{ offsetof(struct perfdata_file_header, attrs.size), 0, "lists no event" },
		{ offsetof(struct perfdata_file_header, data.size), ~0ULL, "does not point" },
	};

	assert_refused(new_file(), "is empty");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd = new_file();

		make_file(fd, false);
		patch(fd, cases[i].offset, cases[i].value, sizeof(u64));
		assert_refused(fd, cases[i].cause);
	}
}

TEST(damaged_records_are_refused)
{
	static const struct {
		u64 words[10];
		const char *cause;
	} cases[] = {
		{ { PERF_RECORD_SAMPLE }, "claims to have 0 bytes" },
		{ { PERF_RECORD_SAMPLE | 16ULL << 48, 99 }, "does not fit its event" },
		{ { PERF_RECORD_SAMPLE | 64ULL << 48, ID_SWITCH, 1, 1, 1, 1, 1, 1ULL << 61 },
		  "does not fit its event" },
		{ { PERF_RECORD_MMAP2 | 48ULL << 48 }, "type 10 is too short" },
		{ { PERFDATA_RECORD_AUXTRACE | 48ULL << 48, 1ULL << 40 }, "limit of 256 MiB" },
		{ { PERFDATA_RECORD_TRACING_DATA | 16ULL << 48, 8 }, "lack their signature" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd = new_file();
		struct switch_file file = begin(fd, true);

		writer_copy(file.writer, cases[i].words, max_u64(cases[i].words[0] >> 48, 8));
		put_blocks(&file);
		writer_close(file.writer);
		assert_refused(fd, cases[i].cause);
	}
}

/* Gives "OFFSET SIZE" of the field pid, in a format that has @line among others. */
static void expect_pid_field(const char *line, const char *wanted)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = 7 };
	struct perfdata *data = perfdata_open_live(NULL, NULL);
	const struct perfdata_event *event = perfdata_add_event(data, &attr, sizeof(attr));
	char *text = xasprintf("name: x\nID: 7\n" COMMON_FIELDS "%s", line), found[32];
	struct perfdata_field field;

	perfdata_add_format(data, "sched", text, strlen(text));
	ck_assert_str_eq(event->name, "sched:x");
	ck_assert(perfdata_find_field(event, "pid", &field) == !!field.size);
	snprintf(found, sizeof(found), "%u %u", field.offset, field.size);
	ck_assert_str_eq(found, wanted);
	perfdata_close(data);
	free(text);
}

TEST(a_field_is_found_only_by_its_whole_name_and_line)
{
	const char *line = FIELD("pid_t pid", 24, 4);

	expect_pid_field(line, "24 4");
	expect_pid_field(FIELD("char pid[2 * 8]", 8, 16), "8 16");
	expect_pid_field(FIELD("pid_t prev_pid", 24, 4) FIELD("pid", 24, 4), "0 0");
	expect_pid_field(FIELD("__rel \"'(", 8, 4) FIELD("int pid", 12, 4), "12 4");
	for (size_t size = 0; !strstr(strndupa(line, size), "size:"); size++)
		expect_pid_field(strndupa(line, size), "0 0");
}

struct timed_record {
	struct perf_event_header header;
	u64 time;
};

static u64 last_delivered, nr_delivered;

static int check_order(void *context __maybe_unused, const struct perf_event_header *record)
{
	u64 time = ((const struct timed_record *)record)->time;

	if (time < last_delivered)
		return -1;
	last_delivered = time;
	nr_delivered++;
	return 0;
}

TEST(sorting_holds_two_rounds_or_its_limit)
{
	for (int rounds = 0; rounds < 2; rounds++) {
		struct order order = { check_order, .max_bytes = rounds ? SIZE_MAX : 1 << 20 };
		struct timed_record record = { .header.size = sizeof(record) };
		unsigned short seed[3] = { 4, 5, 6 };
		size_t most = 0;
		int failed = 0;

		last_delivered = 0;
		nr_delivered = 0;
		for (u64 i = 0; i < 300000; i++) {
			record.time = i + nrand48(seed) % 1000;
			failed |= order_add(&order, &record.header, record.time);
			if (rounds && i % 1000 == 999)
				failed |= order_end_round(&order);
			most = max_u64(most, order.bytes);
		}
		ck_assert_int_eq(failed | order_flush(&order, UINT64_MAX), 0);
		ck_assert_uint_eq(nr_delivered, 300000);
		ck_assert_uint_le(most, 1 << 20);
		order_free(&order);
	}
}
