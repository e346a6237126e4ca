// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "host/killable.h"
#include "tests/unit.h"
#include "util/duration.h"
#include "util/escape.h"
#include "util/hashmap.h"
#include "util/json.h"
#include "util/number.h"

TEST(names_stay_text)
{
	static const struct {
		enum escape_style style;
		const char *text, *escaped;
	} cases[] = {
		{ ESCAPE_TERMINAL, "caf\xc3\xa9 \xf0\x9f\x90\xa7", "caf\xc3\xa9 \xf0\x9f\x90\xa7" },
		{ ESCAPE_TERMINAL, "\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f" },
		/* The C1 control CSI; then an overlong slash, a surrogate and a cut sequence. */
		{ ESCAPE_TERMINAL, "\xc2\x9b", "\\xc2\\x9b" },
		{ ESCAPE_TERMINAL, "\xc0\xaf\xed\xa0\x80\xe2\x82",
		  "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82" },
		{ ESCAPE_FOLDED, "a;b\nc", "a\\x3bb\\x0ac" },
		{ ESCAPE_HTML, "<a b='&\">", "&#60;a b=&#39;&#38;&#34;&#62;" },
		{ ESCAPE_JSON, "</script>\"\\\n", "\\u003c/script\\u003e\\\"\\\\\\u000a" },
		{ ESCAPE_JSON, "\xff\xe2\x80\xa8", "\\\\xff\\u2028" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *escaped = escape_dup(cases[i].text, cases[i].style);

		ck_assert_str_eq(escaped, cases[i].escaped);
		free(escaped);
	}
}

TEST(json_nests)
{
	char text[128] = "";
	struct json json = { .out = fmemopen(text, sizeof(text), "w") };

	json_begin_object(&json, NULL);
	json_begin_array(&json, "a");
	json_end_array(&json);
	json_begin_array(&json, "b");
	json_int(&json, NULL, -1);
	json_hex(&json, NULL, UINT64_MAX);
	json_string(&json, NULL, NULL);
	json_end_array(&json);
	json_bool(&json, "c", true);
	json_end_object(&json);
	fclose(json.out);
	ck_assert_str_eq(text, "{\"a\":[],\"b\":[-1,\"0xffffffffffffffff\",null],\"c\":true}\n");
}

TEST(hashmap_agrees_with_an_array)
{
	struct hashmap map = { };
	void *model[500] = { };
	unsigned int seed = 1;
	size_t count = 0;

	for (int round = 0; round < 50000; round++) {
		size_t key = rand_r(&seed) % ARRAY_SIZE(model);

		if (hashmap_get(&map, &key, sizeof(key)) != model[key])
			ck_abort_msg("key %zu is wrong in round %d", key, round);
		model[key] = rand_r(&seed) % 2 ? &model[key] : NULL;
		if (model[key])
			hashmap_insert(&map, &key, sizeof(key))->value = model[key];
		else
			hashmap_remove(&map, &key, sizeof(key));
	}
	for (size_t key = 0; key < ARRAY_SIZE(model); key++)
		count += !!model[key];
	ck_assert_uint_eq(map.count, count);
	for (size_t at = 0; hashmap_next(&map, &at);)
		count--;
	ck_assert_uint_eq(count, 0);
	hashmap_clear(&map, NULL);
}

TEST(durations)
{
	static const char * const bad[] = { "", "-1", "1 s", "s", ".", "1d", "inf", "1e30" };
	u64 ns;

	ck_assert_str_eq(duration_format(999).text, "999 ns");
	ck_assert_str_eq(duration_format(999600).text, "1.00 ms");
	ck_assert_str_eq(duration_format(12340000).text, "12.3 ms");
	ck_assert_str_eq(duration_format(185 * NSEC_PER_SEC).text, "3m 05s");
	ck_assert_str_eq(duration_format(UINT64_MAX).text, "213503d 23h");
	ck_assert(duration_parse("1.5", &ns) && ns == 1500 * NSEC_PER_MSEC);
	ck_assert(duration_parse("2m", &ns) && ns == 120 * NSEC_PER_SEC);
	ck_assert(duration_parse("2ms", &ns) && ns == 2 * NSEC_PER_MSEC);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!duration_parse(bad[i], &ns), "took '%s'", bad[i]);
}

TEST(process_ids)
{
	static const char * const bad[] = { "", "0", "-1", "+1", " 1", "1x", "2147483648" };
	pid_t pid;

	ck_assert(parse_pid("2147483647", &pid) && pid == 2147483647);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!parse_pid(bad[i], &pid), "took '%s'", bad[i]);
}

static int stuck_job(void *buffer __maybe_unused)
{
	return pause();
}

static int doubling_job(void *buffer)
{
	return 2 * *(int *)buffer;
}

TEST(a_stuck_child_is_replaced)
{
	killable_set_timeout(20 * NSEC_PER_MSEC);
	ck_assert_int_eq(killable_run(stuck_job), -ETIMEDOUT);
	killable_set_timeout(10 * NSEC_PER_SEC);
	*(int *)killable_buffer() = 21;
	ck_assert_int_eq(killable_run(doubling_job), 42);
}

static int opening_job(void *path)
{
	return open(path, O_PATH);
}

static int open_by_job(const char *path)
{
	snprintf(killable_buffer(), KILLABLE_BUFFER_SIZE, "%s", path);
	return killable_take_fd(killable_run(opening_job));
}

TEST(a_device_is_not_taken_from_a_job)
{
	ck_assert_int_ge(open_by_job("/proc/self/exe"), 0);
	ck_assert_int_lt(open_by_job("/dev/null"), 0);
}

TEST(a_size_may_have_a_unit)
{
	static const char * const bad[] = { "", "G", "1.5G", "1X", "-1", "1 GB ", "99999999999T" };
	u64 bytes;

	ck_assert(parse_byte_count("512", &bytes) && bytes == 512);
	ck_assert(parse_byte_count("3k", &bytes) && bytes == 3072);
	ck_assert(parse_byte_count("500MB", &bytes) && bytes == 500UL << 20);
	ck_assert(parse_byte_count("2GiB", &bytes) && bytes == 2UL << 30);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!parse_byte_count(bad[i], &bytes), "%s", bad[i]);
}
