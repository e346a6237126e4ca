/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_STACK_PROC_LBR_H
#define LBRTOOL_STACK_PROC_LBR_H

#include "model/record.h"

/*
 * Parses the text of an lbr_stack file into an empty record whose pid is set:
 * frames in call-stack mode, else the ip frame and branches. Returns 0, or the
 * number of the first line that is malformed. Touches no file.
 */
size_t proc_lbr_parse(const char *text, size_t size, struct record *record);

/* Reads the file of the record's pid and tid. Returns 0 or -errno; never waits for the task. */
int proc_lbr_read(struct record *record);

#endif /* LBRTOOL_STACK_PROC_LBR_H */
