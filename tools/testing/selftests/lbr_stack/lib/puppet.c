// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "files.h"
#include "puppet.h"
#include "random.h"
#include "tasks.h"

#define STAGES_SIZE (MAX_PUPPETS * sizeof(struct stage))

static struct puppet *add_puppet(struct puppet *first, struct stage *stages)
{
	struct puppet *puppet;

	if (first->nr_puppets == MAX_PUPPETS)
		die("more than %d puppets in one group", MAX_PUPPETS);
	puppet = &first[first->nr_puppets];
	puppet->stage = &stages[first->nr_puppets++];
	puppet->stage->script[0].code = OP_BLOCK;
	puppet->first = first;
	puppet->leader = first->leader;
	puppet->started_ns = now_ns();
	return puppet;
}

struct puppet *puppet_start_program(const char *path, const char *mode, void (*prepare)(void))
{
	struct puppet *puppet = calloc(MAX_PUPPETS, sizeof(*puppet));
	int fd = memfd_create("stages", MFD_CLOEXEC);
	/* Opened here, in case @prepare gives up the right to its directory. */
	int program = open(path, O_RDONLY | O_CLOEXEC);
	struct stage *stages;

	if (program < 0)
		die("cannot open %s: %m", path);
	if (!puppet || fd < 0 || ftruncate(fd, STAGES_SIZE))
		die("no memory for a puppet: %m");
	stages = mmap(NULL, STAGES_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (stages == MAP_FAILED)
		die("mmap: %m");
	add_puppet(puppet, stages);

	puppet->leader = spawn();
	if (!puppet->leader) {
		if (prepare)
			prepare();
		if (mode)
			arm_process(getpid(), mode);
		dup2(fd, PUPPET_FD);
		fexecve(program, (char *[]){ "puppet", "a", NULL }, environ);
		die("cannot run a puppet: %m");
	}
	close(fd);
	close(program);
	puppet_wait(puppet);
	return puppet;
}

struct puppet *puppet_start(const char *mode)
{
	return puppet_start_program(sibling_file("puppet64"), mode, NULL);
}

struct puppet *puppet_start_at(int depth)
{
	struct puppet *puppet = puppet_start("call-stack");

	puppet_step_to(puppet, depth, safe_stride());
	return puppet;
}

struct puppet *puppet_start_thread(struct puppet *parent)
{
	struct puppet *thread = add_puppet(parent->first, parent->first->stage);

	puppet_queue(parent, OP_THREAD, thread - parent->first);
	puppet_run(parent);
	puppet_wait(thread);
	return thread;
}

bool puppet32_runs(void)
{
	pid_t pid = spawn();

	/* Without its argument it exits at once. */
	if (!pid)
		_exit(execl(sibling_file("puppet32"), "puppet", NULL) && errno == ENOEXEC);
	return !reap(pid);
}

void puppet_stop(struct puppet *puppet)
{
	struct puppet *first = puppet->first;

	kill_spawned(first->leader);
	for (int i = 0; i < first->nr_puppets; i++)
		capture_free(&first[i].capture);
	munmap(first->stage, STAGES_SIZE);
	free(first);
}

void puppet_queue(struct puppet *puppet, enum opcode code, unsigned int argument)
{
	int depth = puppet->depth;

	if (code < OP_RETURN) {
		if (depth < MAX_DEPTH)
			puppet->in_handler[puppet->on_second][depth] = code == OP_SIGNAL;
		puppet->depth++;
	} else if (code == OP_RETURN) {
		puppet->depth--;
	} else if (code == OP_JUMP) {
		puppet->depth = (int)argument;
	} else if (code == OP_SWITCH) {
		puppet->depth = puppet->idle_depth;
		puppet->idle_depth = depth;
		puppet->on_second = !puppet->on_second;
	} else if (code == OP_EXEC) {
		puppet->depth = 0;
		puppet->idle_depth = 0;
		puppet->on_second = false;
	}
	if (puppet->nr_ops == MAX_OPS || puppet->depth < 0 || puppet->depth > MAX_DEPTH)
		die("bad script: %d operations, depth %d", puppet->nr_ops, puppet->depth);
	puppet->stage->script[puppet->nr_ops++] = (struct op){ code, argument };
}

void puppet_go_to(struct puppet *puppet, int depth)
{
	while (puppet->depth > depth)
		puppet_queue(puppet, OP_RETURN, 0);
	while (puppet->depth < depth)
		puppet_queue(puppet, one_in(3) ? OP_CALL_INDIRECT : OP_CALL,
			     random_below(NR_SITES * NR_SITES));
}

int safe_stride(void)
{
	return hardware_depth() / 4;
}

void puppet_step_to(struct puppet *puppet, int depth, int stride)
{
	while (abs(depth - puppet->depth) > stride) {
		puppet_go_to(puppet, puppet->depth + (depth > puppet->depth ? stride : -stride));
		puppet_run(puppet);
	}
	puppet_go_to(puppet, depth);
	puppet_run(puppet);
}

void puppet_release(struct puppet *puppet, enum opcode last)
{
	puppet_queue(puppet, last, 0);
	puppet->nr_ops = 0;
	puppet->spinning = last == OP_SPIN;
	puppet->started_ns = now_ns();
	puppet->stage->next_op = 0;
	baton_pass(&puppet->stage->baton);
}

void puppet_wait(struct puppet *puppet)
{
	baton_wait(&puppet->stage->baton);
	if (puppet->spinning)
		return;
	/* A task that a signal is just waking passes for blocked. */
	wait_for_state(puppet_tid(puppet), 'S');
	wait_until_blocked(puppet_tid(puppet), puppet->stage->futex_nr);
}

void puppet_wait_for_spin(const struct puppet *puppet)
{
	const __u32 *spins = &puppet->stage->spins;
	__u32 before = __atomic_load_n(spins, __ATOMIC_RELAXED);
	uint64_t since = 0;

	while (__atomic_load_n(spins, __ATOMIC_RELAXED) == before)
		keep_waiting(&since, "a spinning puppet to run");
}

void puppet_run(struct puppet *puppet)
{
	puppet_release(puppet, OP_BLOCK);
	puppet_wait(puppet);
}

const struct capture *puppet_capture(struct puppet *puppet)
{
	if (puppet->nr_ops)
		puppet_run(puppet);
	capture_read(&puppet->capture, puppet_tid(puppet));
	return &puppet->capture;
}
