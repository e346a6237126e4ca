// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/nesting.h"
#include "symbols/dso.h"
#include "util/alloc.h"

/* libc needs one frame for read() and three for a condition, which says nothing of the loop. */
static bool is_in_libc(const struct site *site)
{
	const char *file = site->frame.dso ? basename(dso_path(site->frame.dso)) : "";

	return !strncmp(file, "libc.so", 7) || !strncmp(file, "libc-2", 6) ||
	       !strncmp(file, "libpthread", 10) || !strncmp(file, "ld-musl", 7);
}

/* Without a name, the label is an address, and an unwinder's differs from the hardware's. */
static u64 hash_function(const struct site *site)
{
	u64 key[] = { (uintptr_t)site->frame.dso, 0 };

	if (site->function)
		return hash_bytes(site->function, strlen(site->function));
	dso_function_start(site->frame.dso, frame_lookup_offset(&site->frame), &key[1]);
	return hash_bytes(key, sizeof(key));
}

struct nesting nesting_of(const struct site_list *user)
{
	struct nesting nesting = { .is_short = !user->depth || user->flags & STACK_FLAGS_SHORT };

	for (size_t i = 0; i < user->depth; i++) {
		const struct site *site = user->sites[i];

		if ((site->kind == SITE_FUNCTION || site->kind == SITE_RUNTIME) &&
		    !is_in_libc(site))
			*array_add(nesting.functions, nesting.depth) = hash_function(site);
	}
	return nesting;
}

bool nestings_are_alike(const struct nesting *a, const struct nesting *b)
{
	for (size_t i = 0; i < a->depth && i < b->depth; i++)
		if (a->functions[i] != b->functions[i])
			return false;
	return a->depth == b->depth || (a->depth < b->depth ? a : b)->is_short;
}

int nestings_compare_depths(const struct nesting *a, const struct nesting *b)
{
	return compare_u64(a->is_short, b->is_short) ?: compare_u64(a->depth, b->depth);
}

size_t nestings_shared_depth(const struct nesting *a, const struct nesting *b)
{
	size_t most = a->is_short || b->is_short ? 0 : min_u64(a->depth, b->depth), shared = 0;

	while (shared < most &&
	       a->functions[a->depth - 1 - shared] == b->functions[b->depth - 1 - shared])
		shared++;
	return shared;
}
