// SPDX-License-Identifier: GPL-2.0
#include "host/features.h"
#include "util/color.h"
#include "util/escape.h"
#include "util/json.h"
#include "view/view.h"

#define ARMED_SHOWN 10

static const char *best_source(void)
{
	return machine_has_mode(machine_get(), "call-stack") ? "lbr" : "unwind";
}

static const char *next_step(size_t nr_armed)
{
	if (!machine_has_mode(machine_get(), "call-stack"))
		return "lbrtool show PID (it needs no arming)";
	return nr_armed ? "lbrtool show PID" : "lbrtool arm PID (or --all), then lbrtool show PID";
}

static void print_armed(FILE *out, const struct armed_process *armed, size_t nr_armed)
{
	fprintf(out, "\nSystem-wide mode: %s\n", machine_get()->mode ?: "unknown");
	fprintf(out, "Armed processes:  %zu\n", nr_armed);
	for (size_t i = 0; i < nr_armed && i < ARMED_SHOWN; i++) {
		fprintf(out, "  %7d  %-10s  ", armed[i].pid, armed[i].mode);
		escape_print(out, armed[i].comm, ESCAPE_TERMINAL);
		fputc('\n', out);
	}
	if (nr_armed > ARMED_SHOWN)
		fprintf(out, "  and %zu more\n", nr_armed - ARMED_SHOWN);
}

void view_status_text(FILE *out, const struct armed_process *armed, size_t nr_armed)
{
	for (enum feature i = 0; i < NR_FEATURES; i++) {
		const struct finding *finding = feature_find(i);

		if (!finding->topic)
			continue;
		fprintf(out, "%-10s %s%-8s%s %s\n", finding->topic,
			color(out, finding->fix ? COLOR_YELLOW : COLOR_GREEN),
			finding->fix ? "missing" : "ok", color(out, COLOR_RESET), finding->detail);
		if (finding->fix)
			fprintf(out, "%19s fix: %s\n", "", finding->fix);
	}
	if (machine_get()->has_lbr_stack)
		print_armed(out, armed, nr_armed);
	fprintf(out, "\nBest source for show: %s\nNext: %s\n", best_source(), next_step(nr_armed));
}

void view_status_json(FILE *out, const struct armed_process *armed, size_t nr_armed)
{
	struct json json = { .out = out };

	json_begin_object(&json, NULL);
	json_uint(&json, "version", 1);
	json_string(&json, "source", best_source());
	json_string(&json, "mode", machine_get()->mode);
	json_begin_array(&json, "checks");
	for (enum feature i = 0; i < NR_FEATURES; i++) {
		const struct finding *finding = feature_find(i);

		if (!finding->topic)
			continue;
		json_begin_object(&json, NULL);
		json_string(&json, "topic", finding->topic);
		json_bool(&json, "ok", !finding->fix);
		json_string(&json, "detail", finding->detail);
		json_string(&json, "fix", finding->fix);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_begin_array(&json, "armed");
	for (size_t i = 0; i < nr_armed; i++) {
		json_begin_object(&json, NULL);
		json_int(&json, "pid", armed[i].pid);
		json_string(&json, "comm", armed[i].comm);
		json_string(&json, "mode", armed[i].mode);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}
