// SPDX-License-Identifier: GPL-2.0
#include "view/view.h"

const struct report_view * const report_views[] = {
	&profile_text_view,
	&profile_json_view,
	&profile_folded_view,
	&profile_pprof_view,
	&profile_trace_view,
	&profile_html_view,
	&branch_stacks_view,
	&history_text_view,
	&history_json_view,
	&history_folded_view,
	&history_html_view,
	&history_branches_view,
	NULL
};
