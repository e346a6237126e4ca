/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a recording has kept of a file: the answers that the file gave, for the places that the
 * recorded stacks have in it. Lookups try these first, so they need no file for those places.
 * All positions are file offsets, and each function copies its strings.
 */
#ifndef LBRTOOL_SYMBOLS_KEPT_H
#define LBRTOOL_SYMBOLS_KEPT_H

#include "symbols/dso.h"

/* For the writer of a recording. */

/* Whether the file is at hand, and still as it ran. Says once why not. */
bool dso_can_be_kept(struct dso *dso);
/* The @index-th segment of code. False after the last. */
bool dso_describe_code_segment(struct dso *dso, size_t index, u64 *offset, u64 *size);
/* The function around @offset, in the form that dso_keep_function() takes. */
bool dso_describe_function(struct dso *dso, u64 offset, struct symbol *symbol,
			   const char **raw_name);
/* Stops all later downloads from debuginfod. */
void debug_data_stay_offline(void);

/* For its reader. */

void dso_keep_code_segment(struct dso *dso, u64 offset, u64 size);
/* Both names are NULL for a function that is known only from the CFI. */
void dso_keep_function(struct dso *dso, const struct symbol *symbol, const char *raw_name);
void dso_keep_outermost(struct dso *dso, u64 offset);
/* Adds the @index-th of the lines that dso_source_lines() gives for an offset. */
void dso_keep_line(struct dso *dso, u64 offset, size_t index, const struct source_line *line);

#endif /* LBRTOOL_SYMBOLS_KEPT_H */
