// SPDX-License-Identifier: GPL-2.0
/*
 * Turns a script on stdin into perf's pipe format on stdout, to make the
 * recordings that a real machine will not make on request.
 *
 *	event NAME [OPTION...]		first, one line for each event
 *	MS CPU TID[/TGID] WHAT [ARG...]	then one line for each record
 *
 * WHAT is one of:
 *	sched_switch STATE NEXT-TID STACK	STACK becomes its one branch
 *	sched_... TID [DELAY-MS]		any other event's sample
 *	in, out					context-switch records
 *	fork TID, exit, exec, lost COUNT, lost-samples COUNT, round
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define NSEC_PER_MSEC		1000000ULL
#define MAX_EVENTS		8
#define MAX_WORDS		12
#define GROUP_MEMBER_ID		2
#define WEIGHT			777
/* perf copies this much, whatever size the record states. */
#define ATTR_SIZE		136

/* The record types that perf adds to the kernel's. */
enum { RECORD_ATTR = 64, RECORD_TRACING_DATA = 66, RECORD_FINISHED_ROUND = 68 };

struct event {
	char name[32];
	struct perf_event_attr attr;
	bool short_raw;
	/*
	 * As if perf ran in a PID namespace, where its IDs differ from those in
	 * tracepoints.
	 */
	uint32_t global_tid_offset;
	uint64_t count;
};

struct line {
	uint64_t time;
	uint32_t cpu, tid, tgid;
	char **args;
};

/* All events here share this raw data, so two tracepoint formats describe them all. */
struct raw {
	uint32_t size;
	uint16_t type, flags;
	uint32_t current, pid, next_pid, state;
	uint64_t delay;
};

#define FIELD(decl, offset, size) \
	"\tfield:" decl ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define COMMON_FIELDS \
	FIELD("unsigned short common_type", 0, 2) FIELD("unsigned char common_flags", 2, 1) \
	FIELD("unsigned char common_preempt_count", 3, 1) FIELD("int common_pid", 4, 4) "\n"
#define STATES "{ 1, \"S\" }, { 2, \"D\" }, { 4, \"T\" }, { 8, \"X\" }, { 16, \"I\" }"

static const char switch_format[] = COMMON_FIELDS
	FIELD("int prev_pid", 8, 4) FIELD("int next_pid", 12, 4) FIELD("int prev_state", 16, 4)
	"\nprint fmt: \"%s\", REC->prev_state ? __print_flags(REC->prev_state, \"|\", " STATES
	") : \"R\"\n";
static const char state_letters[] = "SDTXI";

static struct event events[MAX_EVENTS];
static size_t nr_events;
static uint64_t body[64];
static size_t body_words;

static void put(FILE *to, const void *bytes, size_t size)
{
	if (fwrite(bytes, 1, size, to) != size)
		err(1, "write");
}

static void put_u32(FILE *to, uint32_t value)
{
	put(to, &value, sizeof(value));
}

static void put_u64(FILE *to, uint64_t value)
{
	put(to, &value, sizeof(value));
}

static void put_section(FILE *to, const char *text)
{
	put_u64(to, strlen(text));
	put(to, text, strlen(text));
}

static void add(uint64_t word)
{
	body[body_words++] = word;
}

static void add_pair(uint32_t low, uint32_t high)
{
	add((uint64_t)high << 32 | low);
}

static void add_bytes(const void *bytes, size_t size)
{
	memcpy(body + body_words, bytes, size);
	body_words += size / sizeof(*body);
}

static void end_record(uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { type, misc, sizeof(header) + body_words * 8 };

	put(stdout, &header, sizeof(header));
	put(stdout, body, body_words * 8);
	body_words = 0;
}

