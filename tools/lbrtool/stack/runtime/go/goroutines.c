// SPDX-License-Identifier: GPL-2.0
/* Each goroutine's state, and its frames as Go's own traceback finds them. */
#include "stack/runtime/go/go.h"

#define WORD			sizeof(u64)
#define MAX_GOROUTINES		(16UL << 20)
/* Set in the status while the collector scans the goroutine's stack. */
#define STATUS_SCANNING		0x1000

enum go_status {
	STATUS_RUNNABLE = 1,
	STATUS_RUNNING,
	STATUS_SYSCALL,
	STATUS_WAITING,
	STATUS_MOVING_STACK = 8,
	STATUS_PREEMPTED,
	STATUS_LEAKED,
	NR_STATUSES
};

/* A goroutine with any other status has not begun, or has ended. */
static const char * const status_words[NR_STATUSES] = {
	[STATUS_RUNNABLE] = "runnable", [STATUS_RUNNING] = "running", [STATUS_SYSCALL] = "syscall",
	[STATUS_WAITING] = "waiting", [STATUS_MOVING_STACK] = "running",
	[STATUS_PREEMPTED] = "preempted", [STATUS_LEAKED] = "leaked",
};

/* What the table says of one instruction. */
struct go_place {
	struct stack frames;	/* the calls inlined there, and the function; none if unknown */
	s32 frame_size;
	bool is_outermost;
	bool interrupts;	/* a signal put this call there, so no call precedes its return */
	bool is_runtimes;
};

void go_place_free(void *value)
{
	struct go_place *place = value;

	stack_clear(&place->frames);
	free(place);
}

static bool is_of_runtime(const char *function)
{
	return !strncmp(function, "runtime.", strlen("runtime."));
}

static void describe_place(struct go *go, u64 vaddr, bool follows_call, struct go_place *place)
{
	struct go_function function;
	struct source_line *lines;
	size_t nr;

	if (!go_function_at(go->table, vaddr, &function))
		return;
	place->frame_size = go_frame_size(go->table, &function, vaddr);
	place->is_outermost = function.flags & GO_IS_OUTERMOST;
	place->interrupts = !strcmp(function.name, "runtime.sigpanic") ||
			    !strcmp(function.name, "runtime.asyncPreempt");
	place->is_runtimes = true;
	nr = go_source_lines(go->table, vaddr - (follows_call && vaddr > function.entry), &lines);
	for (const struct source_line *line = lines; nr--; line++) {
		stack_add(&place->frames,
			  runtime_frame("go", line->function, line->file, line->line));
		place->is_runtimes &= is_of_runtime(line->function);
		free((char *)line->function);
	}
	free(lines);
}

static const struct go_place *find_place(struct go *go, u64 pc, bool follows_call)
{
	u64 key[] = { pc, follows_call };
	struct hashmap_entry *entry = hashmap_insert(&go->places, key, sizeof(key));

	if (!entry->value) {
		entry->value = xcalloc(1, sizeof(struct go_place));
		describe_place(go, pc - go->process->bias, follows_call, entry->value);
	}
	return entry->value;
}

struct go_cursor {
	u64 pc, sp;
	u64 link;		/* the return address of a function that has no frame yet */
};

static void step_out(struct go *go, const struct go_place *place, struct go_cursor *at)
{
	if (!go->table->arch->link_register) {
		at->sp += place->frame_size + WORD;
		at->pc = remote_u64(go->memory, at->sp - WORD);
		return;
	}
	at->pc = place->frame_size ? remote_u64(go->memory, at->sp) : at->link;
	at->sp += place->frame_size;
	/* The handler of the signal has saved the link register in a frame of its own. */
	at->link = place->interrupts ? remote_u64(go->memory, at->sp) : 0;
	at->sp += place->interrupts ? 2 * WORD : 0;
}

/*
 * Returns whether a frame is outside the runtime. The goroutine records where its outermost
 * frame is. A walk that ends anywhere else has read a stack that was changing, and fails.
 */
