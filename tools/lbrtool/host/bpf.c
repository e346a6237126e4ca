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
#include "host/features.h"
#include "util/alloc.h"

static int print_libbpf(enum libbpf_print_level level, const char *fmt, va_list args)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, fmt, args);
}

const char *loader_obstacle(void)
{
	libbpf_set_print(switched_on("LBRTOOL_BPF_LOG") ? print_libbpf : NULL);
	return feature_lack(FEATURE_BPF);
}

char *loader_explain(const char *step, int error)
{
	const char *fix = "it needs Linux 5.18 or later with CONFIG_BPF_EVENTS=y";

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
	/* read() ends at output or at the last task. EAGAIN only interrupts a long list. */
	do {
		got = read(fd, output, size);
	} while (got < 0 && (errno == EAGAIN || errno == EINTR));
	if (got < 0)
		got = -errno;
	close(fd);
	return got;
}

bool loader_ask_thread(const struct bpf_program *iterator, pid_t tid, void *output, size_t size)
{
	struct bpf_iter_attach_opts options;
	union bpf_iter_link_info only;
	struct bpf_link *link;
	bool filled;

	/* libbpf and the kernel refuse padding that is not zero. */
	memset(&options, 0, sizeof(options));
	memset(&only, 0, sizeof(only));
	only.task.tid = tid;
	options.sz = sizeof(options);
	options.link_info = &only;
	options.link_info_len = sizeof(only);
	link = bpf_program__attach_iter(iterator, &options);
	filled = link && loader_iterate(link, output, size) == (ssize_t)size;
	bpf_link__destroy(link);
	return filled;
}

bool kernel_has_function(const char *name)
{
	struct btf *btf = btf__parse_raw(KERNEL_BTF);
	bool found = btf && btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) > 0;

	btf__free(btf);
	return found;
}
