// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "arch/arch.h"
#include "host/perf_event.h"
#include "perfdata/callchain.h"
#include "source/collect/copies.h"
#include "stack/build.h"
#include "stack/kernel_record.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/hashmap.h"

#define RING_PAGES	1024
/* The most that perf allows. It takes this much of the ring, however small the stack is. */
#define COPY_BYTES	65528
/* This event comes just before the switch, for a thread that has a record. */
#define SHORT_EVENT	"sched_switch_lbr"
#define SHORT_FILTER	"flags != 0 || status != 0 || mode != 1"
#define RECHECK_NS	NSEC_PER_SEC
/* No copy gets past JIT code. After so many useless ones in a row, none is made for a while. */
#define MAX_USELESS	256
#define PAUSE_NS	NSEC_PER_SEC
/* So often, what is kept for tasks that have ended is dropped. */
#define SWEEP_NS	(10 * NSEC_PER_SEC)

_Static_assert(LBR_STACK_MODE_CALL_STACK == 1, "the filter has this number");

/* What one copy gave. Those of a thread are a list, oldest first. */
struct completion {
	struct completion *next;
	u64 time_ns;
	u32 cpu;
	struct packed_stack *stack;	/* without kernel frames; NULL if it is no better */
};

/* Rings with no decoder are not in use. */
struct copies {
	struct recorder *recorder;
	struct rings when_short;
	struct rings always;		/* for processes that the kernel keeps no record of */
	struct hashmap completions;	/* by tid */
	struct hashmap next_checks;	/* pid -> when to ask again whether it has a record */
	unsigned int nr_useless;
	u64 swept_ns;
	u64 paused_until_ns;		/* or 0 */
	bool warned;
};

struct stack_copy {
	u64 start;
	const struct perfdata_sample *sample;
};

static bool read_copy(void *context, u64 address, void *data, size_t size)
{
	const struct stack_copy *copy = context;
	u64 offset = address - copy->start, copied = copy->sample->user_stack.size;

	if (offset >= copied || size > copied - offset)
		return false;
	memcpy(data, copy->sample->user_stack.data + offset, size);
	return true;
}

static struct stack calls_of(const struct perfdata_sample *sample)
{
	struct packed_stack *packed = NULL;
	struct stack calls;

	callchain_pack_sample(sample, &packed);
	calls = stack_unpack(packed);
	free(packed);
	return calls;
}

static struct packed_stack *complete_calls(const struct perfdata_sample *sample,
					   struct record *record, const struct address_space *space)
{
	struct stack_copy copy = { .sample = sample };
	struct capture capture = { space, .record = record, .read = read_copy, .context = &copy };
	struct packed_stack *better = NULL;
	struct stack stack;

	if (sample->user_regs_abi == PERF_SAMPLE_REGS_ABI_32)
		capture.arch = arch_host()->compat;
	arch_load_perf_regs(arch_host(), sample->event->attr.sample_regs_user, sample->user_regs,
			    &capture.registers);
	copy.start = capture.registers.value[REGISTER_SP];
	record->sp = copy.start;
	record->calls.frames[0].address = capture.registers.value[REGISTER_IP];
	record->proven = record->calls.flags & STACK_FLAG_CHECKED;
	stack = stack_build(&capture);
	if (!stack_count_callers(&stack, ORIGIN_LBR))
		stack.source = ORIGIN_UNWIND;
	if (!(stack.flags & STACK_FLAGS_FLAWED) || stack.nr_frames > record->calls.nr_frames)
		better = stack_pack(&stack);
	stack_clear(&stack);
	return better;
}

static void add_completion(struct copies *copies, const struct perfdata_sample *sample,
			   struct packed_stack *stack)
{
	struct hashmap_entry *entry = hashmap_insert(&copies->completions, &sample->tid,
						     sizeof(sample->tid));
	struct completion *added = xmalloc(sizeof(*added)), *last = entry->value;

	*added = (struct completion){ NULL, sample->time, sample->cpu, stack };
	while (last && last->next)
		last = last->next;
	if (last)
		last->next = added;
	else
		entry->value = added;
	copies->nr_useless = stack ? 0 : copies->nr_useless + 1;
}

