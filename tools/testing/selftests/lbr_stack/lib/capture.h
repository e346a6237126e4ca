/* SPDX-License-Identifier: GPL-2.0 */
/* A strict reader of /proc/<pid>/lbr_stack: it dies on text that breaks the ABI. */
#ifndef LBR_SELFTEST_CAPTURE_H
#define LBR_SELFTEST_CAPTURE_H

#include <linux/lbr_stack.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The flags that admit to missing frames. */
#define FLAGS_INCOMPLETE \
	(LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_GAP | LBR_STACK_FLAG_PARTIAL)

struct capture_entry {
	uint64_t from;
	uint64_t to;
	enum lbr_stack_kind kind;
	const char *location;
};

/* Start from a zeroed one. Each read reuses its memory. */
struct capture {
	const char *status;
	const char *mode;
	const char *source;
	const char *flag_names;
	const char *ip_location;
	char state;
	unsigned int flags;		/* LBR_STACK_FLAG_* */
	int gap_after;			/* -1 without a gap */
	int proven;			/* -1 without the key */
	int cpu;
	uint64_t time_ns;
	uint64_t seq;
	uint64_t sp;
	uint64_t ip;
	uint64_t branches;
	int nr;
	struct capture_entry *entries;	/* newest first */

	char *text;			/* cut into the strings above */
	size_t text_size;
};

/* These return 0 or -errno, and -ENODATA for an empty file. */
int capture_read_fd(struct capture *capture, int fd);
int capture_read_path(struct capture *capture, const char *path);
/* These die on an error. */
void capture_parse(struct capture *capture, const char *content);
void capture_read(struct capture *capture, pid_t tid);
/* Reads @tid once it has blocked in system call @nr. */
void capture_blocked(struct capture *capture, pid_t tid, long nr);
void capture_free(struct capture *capture);

bool capture_ok(const struct capture *capture);
/* How many of the newest entries have nothing missing between them. */
int capture_contiguous(const struct capture *capture);
const char *kind_name(enum lbr_stack_kind kind);
void capture_print_header(const struct capture *capture);
void capture_print(const struct capture *capture);

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

#endif
