/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The saves of a flight recorder. Each is a recording named PREFIX.DATE-TIME, and a text
 * beside it with what why and show said at that moment.
 */
#ifndef LBRTOOL_CMD_SAVE_H
#define LBRTOOL_CMD_SAVE_H

#include "host/target.h"
#include "source/collect/window.h"

struct save {
	const char *prefix;
	u64 limit_bytes;		/* of all saves with this prefix */
	const char *reason;
	const struct pid_list *processes;	/* to explain; NULL for the whole machine */
	const struct window *past, *open_blocks;
	u64 end_ns;
};

/* The prefix for what -o was given, for the caller to free; or NULL after a message. */
char *save_find_prefix(const char *output);
/* Gives @sink the past and the open blocks, but neither a begin nor an end. */
void save_replay(const struct save *save, struct block_sink *sink);
/* Returns 0, or -1 after a message. */
int save_write(const struct save *save);

#endif /* LBRTOOL_CMD_SAVE_H */
