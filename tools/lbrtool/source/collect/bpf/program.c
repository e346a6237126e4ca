// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>
#include <bpf/libbpf.h>

#include "host/bpf.h"
#include "host/killable.h"
#include "host/machine.h"
#include "source/collect/bpf/program.h"
#include "util/alloc.h"

#define NO_LBR_STACKS	"--stacks lbr needs a CPU that records call stacks, and on a stock " \
			"kernel a command to start: use --stacks auto"

static void set_filters(struct blocks_bpf *skeleton, const struct collector_options *options)
{
	struct blocks_bpf__rodata *settings = skeleton->rodata;

	settings->follow_all = options->target == TARGET_ALL || options->target == TARGET_CGROUP;
	settings->helper_pid = killable_pid();
	settings->begin_at_exec = options->target == TARGET_COMMAND;
	settings->filter_by_cgroup = options->target == TARGET_CGROUP;
	settings->want_sleeping = options->wait_kinds & BIT(WAIT_SLEEPING);
	settings->want_uninterruptible = options->wait_kinds & BIT(WAIT_UNINTERRUPTIBLE);
	settings->want_runqueue = options->wait_kinds & BIT(WAIT_RUNQUEUE);
	settings->min_ns = options->min_ns;
}

/* Returns the function to probe if stacks are to be taken at the end of a block. */
static char *choose_stacks(struct program *program, const struct collector_options *options)
{
	struct blocks_bpf__rodata *settings = program->skeleton->rodata;
	char *probe = NULL;

	settings->use_records = options->stacks != STACKS_COPY && records_available();
	if (settings->use_records)
		return NULL;
	if (options->min_ns && options->stacks != STACKS_LBR)
		probe = kernel_probe_symbol("finish_task_switch");
	settings->defer_stacks = probe;
	/* At that probe, perf has not yet put the task's branches back. */
	if (!probe && options->stacks != STACKS_COPY && options->target == TARGET_COMMAND)
		program->call_stack_event = open_call_stack_event(options->pids[0]);
	settings->use_snapshots = program->call_stack_event >= 0;
	return probe;
}

static int load(struct blocks_bpf *skeleton, const struct collector_options *options)
{
	int nr_cpus = libbpf_num_possible_cpus();

	if (nr_cpus < 0)
		return nr_cpus;
	bpf_map__set_max_entries(skeleton->maps.scratch, nr_cpus);
	bpf_map__set_max_entries(skeleton->maps.wanted_pids, options->nr_pids ?: 1);
	bpf_program__set_autoload(skeleton->progs.after_switch, skeleton->rodata->defer_stacks);
	return blocks_bpf__load(skeleton);
}

static int name_targets(struct blocks_bpf *skeleton, const struct collector_options *options)
{
	const u32 first = 0;
	const u8 wanted = 1;
	int error = 0;

	if (options->target == TARGET_CGROUP)
		return bpf_map__update_elem(skeleton->maps.wanted_cgroup, &first, sizeof(first),
					    &options->cgroup_fd, sizeof(int), BPF_ANY);
	for (size_t i = 0; !error && i < options->nr_pids; i++)
		error = bpf_map__update_elem(skeleton->maps.wanted_pids, &options->pids[i],
					     sizeof(pid_t), &wanted, sizeof(wanted), BPF_ANY);
	return error;
}

static int attach(struct blocks_bpf *skeleton, const char *probe)
{
	char nothing;
	int error;

	if (probe) {
		skeleton->links.after_switch =
			bpf_program__attach_kprobe(skeleton->progs.after_switch, false, probe);
		if (!skeleton->links.after_switch)
			return -errno;
	}
	error = blocks_bpf__attach(skeleton);
	return error ?: loader_iterate(skeleton->links.find_threads, &nothing, sizeof(nothing));
}

/* libbpf looks for a missing kfunc, even a weak one, in the modules' BTF, which few may list. */
static bool lacks_admin(void)
{
	struct machine machine;
	bool is_admin;

	machine_read(&machine);
	is_admin = machine.may_read_kernel_stacks;
	machine_clear(&machine);
	return !is_admin && !kernel_has_function("bpf_lbr_stack_read");
}

static char *load_and_attach(struct blocks_bpf *skeleton, const struct collector_options *options,
			     const char *probe)
{
	int error = load(skeleton, options);

	if (error && lacks_admin())
		return xstrdup("on a stock kernel it needs CAP_SYS_ADMIN as well: use sudo");
	if (error)
		return loader_explain("load the BPF program", error);
	error = name_targets(skeleton, options);
	if (error)
		return loader_explain("give the BPF program its target", error);
	error = attach(skeleton, probe);
	return error ? loader_explain("attach the BPF program", error) : NULL;
}

char *program_start(struct program *program, const struct collector_options *options)
{
	const struct blocks_bpf__rodata *settings;
	char *why = loader_obstacle(), *probe;

	*program = (struct program){ .call_stack_event = -1 };
	if (why)
		return why;
	program->skeleton = blocks_bpf__open();
	if (!program->skeleton)
		return loader_explain("open the BPF program", -errno);
	set_filters(program->skeleton, options);
	probe = choose_stacks(program, options);
	settings = program->skeleton->rodata;
	if (options->stacks == STACKS_LBR && !settings->use_records && !settings->use_snapshots)
		why = xstrdup(NO_LBR_STACKS);
	else
		why = load_and_attach(program->skeleton, options, probe);
	free(probe);
	if (!why && program->skeleton->rodata->use_records)
		arming_begin(&program->arming, options, program->skeleton->bss->slots);
	return why;
}

void program_stop_snapshots(struct program *program)
{
	if (program->call_stack_event < 0)
		return;
	program->skeleton->bss->snapshots_stopped = true;
	close(program->call_stack_event);
	program->call_stack_event = -1;
}

void program_stop(struct program *program)
{
	struct blocks_bpf *skeleton = program->skeleton;

	bpf_link__destroy(skeleton->links.on_switch);
	skeleton->links.on_switch = NULL;
}

void program_close(struct program *program)
{
	arming_end(&program->arming);
	program_stop_snapshots(program);
	blocks_bpf__destroy(program->skeleton);
	program->skeleton = NULL;
}
