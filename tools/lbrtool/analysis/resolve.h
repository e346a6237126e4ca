/* SPDX-License-Identifier: GPL-2.0 */
/* From raw addresses to places. Names are looked up once for each distinct stack. */
#ifndef LBRTOOL_ANALYSIS_RESOLVE_H
#define LBRTOOL_ANALYSIS_RESOLVE_H

#include "analysis/profile.h"

struct resolved {
	const struct place *place;
	const struct stack *kernel;
	struct path *path;	/* for the caller to remember */
};

/* Each result is valid until the next call of either. */
struct resolved *resolve_block(struct profile *profile, const struct block *block,
			       const struct stack_context *context);
struct resolved *resolve_waker(struct profile *profile, const struct waker *waker,
			       const struct stack_context *context);
void resolve_set_base(struct profile *profile, const struct block *block,
		      const struct stack_context *context);
void resolve_free(struct profile *profile);

#endif /* LBRTOOL_ANALYSIS_RESOLVE_H */
