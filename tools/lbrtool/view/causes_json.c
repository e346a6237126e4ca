// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "view/causes.h"
#include "view/threads.h"

#define JSON_VERSION 1

static void print_step(struct json *json, const struct report *report, const struct trail *step,
		       bool is_last)
{
	const struct descriptor *via = step->holder ? step->holder->via :
				       wait_of(step->thread)->subject;
	char *function = thread_own_function(step->thread), *words = step_in_words(step);

	json_begin_object(json, NULL);
	view_thread_json(json, step->thread, is_last, report->source_lines);
	view_process_json(json, snapshot_process_of(report->snapshot, step->thread));
	json_string(json, "function", function);
	json_string(json, "description", words);
	if (step->holder) {
		json_string(json, "waits_for", holder_role_name(step->holder->role));
		json_bool(json, "certain", !step->is_guess);
	}
	if (via)
		view_descriptor_json(json, "descriptor", via);
	json_end_object(json);
	free(function);
	free(words);
}

static void print_chain(struct json *json, const struct report *report, const struct cause *cause,
			const struct chain *chain)
{
	static const char * const ends[] = {
		[END_SLEEPING] = "sleeping", [END_UNKNOWN] = "unknown", [END_REMOTE] = "remote",
		[END_RUNNING] = "running", [END_IO] = "io", [END_STOPPED] = "stopped",
		[END_DEADLOCK] = "deadlock",
	};

	json_begin_object(json, NULL);
	json_string(json, "end", ends[cause->end]);
	json_uint(json, "threads_held_up", cause->nr_held_up);
	if (chain == cause->chains) {
		json_begin_array(json, "held_up");
		for (size_t i = 0; i < cause->nr_held_up; i++)
			json_int(json, NULL, cause->held_up[i]->tid);
		json_end_array(json);
	}
	if (chain->steps[chain->nr_steps - 1]->next)
		json_uint(json, "cycle_start", chain->cycle_start);
	json_begin_array(json, "steps");
	for (size_t i = 0; i < chain->nr_steps; i++)
		print_step(json, report, chain->steps[i], i == chain->nr_steps - 1);
	json_end_array(json);
	json_end_object(json);
}

void view_causes_json(const struct report *report, const struct causes *causes)
{
	struct json json = { .out = report->out };

	json_begin_object(&json, NULL);
	json_uint(&json, "version", JSON_VERSION);
	json_begin_array(&json, "chains");
	for (size_t i = 0; i < causes->count; i++)
		for (size_t k = 0; k < causes->all[i].nr_chains; k++)
			print_chain(&json, report, &causes->all[i], &causes->all[i].chains[k]);
	json_end_array(&json);
	json_end_object(&json);
}
