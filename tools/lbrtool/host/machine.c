// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/machine.h"
#include "util/alloc.h"
#include "util/file.h"

static int read_number(const char *path)
{
	char *text = file_read_line("%s", path);
	int number = text ? (int)strtol(text, NULL, 10) : 0;

	free(text);
	return number;
}

static bool capable(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { };

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

bool switched_on(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value && strcmp(value, "0");
}

const struct machine *machine_get(void)
{
	static struct machine machine;
	static bool known;
	bool admin;

	if (known)
		return &machine;
	known = true;
	admin = capable(CAP_SYS_ADMIN);
	machine = (struct machine){
		.kernel_release = file_read_line("/proc/sys/kernel/osrelease"),
		.has_lbr_stack = !access("/proc/self/lbr_stack", F_OK),
		.source = file_read_line(LBR_SYSFS "/source"),
		.depth = file_read_line(LBR_SYSFS "/depth"),
		.mode = file_read_line(LBR_SYSFS "/mode"),
		.available_modes = file_read_line(LBR_SYSFS "/available_modes"),
		.cpu_has_lbr = read_number("/sys/bus/event_source/devices/cpu/caps/branches") ||
			       read_number("/sys/bus/event_source/devices/cpu_core/caps/branches"),
		.has_btf = !access(KERNEL_BTF, R_OK),
		.paranoid = read_number("/proc/sys/kernel/perf_event_paranoid"),
		.ptrace_scope = read_number("/proc/sys/kernel/yama/ptrace_scope"),
		.may_ptrace_all = capable(CAP_SYS_PTRACE),
		.may_read_kernel_stacks = admin,
		.may_load_bpf = admin || (capable(CAP_BPF) && capable(CAP_PERFMON)),
		.bpf_forbidden = switched_on("LBRTOOL_NO_BPF"),
		.may_profile = admin || capable(CAP_PERFMON),
	};
	machine.cpu_has_lbr |= machine.source && strcmp(machine.source, "none") != 0;
	return &machine;
}

bool machine_has_mode(const struct machine *machine, const char *mode)
{
	char *list = xasprintf(" %s ", machine->available_modes ?: "");
	char *word = xasprintf(" %s ", mode);
	bool found = strstr(list, word);

	free(list);
	free(word);
	return found;
}

const char *machine_ptrace_advice(const struct machine *machine)
{
	if (machine->ptrace_scope >= 3)
		return "kernel.yama.ptrace_scope is 3, which only a reboot can lower";
	if (machine->may_ptrace_all)
		return "a security module or a user namespace forbids it; see dmesg";
	if (machine->ptrace_scope)
		return "use sudo, or for your own tasks: sudo sysctl kernel.yama.ptrace_scope=0";
	return geteuid() ? "use sudo" : "add CAP_SYS_PTRACE (docker run --cap-add SYS_PTRACE)";
}
