// SPDX-License-Identifier: GPL-2.0
/* The text of lbr_stack, and that reading it neither waits for the task nor disturbs it. */
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include "lib/harness.h"
#include "lib/mounts.h"
#include "lib/verdict.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define OPCODE_CALL	0xe8
#define REGION_SIZE	(64L << 20)
#define RACING_CAPTURES	100

static int byte_at(const char *path, const char *location)
{
	const char *plus = strrchr(location, '+');
	int fd = open(path, O_RDONLY);
	unsigned char byte;

	if (!plus || pread(fd, &byte, 1, strtol(plus + 1, NULL, 16)) != 1)
		die("location '%s' is not in %s", location, path);
	close(fd);
	return byte;
}

static bool starts_with(const char *string, const char *start)
{
	if (!strncmp(string, start, strlen(start)))
		return true;
	note("'%s' does not start with '%s'", string, start);
	return false;
}

TEST_F(plain, location_is_file_and_offset)
{
	const char *path = install_copy("puppet64", "plain", 0755);
	struct puppet *puppet;

	require_mode("call-stack");
	puppet = puppet_start_program(path, "call-stack", NULL);
	puppet_queue(puppet, OP_CALL, 7);
	ASSERT_TRUE(puppet_shows_whole_stack(puppet));
	EXPECT_TRUE(starts_with(puppet->capture.ip_location, text("%s+0x", path)));
	EXPECT_TRUE(starts_with(puppet->capture.entries[0].location, text("%s+0x", path)));
	EXPECT_EQ(OPCODE_CALL, byte_at(path, puppet->capture.entries[0].location));

	unlink(path);
	EXPECT_TRUE(starts_with(puppet_capture(puppet)->ip_location,
				text("%s\\040(deleted)+0x", path)));
}

TEST_F(plain, path_cannot_forge_a_line)
{
	const char *mode = require_any_mode();
	const char *path = install_copy("puppet64", "a\nstatus:\toff \\\033[2J\xff", 0755);
	struct puppet *puppet = puppet_start_program(path, mode, NULL);
	const char *escaped = "/a\\012status:\\011off\\040\\134\\033[2J\\377+0x";
	const struct capture *capture;

	puppet_go_to(puppet, 3);
	capture = puppet_capture(puppet);
	ASSERT_STREQ("ok", capture->status);
	ASSERT_GT(capture->nr, 0);
	EXPECT_TRUE(starts_with(strrchr(capture->ip_location, '/') ?: "", escaped));
	EXPECT_TRUE(starts_with(strrchr(capture->entries[0].location, '/') ?: "", escaped));
}

TEST_F(plain, one_byte_at_a_time_gives_one_capture)
{
	struct puppet *puppet = puppet_start(require_any_mode());
	char whole[8192] = "", pieced[8192] = "";
	int fd;

	puppet_go_to(puppet, 6);
	puppet_run(puppet);
	fd = open(process_file(puppet_tid(puppet), "lbr_stack"), O_RDONLY);
	ASSERT_GT(read(fd, whole, sizeof(whole) - 1), 0);
	ASSERT_EQ(0, lseek(fd, 0, SEEK_SET));
	for (size_t at = 0; at < sizeof(pieced) - 1 && read(fd, &pieced[at], 1) == 1; at++) {
		if (at % 100)
			continue;
		puppet_go_to(puppet, at / 100 % 5);
		puppet_run(puppet);
	}
	EXPECT_STREQ(whole, pieced);

	/* Going back to the start takes a new snapshot. */
	ASSERT_EQ(0, capture_read_fd(&self->capture, fd));
	EXPECT_EQ(puppet_capture(puppet)->seq, self->capture.seq);
}

/* Each stack is calls of one function, so a mix of two captures has unequal targets. */
static void release_uniform_stacks(struct puppet *puppet)
{
	for (int site = 0; puppet->nr_ops < MAX_OPS - 20; site++) {
		for (int i = 0; i < 6; i++)
			puppet_queue(puppet, OP_CALL, site % NR_SITES);
		puppet_queue(puppet, OP_NAP, 1);
		puppet_go_to(puppet, 0);
	}
	puppet_release(puppet, OP_BLOCK);
}

