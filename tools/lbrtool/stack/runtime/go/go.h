/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the Go reader share. Go calls a goroutine a "g", and a thread an "m". */
#ifndef LBRTOOL_STACK_RUNTIME_GO_GO_H
#define LBRTOOL_STACK_RUNTIME_GO_GO_H

#include "stack/runtime/runtime.h"
#include "symbols/go_table.h"
#include "util/alloc.h"

enum go_field {
	G_THREAD,
	G_SAVED_SP,
	G_SAVED_PC,
	G_SAVED_LINK,
	G_SYSCALL_SP,
	G_SYSCALL_PC,
	G_OUTERMOST_SP,
	G_STATUS,
	G_ID,
	G_WAIT_REASON,
	G_START_PC,
	M_TID,
	M_GOROUTINE,
	NR_GO_FIELDS
};

struct go {
	struct runtime_process *process;
	struct remote *memory;
	const struct go_table *table;
	u64 goroutines;		/* the slice runtime.allgs */
	u64 wait_reasons;	/* the array runtime.waitReasonStrings */
	u64 offsets[NR_GO_FIELDS];

	struct hashmap places;	/* pc -> struct go_place */
	struct hashmap threads;	/* tid -> its m */
	u64 threads_epoch;
};

static inline u64 go_member(struct go *go, u64 address, enum go_field field)
{
	return remote_u64(go->memory, address + go->offsets[field]);
}

/* layout.c: sets the two addresses and the offsets. */
bool go_find_layout(struct go *go);
/* The text of the string at @address. The caller frees it. */
char *go_string(struct go *go, u64 address);

/* goroutines.c */
/* The goroutine at @index of all that there are, dead ones too; 0 past the last. */
u64 go_goroutine(struct go *go, u64 index);
void go_list_goroutines(struct runtime_process *process, struct runtime_tasks *tasks);
void go_place_free(void *value);

#endif /* LBRTOOL_STACK_RUNTIME_GO_GO_H */
