// SPDX-License-Identifier: GPL-2.0
#include "model/snapshot.h"
#include "source/file/branches/pt_lacks.h"
#include "symbols/dso.h"
#include "util/alloc.h"

void pt_lacks_code(struct pt_lacks *lacks, const struct frame *place)
{
	if (!place->dso) {
		lacks->kernel |= is_kernel_address(place->address);
		lacks->unmapped |= !is_kernel_address(place->address);
		return;
	}
	for (size_t i = 0; i < PT_LACKS_MAX_FILES; i++) {
		if (!lacks->files[i] || lacks->files[i] == place->dso) {
			lacks->files[i] = place->dso;
			return;
		}
	}
	lacks->more_files = true;
}

static void append(char **list, const char *first, const char *second)
{
	char *longer = xasprintf("%s%s%s%s", *list ?: "", *list ? "; " : "", first, second);

	free(*list);
	*list = longer;
}

char *pt_lacks_describe(const struct pt_lacks *lacks)
{
	char *list = NULL;

	for (size_t i = 0; i < PT_LACKS_MAX_FILES && lacks->files[i]; i++)
		append(&list, "the recorded build of ", dso_path(lacks->files[i]));
	if (lacks->more_files)
		append(&list, "other files", "");
	if (list) {
		char *files = list;

		list = xasprintf("%s (run 'perf archive' where it was recorded)", files);
		free(files);
	}
	if (lacks->kernel)
		append(&list, "the kernel's code (record with -e intel_pt//u)", "");
	if (lacks->unmapped)
		append(&list, "code that no one file holds, such as a JIT's", "");
	if (lacks->thread)
		append(&list, "which thread ran (record with timestamps, or --per-thread)", "");
	if (lacks->overflow)
		append(&list, "packets that the CPU dropped", "");
	if (lacks->error)
		append(&list, "a trace that fits the code: ", lacks->error);
	return list;
}
