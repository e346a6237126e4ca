/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the kernel's record, in each of its forms, into an empty struct record. */
#ifndef LBRTOOL_STACK_KERNEL_RECORD_H
#define LBRTOOL_STACK_KERNEL_RECORD_H

#include "model/record.h"
#include "model/space.h"

/* A flag of a newer kernel warns of something, so it must not be dropped. */
#define UNKNOWN_RECORD_FLAG STACK_FLAG_UNVERIFIED

/*
 * Parses struct lbr_stack_header and its entries, from a core's note or from BPF,
 * at any alignment. The frames get no files. @tid may be NULL. Returns NULL, or what
 * is wrong, which the caller frees; the record is then still empty.
 */
char *record_parse(const void *data, size_t size, struct record *record, pid_t *tid);
/* Appends one entry to a record that has its mode and its ip. @from has its target. */
void record_add_entry(struct record *record, struct frame from, bool is_signal, bool gap_follows);
/* Takes the kernel's count of proven entries, after the last. Release 1.0 proved none. */
void record_set_proven(struct record *record, u64 nr_proven);
/* Finds the file of each address. */
void record_resolve(struct record *record, const struct address_space *space);

/*
 * Parses the text of an lbr_stack file; the files in it are those of @pid. Returns 0,
 * or the number of the first line that is malformed. It opens no file.
 */
size_t record_parse_text(const char *text, size_t size, pid_t pid, struct record *record);
/* Reads a thread's lbr_stack file. Returns 0 or -errno; never waits for the task. */
int record_read(pid_t pid, pid_t tid, struct record *record);

#endif /* LBRTOOL_STACK_KERNEL_RECORD_H */
