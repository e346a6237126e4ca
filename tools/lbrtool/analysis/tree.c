// SPDX-License-Identifier: GPL-2.0

#include "analysis/tree.h"
#include "util/alloc.h"

static void free_children(struct tree_node *node)
{
	for (size_t i = 0; i < node->nr_children; i++)
		free_children(&node->children[i]);
	free(node->children);
}

static void set_shape(struct tree_node *node)
{
	u64 head[] = { node->function ? node->function->id + 1 : 0, node->entry, node->open };

	node->shape = hash_bytes(head, sizeof(head));
	for (size_t i = 0; i < node->nr_children; i++) {
		u64 step[] = { node->shape, node->children[i].shape, node->children[i].repeat };

		node->shape = hash_bytes(step, sizeof(step));
	}
}

static bool same_calls(const struct tree_node *a, const struct tree_node *b, size_t nr);

static bool same_shape(const struct tree_node *a, const struct tree_node *b)
{
	return a->shape == b->shape && a->function == b->function && a->cut == b->cut &&
	       a->nr_children == b->nr_children &&
	       (!a->children || !b->children ||
		same_calls(a->children, b->children, a->nr_children));
}

static bool same_calls(const struct tree_node *a, const struct tree_node *b, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		if (a[i].repeat != b[i].repeat || a[i].shape != b[i].shape)
			return false;
	for (size_t i = 0; i < nr; i++)
		if (!same_shape(&a[i], &b[i]))
			return false;
	return true;
}

/* Adds the counts of @nr nodes to the equal nodes at @into, and frees them. Returns their sum. */
static u64 absorb(struct tree_node *into, struct tree_node *nodes, size_t nr)
{
	u64 sum = 0;

	for (size_t i = 0; i < nr; i++) {
		sum += nodes[i].branches;
		into[i].branches += nodes[i].branches;
		absorb(into[i].children, nodes[i].children, nodes[i].nr_children);
		free(nodes[i].children);
	}
	return sum;
}

/* Replaces the last @length children by a loop that has run them once. */
static void wrap_in_loop(struct tree_node *parent, size_t length)
{
	struct tree_node *body = &parent->children[parent->nr_children - length];
	struct tree_node loop = { .repeat = 1, .nr_children = length };

	loop.children = xmemdup(body, length * sizeof(*body));
	for (size_t i = 0; i < length; i++)
		loop.branches += body[i].branches;
	set_shape(&loop);
	*body = loop;
	parent->nr_children -= length - 1;
}

/* Folds the last children into what precedes them, if they repeat it. */
static bool fold_last(struct tree_node *parent)
{
	size_t nr = parent->nr_children;

	for (size_t length = 1; length <= LOOP_MAX_LENGTH && length < nr; length++) {
		struct tree_node *tail = &parent->children[nr - length], *before = tail - 1;

		if (length == 1 && same_shape(before, tail)) {
			before->repeat += tail->repeat;
			absorb(before, tail, 1);
			parent->nr_children--;
			return true;
		}
		if (!before->function && before->nr_children == length &&
		    same_calls(before->children, tail, length)) {
			parent->nr_children -= length;
		} else if (2 * length <= nr && same_calls(tail - length, tail, length)) {
			parent->nr_children -= length;
			wrap_in_loop(parent, length);
			before = tail - length;
		} else {
			continue;
		}
		before->repeat++;
		before->branches += absorb(before->children, tail, length);
		return true;
	}
	return false;
}

static void add_spans(struct tree_node *parent, const struct replay *replay, size_t first)
{
	size_t capacity = 0;

	for (size_t i = first; i != NO_SPAN; i = replay->spans[i].next) {
		const struct span *span = &replay->spans[i];
		struct tree_node node = {
			.function = span->function, .entry = span->entry, .open = span->open,
			.repeat = 1, .branches = span->end - span->start,
		};

		if (span->depth + 1 < TREE_MAX_DEPTH)
			add_spans(&node, replay, span->first_child);
		else
			node.cut = span->first_child != NO_SPAN;
		set_shape(&node);
		if (!capacity || parent->nr_children == capacity) {
			capacity = 2 * capacity + 2;
			parent->children = xreallocarray(parent->children, capacity, sizeof(node));
		}
		parent->children[parent->nr_children++] = node;
		/* Roots are not folded, since branches are missing between them. */
		while (span->depth && fold_last(parent))
			;
	}
}

void tree_build(struct call_tree *tree, const struct record *record)
{
	replay_record(&tree->replay, record);
	tree->root = (struct tree_node){ .repeat = 1 };
	add_spans(&tree->root, &tree->replay, tree->replay.first_root);
}

void tree_clear(struct call_tree *tree)
{
	free_children(&tree->root);
	replay_clear(&tree->replay);
}

/* For how many branches from @first on the history repeats itself @length branches earlier. */
static size_t repeating_branches(const struct record *record, size_t first, size_t length)
{
	const struct branch *branches = record->branches;
	size_t i;

	for (i = first; i + 1 < first + length; i++)
		if (branches[i].after_gap)
			return 0;
	for (i = first; i + length < record->nr_branches; i++)
		if (branches[i + length - 1].after_gap ||
		    branches[i].from.address != branches[i + length].from.address ||
		    branches[i].to.address != branches[i + length].to.address)
			break;
	return i - first;
}

struct branch_run branch_run_at(const struct record *record, size_t first)
{
	struct branch_run best = { first, 1, 1 };
	size_t longest = min_u64(LOOP_MAX_LENGTH, (record->nr_branches - first) / 2);

	for (size_t length = 1; length <= longest; length++) {
		size_t repeat = 1 + repeating_branches(record, first, length) / length;

		if (repeat > 1 && repeat * length > best.repeat * best.length)
			best = (struct branch_run){ first, length, repeat };
	}
	return best;
}