static void set_option(struct event *event, const char *option)
{
	struct perf_event_attr *attr = &event->attr;

	if (!strcmp(option, "branches")) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type |= PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
	} else if (!strcmp(option, "hw-index")) {
		attr->branch_sample_type |= PERF_SAMPLE_BRANCH_HW_INDEX;
	} else if (!strcmp(option, "weight")) {
		attr->sample_type |= PERF_SAMPLE_WEIGHT;
	} else if (!strcmp(option, "group")) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	} else if (!strcmp(option, "switch-events")) {
		attr->context_switch = 1;
	} else if (!strcmp(option, "no-period")) {
		attr->sample_type &= ~PERF_SAMPLE_PERIOD;
	} else if (!strcmp(option, "no-time")) {
		attr->sample_type &= ~PERF_SAMPLE_TIME;
	} else if (!strcmp(option, "no-raw")) {
		attr->sample_type &= ~PERF_SAMPLE_RAW;
	} else if (!strcmp(option, "short-raw")) {
		event->short_raw = true;
	} else if (!strcmp(option, "pid-namespace")) {
		event->global_tid_offset = 1000;
	} else {
		errx(2, "unknown option %s", option);
	}
}

static void declare_event(char **words)
{
	struct event *event = &events[nr_events];

	if (nr_events == MAX_EVENTS || !words[0])
		errx(2, "too many events, or one with no name");
	snprintf(event->name, sizeof(event->name), "%s", words[0]);
	event->attr = (struct perf_event_attr){
		.type		= PERF_TYPE_TRACEPOINT,
		.size		= ATTR_SIZE,
		.config		= ++nr_events,
		.sample_period	= 1,
		.sample_id_all	= 1,
		.mmap		= 1,
		.sample_type	= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				  PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
				  PERF_SAMPLE_RAW,
	};
	while (*++words)
		set_option(event, *words);

	add_bytes(&event->attr, PERF_ATTR_SIZE_VER5);
	while (body_words < ATTR_SIZE / sizeof(*body))
		add(0);
	add(event->attr.config);
	end_record(RECORD_ATTR, 0);
}

static const char *format_of(const struct event *event)
{
	if (!strcmp(event->name, "sched_switch"))
		return switch_format;
	if (!strncmp(event->name, "sched_stat_", 11) && !strstr(event->name, "runtime"))
		return COMMON_FIELDS FIELD("int pid", 8, 4) FIELD("u64 delay", 20, 8)
		       "\nprint fmt: \"pid=%d\", REC->pid\n";
	return COMMON_FIELDS FIELD("int pid", 8, 4) "\nprint fmt: \"pid=%d\", REC->pid\n";
}

static void write_tracing_data(void)
{
	/* The magic, the version, little endian, and the size of a long. */
	static const char start[] = { 23, 8, 68, 't', 'r', 'a', 'c', 'i', 'n', 'g',
				      '0', '.', '6', 0, 0, 8 };
	char *data, format[1024];
	size_t size;
	FILE *to = open_memstream(&data, &size);

	if (!to)
		err(1, "open_memstream");
	put(to, start, sizeof(start));
	put_u32(to, 4096);
	put(to, "header_page", sizeof("header_page"));
	put_section(to, FIELD("u64 timestamp", 0, 8) FIELD("local_t commit", 8, 8)
		    FIELD("char data", 16, 4080));
	put(to, "header_event", sizeof("header_event"));
	put_section(to, "");
	put_u32(to, 0);		/* ftrace's own formats */
	put_u32(to, 1);		/* systems */
	put(to, "sched", sizeof("sched"));
	put_u32(to, nr_events);
	for (size_t i = 0; i < nr_events; i++) {
		snprintf(format, sizeof(format), "name: %.31s\nID: %zu\nformat:\n%s",
			 events[i].name, i + 1, format_of(&events[i]));
		put_section(to, format);
	}
	put_u32(to, 0);		/* kallsyms */
	put_u32(to, 0);		/* printk formats */
	put_section(to, "");	/* command lines */
	while (ftell(to) % 8)
		put(to, "", 1);
	if (fclose(to))
		err(1, "fclose");

	add_pair(size, 0);
	end_record(RECORD_TRACING_DATA, 0);
	put(stdout, data, size);
	free(data);
}

static uint64_t number(const char *word)
{
	return word ? strtoull(word, NULL, 0) : 0;
}

static void add_identity(const struct event *event, const struct line *line)
{
	add_pair(line->tgid, line->tid);
	if (event->attr.sample_type & PERF_SAMPLE_TIME)
		add(line->time);
	add_pair(line->cpu, 0);
}

static void end_side_band(const struct line *line, uint32_t type, uint16_t misc)
{
	add_identity(events, line);
	add(events->attr.config);
	end_record(type, misc);
}

static uint32_t global_tid(uint32_t tid)
{
	return tid ? tid + events->global_tid_offset : 0;
}

