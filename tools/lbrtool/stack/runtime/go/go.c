// SPDX-License-Identifier: GPL-2.0
/*
 * Go is compiled, so a thread's frames are native ones, and symbols/ names them. But to run
 * C code, or parts of the runtime, a thread leaves its goroutine's stack for one of its own.
 * Only the runtime's data leads back from there.
 */
#include "stack/runtime/go/go.h"
#include "stack/unwind.h"

static void open_go(struct runtime_process *process)
{
	struct go *go = xcalloc(1, sizeof(*go));

	go->process = process;
	go->memory = &process->memory;
	go->table = dso_go_table(process->file);
	process->reader = go;
	if (!dso_go_minor(process->file))
		process->refusal = xasprintf("no goroutines: lbrtool reads only Go 1.%d to 1.%d",
					     GO_OLDEST_MINOR, GO_NEWEST_MINOR);
	else if (!go_find_layout(go))
		process->refusal = xstrdup("no goroutines: their list was not found");
}

static void close_go(void *reader)
{
	struct go *go = reader;

	hashmap_clear(&go->places, go_place_free);
	hashmap_clear(&go->threads, NULL);
	free(go);
}

static u64 known_thread(struct go *go, pid_t tid)
{
	u64 m = (uintptr_t)hashmap_get(&go->threads, &tid, sizeof(tid));

	return m && (pid_t)go_member(go, m, M_TID) == tid ? m : 0;
}

static u64 find_thread(struct go *go, pid_t tid)
{
	u64 allowance = go->memory->allowance;

	if (known_thread(go, tid) || go->threads_epoch > go->process->epoch)
		return known_thread(go, tid);
	go->threads_epoch = go->process->epoch + 1;
	remote_begin(go->memory, RUNTIME_TASKS_READS);
	for (u64 index = 0, g; (g = go_goroutine(go, index)); index++) {
		u64 m = go_member(go, g, G_THREAD);
		pid_t id = m ? (pid_t)go_member(go, m, M_TID) : 0;

		hashmap_insert(&go->threads, &id, sizeof(id))->value = (void *)(uintptr_t)m;
	}
	remote_begin(go->memory, allowance);
	return known_thread(go, tid);
}

static bool is_in_function(const struct frame *frame, const char *name)
{
	const struct symbol *symbol = frame_symbol(frame);

	return symbol && !strcmp(symbol->name, name);
}

/* Before it leaves, a goroutine saves registers as if it had called a function of this name. */
static struct stack unwind_goroutine(struct go *go, u64 g)
{
	struct registers registers = { };
	struct stack stack = { };
	struct capture capture;

	registers_set(&registers, REGISTER_IP, go_member(go, g, G_SAVED_PC));
	registers_set(&registers, REGISTER_SP, go_member(go, g, G_SAVED_SP));
	capture = runtime_capture(go->process, &registers);
	unwind_stack(&capture, &stack);
	if (stack.nr_frames < 2 || !is_in_function(stack.frames, "runtime.systemstack_switch"))
		stack_clear(&stack);
	return stack;
}

static void add_frames(struct runtime_process *process, const struct runtime_thread *thread,
		       struct stack *stack)
{
	struct frame *last = stack->nr_frames ? &stack->frames[stack->nr_frames - 1] : NULL;
	struct go *go = process->reader;
	struct frame called = { };
	struct stack rest;
	u64 m;

	if (!thread->registers.known || !last || !(stack->flags & STACK_FLAGS_SHORT) ||
	    !(is_in_function(last, "runtime.asmcgocall") ||
	      is_in_function(last, "runtime.systemstack")))
		return;
	m = find_thread(go, thread->tid);
	rest = unwind_goroutine(go, go_member(go, m, M_GOROUTINE));
	if (!rest.nr_frames)
		return;
	/* The thread may have left the goroutine's stack earlier, by the other function. */
	called.address = rest.frames[1].target;
	space_resolve(process->space, &called);
	last->gap_follows = !is_in_function(&called, frame_symbol(last)->name);
	stack->flags &= ~STACK_FLAGS_SHORT;
	stack->flags |= rest.flags | (last->gap_follows ? LBR_STACK_FLAG_GAP : 0);
	runtime_insert(stack, stack->nr_frames, rest.frames + 1, rest.nr_frames - 1);
	stack_clear(&rest);
}

const struct runtime go_runtime = {
	.is_compiled	= true,
	.is_in		= dso_is_go,
	.open		= open_go,
	.close		= close_go,
	.add_frames	= add_frames,
	.list_tasks	= go_list_goroutines,
};
