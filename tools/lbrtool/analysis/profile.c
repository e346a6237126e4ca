// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/profile.h"
#include "util/alloc.h"

size_t place_marks(const struct place *place, const struct path *path, const char *words[MAX_MARKS])
{
	size_t count = 0;

	if (!place->user->depth && !place->interrupt)
		words[count++] = "no-user-stack";
	count += flag_names(place->user->flags, words + count);
	if (path && path->block_flags & BLOCK_BEFORE_START)
		words[count++] = "blocked-at-start";
	if (path && path->block_flags & BLOCK_PAST_END)
		words[count++] = "blocked-at-end";
	if (path && path->block_flags & BLOCK_ESTIMATED)
		words[count++] = "estimated";
	if (path && path->summed)
		words[count++] = "summed";
	return count;
}

static void draw_outline(struct profile *profile, struct path *path)
{
	const struct site_list *halves[] = { path->place->user, path->place->kernel };
	const char *marks[MAX_MARKS];
	size_t nr_marks = place_marks(path->place, path, marks), depth = 0;
	const struct site **outline = xcalloc(nr_marks + 2 * halves[0]->depth + halves[1]->depth +
					      1, sizeof(struct site *));
	bool gap_is_placed = false;

	for (size_t i = 0; i < halves[0]->depth; i++)
		gap_is_placed |= halves[0]->sites[i]->frame.gap_follows;
	for (size_t i = 0; i < nr_marks; i++)
		if (!gap_is_placed || strcmp(marks[i], "gap") != 0)
			outline[depth++] = sites_mark(&profile->sites, marks[i]);
	for (size_t half = 0; half < ARRAY_SIZE(halves); half++) {
		for (size_t i = halves[half]->depth; i--;) {
			if (halves[half]->sites[i]->frame.gap_follows)
				outline[depth++] = sites_mark(&profile->sites, "gap");
			outline[depth++] = halves[half]->sites[i];
		}
	}
	path->outline = outline;
	if (path->kind == WAIT_RUNQUEUE)
		path->outline[depth++] = sites_mark(&profile->sites, "preempted");
	path->outline_depth = depth;
}

static struct path *find_path(struct profile *profile, const struct resolved *resolved,
			      const struct block *block)
{
	enum wait_kind kind = wait_kind_of(block->state);
	/* Estimated blocks get a path of their own, so that they do not blur measured ones. */
	uintptr_t key[] = { (uintptr_t)resolved->place, kind, block->flags & BLOCK_ESTIMATED };
	struct path *path = hashmap_get_or_new(&profile->paths_by_key, key, sizeof(key),
					       sizeof(*path));

	if (path->place)
		return path;
	path->id = profile->paths_by_key.count - 1;
	path->place = resolved->place;
	path->kernel = resolved->kernel;
	path->kind = kind;
	path->block_flags = block->flags & BLOCK_ESTIMATED;
	draw_outline(profile, path);
	return path;
}

/* Returns the last step of the block's chain. */
static const struct waker_step *add_waker(struct profile *profile, struct path *path,
					  const struct block *block, const struct place *woken_from)
{
	const struct waker_step *last;
	struct waker_step *first = wakers_follow(&profile->wakers, path, block, woken_from, &last);

	if (block->count && first->count == block->count)
		*array_add(path->wakers, path->nr_wakers) = first;
	return last;
}

static void add_tid(struct path *path, pid_t tid)
{
	for (size_t i = 0; i < path->nr_tids; i++)
		if (path->tids[i] == tid)
			return;
	if (path->nr_tids < PATH_MAX_TIDS)
		path->tids[path->nr_tids++] = tid;
	else
		path->more_tids = true;
}

