// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "arch/arch.h"
#include "host/build.h"
#include "host/features.h"
#include "util/alloc.h"
#include "util/file.h"

static struct finding found(const char *detail, const char *fix)
{
	return (struct finding){ .detail = xstrdup(detail), .fix = fix };
}

static struct finding assess_kernel(const struct machine *machine)
{
	return (struct finding){
		.detail = xasprintf("%s %s CONFIG_LBR_STACK", machine->kernel_release ?: "Linux",
				    machine->has_lbr_stack ? "has" : "lacks"),
		.fix = machine->has_lbr_stack ? NULL :
		       "boot a kernel with the series from 'make patches' and CONFIG_LBR_STACK=y",
	};
}

static bool is_virtual_machine(void)
{
	char *cpus = file_read(NULL, "/proc/cpuinfo");
	bool is_virtual = cpus && strstr(cpus, " hypervisor");

	free(cpus);
	return is_virtual;
}

static struct finding assess_call_stacks(const struct machine *machine)
{
	if (arch_host() != &arch_x86_64)
		return found("this architecture keeps no call stacks",
			     "none is needed: show and record unwind instead");
	if (!machine->cpu_has_lbr)
		return found("the CPU offers no branch records", !is_virtual_machine() ?
			     "call stacks need an Intel CPU from Haswell on" :
			     "use bare metal, or have the hypervisor pass them on (qemu -cpu host)");
	if (!machine->source)
		return found("the CPU has branch records", NULL);
	return (struct finding){
		.detail = xasprintf("%s, %s entries, modes: %s", machine->source,
				    machine->depth ?: "?", machine->available_modes ?: "?"),
		.fix = machine_has_mode(machine, "call-stack") ? NULL :
		       "no call-stack mode on this CPU; use 'lbrtool arm --mode branches'",
	};
}

static struct finding assess_ptrace(const struct machine *machine)
{
	if (machine->may_ptrace_all && machine->ptrace_scope < 3)
		return found("may read the stacks of any process", NULL);
	return found(machine->ptrace_scope ? "Yama hides even your own processes" :
		     "may read only your own processes", machine_ptrace_advice(machine));
}

static struct finding assess_kernel_stacks(const struct machine *machine)
{
	if (machine->may_read_kernel_stacks)
		return found("may read kernel stacks", NULL);
	return found("kernel stacks need root (CAP_SYS_ADMIN), so show uses wchan", "use sudo");
}

static struct finding assess_arming(const struct machine *machine)
{
	bool may_arm = machine->may_profile || machine->paranoid <= PARANOID_ALLOWS_ARMING;

	return (struct finding){
		.detail = xasprintf("kernel.perf_event_paranoid is %d: you %s arm tasks",
				    machine->paranoid, may_arm ? "may" : "may not"),
		.fix = may_arm ? NULL : "sudo sysctl kernel.perf_event_paranoid=2",
	};
}

static struct finding assess_bpf(const struct machine *machine)
{
	if (machine->bpf_forbidden)
		return found("LBRTOOL_NO_BPF forbids BPF", "unset it");
	if (!machine->has_btf)
		return found("no BTF in " KERNEL_BTF, "boot a kernel with CONFIG_DEBUG_INFO_BTF=y");
	if (!machine->may_load_bpf)
		return found("source bpf needs CAP_BPF and CAP_PERFMON", "use sudo");
	return found("the kernel has BTF, and you may load programs", NULL);
}

/* libbpf looks for a missing kfunc, even a weak one, in the modules' BTF, which few may list. */
static struct finding assess_bpf_source(const struct machine *machine)
{
	if (machine->has_btf && !machine->bpf_forbidden && !machine->has_lbr_stack &&
	    !machine->may_read_kernel_stacks)
		return found("source bpf needs CAP_SYS_ADMIN on a stock kernel", "use sudo");
	return assess_bpf(machine);
}

static struct finding assess_build(const struct machine *machine __maybe_unused)
{
	return (struct finding){
		.detail = xasprintf("this static lbrtool lacks %s", build_lacks() ?: "nothing"),
		.fix = build_lacks() ? "for those, build it with 'make lbrtool'" : NULL,
	};
}

static const struct {
	const char *topic;
	struct finding (*assess)(const struct machine *machine);
} features[NR_FEATURES] = {
	[FEATURE_KERNEL]	= { "kernel", assess_kernel },
	[FEATURE_CALL_STACKS]	= { "hardware", assess_call_stacks },
	[FEATURE_PTRACE]	= { "ptrace", assess_ptrace },
	[FEATURE_KERNEL_STACKS]	= { "privilege", assess_kernel_stacks },
	[FEATURE_ARMING]	= { "sysctl", assess_arming },
	[FEATURE_BPF_SOURCE]	= { "bpf", assess_bpf_source },
	[FEATURE_BUILD]		= { "build", assess_build },
	[FEATURE_BPF]		= { NULL, assess_bpf },
};

struct finding feature_assess(enum feature feature, const struct machine *machine)
{
	struct finding finding = features[feature].assess(machine);

	if (feature != FEATURE_BUILD || finding.fix)
		finding.topic = features[feature].topic;
	return finding;
}

const struct finding *feature_find(enum feature feature)
{
	static struct finding findings[NR_FEATURES];

	if (!findings[feature].detail)
		findings[feature] = feature_assess(feature, machine_get());
	return &findings[feature];
}

const char *feature_lack(enum feature feature)
{
	const struct finding *finding = feature_find(feature);
	static char *lines[NR_FEATURES];

	if (finding->fix && !lines[feature])
		lines[feature] = xasprintf("%s: %s", finding->detail, finding->fix);
	return lines[feature];
}
