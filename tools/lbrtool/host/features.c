// SPDX-License-Identifier: GPL-2.0
/* What a machine lacks for lbrtool, and how to get it. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/features.h"
#include "host/proc.h"
#include "util/alloc.h"
#include "util/file.h"

/* Takes over @detail. */
static void add_finding(struct status *status, const char *topic, char *detail, const char *fix)
{
	status->findings = array_grow(status->findings, status->nr_findings,
				      sizeof(*status->findings));
	status->findings[status->nr_findings++] = (struct finding){ topic, detail, fix };
}

static void check_kernel(struct status *status, const struct machine *machine)
{
	add_finding(status, "kernel",
		    xasprintf("%s %s CONFIG_LBR_STACK", machine->kernel_release ?: "Linux",
			      machine->has_lbr_stack ? "has" : "lacks"),
		    machine->has_lbr_stack ? NULL :
		    "boot a kernel with the series from 'make patches' and CONFIG_LBR_STACK=y");
}

static void check_hardware(struct status *status, const struct machine *machine)
{
	if (!machine->cpu_has_lbr)
		add_finding(status, "hardware", xstrdup("the CPU offers no branch records"),
			    machine->is_virtual ?
			    "use bare metal, or have the hypervisor pass them on (qemu -cpu host)" :
			    "call stacks need an Intel CPU from Haswell on");
	else if (!machine->source)
		add_finding(status, "hardware", xstrdup("the CPU has branch records"), NULL);
	else
		add_finding(status, "hardware",
			    xasprintf("%s, %s entries, modes: %s", machine->source,
				      machine->depth ?: "?", machine->available_modes ?: "?"),
			    machine_has_mode(machine, "call-stack") ? NULL :
			    "no call-stack mode on this CPU; use 'lbrtool arm --mode branches'");
}

static void check_access(struct status *status, const struct machine *machine)
{
	bool may_arm = machine->may_profile || machine->paranoid <= PARANOID_ALLOWS_ARMING;

	if (machine->may_ptrace_all && machine->ptrace_scope < 3)
		add_finding(status, "ptrace", xstrdup("may read the stacks of any process"), NULL);
	else
		add_finding(status, "ptrace",
			    xstrdup(machine->ptrace_scope ? "Yama hides even your own processes" :
							    "may read only your own processes"),
			    machine_ptrace_advice(machine));
	add_finding(status, "privilege",
		    xstrdup(machine->may_read_kernel_stacks ? "may read kernel stacks" :
			    "kernel stacks need CAP_SYS_ADMIN; show falls back on wchan"),
		    machine->may_read_kernel_stacks ? NULL : "use sudo");
	add_finding(status, "sysctl",
		    xasprintf("kernel.perf_event_paranoid is %d: you %s arm tasks",
			      machine->paranoid, may_arm ? "may" : "may not"),
		    may_arm ? NULL : "sudo sysctl kernel.perf_event_paranoid=2");
}

static void check_bpf(struct status *status, const struct machine *machine)
{
	if (!machine->has_btf)
		add_finding(status, "bpf", xstrdup("no BTF in /sys/kernel/btf/vmlinux"),
			    "boot a kernel with CONFIG_DEBUG_INFO_BTF=y");
	else if (!machine->has_lbr_stack && !machine->may_read_kernel_stacks)
		add_finding(status, "bpf",
			    xstrdup("source bpf needs CAP_SYS_ADMIN on a stock kernel"),
			    "use sudo");
	else if (!machine->may_load_bpf)
		add_finding(status, "bpf", xstrdup("source bpf needs CAP_BPF and CAP_PERFMON"),
			    "use sudo");
	else
		add_finding(status, "bpf", xstrdup("the kernel has BTF, and you may load programs"),
			    NULL);
}

/* Only the head of the file: a history can be long. */
static char *armed_mode(pid_t pid)
{
	char path[48], head[128] = "";
	const char *mode, *state;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/lbr_stack", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (read(fd, head, sizeof(head) - 1) < 0)
		head[0] = '\0';
	close(fd);
	mode = status_field(head, "mode");
	state = status_field(head, "status");
	if (!*mode || !strncmp(mode, "off\n", 4) || !strncmp(state, "kernel-thread\n", 14) ||
	    !strncmp(state, "exited\n", 7))
		return NULL;
	return xstrndup(mode, strcspn(mode, "\n"));
}

static void find_armed(struct status *status)
{
	pid_t *pids;
	ssize_t nr = file_list_ids(&pids, "/proc");

	for (ssize_t i = 0; i < nr; i++) {
		char *mode = pids[i] == getpid() ? NULL : armed_mode(pids[i]);

		if (!mode)
			continue;
		status->armed = array_grow(status->armed, status->nr_armed, sizeof(*status->armed));
		status->armed[status->nr_armed++] = (struct armed_process){
			.pid = pids[i],
			.comm = file_read_line("/proc/%d/comm", pids[i]) ?: xstrdup(""),
			.mode = mode,
		};
	}
	free(pids);
}

void status_assess(struct status *status)
{
	const struct machine *machine = &status->machine;

	check_kernel(status, machine);
	check_hardware(status, machine);
	check_access(status, machine);
	check_bpf(status, machine);

	status->best_source = "lbr";
	if (!machine_has_mode(machine, "call-stack")) {
		status->best_source = "unwind";
		status->next_step = "lbrtool show PID (it needs no arming)";
	} else if (status->nr_armed) {
		status->next_step = "lbrtool show PID";
	} else {
		status->next_step = "lbrtool arm PID (or --all), then lbrtool show PID";
	}
}

void status_read(struct status *status)
{
	machine_read(&status->machine);
	if (status->machine.has_lbr_stack)
		find_armed(status);
	status_assess(status);
}

void status_clear(struct status *status)
{
	for (size_t i = 0; i < status->nr_findings; i++)
		free(status->findings[i].detail);
	for (size_t i = 0; i < status->nr_armed; i++) {
		free(status->armed[i].comm);
		free(status->armed[i].mode);
	}
	free(status->findings);
	free(status->armed);
	machine_clear(&status->machine);
}
