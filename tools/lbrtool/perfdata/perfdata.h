/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads perf.data, in file or pipe mode, and hands its records over in time
 * order. Failures are printed here, as one line, and returned as -1 or NULL.
 */
#ifndef LBRTOOL_PERFDATA_PERFDATA_H
#define LBRTOOL_PERFDATA_PERFDATA_H

#include "model/block.h"
#include "perfdata/format.h"
#include "symbols/dso.h"

#define PERFDATA_MAX_EVENTS		4096
#define PERFDATA_MAX_SECTION_BYTES	(64ULL << 20)	/* a header section, or tracing data */
#define PERFDATA_MAX_AUX_BYTES		(256ULL << 20)	/* one piece of hardware trace */
#define PERFDATA_MAX_QUEUE_BYTES	(128ULL << 20)	/* records held back for sorting */
/* Compressed records may grow to this allowance, plus this many times their size. */
#define PERFDATA_INFLATE_ALLOWANCE	(64ULL << 20)
#define PERFDATA_INFLATE_RATIO		4096

struct jit_history;
struct perfdata;
struct stream;

struct perfdata_event {
	struct perf_event_attr attr;	/* fields that the file lacks are zero */
	char *name;			/* "sched:sched_switch"; NULL if the file does not say */
	size_t index;
	size_t nr_ids;			/* one for each CPU or thread that it was opened on */
	const char *format;		/* of a tracepoint, as in tracefs; or NULL */
};

struct perfdata_process {
	struct address_space space;
	/* A live source may pass on a block after the exec that followed it. */
	struct address_space before_exec;
	u64 exec_ns;
	struct dso *program;	/* the first file that it mapped */
	unsigned int refs;
};

struct perfdata_task {
	pid_t pid;
	pid_t tid;
	char comm[PERFDATA_COMM_SIZE];	/* "" if unknown */
	bool exited;
	struct perfdata_process *process;
};

/* Fields that the event does not record are zero; pid, tid and cpu are -1. */
struct perfdata_sample {
	const struct perfdata_event *event;
	pid_t pid;
	pid_t tid;
	s32 cpu;
	u64 time;
	u64 ip;
	u64 addr;
	u64 period;
	/* All of these point into the record, which lives until the handler returns. */
	struct {
		const u8 *data;
		size_t size;
	} counters, raw, user_stack;	/* the last begins at the user's sp */
	const u64 *callchain;		/* with its PERF_CONTEXT_* markers */
	size_t nr_callchain;
	const struct perf_branch_entry *branches;	/* newest first */
	size_t nr_branches;
	u64 user_regs_abi;		/* PERF_SAMPLE_REGS_ABI_* */
	const u64 *user_regs;		/* one for each bit of the event's sample_regs_user */
	/* The frames of user_stack, if a reader has unwound it; else NULL. */
	const struct packed_stack *unwound;
};

/* Each may be NULL. One that returns non-zero, having said why, ends the reading. */
struct perfdata_handlers {
	int (*sample)(void *context, const struct perfdata_sample *sample);
	/*
	 * Every other record of the kernel's (PERF_RECORD_SWITCH, _AUX, _EXIT...),
	 * after the tasks were updated. @id has its event, pid, tid, cpu and time.
	 */
	int (*kernel_record)(void *context, const struct perf_event_header *record,
			     const struct perfdata_sample *id);
	/* A change to a task, once it has been made. */
	void (*task)(void *context, const struct task_event *event);
	/* Comes before an exec's record, while the task still has its old mappings. */
	void (*before_exec)(void *context, const struct perfdata_sample *id);
	/*
	 * Records of the perf tool that the reader has no use for, such as
	 * PERFDATA_RECORD_AUXTRACE_INFO. These and auxtrace come in file order,
	 * ahead of the mmap records that are still being sorted.
	 */
	int (*tool_record)(void *context, const struct perf_event_header *record);
	int (*auxtrace)(void *context, const struct perfdata_auxtrace_body *piece, const u8 *trace);
	/* Otherwise only the latest tasks to exit can be looked up. */
	bool keep_exited_tasks;
};

