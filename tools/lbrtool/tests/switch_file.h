/* SPDX-License-Identifier: GPL-2.0 */
/* Writes what perf record -e sched:sched_switch --call-graph lbr would, to order. */
#ifndef LBRTOOL_TESTS_SWITCH_FILE_H
#define LBRTOOL_TESTS_SWITCH_FILE_H

#include <stdio.h>
#include <string.h>

#include "perfdata/recording.h"
#include "tests/own_space.h"

/* Each is the id of an event, and of its tracepoint. */
enum { ID_SWITCH = 1, ID_WAKING, ID_CYCLES, ID_INSTRUCTIONS, ID_STACK_FLAGS };

#define STATE_SLEEPING		0x001
#define STATE_UNINTERRUPTIBLE	0x002
#define STATE_ZOMBIE		0x020
#define STATE_PREEMPTED		0x100

#define FIELD(declaration, offset, size) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define COMMON_FIELDS "format:\n" \
	FIELD("unsigned short common_type", 0, 2) FIELD("unsigned char common_flags", 2, 1) \
	FIELD("unsigned char common_preempt_count", 3, 1) FIELD("int common_pid", 4, 4) "\n"

struct switch_raw {
	u16 type;
	u8 flags, preempt_count;
	s32 common_pid;
	char prev_comm[16];
	s32 prev_pid, prev_prio;
	u64 prev_state;
	char next_comm[16];
	s32 next_pid, next_prio;
};

struct switch_file {
	struct perfdata_writer *writer;
	bool counters;
};

struct switch_sample {
	u64 time;
	pid_t tid;		/* which is its pid too */
	pid_t other;		/* the next to run, or the one woken */
	u64 state;
	u64 period;		/* 0 for 1 */
	bool in_interrupt;
	/* Ends with 0: functions from the innermost out, each called from the next. */
	const u64 *functions;
	u64 cycles, instructions;
};

static inline void put_sized_text(FILE *out, const char *text)
{
	u64 size = strlen(text);

	fwrite(&size, sizeof(size), 1, out);
	fputs(text, out);
}

/* @formats ends with NULL. */
static inline void add_tracing_data(struct perfdata_writer *writer, const char * const *formats)
{
	static const char start[] = "\027\010\104tracing0.5\0\0\010\0\020\0\0header_page";
	static const char systems[] = "\0\0\0\0\1\0\0\0sched";
	u32 count = 0;
	char *bytes;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);

	fwrite(start, sizeof(start), 1, out);
	put_sized_text(out, FIELD("u64 timestamp", 0, 8) FIELD("local_t commit", 8, 8)
		       FIELD("int overwrite", 8, 1) FIELD("char data", 16, 4080));
	fwrite("header_event", sizeof("header_event"), 1, out);
	put_sized_text(out, "");
	fwrite(systems, sizeof(systems), 1, out);
	while (formats[count])
		count++;
	fwrite(&count, sizeof(count), 1, out);
	while (*formats)
		put_sized_text(out, *formats++);
	put_sized_text(out, "");	/* two sizes of zero: no symbols, no printk formats */
	fclose(out);
	writer_add_feature(writer, PERFDATA_FEATURE_TRACING_DATA, bytes, size);
	free(bytes);
}

static inline struct switch_file switch_file_new(int fd, bool pipe_mode, bool counters)
{
	static const char * const formats[] = {
		"name: sched_switch\nID: 1\n" COMMON_FIELDS
		FIELD("char prev_comm[16]", 8, 16) FIELD("pid_t prev_pid", 24, 4)
		FIELD("int prev_prio", 28, 4) FIELD("long prev_state", 32, 8)
		FIELD("char next_comm[16]", 40, 16) FIELD("pid_t next_pid", 56, 4)
		FIELD("int next_prio", 60, 4) "\nprint fmt: \"prev_pid=%d\", REC->prev_pid\n",
		"name: sched_waking\nID: 2\n" COMMON_FIELDS
		FIELD("char comm[16]", 8, 16) FIELD("pid_t pid", 24, 4)
		"\nprint fmt: \"pid=%d\", REC->pid\n",
		NULL
	};
	struct switch_file file = { writer_new(fd, pipe_mode), counters };
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT, .config = ID_SWITCH, .sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |
			       (counters ? PERF_SAMPLE_READ : 0),
		.read_format = PERF_FORMAT_ID | (counters ? PERF_FORMAT_GROUP : 0),
		.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
				      PERF_SAMPLE_BRANCH_HW_INDEX,
		.sample_id_all = 1, .mmap = 1, .comm = 1, .task = 1, .context_switch = 1,
	};

	writer_add_event(file.writer, &attr, ID_SWITCH, "sched:sched_switch");
	attr.config = ID_WAKING;
	writer_add_event(file.writer, &attr, ID_WAKING, "sched:sched_waking");
	if (counters) {
		attr.type = PERF_TYPE_HARDWARE;
		attr.config = PERF_COUNT_HW_CPU_CYCLES;
		writer_add_event(file.writer, &attr, ID_CYCLES, "cycles");
		attr.config = PERF_COUNT_HW_INSTRUCTIONS;
		writer_add_event(file.writer, &attr, ID_INSTRUCTIONS, "instructions");
	}
	add_tracing_data(file.writer, formats);
	writer_add_text_feature(file.writer, PERFDATA_FEATURE_ARCH, "x86_64");
	return file;
}

