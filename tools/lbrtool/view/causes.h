/* SPDX-License-Identifier: GPL-2.0 */
/* The views of lbrtool why. */
#ifndef LBRTOOL_VIEW_CAUSES_H
#define LBRTOOL_VIEW_CAUSES_H

#include "analysis/causes.h"
#include "view/view.h"

/* Prints at most report->top causes. */
void view_causes_text(const struct report *report, const struct causes *causes);
void view_causes_json(const struct report *report, const struct causes *causes);

/* "reads fd 0 (pipe:[812]), which 4312 writes", or "is stopped by a signal". Free it. */
char *step_in_words(const struct trail *step);

#endif /* LBRTOOL_VIEW_CAUSES_H */
