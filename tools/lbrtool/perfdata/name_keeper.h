/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes a recording independent of the files that ran. While recording, the keeper only notes
 * which places the stacks have, and follows the JIT maps. It names those places at the end,
 * when reading symbols and DWARF can no longer make a buffer overflow.
 */
#ifndef LBRTOOL_PERFDATA_NAME_KEEPER_H
#define LBRTOOL_PERFDATA_NAME_KEEPER_H

#include "model/block.h"
#include "perfdata/writer.h"

struct name_keeper *name_keeper_new(void);
void name_keeper_add_block(struct name_keeper *keeper, const struct block *block);
void name_keeper_add_task(struct name_keeper *keeper, const struct task_event *event);
/* Call it ten times a second or more, so that the lines of JIT maps get close times. */
void name_keeper_poll(struct name_keeper *keeper);
/* Writes the names, which must be the last records of the file, and frees the keeper. */
void name_keeper_finish(struct name_keeper *keeper, struct perfdata_writer *writer);

#endif /* LBRTOOL_PERFDATA_NAME_KEEPER_H */