/* Unwinds at once: by the end of the block, the process may have other mappings. */
static int take_copy(void *context, const struct perfdata_sample *sample)
{
	struct record record = { LBR_STACK_MODE_CALL_STACK, .calls = calls_of(sample) };
	const struct address_space *space = NULL;
	struct copies *copies = context;

	if (sample->user_regs && record.calls.nr_frames &&
	    record.calls.flags & (STACK_FLAGS_SHORT | STACK_FLAG_END_UNKNOWN))
		space = recorder_space(copies->recorder, sample->pid, sample->time);
	add_completion(copies, sample, space ? complete_calls(sample, &record, space) : NULL);
	record_clear(&record);
	return 0;
}

/* Frees @why. */
static void warn_once(struct copies *copies, char *why)
{
	if (!copies->warned)
		pr_warn("stacks that the kernel leaves short may stay so: %s", why);
	copies->warned = true;
	free(why);
}

static void open_rings(struct copies *copies, struct rings *rings, const char *tracepoint,
		       const char *filter, const struct target *target)
{
	static const struct perfdata_handlers handlers = { .sample = take_copy };
	const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			       PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.branch_sample_type = BRANCH_USER_CALLS,
		.sample_regs_user = arch_perf_regs_mask(arch_host()),
		.sample_stack_user = COPY_BYTES,
	};
	char *why;

	rings->decoder = perfdata_open_live(&handlers, copies);
	rings->pages = RING_PAGES;
	why = rings_add_tracepoint(rings, tracepoint, attr, filter, target);
	if (why) {
		rings_close(rings);
		warn_once(copies, why);
	} else {
		rings_watch(rings, copies->recorder);
	}
}

static void follow(struct copies *copies, struct rings *rings, const struct change *change)
{
	int error = rings_follow(rings, change);

	if (error)
		warn_once(copies, rings_explain(error));
}

/* A thread that is disarmed or frozen has no SHORT_EVENT, and all of its stacks are short. */
static bool lacks_record(pid_t pid, pid_t tid)
{
	struct record record = { };
	bool lacks = !record_read(pid, tid, &record) &&
		     (record.status == LBR_STACK_STATUS_OFF ||
		      record.status == LBR_STACK_STATUS_NO_MEMORY ||
		      record.calls.flags & LBR_STACK_FLAG_FROZEN);

	record_clear(&record);
	return lacks;
}

static void copy_always_if_needed(struct copies *copies, pid_t pid, pid_t tid, u64 time_ns)
{
	u64 *next_check = hashmap_get_or_new(&copies->next_checks, &pid, sizeof(pid), sizeof(u64));

	if (time_ns < *next_check || !recorder_wants_process(copies->recorder, pid))
		return;
	*next_check = time_ns + RECHECK_NS;
	if (!lacks_record(pid, tid))
		return;
	*next_check = UINT64_MAX;
	if (copies->always.decoder)
		follow(copies, &copies->always, &(struct change){ CHANGE_PROCESS, pid });
	else
		open_rings(copies, &copies->always, "sched_switch", NULL,
			   &(struct target){ TARGET_PROCESSES, .processes = { &pid, 1 } });
}

struct copies *copies_open(struct recorder *recorder, const struct target *target)
{
	struct copies *copies = xcalloc(1, sizeof(*copies));
	struct pid_list processes = target_processes(target);

	copies->recorder = recorder;
	open_rings(copies, &copies->when_short, SHORT_EVENT, SHORT_FILTER, target);
	for (size_t i = 0; i < processes.count; i++)
		copy_always_if_needed(copies, processes.pids[i], processes.pids[i], 0);
	free(processes.pids);
	return copies;
}

void copies_follow(struct copies *copies, const struct change *change)
{
	follow(copies, &copies->when_short, change);
}

static int read_copies(struct rings *rings)
{
	return rings->decoder && (rings_read(rings) || perfdata_flush(rings->decoder, UINT64_MAX));
}

static void free_completions(void *value)
{
	for (struct completion *each = value, *next; each; each = next) {
		next = each->next;
		free(each->stack);
		free(each);
	}
}

static bool is_gone(pid_t id)
{
	return id <= 0 || (kill(id, 0) && errno == ESRCH);
}

static bool is_stale_check(pid_t pid, const void *next_check)
{
	return *(const u64 *)next_check < monotonic_ns() || is_gone(pid);
}

static bool is_stale_completion(pid_t tid, const void *first)
{
	return ((const struct completion *)first)->time_ns + SWEEP_NS < monotonic_ns() &&
	       is_gone(tid);
}