struct perfdata_summary {
	char *name;		/* for messages */
	char *cpuid;		/* "GenuineIntel,6,78,3", or NULL if the file does not say */
	bool has_parts;		/* its records are in other files; see perfdata_add_part() */
	bool is_of_cpus;	/* perf record -a or -C, rather than of some tasks */
	const struct arch *arch;	/* ours unless it names another; NULL for an unknown one */
	u32 nr_cpus;		/* those online, or 0 if the file does not say */
	u64 first_time, last_time;
	u64 lost;		/* records that the kernel could not write */
	u64 out_of_order;	/* records that came too late to be sorted */
	bool truncated;		/* the file ends early; a warning has said where */
};

bool perfdata_has_magic(const void *head, size_t size);
/* Reads the headers. It takes over the stream, but not its descriptor. @name is for messages. */
struct perfdata *perfdata_open(struct stream *stream, const char *name);
/* perf record --threads puts its records in several files. Takes over @fd, which is one. */
void perfdata_add_part(struct perfdata *data, int fd);
/*
 * For a recording of ours, before perfdata_read(): gives the files the names that it has kept,
 * and adds those of generated code to @jits. The names come last, so a pipe is read to its end.
 */
int perfdata_read_names(struct perfdata *data, struct jit_history *jits);
/* Reads all the records, once. */
int perfdata_read(struct perfdata *data, const struct perfdata_handlers *handlers, void *context);
void perfdata_close(struct perfdata *data);

/* The same decoding and sorting, for records straight from the kernel's rings. */
struct perfdata *perfdata_open_live(const struct perfdata_handlers *handlers, void *context);
struct perfdata_event *perfdata_add_event(struct perfdata *data, const void *attr, size_t size);
void perfdata_add_id(struct perfdata *data, struct perfdata_event *event, u64 id);
/* @text is a tracefs format file. It goes to the events that have its id. */
void perfdata_add_format(struct perfdata *data, const char *system, const char *text, size_t size);
int perfdata_feed(struct perfdata *data, const struct perf_event_header *record);
/* Call when every ring has been emptied once more. */
int perfdata_end_round(struct perfdata *data);
/* Hands over the records up to a time, whatever the rounds say; UINT64_MAX for all. */
int perfdata_flush(struct perfdata *data, u64 time);
/* Updates the tasks at once, and calls no handler. */
void perfdata_apply(struct perfdata *data, const struct task_event *event);
/* Has the tasks' kernel addresses named by @ksyms, in place of the file's own symbols. */
void perfdata_use_kernel_symbols(struct perfdata *data, struct ksyms *ksyms);

/* NULL past the last one. */
const struct perfdata_event *perfdata_event(const struct perfdata *data, size_t index);
/* @data may be NULL. */
bool perfdata_has_event(const struct perfdata *data,
			bool (*is_wanted)(const struct perfdata_event *event));
const struct perfdata_summary *perfdata_summary(const struct perfdata *data);
/* The task as of the record being handled. One never seen is made. @pid may be -1. */
const struct perfdata_task *perfdata_task(struct perfdata *data, pid_t pid, pid_t tid);
/* Whether it still keeps a task of this process, as it does for a while after the exit. */
bool perfdata_has_process(const struct perfdata *data, pid_t pid);
/* Gives @sink the names and mappings of the living tasks, as events with time 0. */
void perfdata_describe_tasks(const struct perfdata *data, struct block_sink *sink);
/* Sets the spaces of a block from the tasks. Its waker moves to @waker, and gets its comm. */
void perfdata_locate_block(struct perfdata *data, struct block *block, struct waker *waker);

/* A member of a tracepoint's raw data. */
struct perfdata_field {
	u32 offset;
	u32 size;
};

bool perfdata_find_field(const struct perfdata_event *event, const char *name,
			 struct perfdata_field *field);
/* Zero if the sample is too short to hold it. */
u64 perfdata_field_value(const struct perfdata_sample *sample, struct perfdata_field field);

struct perfdata_counter {
	const struct perfdata_event *event;	/* NULL if unknown */
	u64 id;
	u64 value;				/* a running total, for each id */
};

/* The counters of a group that the sample read (perf's :S). False past the last one. */
bool perfdata_sample_counter(const struct perfdata *data, const struct perfdata_sample *sample,
			     size_t index, struct perfdata_counter *counter);

#endif /* LBRTOOL_PERFDATA_PERFDATA_H */
