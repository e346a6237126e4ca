/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_STACK_KERNEL_RECORD_H
#define LBRTOOL_STACK_KERNEL_RECORD_H

#include "model/record.h"

/*
 * Parses the contents of an NT_LBR_STACK note, at any alignment, into an empty
 * record: the ip frame, then calls or branches, with addresses only. Returns
 * NULL, or what is wrong with the note, which the caller frees; the record is
 * then still empty.
 */
char *note_parse(const void *data, size_t size, struct record *record);

#endif /* LBRTOOL_STACK_KERNEL_RECORD_H */
