// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "analysis/hot.h"
#include "analysis/tree.h"
#include "symbols/code.h"
#include "view/parts.h"

static void put_place(struct json *json, const char *key, const struct frame *place)
{
	const struct symbol *symbol = frame_symbol(place);

	json_begin_object(json, key);
	json_string(json, "function", symbol ? symbol->name : NULL);
	json_string(json, "file", place->dso ? dso_path(place->dso) : NULL);
	if (place->dso)
		json_hex(json, "offset", place->offset);
	else
		json_string(json, "offset", NULL);
	json_hex(json, "address", place->address);
	json_end_object(json);
}

static void put_branch_members(struct json *json, const struct branch *branch)
{
	enum branch_kind kind = branch_classify(branch);

	put_place(json, "from", &branch->from);
	put_place(json, "to", &branch->to);
	json_string(json, "kind", kind == BRANCH_UNKNOWN ? NULL : branch_kind_name(kind));
}

static void put_calls(struct json *json, const char *key, const struct tree_node *parent)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < parent->nr_children; i++) {
		const struct tree_node *node = &parent->children[i];

		json_begin_object(json, NULL);
		json_string(json, "function", node->function ? node->function->name : NULL);
		json_string(json, "entry", node->function ? span_entry_name(node->entry) : "loop");
		json_uint(json, "repeat", node->repeat);
		json_uint(json, "branches", node->branches);
		json_bool(json, "open", node->open);
		if (node->cut)
			json_bool(json, "cut", true);
		put_calls(json, "calls", node);
		json_end_object(json);
	}
	json_end_array(json);
}

void view_branches_json(struct json *json, const struct record *record)
{
	struct call_tree tree;

	json_uint(json, "branches_seen", max_u64(record->branches_seen, record->nr_branches));
	json_begin_array(json, "branches");
	for (size_t i = 0; i < record->nr_branches; i++) {
		json_begin_object(json, NULL);
		put_branch_members(json, &record->branches[i]);
		if (record->branches[i].after_gap)
			json_bool(json, "after_gap", true);
		json_end_object(json);
	}
	json_end_array(json);

	tree_build(&tree, record);
	put_calls(json, "call_tree", &tree.root);
	tree_clear(&tree);
}

static void put_crash(struct json *json, const struct snapshot *history)
{
	const struct crash *crash = &history->crash;
	const struct thread *thread = snapshot_crashed_thread(history);
	const struct branch *wild = thread ? crash_wild_branch(crash, &thread->record) : NULL;
	char *name = crash_signal_name(crash);

	json_begin_object(json, "crash");
	json_int(json, "tid", crash->tid);
	json_int(json, "signal", crash->signal);
	json_string(json, "signal_name", name);
	if (crash->has_address)
		json_hex(json, "address", crash->address);
	if (wild) {
		json_begin_object(json, "wild_branch");
		put_branch_members(json, wild);
		json_end_object(json);
	}
	json_end_object(json);
	free(name);
}

static void put_histograms(struct json *json, const struct hot *hot)
{
	json_begin_array(json, "hot_functions");
	for (size_t i = 0; i < hot->nr_functions; i++) {
		const struct function *function = hot->functions[i].function;

		json_begin_object(json, NULL);
		json_string(json, "function", function->name);
		json_string(json, "file", function->dso ? dso_path(function->dso) : NULL);
		json_uint(json, "branches", hot->functions[i].branches);
		json_uint(json, "calls", hot->functions[i].calls);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "hot_branches");
	for (size_t i = 0; i < hot->nr_branches; i++) {
		json_begin_object(json, NULL);
		put_branch_members(json, hot->branches[i].branch);
		json_uint(json, "count", hot->branches[i].count);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_history(struct report *report)
{
	const struct snapshot *history = report->snapshot;
	struct json json = { .out = report->out };
	struct hot hot;

	json_begin_object(&json, NULL);
	json_uint(&json, "version", 1);
	json_string(&json, "history", history->source);
	if (history->crash.signal)
		put_crash(&json, history);
	view_snapshot_json(&json, report);
	hot_count(&hot, history);
	put_histograms(&json, &hot);
	hot_clear(&hot);
	json_end_object(&json);
}

const struct report_view history_json_view = { "json", CONTENT_HISTORY, .print = print_history };
