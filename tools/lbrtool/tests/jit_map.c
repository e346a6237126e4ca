// SPDX-License-Identifier: GPL-2.0
/* A JIT map that is read while it grows. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "symbols/jit_map.h"
#include "tests/unit.h"
#include "util/alloc.h"

static struct jit_map map;
static char path[32];

static int create_map(void)
{
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600);
}

static void append(int fd, const char *bytes, size_t size)
{
	ck_assert_int_eq(write(fd, bytes, size), size);
	jit_map_poll(&map);
}

/* Also ends the test's use of the map. */
static void assert_lines(const char *wanted)
{
	char *text = xstrdup("");

	unlink(path);
	for (size_t i = 0; i < map.nr_lines; i++)
		text_append(&text, "%lx+%lx=%s|", map.lines[i].start, map.lines[i].size,
			    map.lines[i].name);
	ck_assert_str_eq(text, wanted);
	jit_map_free(&map);
	free(text);
}

static void assert_same_in_any_pieces(const char *bytes, size_t size)
{
	unsigned int seed = 1;

	for (int round = 0; round < 50; round++) {
		int fd = create_map();

		jit_map_init(&map, getpid());
		for (size_t at = 0, piece; at < size; at += piece) {
			piece = min_u64(1 + rand_r(&seed) % 12, size - at);
			append(fd, bytes + at, piece);
		}
		assert_lines("10+8=a b|20+f=c|");
		close(fd);
	}
}

TEST(the_pieces_in_which_a_map_is_written_do_not_matter)
{
	static const char plain[] = "10 8 a b\n20 f c\n30 1 half";
	static const char marked[] = "\357\273\2770x10 0x8 a b\r\n\r\n0X20 F c\r\n";
	static const u16 wide[] = u"\ufeff10 8 a b\r\n20 f c\r\n30 1 half";

	assert_same_in_any_pieces(plain, sizeof(plain) - 1);
	assert_same_in_any_pieces(marked, sizeof(marked) - 1);
	assert_same_in_any_pieces((const char *)wide, sizeof(wide) - sizeof(*wide));
}

TEST(a_map_that_is_written_anew_is_read_from_its_start)
{
	int fd = create_map();

	jit_map_init(&map, getpid());
	append(fd, "10 8 a\n", 7);
	ck_assert_int_eq(ftruncate(fd, 0), 0);
	append(fd, "20 8 longer\n30 8 c\n", 19);
	append(create_map(), "40 8 d\n", 7);
	ck_assert(map.lines[1].after_ns <= map.lines[0].seen_ns &&
		  map.lines[0].seen_ns <= map.lines[1].seen_ns);
	assert_lines("10+8=a|20+8=longer|30+8=c|40+8=d|");
}

TEST(lines_that_an_earlier_process_left_are_skipped)
{
	int fd = create_map();

	ck_assert_int_eq(write(fd, "10 8 old\n", 9), 9);
	ck_assert_int_eq(futimens(fd, (struct timespec[2]) { [1].tv_sec = 1000 }), 0);
	jit_map_init(&map, getpid());
	jit_map_poll(&map);
	ck_assert_ptr_nonnull(map.problem);
	append(fd, "20 8 new\n", 9);
	ck_assert_ptr_null(map.problem);
	assert_lines("20+8=new|");
}
