// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stack/runtime/runtime.h"
#include "symbols/code.h"
#include "symbols/contents.h"
#include "util/alloc.h"

/* Any program may hold a runtime, but opening every library of a process would be slow. */
static bool is_worth_opening(const struct dso *file)
{
	static const char * const libraries[] = { "libpython", "libjvm", "libnode" };
	const char *name = basename(dso_path(file));

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (!strncmp(name, libraries[i], strlen(libraries[i])))
			return true;
	return name[0] != '[' && !strstr(name, ".so");
}

const struct runtime *runtime_in(struct dso *file)
{
	if (!file || !is_worth_opening(file))
		return NULL;
	for (const struct runtime * const *runtime = runtimes; *runtime; runtime++)
		if ((*runtime)->is_in(file))
			return *runtime;
	return NULL;
}

/* Node maps a part of its file again, elsewhere. The whole one is the longest. */
static const struct mapping *longest_mapping(const struct address_space *space,
					     const struct mapping *first)
{
	const struct mapping *longest = first;

	for (const struct mapping *at = first; at < space->mappings + space->nr_mappings; at++)
		if (at->dso && !strcmp(dso_path(at->dso), dso_path(first->dso)) &&
		    at->end - at->start > longest->end - longest->start)
			longest = at;
	return longest;
}

void runtime_open(struct runtime_process *process)
{
	const struct address_space *space = process->space;

	for (size_t i = 0; i < space->nr_mappings && !process->runtime && !process->refusal; i++) {
		const struct mapping *mapping = &space->mappings[i];
		const struct runtime *runtime = runtime_in(mapping->dso);

		if (!runtime || !mapping_bias(longest_mapping(space, mapping), &process->bias))
			continue;
		process->file = mapping->dso;
		if (dso_arch(process->file, NULL) != arch_host()) {
			process->refusal = xasprintf("its runtime is not built for %s",
						     arch_host()->name);
			break;
		}
		remote_begin(&process->memory, RUNTIME_LIST_READS);
		runtime->open(process);
		if (process->refusal)
			runtime->close(process->reader);
		else
			process->runtime = runtime;
	}
}

void runtime_close(struct runtime_process *process)
{
	if (process->runtime)
		process->runtime->close(process->reader);
	remote_forget(&process->memory);
	free(process->refusal);
}

void runtime_forget(struct runtime_process *process)
{
	remote_forget(&process->memory);
	process->epoch++;
}

u64 runtime_symbol(const struct runtime_process *process, const char *name)
{
	u64 vaddr = dso_variable(process->file, name);

	return vaddr ? vaddr + process->bias : 0;
}

struct frame runtime_frame(const char *runtime, const char *function, const char *source_file,
			   unsigned int line)
{
	const struct frame_name name = { function, runtime, source_file, line };

	return (struct frame){ .domain = FRAME_RUNTIME, .name = frame_name_id(&name) };
}

void runtime_insert(struct stack *stack, size_t index, const struct frame *frames, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		stack_insert(stack, index + i, frames[i]);
}

static bool read_for_unwinder(void *memory, u64 address, void *data, size_t size)
{
	return remote_try(memory, address, data, size);
}

struct capture runtime_capture(struct runtime_process *process, const struct registers *registers)
{
	return (struct capture){
		.space = process->space, .registers = *registers,
		.read = read_for_unwinder, .context = &process->memory,
	};
}
