// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <bpf/libbpf.h>

#include "arch/arch.h"
#include "host/bpf.h"
#include "host/features.h"
#include "host/killable.h"
#include "source/collect/bpf/program.h"
#include "symbols/ksyms.h"
#include "util/alloc.h"
#include "util/error.h"

#define KPROBE_PMU	PMU_DEVICES "/kprobe"
#define NO_ADDRESSES	"--wakers needs the addresses in /proc/kallsyms: run as root, with " \
			"kernel.kptr_restrict below 2"
#define NO_LBR_STACKS	"--stacks lbr needs a CPU that records call stacks, and on a stock " \
			"kernel a command to start: use --stacks auto"

/* Whether the kernel keeps call stacks for each task, and lets BPF read them. */
static bool records_available(void)
{
	return machine_has_mode(machine_get(), "call-stack") &&
	       kernel_has_function("bpf_lbr_stack_read");
}

/* A thread that cannot be armed gets its stacks from copies. Returns why none can, or NULL. */
static const char *arm_target(struct program *program, const struct target *target)
{
	const struct thread_slot *slots = program->skeleton->bss->slots;
	const char *why = temporary_arming_begin(&program->arming);

	if (why)
		return why;
	if (!target_is_family(target)) {
		temporary_arming_add_all(&program->arming);
		return NULL;
	}
	for (const struct thread_slot *slot = slots; slot < slots + NR_THREADS; slot++)
		if (slot->tid)
			temporary_arming_add(&program->arming, slot->tid);
	return NULL;
}

void program_arm(struct program *program, const struct target *target)
{
	if (program->skeleton->rodata->use_records && !program->arming.nr_fds)
		arm_target(program, target);
}

/*
 * A stock kernel keeps a call stack only for a task that has a perf event of its
 * own. This opens one, if it can, to start when @pid execs.
 */
static void open_call_stack_event(struct core_events *events, pid_t pid)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		/* It has to be a sampling event, but no sample is wanted. */
		.sample_period = 1ULL << 60,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = BRANCH_USER_CALLS,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.pinned = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	core_events_open(events, &attr, pid);
}

static void set_filters(struct blocks_bpf *skeleton, const struct collector_options *options)
{
	struct blocks_bpf__rodata *settings = skeleton->rodata;

	settings->follow_all = !target_is_family(&options->target);
	settings->helper_pid = killable_pid();
	settings->begin_at_exec = options->target.kind == TARGET_COMMAND;
	settings->filter_by_cgroup = options->target.kind == TARGET_CGROUP;
	settings->want_sleeping = options->wait_kinds & BIT(WAIT_SLEEPING);
	settings->want_uninterruptible = options->wait_kinds & BIT(WAIT_UNINTERRUPTIBLE);
	settings->want_runqueue = options->wait_kinds & BIT(WAIT_RUNQUEUE);
	settings->min_ns = options->min_ns;
	settings->single_from_ns = LONG_BLOCK_NS;
}

/* Returns the function for the kprobe if stacks are deferred to the end of a block. */
static const char *choose_stacks(struct program *program, const struct collector_options *options,
				 const struct ksyms *ksyms)
{
	struct blocks_bpf__rodata *settings = program->skeleton->rodata;
	const struct ksym *probe = NULL;

	settings->use_records = options->stacks != STACKS_COPY && records_available();
	if (settings->use_records)
		return NULL;
	if (options->min_ns && !options->will_peek && options->stacks != STACKS_LBR &&
	    !access(KPROBE_PMU, F_OK))
		probe = ksyms_find_clone(ksyms, "finish_task_switch");
	settings->defer_stacks = probe;
	/* At the kprobe, perf has not yet restored the task's LBR, so no snapshot is taken. */
	if (!probe && options->stacks != STACKS_COPY && options->target.kind == TARGET_COMMAND)
		open_call_stack_event(&program->call_stack_events, *options->target.processes.pids);
	settings->use_snapshots = program->call_stack_events.count;
	return probe ? probe->name : NULL;
}

static bool is_interrupt_entry(const struct ksym *symbol)
{
	for (const char * const *part = arch_host()->interrupt_entries; *part; part++)
		if (strstr(symbol->name, *part))
			return true;
	return false;
}

/* Leaves 0 if addresses are hidden. */
static void find_interrupt_entries(struct blocks_bpf__rodata *settings, const struct ksyms *ksyms)
{
	for (const struct ksym *symbol = ksyms->symbols; symbol < ksyms->symbols + ksyms->count;
	     symbol++) {
		if (!is_interrupt_entry(symbol))
			continue;
		settings->interrupt_entries = settings->interrupt_entries ?: symbol->address;
		settings->interrupt_entries_size = symbol->address + symbol->size -
						   settings->interrupt_entries;
	}
}

