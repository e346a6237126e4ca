// SPDX-License-Identifier: GPL-2.0
/* One thread's stack, as text. */
#include <inttypes.h>
#include <string.h>

#include "symbols/dso.h"
#include "symbols/sites.h"
#include "util/color.h"
#include "util/escape.h"
#include "view/threads.h"

#define NAME_COLUMN	32
/* A frame that repeats more often than this is printed once. */
#define MAX_REPEATS	128

static void print_name(FILE *out, enum color which, const char *name)
{
	color_print_name(out, which, name);
	fprintf(out, "%*s", (int)(NAME_COLUMN - min_u64(strlen(name), NAME_COLUMN)) + 1, "");
}

static void print_line(FILE *out, const struct site *site)
{
	if (!site->source_file)
		return;
	fputs("  ", out);
	color_print_name(out, COLOR_GREEN, basename(site->source_file));
	fprintf(out, ":%u", site->line);
}

static bool is_first_mention(struct hashmap *files, struct dso *file)
{
	struct hashmap_entry *entry = hashmap_insert(files, &file, sizeof(struct dso *));
	bool first = !entry->value;

	entry->value = file;
	return first;
}

static void print_location(FILE *out, const struct frame *frame, bool has_name,
			   struct hashmap *files)
{
	const char *build_id;

	if (!frame->dso) {
		fprintf(out, "0x%" PRIx64, frame->address);
		return;
	}
	escape_print(out, basename(dso_path(frame->dso)), ESCAPE_TERMINAL);
	fprintf(out, "+0x%" PRIx64, frame->offset);
	build_id = has_name ? NULL : dso_build_id(frame->dso);
	if (build_id && (!files || is_first_mention(files, frame->dso)))
		fprintf(out, "  %sbuild id %s%s", color(out, COLOR_DIM), build_id,
			color(out, COLOR_RESET));
}

/* For a site that has no frame of its own in machine code. */
static void print_unnumbered(FILE *out, const struct site *site)
{
	fputs("         ", out);
	print_name(out, COLOR_CYAN, site->function ?: "??");
	if (site->kind == SITE_RUNTIME)
		fprintf(out, "(%s)", frame_name_of(site->frame.name)->runtime);
	else
		fputs(site->kind == SITE_INLINED ? "(inlined)" : "(left by a tail call)", out);
	print_line(out, site);
	fputc('\n', out);
}

static void print_function(FILE *out, const struct site *site, size_t number, enum origin source,
			   struct hashmap *files)
{
	fprintf(out, "    #%-3zu ", number);
	print_name(out, site->function ? COLOR_BOLD : COLOR_DIM, site->function ?: "??");
	print_location(out, &site->frame, site->function, files);
	print_line(out, site);
	if (site->frame.origin && site->frame.origin != source)
		fprintf(out, "  [%s]", origin_name(site->frame.origin));
	fputc('\n', out);
}

static size_t count_repeats(const struct stack *stack, size_t first)
{
	const struct frame *frames = stack->frames;
	size_t last = first;

	while (last + 1 < stack->nr_frames && frames[last + 1].address == frames[first].address &&
	       frames[last + 1].name == frames[first].name && !frames[last].gap_follows)
		last++;
	return last - first;
}

static void print_warning(FILE *out, const char *text)
{
	fprintf(out, "         %s%s%s\n", color(out, COLOR_YELLOW), text, color(out, COLOR_RESET));
}

void view_stack_text_once(FILE *out, const struct stack *stack, bool source_lines,
			  struct hashmap *files)
{
	struct stack user = stack_user_part(stack);
	size_t number = 0;

	for (size_t i = 0; i < user.nr_frames; i++) {
		struct site sites[MAX_FRAME_SITES];
		size_t nr = frame_sites(&user, i, source_lines, sites);
		size_t repeats = count_repeats(&user, i);

		if (user.frames[i].kind == FRAME_SIGNAL)
			fputs("         <signal handler called>\n", out);
		for (const struct site *site = sites; site < sites + nr; site++) {
			if (site->kind == SITE_FUNCTION)
				print_function(out, site, number++, user.source, files);
			else
				print_unnumbered(out, site);
		}
		if (repeats > MAX_REPEATS) {
			fprintf(out, "         ... the same frame %zu more times\n", repeats);
			i += repeats;
			number += user.frames[i].domain == FRAME_USER ? repeats : 0;
		}
		if (user.frames[i].gap_follows)
			print_warning(out, "... frames may be missing here");
	}
	if (user.nr_frames && user.flags & STACK_FLAGS_SHORT)
		print_warning(out, "... the outer frames are not known");
}

void view_stack_text(FILE *out, const struct stack *stack, bool source_lines)
{
	view_stack_text_once(out, stack, source_lines, NULL);
}

bool frame_is_in_c_library(const struct frame *frame)
{
	static const char * const names[] = {
		"libc.so", "libc-2", "libpthread", "ld-", "libstdc++", "[vdso]",
	};

	for (size_t i = 0; frame->dso && i < ARRAY_SIZE(names); i++)
		if (!strncmp(basename(dso_path(frame->dso)), names[i], strlen(names[i])))
			return true;
	return false;
}
