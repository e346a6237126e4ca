/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_VIEW_REPORT_VIEWS_H
#define LBRTOOL_VIEW_REPORT_VIEWS_H

#include "cmd/report.h"

extern const struct report_view branch_stacks_view;

extern const struct report_view profile_text_view;
extern const struct report_view profile_json_view;
extern const struct report_view profile_folded_view;
extern const struct report_view profile_pprof_view;
extern const struct report_view profile_trace_view;
extern const struct report_view profile_html_view;

#endif /* LBRTOOL_VIEW_REPORT_VIEWS_H */
