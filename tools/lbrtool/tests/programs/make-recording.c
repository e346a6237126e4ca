// SPDX-License-Identifier: GPL-2.0
/*
 * Makes up a recording, whose frames are this program's functions.
 *
 *   make-recording FILE switches N   perf's form: N switches of 64 threads, on 256 stacks
 *   make-recording FILE phases       ours: 1 s under phase_one, then 3 s under phase_two
 *   make-recording FILE hostile      ours: with names that try to get out of each format
 */
#include <err.h>
#include <fcntl.h>

#include "perfdata/callchain.h"
#include "perfdata/recording.h"
#include "tests/switch_file.h"
#include "util/duration.h"

#define NR_THREADS	64
#define NR_STACKS	256
#define DEPTH		16
#define ROUND_LENGTH	4096

NAMED_FUNCTION(phase_one)
NAMED_FUNCTION(phase_two)
NAMED_FUNCTION(left)
NAMED_FUNCTION(right)

/* Two CPUs take turns to fill a ring, so the reader has real sorting to do. */
static void write_switches(int fd, u64 count)
{
	struct switch_file file = switch_file_new(fd, false, false);
	static u64 stacks[NR_STACKS][DEPTH + 2];
	unsigned short seed[3] = { 1, 2, 3 };

	for (int stack = 0; stack < NR_STACKS; stack++) {
		for (int level = 1; level < DEPTH; level++)
			stacks[stack][level] = stack >> level % 8 & 1 ? AT(left) : AT(right);
		stacks[stack][0] = stack % 4 ? AT(phase_two) : AT(phase_one);
		stacks[stack][DEPTH] = AT(_start);
	}
	for (pid_t tid = 1000; tid < 1000 + NR_THREADS; tid++)
		put_process(&file, tid);

	for (u64 round = 0; round < count; round += ROUND_LENGTH) {
		u64 end = min_u64(round + ROUND_LENGTH, count);

		for (u64 cpu = 0; cpu < 2; cpu++) {
			for (u64 i = round + cpu; i < end; i += 2) {
				struct switch_sample sample = {
					.time = NSEC_PER_SEC + i * 10000 + nrand48(seed) % 5000,
					.tid = 1000 + i % NR_THREADS, .state = STATE_SLEEPING,
					.other = 1000 + (i + 2) % NR_THREADS,
					.functions = stacks[nrand48(seed) % NR_STACKS],
				};

				put_sample(&file, ID_SWITCH, &sample);
				put_switch_in(&file, sample.other, sample.time + 1);
			}
		}
		writer_end_round(file.writer);
	}
	if (writer_close(file.writer))
		errx(1, "cannot write");
}

/* @kernel is the address of one kernel frame, or NULL. */
static void put_wait(struct perfdata_writer *writer, struct block block, u64 function,
		     const u64 *kernel)
{
	const u64 user[] = { function + INSIDE, AT(_start) + INSIDE };
	struct packed_stack *stack = NULL;

	callchain_pack(&stack, (struct callchain){ kernel, user, !!kernel, ARRAY_SIZE(user), NULL },
		       NULL, ORIGIN_NONE, 0);
	block.pid = 1000;
	block.count = 1;
	block.stack = stack;
	recording_put_block(writer, &block);
	free(stack);
}

static void put_phases(struct perfdata_writer *writer)
{
	struct block block = { .length_ns = 10 * NSEC_PER_MSEC, .comm = "app" };

	for (int i = 0; i < 400; i++) {
		block.tid = i < 100 ? 1000 : 1001;
		block.state = i < 100 ? 'S' : 'D';
		block.end_ns = NSEC_PER_SEC + (i + 1) * block.length_ns;
		put_wait(writer, block, i < 100 ? AT(phase_one) : AT(phase_two), NULL);
	}
}

static void put_hostile(struct perfdata_writer *writer)
{
	static const char * const names[] = {
		"</script>", "a;b\nc", "\033[31m\"\\", "\xff\xfe<!--",
	};
	struct dso_id file = { .path = "/no/such;dir/<img src=x>;\n\033]0;x\a\xc3.so" };
	struct mapping mapping = { 0x10000, 0x20000, 0, dso_get(&file) };
	const u64 kernel = 0xffffffff81000000;
	struct waker waker = { .pid = 1000, .tid = 2000 };
	struct block block = { .length_ns = NSEC_PER_SEC, .state = 'S', .waker = &waker };
	struct packed_stack *waking = NULL;

	callchain_pack(&waking, (struct callchain){ &kernel, .nr_kernel = 1 }, NULL, ORIGIN_NONE,
		       0);
	waker.stack = waking;
	recording_put_task(writer,
			   &(struct task_event){ TASK_MAP, 1000, 1000, .mapping = mapping });
	recording_put_task(writer, &(struct task_event){
		TASK_RENAME, 1000, 2000, .comm = "\033[2J</script>",
	});
	recording_put_kernel_symbol(writer, kernel, 16, "k;\033[1m</script>\xff");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		block.tid = 1000 + (pid_t)i;
		block.end_ns = (2 + i) * NSEC_PER_SEC;
		snprintf(block.comm, sizeof(block.comm), "%s", names[i]);
		put_wait(writer, block, mapping.start, &kernel);
	}
	free(waking);
}

static void write_ours(int fd, void (*put_blocks)(struct perfdata_writer *))
{
	struct perfdata_writer *writer = writer_new(fd, false);

	recording_add_event(writer);
	record_own_mappings(writer, 1000);
	recording_put_loss(writer, 0, NSEC_PER_SEC);
	put_blocks(writer);
	recording_put_loss(writer, 0, 5 * NSEC_PER_SEC);
	if (writer_close(writer))
		errx(1, "cannot write");
}

int main(int argc, char **argv)
{
	int fd = argc < 3 ? -1 : open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0600);

	if (fd >= 0 && argc == 4 && !strcmp(argv[2], "switches"))
		write_switches(fd, strtoull(argv[3], NULL, 10));
	else if (fd >= 0 && !strcmp(argv[2], "phases"))
		write_ours(fd, put_phases);
	else if (fd >= 0 && !strcmp(argv[2], "hostile"))
		write_ours(fd, put_hostile);
	else
		errx(2, "usage: make-recording FILE { switches N | phases | hostile }");
	return 0;
}