/* Returns the length of the longest block. */
static u64 add_lengths(struct path *path, const struct block *block)
{
	u64 longest = min_u64(block->max_ns, block->length_ns);

	path->summed |= block->count > 1;
	if (block->count > 1 && longest) {
		histogram_add(&path->lengths, longest, 1);
		histogram_add(&path->lengths, block->length_ns - longest, block->count - 1);
		return longest;
	}
	histogram_add(&path->lengths, block->length_ns, block->count);
	return block->count > 1 ? block->length_ns / block->count : block->length_ns;
}

static struct profile *profile_of(struct block_sink *sink)
{
	return (struct profile *)sink;
}

static void cover(struct profile *profile, u64 start_ns, u64 end_ns)
{
	profile->start_ns = profile->end_ns ? min_u64(profile->start_ns, start_ns) : start_ns;
	profile->end_ns = max_u64(profile->end_ns, end_ns);
}

static bool passes_filter(const struct profile *profile, const struct block *block,
			  struct resolved *resolved)
{
	const struct filter *filter = &profile->options.filter;
	const struct place *place = resolved->place;

	if (!resolved->filtered)
		resolved->filtered = filter_passes_comm(filter, place->comm) &&
				     (filter_passes_sites(filter, place->user) ||
				      filter_passes_sites(filter, place->kernel)) ?
				     FILTER_PASSED : FILTER_FAILED;
	return resolved->filtered == FILTER_PASSED &&
	       filter_passes_ids(filter, block->pid, block->tid);
}

static void add_to_path(struct path *path, const struct block *block,
			const struct site_list *kernel)
{
	u64 longest = add_lengths(path, block);

	if (longest > path->max_ns) {
		path->max_ns = longest;
		path->kernel = kernel;
	}
	path->time_ns += block->length_ns;
	path->runqueue_ns += path->kind == WAIT_RUNQUEUE ? block->length_ns :
			     min_u64(block->runqueue_ns, block->length_ns);
	path->count += block->count;
	path->block_flags |= block->flags;
	path->sources |= BIT(block->stack->source);
	path->cycles += block->cycles;
	path->instructions += block->instructions;
	add_tid(path, block->tid);
}

static void add_block(struct block_sink *sink, const struct block *block)
{
	struct profile *profile = profile_of(sink);
	bool has_state = states_include(profile->options.wait_kinds, block->state);
	enum wait_kind kind = wait_kind_of(block->state);
	const struct waker_step *last_waker = NULL;
	const struct place *place, *woken_from;
	struct resolved *resolved;
	struct path *path = NULL;

	if (block->flags & BLOCK_BASE_STACK) {
		resolve_set_base(profile, block);
		return;
	}
	/* A block that is left out still tells what is idle, and may be a step in a chain. */
	if (!has_state && !block->waker)
		return;
	cover(profile, block->count > 1 ? block->end_ns : block_start_ns(block), block->end_ns);
	resolved = resolve_block(profile, block);
	place = resolved->place;
	if (kind == WAIT_SLEEPING)
		idle_add_block(&profile->idle, block, place, resolved->kernel, &resolved->idle);
	if (has_state && passes_filter(profile, block, resolved)) {
		resolved->path = resolved->path ?: find_path(profile, resolved, block);
		path = resolved->path;
		add_to_path(path, block, resolved->kernel);
	} else if (has_state) {
		profile->nr_filtered += block->count;
	}

	woken_from = block->waker ? resolve_waker(profile, block->waker)->place : NULL;
	if (path && woken_from)
		last_waker = add_waker(profile, path, block, woken_from);
	if (kind != WAIT_RUNQUEUE)
		wakers_note_sleep(&profile->wakers, block, place, woken_from);
	if (path && profile->options.added)
		profile->options.added(profile->options.context, block, path, last_waker);
}

static void note_task(struct block_sink *sink, const struct task_event *event)
{
	struct profile *profile = profile_of(sink);

	if (event->kind != TASK_EXEC && event->kind != TASK_EXIT)
		return;
	resolve_forget_thread(profile, event->tid);
	idle_end_thread(&profile->idle, event, profile->end_ns - profile->start_ns);
	if (event->kind == TASK_EXIT)
		wakers_note_exit(&profile->wakers, event->tid);
}