static int load(struct blocks_bpf *skeleton, const struct collector_options *options)
{
	int nr_cpus = libbpf_num_possible_cpus();

	if (nr_cpus < 0)
		return nr_cpus;
	bpf_map__set_max_entries(skeleton->maps.scratch, nr_cpus);
	bpf_map__set_max_entries(skeleton->maps.wanted_pids, options->target.processes.count ?: 1);
	bpf_program__set_autoload(skeleton->progs.after_switch, skeleton->rodata->defer_stacks);
	bpf_program__set_autoload(skeleton->progs.on_waking, options->wakers);
	return blocks_bpf__load(skeleton);
}

int program_set_cgroup(struct blocks_bpf *skeleton, int cgroup_fd)
{
	const u32 first = 0;

	return bpf_map__update_elem(skeleton->maps.wanted_cgroup, &first, sizeof(first), &cgroup_fd,
				    sizeof(cgroup_fd), BPF_ANY);
}

static int name_targets(struct blocks_bpf *skeleton, const struct collector_options *options)
{
	const u8 wanted = 1;
	int error = 0;

	if (options->target.kind == TARGET_CGROUP)
		return program_set_cgroup(skeleton, options->target.cgroup_fd);
	for (size_t i = 0; !error && i < options->target.processes.count; i++)
		error = bpf_map__update_elem(skeleton->maps.wanted_pids,
					     &options->target.processes.pids[i], sizeof(pid_t),
					     &wanted, sizeof(wanted), BPF_ANY);
	return error;
}

static int attach_program(struct bpf_link **link, const struct bpf_program *program)
{
	*link = bpf_program__attach(program);
	return *link ? 0 : -errno;
}

/* The order matters: no fork may be missed, and the threads are found before their wakers. */
static int attach(struct blocks_bpf *skeleton, const char *probe)
{
	typeof(skeleton->links) *links = &skeleton->links;
	typeof(skeleton->progs) *programs = &skeleton->progs;
	char nothing;
	int error;

	if (probe) {
		skeleton->links.after_switch =
			bpf_program__attach_kprobe(skeleton->progs.after_switch, false, probe);
		if (!skeleton->links.after_switch)
			return -errno;
	}
	error = attach_program(&links->on_exit, programs->on_exit) ?:
		attach_program(&links->on_exec, programs->on_exec) ?:
		attach_program(&links->on_new_task, programs->on_new_task) ?:
		attach_program(&links->on_switch, programs->on_switch) ?:
		attach_program(&links->find_threads, programs->find_threads) ?:
		loader_iterate(links->find_threads, &nothing, sizeof(nothing));
	if (error || !bpf_program__autoload(programs->on_waking))
		return error;
	return attach_program(&links->on_waking, programs->on_waking);
}

static char *load_and_attach(struct blocks_bpf *skeleton, const struct collector_options *options,
			     const char *probe)
{
	int error = load(skeleton, options);

	if (error && feature_lack(FEATURE_BPF_SOURCE))
		return xstrdup(feature_lack(FEATURE_BPF_SOURCE));
	if (error)
		return loader_explain("load the BPF program", error);
	error = name_targets(skeleton, options);
	if (error)
		return loader_explain("give the BPF program its target", error);
	error = attach(skeleton, probe);
	return error ? loader_explain("attach the BPF program", error) : NULL;
}

char *program_start(struct program *program, const struct collector_options *options,
		    const struct ksyms *ksyms)
{
	const struct blocks_bpf__rodata *settings;
	const char *probe, *unarmed;
	char *why;

	*program = (struct program){ };
	if (loader_obstacle())
		return xstrdup(loader_obstacle());
	program->skeleton = blocks_bpf__open();
	if (!program->skeleton)
		return loader_explain("open the BPF program", -errno);
	set_filters(program->skeleton, options);
	probe = choose_stacks(program, options, ksyms);
	settings = program->skeleton->rodata;
	find_interrupt_entries(program->skeleton->rodata, ksyms);
	program->skeleton->rodata->can_read_directly = kernel_has_function("bpf_rdonly_cast");
	if (options->wakers && !settings->interrupt_entries)
		why = xstrdup(NO_ADDRESSES);
	else if (options->stacks == STACKS_LBR && !settings->use_records &&
		 !settings->use_snapshots)
		why = xstrdup(NO_LBR_STACKS);
	else
		why = load_and_attach(program->skeleton, options, probe);
	unarmed = !why && settings->use_records ? arm_target(program, &options->target) : NULL;
	if (unarmed && options->stacks == STACKS_LBR)
		pr_warn("only tasks that are armed already get stacks from the LBR: %s", unarmed);
	return why;
}

void program_rest_hardware(struct program *program)
{
	temporary_arming_end(&program->arming);
	if (!program->call_stack_events.count)
		return;
	program->skeleton->bss->snapshots_stopped = true;
	core_events_close(&program->call_stack_events);
}

void program_stop(struct program *program)
{
	struct blocks_bpf *skeleton = program->skeleton;

	bpf_link__destroy(skeleton->links.on_switch);
	bpf_link__destroy(skeleton->links.on_waking);
	skeleton->links.on_switch = NULL;
	skeleton->links.on_waking = NULL;
}

void program_close(struct program *program)
{
	program_rest_hardware(program);
	blocks_bpf__destroy(program->skeleton);
	program->skeleton = NULL;
}
