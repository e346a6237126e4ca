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
	path->id = profile->nr_paths;
	path->place = resolved->place;
	path->kernel = resolved->kernel;
	path->kind = kind;
	path->block_flags = block->flags & BLOCK_ESTIMATED;
	draw_outline(profile, path);
	*array_add(profile->paths, profile->nr_paths) = path;
	return path;
}

static void add_waker(struct profile *profile, struct path *path, const struct block *block,
		      const struct place *place)
{
	const void *key[] = { path, place };
	struct path_waker *waker = hashmap_get_or_new(&profile->wakers, key, sizeof(key),
						      sizeof(*waker));

	if (!waker->place)
		*array_add(path->wakers, path->nr_wakers) = waker;
	waker->place = place;
	waker->time_ns += block->length_ns;
	waker->count += block->count;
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

static void add_block(struct block_sink *sink, const struct block *block)
{
	struct profile *profile = profile_of(sink);
	u64 start = block->count > 1 ? block->end_ns : block_start_ns(block), longest;
	struct resolved *resolved;
	struct path *path;

	if (block->flags & BLOCK_BASE_STACK) {
		resolve_set_base(profile, block);
		return;
	}
	if (!states_include(profile->options.wait_kinds, block->state))
		return;
	resolved = resolve_block(profile, block);
	if (!resolved->path)
		resolved->path = find_path(profile, resolved, block);
	path = resolved->path;

	longest = add_lengths(path, block);
	if (longest > path->max_ns) {
		path->max_ns = longest;
		path->kernel = resolved->kernel;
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
	if (block->waker)
		add_waker(profile, path, block, resolve_waker(profile, block->waker)->place);
	cover(profile, start, block->end_ns);
	if (profile->options.added)
		profile->options.added(profile->options.context, block, path);
}

static void note_task(struct block_sink *sink, const struct task_event *event)
{
	if (event->kind == TASK_EXEC || event->kind == TASK_EXIT)
		resolve_forget_thread(profile_of(sink), event->tid);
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
	return compare_u64((*(struct path_waker * const *)right)->time_ns,
			   (*(struct path_waker * const *)left)->time_ns);
}

void profile_rank(struct profile *profile)
{
	memset(profile->time_ns, 0, sizeof(profile->time_ns));
	profile->total_ns = 0;
	profile->count = 0;
	for (size_t i = 0; i < profile->nr_paths; i++) {
		struct path *path = profile->paths[i];

		for (int kind = 0; kind < NR_WAIT_KINDS; kind++)
			profile->time_ns[kind] += path_time_ns(path, kind);
		profile->total_ns += path->time_ns;
		profile->count += path->count;
		if (path->nr_wakers)
			qsort(path->wakers, path->nr_wakers, sizeof(*path->wakers), compare_wakers);
	}
	if (profile->nr_paths)
		qsort(profile->paths, profile->nr_paths, sizeof(*profile->paths), compare_paths);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < profile->nr_paths; i++) {
		histogram_free(&profile->paths[i]->lengths);
		free(profile->paths[i]->outline);
		free(profile->paths[i]->wakers);
	}
	free(profile->paths);
	hashmap_clear(&profile->paths_by_key, free);
	hashmap_clear(&profile->wakers, free);
	resolve_free(profile);
	sites_free(&profile->sites);
	free(profile);
}