static inline void end_with_id(struct switch_file *file, pid_t tid, u64 time)
{
	writer_put_pair(file->writer, tid, tid);
	writer_put_u64(file->writer, time);
	writer_put_u64(file->writer, 0);
	writer_put_u64(file->writer, ID_SWITCH);
	writer_end(file->writer);
}

static inline void put_comm(struct switch_file *file, pid_t tid, u64 time, const char *comm,
			    bool exec)
{
	writer_begin(file->writer, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
	writer_put_pair(file->writer, tid, tid);
	writer_put_string(file->writer, comm);
	end_with_id(file, tid, time);
}

/* A process that runs this very program, so that the addresses of its functions have names. */
static inline void put_process(struct switch_file *file, pid_t tid)
{
	struct address_space space = own_space();

	put_comm(file, tid, 0, "app", false);
	for (size_t i = 0; i < space.nr_mappings; i++) {
		const struct mapping *mapping = &space.mappings[i];
		struct perfdata_mmap_body map = {
			tid, tid, mapping->start, mapping->end - mapping->start, mapping->offset,
		};

		writer_begin(file->writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER);
		writer_put(file->writer, &map, sizeof(map));
		writer_put_string(file->writer, mapping->dso ? dso_path(mapping->dso) : "//anon");
		end_with_id(file, tid, 0);
	}
	space_clear(&space);
}

/* PERF_RECORD_FORK or PERF_RECORD_EXIT */
static inline void put_task(struct switch_file *file, u32 type, pid_t tid, pid_t parent, u64 time)
{
	struct perfdata_task_body task = { tid, parent, tid, parent, time };

	writer_begin(file->writer, type, 0);
	writer_put(file->writer, &task, sizeof(task));
	end_with_id(file, type == PERF_RECORD_FORK ? parent : tid, time);
}

static inline void put_switch_in(struct switch_file *file, pid_t tid, u64 time)
{
	writer_begin(file->writer, PERF_RECORD_SWITCH, 0);
	end_with_id(file, tid, time);
}

static inline void put_lost(struct switch_file *file, u64 count, u64 time)
{
	writer_begin(file->writer, PERF_RECORD_LOST, 0);
	writer_put_u64(file->writer, ID_SWITCH);
	writer_put_u64(file->writer, count);
	end_with_id(file, 0, time);
}

/* For a recording of ours: process @pid runs this very program. */
static inline void record_own_mappings(struct perfdata_writer *writer, pid_t pid)
{
	struct address_space space = own_space();

	for (size_t i = 0; i < space.nr_mappings; i++)
		recording_put_task(writer, &(struct task_event){
			TASK_MAP, pid, pid, .mapping = space.mappings[i],
		});
	space_clear(&space);
}

/* Past the first byte, as any real address in a function would be. */
#define INSIDE 8

static inline void put_sample(struct switch_file *file, u64 id, const struct switch_sample *sample)
{
	struct perfdata_writer *writer = file->writer;
	const u64 *functions = sample->functions;
	const u64 kernel_ip = 0xffffffff81000100;
	const u64 chain[] = { PERF_CONTEXT_KERNEL, kernel_ip, PERF_CONTEXT_USER,
			      functions[0] + INSIDE };
	const u64 counters[] = { 3, 0, ID_SWITCH, sample->cycles, ID_CYCLES,
				 sample->instructions, ID_INSTRUCTIONS };
	struct switch_raw raw = {
		.type = id, .flags = sample->in_interrupt ? 0x08 : 0, .prev_comm = "app",
		.prev_pid = id == ID_SWITCH ? sample->tid : sample->other,
		.prev_state = sample->state, .next_pid = sample->other,
	};
	const u32 raw_size = sizeof(raw) + sizeof(u32), padding = 0;
	size_t nr_calls = 0;

	writer_begin(writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
	writer_put_u64(writer, id);
	writer_put_u64(writer, kernel_ip);
	writer_put_pair(writer, sample->tid, sample->tid);
	writer_put_u64(writer, sample->time);
	writer_put_u64(writer, 0);
	writer_put_u64(writer, sample->period ?: 1);
	writer_put(writer, counters, file->counters ? sizeof(counters) : 0);
	writer_put_u64(writer, ARRAY_SIZE(chain));
	writer_put(writer, chain, sizeof(chain));
	writer_put(writer, &raw_size, sizeof(raw_size));
	writer_put(writer, &raw, sizeof(raw));
	writer_put(writer, &padding, sizeof(padding));
	while (functions[nr_calls + 1])
		nr_calls++;
	writer_put(writer, (u64[]){ nr_calls, 0 }, 2 * sizeof(u64));
	for (size_t i = 0; i < nr_calls; i++)
		writer_put(writer, (u64[]){ functions[i + 1] + INSIDE, functions[i], 0 },
			   sizeof(struct perf_branch_entry));
	writer_end(writer);
}

/* Defines a function that is never run: only its name and address matter. */
#define NAMED_FUNCTION(name)						\
	static __attribute_used__ void name(void)			\
	{								\
		puts(#name);						\
		fputs(#name, stderr);					\
	}

/* The one function whose CFI says that it has no caller. */
void _start(void);

#define STACK(...) ((const u64[]){ __VA_ARGS__, 0 })
#define AT(function) ((u64)(function))

#endif /* LBRTOOL_TESTS_SWITCH_FILE_H */