static void write_sample(struct event *event, const struct line *line)
{
	struct raw raw = { .size = sizeof(raw) - sizeof(raw.size), .type = event->attr.config };
	uint64_t type = event->attr.sample_type, stack = 0xbad;

	if (!strcmp(event->name, "sched_switch")) {
		const char *state = line->args[0] ? strchr(state_letters, *line->args[0]) : NULL;

		raw.pid = global_tid(line->tid);
		raw.state = state ? 1 << (state - state_letters) : 0;
		raw.next_pid = global_tid(number(line->args[1]));
		stack = number(line->args[2]);
	} else {
		raw.pid = global_tid(number(line->args[0]));
		raw.delay = number(line->args[1]) * NSEC_PER_MSEC;
	}
	if (event->short_raw)
		raw.size = sizeof(raw.size);

	add(event->attr.config);
	add(stack);
	add_identity(event, line);
	if (type & PERF_SAMPLE_PERIOD)
		add(raw.delay ? raw.delay : 1);
	if (type & PERF_SAMPLE_READ) {
		add(2);
		add(++event->count);
		add(event->attr.config);
		add(event->count * 1000);
		add(GROUP_MEMBER_ID);
	}
	if (type & PERF_SAMPLE_RAW)
		add_bytes(&raw, sizeof(raw.size) + raw.size);
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		add(1);
		if (event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
			add(0);
		add_bytes((uint64_t[]){ stack, stack, 0 }, sizeof(struct perf_branch_entry));
	}
	if (type & PERF_SAMPLE_WEIGHT)
		add(WEIGHT);
	end_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
}

static void write_record(const char *what, const struct line *line)
{
	uint64_t arg = number(line->args[0]);

	for (size_t i = 0; i < nr_events; i++) {
		if (!strcmp(what, events[i].name)) {
			write_sample(&events[i], line);
			return;
		}
	}

	if (!strcmp(what, "in")) {
		end_side_band(line, PERF_RECORD_SWITCH, 0);
	} else if (!strcmp(what, "out")) {
		end_side_band(line, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT);
	} else if (!strcmp(what, "fork") || !strcmp(what, "exit")) {
		add_pair(arg ? arg : line->tgid, line->tgid);
		add_pair(arg ? arg : line->tid, line->tid);
		add(line->time);
		end_side_band(line, arg ? PERF_RECORD_FORK : PERF_RECORD_EXIT, 0);
	} else if (!strcmp(what, "exec")) {
		add_pair(line->tgid, line->tid);
		add_bytes("program", 8);
		end_side_band(line, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
	} else if (!strcmp(what, "lost")) {
		add(events->attr.config);
		add(arg);
		end_side_band(line, PERF_RECORD_LOST, 0);
	} else if (!strcmp(what, "lost-samples")) {
		add(arg);
		end_side_band(line, PERF_RECORD_LOST_SAMPLES, 0);
	} else if (!strcmp(what, "round")) {
		end_record(RECORD_FINISHED_ROUND, 0);
	} else {
		errx(2, "unknown record %s", what);
	}
}

static void run_line(char **words)
{
	struct line line = { .args = words + 4 };
	const char *slash;

	if (!words[3])
		errx(2, "a record needs a time, a CPU, a thread and a name");
	slash = strchr(words[2], '/');
	line.time = number(words[0]) * NSEC_PER_MSEC;
	line.cpu = number(words[1]);
	line.tid = number(words[2]);
	line.tgid = slash ? number(slash + 1) : line.tid;
	write_record(words[3], &line);
}

int main(void)
{
	bool started = false;
	char text[256];

	put(stdout, "PERFILE2", 8);
	put_u64(stdout, 16);

	while (fgets(text, sizeof(text), stdin)) {
		char *words[MAX_WORDS] = { strtok(text, " \t\n") };

		for (size_t i = 1; i < ARRAY_SIZE(words) - 1 && words[i - 1]; i++)
			words[i] = strtok(NULL, " \t\n");
		if (!words[0])
			continue;
		if (!strcmp(words[0], "event")) {
			declare_event(words + 1);
			continue;
		}
		if (!started)
			write_tracing_data();
		started = true;
		run_line(words);
	}
	return fflush(stdout) ? 1 : 0;
}
