// SPDX-License-Identifier: GPL-2.0
/* Whether this process, on this kernel, can load our programs; and if not, why. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "host/bpf.h"
#include "host/machine.h"
#include "util/alloc.h"

#define KERNEL_BTF	"/sys/kernel/btf/vmlinux"
#define KPROBE_PMU	"/sys/bus/event_source/devices/kprobe"

static bool switched_on(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value && strcmp(value, "0");
}

static int print_libbpf(enum libbpf_print_level level, const char *fmt, va_list args)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, fmt, args);
}

char *loader_obstacle(void)
{
	const char *privilege = "", *btf = "";
	struct machine machine;

	if (switched_on("LBRTOOL_NO_BPF"))
		return xstrdup("LBRTOOL_NO_BPF forbids BPF: unset it");
	machine_read(&machine);
	if (!machine.may_load_bpf)
		privilege = "no privilege to load BPF (CAP_BPF and CAP_PERFMON): use sudo";
	if (!machine.has_btf)
		btf = "no BTF in " KERNEL_BTF ": boot a kernel with CONFIG_DEBUG_INFO_BTF=y";
	machine_clear(&machine);
	if (*privilege || *btf)
		return xasprintf("%s%s%s", privilege, *privilege && *btf ? "; and " : "", btf);
	libbpf_set_print(switched_on("LBRTOOL_BPF_LOG") ? print_libbpf : NULL);
	return NULL;
}

char *loader_explain(const char *step, int error)
{
	const char *fix = "it needs x86-64 Linux 5.18 or later with CONFIG_BPF_EVENTS=y";

	if (error == -EPERM)
		fix = "run as the host's root, outside a container's sandbox and kernel lockdown";
	else if (error == -ENOMEM)
		fix = "free some memory, or raise the cgroup's limit";
	return xasprintf("cannot %s: %s: %s (LBRTOOL_BPF_LOG=1 shows more)", step,
			 strerror(-error), fix);
}

ssize_t loader_iterate(struct bpf_link *link, void *output, size_t size)
{
	int fd = bpf_iter_create(bpf_link__fd(link));
	ssize_t got;

	if (fd < 0)
		return fd;
	/* A read ends only at output or at the last task; EAGAIN is a pause in a long list. */
	do {
		got = read(fd, output, size);
	} while (got < 0 && (errno == EAGAIN || errno == EINTR));
	if (got < 0)
		got = -errno;
	close(fd);
	return got;
}

bool kernel_has_function(const char *name)
{
	struct btf *btf = btf__parse_raw(KERNEL_BTF);
	bool found = btf && btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) > 0;

	btf__free(btf);
	return found;
}

char *kernel_probe_symbol(const char *name)
{
	FILE *symbols = access(KPROBE_PMU, F_OK) ? NULL : fopen("/proc/kallsyms", "re");
	size_t length = strlen(name);
	char line[1024], *found = NULL;

	if (!symbols)
		return NULL;
	while (!found && fgets(line, sizeof(line), symbols)) {
		const char *symbol = strstr(line, name);

		if (symbol && symbol > line && symbol[-1] == ' ' && strchr(".\n", symbol[length]) &&
		    !strstr(symbol, ".cold") && !strstr(symbol, ".part"))
			found = xstrndup(symbol, strcspn(symbol, "\n"));
	}
	fclose(symbols);
	return found;
}
