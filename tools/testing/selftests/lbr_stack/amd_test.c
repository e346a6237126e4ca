// SPDX-License-Identifier: GPL-2.0
/* AMD's LBR also keeps branches from a wrong path, which may hold any address. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "lib/harness.h"
#include "lib/label.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define FROM_MSR(age)	(0xc0010300 + 2 * (age))
#define TO_MSR(age)	(FROM_MSR(age) + 1)
#define TO_SPECULATIVE	0x4000000000000000
#define MAX_TRIES	100

/* Inline, so that it takes no branch but the return from the kernel. */
static __always_inline void write_at(int fd, const void *data, size_t size, long offset)
{
	register long r10 asm("r10") = offset;
	long nr = offset ? SYS_pwrite64 : SYS_write;

	asm volatile("syscall" : "+a"(nr) : "D"(fd), "S"(data), "d"(size), "r"(r10) :
		     "rcx", "r11", "memory");
}

/* Makes the second of three jumps look speculative, and from address 0. */
static noinline void spoil_a_jump_and_freeze(int msr, int freeze)
{
	const uint64_t to = TO_SPECULATIVE, from = 0;

	asm volatile("older_jump: jmp 1f; ud2; 1:\n"
		     "jmp 1f; ud2; 1:\n"
		     "newer_jump: jmp 1f; ud2; 1:");
	write_at(msr, &to, sizeof(to), TO_MSR(1));
	/* The return from that write has aged it. */
	write_at(msr, &from, sizeof(from), FROM_MSR(2));
	write_at(freeze, "1", 1, 0);
}

/* An interrupt adds an entry, and a switch empties the ring, so it may take a few tries. */
TEST_F(plain, wrong_path_entry_is_skipped_and_older_ones_are_kept)
{
	const struct capture *capture = &self->capture;
	int msr, freeze = open(thread_file(gettid(), "lbr_freeze"), O_WRONLY);
	bool skipped = false;

	require(!strcmp(file_read(LBR_SYSFS "source"), "amd-lbr-v2"), "this CPU has no AMD LBR");
	require_disruptive("writes to MSRs, which taints the kernel");
	pin(0, 0);
	msr = open(text("/dev/cpu/%d/msr", test_cpu(0)), O_WRONLY);
	require(msr >= 0, "needs CONFIG_X86_MSR");
	arm_thread(gettid(), "branches");

	for (int try = 0; try < MAX_TRIES && !skipped; try++) {
		ASSERT_EQ(1, write(freeze, "0", 1));
		spoil_a_jump_and_freeze(msr, freeze);
		capture_read(&self->capture, gettid());
		skipped = capture->nr >= 2 &&
			  capture->entries[0].from == label_address("newer_jump") &&
			  capture->entries[1].from == label_address("older_jump");
	}
	EXPECT_TRUE(skipped) capture_print(capture);
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
