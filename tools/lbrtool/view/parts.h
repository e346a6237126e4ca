/* SPDX-License-Identifier: GPL-2.0 */
/* The parts that several views share. */
#ifndef LBRTOOL_VIEW_PARTS_H
#define LBRTOOL_VIEW_PARTS_H

#include "util/json.h"
#include "view/view.h"

/* stack.c: the user part of a stack. */
void view_stack_text(FILE *out, const struct stack *stack, bool source_lines);
/* Such a frame says how a thread waits, and not what for. */
bool frame_is_in_c_library(const struct frame *frame);

/* threads_json.c: the array "threads". */
void view_snapshot_json(struct json *json, const struct report *report);

/* wait.c: "fd 3 (pipe:[8812])", for the caller to free; NULL if the resource is unknown. */
char *wait_resource_in_words(const struct wait *wait);

/* history_branches.c: the last branches and the call tree of a record. */
void view_branches_text(FILE *out, const struct record *record, size_t top);
/* One line: the kind, from and to. */
void view_branch_text(FILE *out, const struct branch *branch);

/* history_json.c: the same, as members of the thread's object. */
void view_branches_json(struct json *json, const struct record *record);

/* history_text.c: a sentence on how the process died, for the caller to free; or NULL. */
char *history_describe_crash(const struct snapshot *history);

#endif /* LBRTOOL_VIEW_PARTS_H */
