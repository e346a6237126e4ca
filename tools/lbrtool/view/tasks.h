/* SPDX-License-Identifier: GPL-2.0 */
/* The goroutines and asyncio tasks of a snapshot. Without any, nothing is printed. */
#ifndef LBRTOOL_VIEW_TASKS_H
#define LBRTOOL_VIEW_TASKS_H

#include "model/task.h"
#include "util/json.h"

/* In groups of equal stacks. */
void view_tasks_text(FILE *out, const struct runtime_tasks *tasks);
/* The array "tasks". */
void view_tasks_json(struct json *json, const struct runtime_tasks *tasks);

#endif /* LBRTOOL_VIEW_TASKS_H */
