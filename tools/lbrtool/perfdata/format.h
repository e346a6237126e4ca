/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of perf.data, as far as <linux/perf_event.h> does not give it. */
#ifndef LBRTOOL_PERFDATA_FORMAT_H
#define LBRTOOL_PERFDATA_FORMAT_H

#include <linux/perf_event.h>
#include <linux/types.h>

#include "util/bytes.h"

#define PERFDATA_MAGIC			"PERFILE2"
#define PERFDATA_MAGIC_SWAPPED		"2ELIFREP"
#define PERFDATA_MAGIC_V1		"PERFFILE"
#define PERFDATA_MAGIC_SIZE		8

/* From Linux 6.19 on. The record is the last of the kernel's that we know. */
#define PERFDATA_RECORD_CALLCHAIN_DEFERRED	22
#define PERFDATA_CONTEXT_USER_DEFERRED		((u64)-640)

/* Records that the perf tool writes, not the kernel. They carry no time. */
enum perfdata_record_type {
	PERFDATA_RECORD_FIRST		= 64,
	PERFDATA_RECORD_ATTR		= 64,
	PERFDATA_RECORD_TRACING_DATA	= 66,
	PERFDATA_RECORD_BUILD_ID	= 67,
	PERFDATA_RECORD_ROUND		= 68,
	PERFDATA_RECORD_AUXTRACE_INFO	= 70,
	PERFDATA_RECORD_AUXTRACE	= 71,
	PERFDATA_RECORD_THREAD_MAP	= 73,
	PERFDATA_RECORD_EVENT_UPDATE	= 78,
	PERFDATA_RECORD_FEATURE		= 80,
	PERFDATA_RECORD_COMPRESSED	= 81,
	PERFDATA_RECORD_COMPRESSED2	= 83,
};

enum perfdata_feature {
	PERFDATA_FEATURE_TRACING_DATA	= 1,
	PERFDATA_FEATURE_BUILD_ID	= 2,
	PERFDATA_FEATURE_HOSTNAME	= 3,
	PERFDATA_FEATURE_OSRELEASE	= 4,
	PERFDATA_FEATURE_ARCH		= 6,
	PERFDATA_FEATURE_NR_CPUS	= 7,
	PERFDATA_FEATURE_CPUID		= 9,
	PERFDATA_FEATURE_EVENT_DESC	= 12,
	PERFDATA_FEATURE_DIR_FORMAT	= 24,
	PERFDATA_FEATURE_BITS		= 256,
};

#define PERFDATA_UPDATE_NAME		2	/* a kind of PERFDATA_RECORD_EVENT_UPDATE */
#define PERFDATA_MISC_BUILD_ID_SIZE	0x8000
#define PERFDATA_BUILD_ID_SIZE		20
#define PERFDATA_COMM_SIZE		16
/* perf record --off-cpu gives its totals times from this one on, so that they sort last. */
#define PERFDATA_OFF_CPU_TIME		(~0ULL << 32)

struct perfdata_section {
	__u64 offset;
	__u64 size;
};

/* In pipe mode the header ends after size, and all the rest comes as records. */
struct perfdata_file_header {
	char magic[PERFDATA_MAGIC_SIZE];
	__u64 size;
	__u64 attr_size;	/* of one attribute with the section of its ids */
	struct perfdata_section attrs;
	struct perfdata_section data;
	struct perfdata_section event_types;
	__u64 features[PERFDATA_FEATURE_BITS / 64];
};

#define PERFDATA_PIPE_HEADER_SIZE	16

/* The fixed start of PERF_RECORD_MMAP and PERF_RECORD_MMAP2, after the header. */
struct perfdata_mmap_body {
	__u32 pid;
	__u32 tid;
	__u64 start;
	__u64 size;
	__u64 offset;
};

/* What PERF_RECORD_MMAP2 adds before the path. */
struct perfdata_mmap2_body {
	union {
		struct {
			__u32 major;
			__u32 minor;
			__u64 inode;
			__u64 inode_generation;	/* without an inode: our dso_stamp() */
		};
		struct {	/* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			__u8 build_id_size;
			__u8 reserved[3];
			__u8 build_id[PERFDATA_BUILD_ID_SIZE];
		};
	};
	__u32 prot;
	__u32 flags;
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
struct perfdata_task_body {
	__u32 pid;
	__u32 parent_pid;
	__u32 tid;
	__u32 parent_tid;
	__u64 time;
};

/* PERF_RECORD_KSYMBOL; the name follows. */
struct perfdata_ksymbol_body {
	__u64 address;
	__u32 size;
	__u16 type;
	__u16 flags;
};

/* PERFDATA_RECORD_BUILD_ID; the path follows. */
struct perfdata_build_id_body {
	__s32 pid;
	__u8 build_id[PERFDATA_BUILD_ID_SIZE];
	__u8 size;		/* with PERFDATA_MISC_BUILD_ID_SIZE */
	__u8 reserved[3];
};

/* PERFDATA_RECORD_AUXTRACE; size bytes of trace follow the record. */
struct perfdata_auxtrace_body {
	__u64 size;
	__u64 offset;
	__u64 reference;
	__u32 index;
	__u32 tid;
	__u32 cpu;
	__u32 reserved;
};

static inline struct bytes record_body(const struct perf_event_header *record)
{
	return bytes_over(record + 1, record->size - sizeof(*record));
}

#endif /* LBRTOOL_PERFDATA_FORMAT_H */