TEST_F(plain, never_mixes_two_captures)
{
	struct puppet *puppet;
	int changes = 0;
	uint64_t seq = 0;

	require_mode("call-stack");
	require_cpus(2);
	puppet = puppet_start("call-stack");
	pin(0, 0);
	pin(puppet_tid(puppet), 1);
	while (changes < RACING_CAPTURES) {
		const struct capture *capture;

		if (baton_returned(&puppet->stage->baton))
			release_uniform_stacks(puppet);
		capture = puppet_capture(puppet);
		changes += capture->seq != seq;
		seq = capture->seq;
		for (int i = 1; i < capture->nr; i++)
			ASSERT_EQ(capture->entries[0].to, capture->entries[i].to) {
				capture_print(capture);
			}
	}
}

TEST_F(plain, does_not_wake_the_task)
{
	pid_t pid = spawn_sleeper(require_any_mode());
	long switches = file_field(process_file(pid, "status"), "voluntary_ctxt_switches:");
	uint64_t seq;

	capture_read(&self->capture, pid);
	seq = self->capture.seq;
	for (int i = 0; i < 20; i++)
		capture_read(&self->capture, pid);
	EXPECT_EQ(seq, self->capture.seq);
	EXPECT_EQ(switches, file_field(process_file(pid, "status"), "voluntary_ctxt_switches:"));
}

static void make_realtime(int priority)
{
	struct sched_param param = { .sched_priority = priority };

	require(!sched_setscheduler(0, SCHED_FIFO, &param), "needs SCHED_FIFO");
}

/* Nearly all of its time goes to holding mmap_lock for writing. */
static __noreturn void change_protection_forever(struct baton *ready)
{
	char *region = mmap(NULL, REGION_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(region, REGION_SIZE, MADV_NOHUGEPAGE);
	if (madvise(region, REGION_SIZE, MADV_POPULATE_READ))
		die("cannot populate a region: %m");
	__atomic_store_n(&ready->parked, 1, __ATOMIC_RELEASE);
	for (int i = 0;; i++)
		mprotect(region, REGION_SIZE, i % 2 ? PROT_READ : PROT_NONE);
}

/* A child that reads maps at once, and so blocks if mmap_lock is held for writing. */
static pid_t spawn_witness(pid_t holder)
{
	pid_t pid = spawn();

	if (!pid)
		_exit(!file_read(process_file(holder, "maps")));
	while (task_state(pid) == 'R')
		sched_yield();
	return pid;
}

static long sleeps_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* A real-time reader on the holder's CPU keeps it from letting go, for up to a second. */
TEST_F(plain, does_not_wait_for_mmap_lock)
{
	const char *mode = require_any_mode();
	struct baton *ready = shared_memory(sizeof(*ready));
	int empty_stacks = 0;
	pid_t holder;

	pin(0, 0);
	holder = spawn();
	if (!holder) {
		arm_process(getpid(), mode);
		change_protection_forever(ready);
	}
	baton_wait(ready);
	make_realtime(1);

	for (int attempt = 0; attempt < 100; attempt++) {
		pid_t witness;
		long sleeps;

		/* The first read pages in all that the second needs. */
		usleep(3000);
		capture_read(&self->capture, holder);
		witness = spawn_witness(holder);
		sleeps = sleeps_so_far();
		capture_read(&self->capture, holder);
		ASSERT_EQ(sleeps, sleeps_so_far());
		/* Then the lock was held throughout. */
		if (task_state(witness) == 'D') {
			ASSERT_STREQ("ok", self->capture.status);
			/* A stack may be empty where its task is preempted for the first time. */
			if (self->capture.nr)
				return;
			ASSERT_LT(++empty_stacks, 10);
		}
		reap(witness);
	}
	require(false, "could not catch a task holding mmap_lock");
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
