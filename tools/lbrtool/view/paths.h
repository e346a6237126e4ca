/* SPDX-License-Identifier: GPL-2.0 */
/* One path of a profile, for the views that have figures of their own for it. */
#ifndef LBRTOOL_VIEW_PATHS_H
#define LBRTOOL_VIEW_PATHS_H

#include "view/parts.h"

/* profile_text.c: its state, name, marks, stack and wakers. */
void view_path_text(FILE *out, const struct path *path);
/* "read < get_line < main", in the runtime's functions if it has any. The caller frees it. */
char *path_in_brief(const struct path *path, size_t nr_functions);

/* profile_json.c: the members that say where it is. */
void view_path_json(struct json *json, const struct path *path);

#endif /* LBRTOOL_VIEW_PATHS_H */