static void note_loss(struct block_sink *sink, u64 count, u64 time_ns __maybe_unused)
{
	profile_of(sink)->lost += count;
}

static void note_begin(struct block_sink *sink, u64 time_ns)
{
	cover(profile_of(sink), time_ns, time_ns);
}

static void note_end(struct block_sink *sink, u64 time_ns, bool cut_short)
{
	cover(profile_of(sink), time_ns, time_ns);
	profile_of(sink)->truncated = cut_short;
}

struct profile *profile_new(const struct profile_options *options)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile->sink = (struct block_sink){
		.begin = note_begin, .end = note_end, .block = add_block, .task = note_task,
		.loss = note_loss,
	};
	profile->options = *options;
	profile->sites.source_lines = options->source_lines;
	return profile;
}

u64 path_percentile(const struct path *path, unsigned int percent)
{
	return histogram_percentile(&path->lengths, percent);
}

u64 path_time_ns(const struct path *path, enum wait_kind kind)
{
	if (kind == WAIT_RUNQUEUE)
		return path->runqueue_ns;
	return kind == path->kind ? path->time_ns - path->runqueue_ns : 0;
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = *(struct path * const *)left, *b = *(struct path * const *)right;

	return compare_u64(b->time_ns, a->time_ns) ?: compare_u64(a->id, b->id);
}

static int compare_wakers(const void *left, const void *right)
{
	return compare_u64((*(struct waker_step * const *)right)->time_ns,
			   (*(struct waker_step * const *)left)->time_ns);
}

static void add_up(struct profile *profile)
{
	memset(profile->time_ns, 0, sizeof(profile->time_ns));
	profile->total_ns = 0;
	profile->count = 0;
	for (size_t i = 0; i < profile->nr_paths; i++) {
		const struct path *path = profile->paths[i];

		for (int kind = 0; kind < NR_WAIT_KINDS; kind++)
			profile->time_ns[kind] += path_time_ns(path, kind);
		profile->total_ns += path->time_ns;
		profile->count += path->count;
	}
}

void profile_rank(struct profile *profile)
{
	struct hashmap_entry *entry;

	idle_decide(&profile->idle, profile->end_ns - profile->start_ns);
	profile->paths = xreallocarray(profile->paths, profile->paths_by_key.count, sizeof(void *));
	profile->nr_paths = 0;
	profile->nr_hidden = 0;
	profile->hidden_ns = 0;
	for (size_t at = 0; (entry = hashmap_next(&profile->paths_by_key, &at));) {
		struct path *path = entry->value;

		path->idle = path->kind == WAIT_SLEEPING &&
			     idle_is_idle(&profile->idle, path->place);
		path->hidden = false;
		if (path->nr_wakers)
			qsort(path->wakers, path->nr_wakers, sizeof(*path->wakers), compare_wakers);
		profile->paths[profile->nr_paths++] = path;
	}
	qsort(profile->paths, profile->nr_paths, sizeof(*profile->paths), compare_paths);
	add_up(profile);
}

void profile_hide_idle(struct profile *profile)
{
	size_t kept = 0;

	for (size_t i = 0; i < profile->nr_paths; i++) {
		struct path *path = profile->paths[i];

		path->hidden = path->idle;
		if (path->hidden)
			profile->hidden_ns += path->time_ns;
		else
			profile->paths[kept++] = path;
	}
	profile->nr_hidden += profile->nr_paths - kept;
	profile->nr_paths = kept;
	add_up(profile);
}

static void free_path(void *value)
{
	struct path *path = value;

	histogram_free(&path->lengths);
	free(path->outline);
	free(path->wakers);
	free(path);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	free(profile->paths);
	hashmap_clear(&profile->paths_by_key, free_path);
	idle_free(&profile->idle);
	wakers_free(&profile->wakers);
	resolve_free(profile);
	sites_free(&profile->sites);
	free(profile);
}
