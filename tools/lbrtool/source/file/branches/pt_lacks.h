/* SPDX-License-Identifier: GPL-2.0 */
/* Intel PT is only the decisions: decoding needs the code. This says what was missing. */
#ifndef LBRTOOL_SOURCE_FILE_BRANCHES_PT_LACKS_H
#define LBRTOOL_SOURCE_FILE_BRANCHES_PT_LACKS_H

#include "model/record.h"

#define PT_LACKS_MAX_FILES 4

/* All zeroes: nothing. */
struct pt_lacks {
	const struct dso *files[PT_LACKS_MAX_FILES];
	bool more_files;
	bool kernel;
	bool unmapped;
	bool thread;		/* it is not known which one ran */
	bool overflow;
	const char *error;	/* the first other one, in libipt's words */
};

/* The code at @place could not be read. */
void pt_lacks_code(struct pt_lacks *lacks, const struct frame *place);
/* A list for a message, which the caller frees; NULL if nothing lacks. */
char *pt_lacks_describe(const struct pt_lacks *lacks);

#endif /* LBRTOOL_SOURCE_FILE_BRANCHES_PT_LACKS_H */
