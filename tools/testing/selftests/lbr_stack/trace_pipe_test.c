// SPDX-License-Identifier: GPL-2.0
/* sched:sched_switch_lbr as text, and the kernel's filters on it. */
#include <fcntl.h>

#include "lib/harness.h"
#include "trace/seen.h"
#include "trace/tracefs.h"

FIXTURE(text) {
	struct puppet *puppet;
	char last[8192];
};

FIXTURE_SETUP(text)
{
	test_begin(_metadata);
	require_mode("call-stack");
	require_tracepoint("sched/sched_switch_lbr");
	self->puppet = puppet_start("call-stack");
	pin(puppet_tid(self->puppet), 0);
}

FIXTURE_TEARDOWN(text)
{
	cleanup_run();
}

/* Blocks @puppet at @depth. Returns the number of new lines, and the last in @last. */
static int lines_at(struct puppet *puppet, int depth, char *last, int size)
{
	FILE *pipe;
	int lines = 0;

	puppet_go_to(puppet, depth);
	puppet_run(puppet);
	pipe = fdopen(open(INSTANCE "trace_pipe", O_RDONLY | O_NONBLOCK), "r");
	if (!pipe)
		die("cannot open trace_pipe: %m");
	while (!feof(pipe) && !ferror(pipe) && fgets(last, size, pipe))
		lines++;
	fclose(pipe);
	return lines;
}

/* Takes the numbers of " NAME={0x1,0x2}". */
static int parse_array(const char *line, const char *name, uint64_t *values)
{
	char *next = strstr(line, text(" %s={", name));
	int nr = 0;

	if (!next)
		die("no array %s in: %s", name, line);
	next = strchr(next, '{');
	while (nr < MAX_SEEN && *next != '}' && next[1] != '}')
		values[nr++] = strtoull(next + 1, &next, 16);
	return nr;
}

static bool shows_whole_stack(const char *line, const struct puppet *puppet)
{
	struct seen seen = {};

	seen.nr = parse_array(line, "from", seen.from);
	return parse_array(line, "to", seen.to) == seen.nr && seen_is_whole_stack(&seen, puppet);
}

TEST_F(text, shows_the_stack)
{
	trace_lbr_switches(text("pid == %d", puppet_tid(self->puppet)));
	ASSERT_GE(lines_at(self->puppet, 9, self->last, sizeof(self->last)), 1);
	EXPECT_TRUE(shows_whole_stack(self->last, self->puppet));
	EXPECT_NE(NULL, strstr(self->last, " mode=call-stack "));
	EXPECT_NE(NULL, strstr(self->last, text("%llx ", self->puppet->stage->ip)));
}

TEST_F(text, filters_by_depth)
{
	trace_lbr_switches(text("pid == %d && nr >= 8", puppet_tid(self->puppet)));
	EXPECT_EQ(0, lines_at(self->puppet, 7, self->last, sizeof(self->last)));
	EXPECT_GE(lines_at(self->puppet, 8, self->last, sizeof(self->last)), 1);
}

TEST_F(text, arms_nothing)
{
	struct puppet *unarmed = puppet_start(NULL);

	trace_lbr_switches(text("pid == %d", puppet_tid(unarmed)));
	EXPECT_EQ(0, lines_at(unarmed, 3, self->last, sizeof(self->last)));
	EXPECT_STREQ("off", puppet_capture(unarmed)->mode);

	arm_process(puppet_tid(unarmed), "call-stack");
	EXPECT_GE(lines_at(unarmed, 5, self->last, sizeof(self->last)), 1);
	EXPECT_TRUE(shows_whole_stack(self->last, unarmed));
}

TEST_F(text, names_the_flags)
{
	trace_lbr_switches(text("pid == %d", puppet_tid(self->puppet)));
	ASSERT_GE(lines_at(self->puppet, 3, self->last, sizeof(self->last)), 1);
	EXPECT_EQ(NULL, strstr(self->last, "truncated"));

	/* A second stack is never whole. */
	puppet_queue(self->puppet, OP_SWITCH, 0);
	ASSERT_GE(lines_at(self->puppet, 3, self->last, sizeof(self->last)), 1);
	EXPECT_NE(NULL, strstr(self->last, "truncated"));
}

TEST_HARNESS_MAIN
