// SPDX-License-Identifier: GPL-2.0
/* Takes the place of pt.c in a build that has no libipt. */
#include "source/file/branches/auxtrace.h"
#include "util/error.h"

int aux_decode_pt(struct aux_trace *aux)
{
	pr_err("%s has an Intel PT trace, which this lbrtool cannot decode; use the one from 'make lbrtool' on x86-64",
	       perfdata_summary(aux->data)->name);
	return -1;
}