static bool walk(struct go *go, u64 g, struct stack *stack)
{
	u64 sp = go_member(go, g, G_SYSCALL_SP);
	struct go_cursor at = {
		go_member(go, g, sp ? G_SYSCALL_PC : G_SAVED_PC),
		sp ?: go_member(go, g, G_SAVED_SP), sp ? 0 : go_member(go, g, G_SAVED_LINK),
	};
	bool follows_call = true, is_users = false;

	while (stack->nr_frames < RUNTIME_MAX_FRAMES) {
		const struct go_place *place = find_place(go, at.pc, follows_call);

		if (!remote_expect(go->memory, place->frames.nr_frames && place->frame_size >= 0))
			break;
		runtime_insert(stack, stack->nr_frames, place->frames.frames,
			       place->frames.nr_frames);
		is_users |= !place->is_runtimes;
		if (place->is_outermost) {
			remote_expect(go->memory, at.sp == go_member(go, g, G_OUTERMOST_SP));
			return is_users;
		}
		step_out(go, place, &at);
		follows_call = !place->interrupts;
	}
	stack->flags |= LBR_STACK_FLAG_TRUNCATED;
	return is_users;
}

static bool began_outside_runtime(struct go *go, u64 g)
{
	struct go_function function;

	return !go_function_at(go->table, go_member(go, g, G_START_PC) - go->process->bias,
			       &function) ||
	       !is_of_runtime(function.name) || !strcmp(function.name, "runtime.main");
}

static char *describe_state(struct go *go, u64 g, enum go_status status)
{
	u8 reason = remote_u8(go->memory, g + go->offsets[G_WAIT_REASON]);

	if (reason && (status == STATUS_WAITING || status == STATUS_LEAKED))
		return go_string(go, go->wait_reasons + 2 * WORD * reason);
	return xstrdup(status_words[status]);
}

/* The runtime's own goroutines, such as the collector's, are left out. */
static void add_goroutine(struct go *go, u64 g, struct runtime_tasks *tasks)
{
	u32 status = remote_u32(go->memory, g + go->offsets[G_STATUS]) & ~STATUS_SCANNING;
	struct runtime_task task = { .kind = "goroutine", .id = go_member(go, g, G_ID) };
	u64 m = go_member(go, g, G_THREAD);
	bool is_users = false;

	if (status >= NR_STATUSES || !status_words[status])
		return;
	task.state = describe_state(go, g, status);
	if (m && (status == STATUS_RUNNING || status == STATUS_SYSCALL))
		task.tid = (pid_t)go_member(go, m, M_TID);
	if (status != STATUS_RUNNING && status != STATUS_MOVING_STACK)
		is_users = walk(go, g, &task.stack);
	if (go->memory->failed) {
		remote_begin(go->memory, go->memory->allowance);
		stack_clear(&task.stack);
		task.stack.flags = LBR_STACK_FLAG_TRUNCATED;
	}
	if (task.stack.nr_frames ? is_users : began_outside_runtime(go, g))
		*array_add(tasks->all, tasks->count) = task;
	else
		runtime_task_clear(&task);
}

u64 go_goroutine(struct go *go, u64 index)
{
	u64 slice[2];

	if (!remote_read(go->memory, go->goroutines, slice, sizeof(slice)) || index >= slice[1] ||
	    !remote_expect(go->memory, index < MAX_GOROUTINES))
		return 0;
	return remote_u64(go->memory, slice[0] + index * WORD);
}

void go_list_goroutines(struct runtime_process *process, struct runtime_tasks *tasks)
{
	struct go *go = process->reader;

	/* Goroutines, and their stacks, lie side by side. */
	go->memory->pages_ahead = REMOTE_MAX_PAGES_AHEAD;
	for (u64 index = 0, g; (g = go_goroutine(go, index)); index++)
		add_goroutine(go, g, tasks);
	go->memory->pages_ahead = 0;
}