static void sweep(struct hashmap *by_id, bool (*is_stale)(pid_t id, const void *value),
		  void (*free_value)(void *value))
{
	const struct hashmap_entry *entry;
	struct pid_list stale = { };

	for (size_t at = 0; (entry = hashmap_next(by_id, &at));)
		if (is_stale(*(const pid_t *)entry->key, entry->value))
			*array_add(stale.pids, stale.count) = *(const pid_t *)entry->key;
	for (size_t i = 0; i < stale.count; i++)
		free_value(hashmap_remove(by_id, &stale.pids[i], sizeof(pid_t)));
	free(stale.pids);
}

int copies_drain(struct copies *copies)
{
	if (monotonic_ns() > copies->swept_ns + SWEEP_NS) {
		sweep(&copies->next_checks, is_stale_check, free);
		sweep(&copies->completions, is_stale_completion, free_completions);
		copies->swept_ns = monotonic_ns();
	}
	if (read_copies(&copies->when_short) || read_copies(&copies->always))
		return -1;
	if (copies->nr_useless >= MAX_USELESS) {
		rings_stop(&copies->when_short);
		copies->nr_useless = 0;
		copies->paused_until_ns = monotonic_ns() + PAUSE_NS;
	} else if (copies->paused_until_ns && monotonic_ns() > copies->paused_until_ns) {
		rings_restart(&copies->when_short);
		copies->paused_until_ns = 0;
	}
	return 0;
}

/* Takes the thread's last completion up to a time, and drops the earlier ones. */
static struct completion *take_completion(struct copies *copies, pid_t tid, u64 time_ns)
{
	struct completion *rest = hashmap_remove(&copies->completions, &tid, sizeof(tid));
	struct completion *taken = NULL;

	while (rest && rest->time_ns <= time_ns) {
		free_completions(taken);
		taken = rest;
		rest = rest->next;
		taken->next = NULL;
	}
	if (rest)
		hashmap_insert(&copies->completions, &tid, sizeof(tid))->value = rest;
	return taken;
}

struct packed_stack *replace_user_frames(const struct packed_stack *stack,
					 const struct packed_stack *user)
{
	struct packed_stack *joined;
	size_t nr_kernel = 0;

	while (nr_kernel < stack->nr_frames && stack->frames[nr_kernel].domain == FRAME_KERNEL)
		nr_kernel++;
	if (nr_kernel == stack->nr_frames ||
	    stack->frames[nr_kernel].address != user->frames[0].address)
		return NULL;
	joined = xmalloc(packed_size(nr_kernel + user->nr_frames));
	*joined = (struct packed_stack){ user->flags, user->source, nr_kernel + user->nr_frames };
	memcpy(mempcpy(joined->frames, stack->frames, nr_kernel * sizeof(*stack->frames)),
	       user->frames, user->nr_frames * sizeof(*user->frames));
	return joined;
}

struct packed_stack *copies_peek(struct copies *copies, const struct block *block, u64 since_ns)
{
	const struct completion *found = hashmap_get(&copies->completions, &block->tid,
						     sizeof(block->tid));

	while (found && found->next && found->next->time_ns <= block->end_ns)
		found = found->next;
	if (!found || !found->stack || found->cpu != block->cpu || found->time_ns <= since_ns ||
	    found->time_ns > block->end_ns)
		return NULL;
	return replace_user_frames(block->stack, found->stack);
}

struct packed_stack *copies_complete(struct copies *copies, const struct block *block,
				     u64 since_ns)
{
	struct packed_stack *stack = copies_peek(copies, block, since_ns);
	struct completion *used = take_completion(copies, block->tid, block->end_ns);

	if (!used && block->stack->flags & LBR_STACK_FLAG_PARTIAL &&
	    !(block->flags & BLOCK_PAST_END))
		copy_always_if_needed(copies, block->pid, block->tid, block->end_ns);
	free_completions(used);
	return stack;
}

int copies_finish(struct copies *copies)
{
	u64 lost;

	rings_stop(&copies->when_short);
	rings_stop(&copies->always);
	lost = rings_lost(&copies->when_short) + rings_lost(&copies->always);
	if (lost)
		pr_warn("up to %lu stacks stay short: the buffer for their copies was full", lost);
	return read_copies(&copies->when_short) || read_copies(&copies->always) ? -1 : 0;
}

void copies_close(struct copies *copies)
{
	if (!copies)
		return;
	rings_close(&copies->when_short);
	rings_close(&copies->always);
	hashmap_clear(&copies->completions, free_completions);
	hashmap_clear(&copies->next_checks, free);
	free(copies);
}
