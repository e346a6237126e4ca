// SPDX-License-Identifier: GPL-2.0
/* Makes a capture of what the probe read of one thread, and builds its stack. */
#include <errno.h>
#include <string.h>

#include "source/live/process.h"
#include "stack/build.h"
#include "stack/kernel_record.h"
#include "util/alloc.h"

static bool is_denied(int error)
{
	return error == -EACCES || error == -EPERM;
}

/* A system call's arguments are registers too: vfork() keeps its return address in one. */
static struct registers probed_registers(const struct probe *probe)
{
	struct registers registers = { };

	if (probe->registers_error)
		return registers;
	for (size_t i = 0; probe->syscall >= 0 && i < SYSCALL_NR_ARGS; i++)
		registers_set(&registers, probe_arch(probe)->syscall_arguments[i], probe->args[i]);
	registers_set(&registers, REGISTER_SP, probe->sp);
	registers_set(&registers, REGISTER_IP, probe->ip);
	return registers;
}

static const struct address_space *all_mappings(void *context)
{
	struct live_thread *thread = context;

	return process_maps(thread->process);
}

static bool all_registers(void *context, struct registers *registers)
{
	const struct live_thread *thread = context;

	return !thread->runner && bpf_complete_registers(thread->probe->tid, registers);
}

static bool read_sampled_stack(void *context, u64 address, void *data, size_t size)
{
	const struct live_thread *thread = context;

	return runner_read_stack(thread->runner, address, data, size);
}

static void read_record(struct live_thread *thread)
{
	const struct probe *probe = thread->probe;
	struct record *record = &thread->result->record;
	pid_t pid = thread->process->living_tid;
	bool good = probe->lbr.size > 0 &&
		    !record_parse_text(probe_data(probe, probe->lbr), probe->lbr.size, pid, record);

	/* A history needs no check against the stack, and may be too long for a probe. */
	if (record->nr_branches || probe->lbr.size == -EFBIG) {
		record_clear(record);
		good = !record_read(pid, probe->tid, record);
	}
	if (!good)
		record_clear(record);
}

static void add_kernel_frame(struct stack *kernel, const char *function, size_t length)
{
	char *name = xstrndup(function, length);

	stack_add(kernel, (struct frame){ .domain = FRAME_KERNEL, .name = kernel_name_id(name) });
	free(name);
}

/* The stack file has lines of "[<0>] function+0x12/0x34". Without it there is wchan. */
static struct stack read_kernel_frames(const struct probe *probe)
{
	const char *wchan = probe_data(probe, probe->wchan);
	const char *at = probe_data(probe, probe->kernel_stack);
	struct stack kernel = { };

	while (at && (at = strstr(at, "] "))) {
		at += 2;
		add_kernel_frame(&kernel, at, strcspn(at, "+\n"));
	}
	if (wchan && *wchan && strcmp(wchan, "0") != 0)
		add_kernel_frame(&kernel, wchan, strlen(wchan));
	return kernel;
}

/* Notes why the thread's registers or memory could not be read. Returns its enum live_lack. */
static unsigned int explain_error(struct live_thread *thread, int error)
{
	char **note = &thread->result->note;

	if (thread->probe->is_exiting || error == -ESRCH || error == -ENOENT) {
		*note = xstrdup("it is exiting");
		return 0;
	}
	if (is_denied(error))
		*note = xstrdup("no ptrace access to the process");
	else if (error == -ETIMEDOUT)
		*note = xasprintf("timed out reading its %s", thread->process->parts & PROBE_STATE ?
				  "memory: mmap_lock is held, or a page is stuck" :
				  "registers: it is stuck in exec");
	else if (error && error != -EBUSY && error != -ENODATA)
		*note = xasprintf("cannot read its stack: %s", strerror(-error));
	return is_denied(error) ? LIVE_NO_PTRACE : 0;
}

static unsigned int explain_no_record(struct live_thread *thread)
{
	static const char * const reasons[] = {
		[LBR_STACK_STATUS_OFF] = "not armed",
		[LBR_STACK_STATUS_UNSUPPORTED] = "this CPU cannot record it",
		[LBR_STACK_STATUS_PENDING] = "armed, but it has not run since",
		[LBR_STACK_STATUS_BUSY] = "perf or a guest has the hardware",
		[LBR_STACK_STATUS_NO_MEMORY] = "the kernel had no memory for its record",
		[LBR_STACK_STATUS_KERNEL_THREAD] = "a kernel thread",
		[LBR_STACK_STATUS_EXITED] = "it has exited",
	};
	enum lbr_stack_status status = thread->result->record.status;

	if (is_denied(thread->probe->lbr.size))
		return explain_error(thread, thread->probe->lbr.size);
	thread->result->note = xstrdup(reasons[status] ?: "its record could not be read");
	return status == LBR_STACK_STATUS_OFF ? LIVE_NOT_ARMED : 0;
}

unsigned int thread_find_stack(struct live_thread *thread, enum origin source)
{
	const struct probe *probe = thread->probe;
	int error = probe->registers_error ?: (probe->stack.size < 0 ? probe->stack.size : 0);
	unsigned int lacks = is_denied(probe->kernel_stack.size) && !probe->is_exiting ?
			     LIVE_NO_KERNEL_STACK : 0;
	struct address_space *recorded = &thread->process->recorded;
	const struct record *record = &thread->result->record;
	struct stack kernel = read_kernel_frames(probe);
	struct capture capture = {
		.space = recorded, .arch = probe_arch(probe), .record = record, .kernel = &kernel,
		.registers = probed_registers(probe),
		.read = error ? NULL : thread_read_stack,
		.all_mappings = all_mappings, .all_registers = all_registers, .context = thread,
		.policy = source == ORIGIN_LBR ? CAPTURE_RECORD_ONLY : CAPTURE_BEST,
	};

	read_record(thread);
	if (thread->runner) {
		capture.registers = thread->runner->registers;
		capture.read = read_sampled_stack;
		capture.record = NULL;
		thread->result->sampled = true;
	}
	if (source == ORIGIN_LBR && !record->calls.nr_frames)
		lacks |= explain_no_record(thread);
	else if (source != ORIGIN_LBR || !record->nr_branches)
		lacks |= explain_error(thread, error);

	/* The record names its own files, so the maps, which can hang, are often not needed. */
	if (record->calls.nr_frames)
		recorded->pid = thread->process->living_tid;
	for (size_t i = 0; i < record->calls.nr_frames; i++)
		space_map_frame(recorded, &record->calls.frames[i]);
	thread->result->stack = stack_build(&capture);
	stack_clear(&kernel);
	return lacks;
}
