// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture.h"
#include "files.h"
#include "tasks.h"

#define ADDRESS_DIGITS 16

static const char *const flag_names[] = {
	"truncated", "gap", "partial", "stale", "frozen", "unproven", NULL
};

static const char *const kind_names[] = { "-", "call", "signal", NULL };
static const char *const status_names[] = {
	"ok", "off", "unsupported", "pending", "busy", "no-memory", "kernel-thread", "exited", NULL
};

static int find_word(const char *const *words, const char *word, size_t len)
{
	for (int i = 0; words[i]; i++)
		if (!strncmp(words[i], word, len) && !words[i][len])
			return i;
	die("lbr_stack: unknown word at '%s'", word);
}

static void skip(const char **at, const char *expected)
{
	for (const char *c = expected; *c; c++)
		if (*(*at)++ != *c)
			die("lbr_stack: expected '%s' at '%s'", expected, *at - 1);
}

static uint64_t parse_address(const char **at)
{
	uint64_t address = 0;

	skip(at, "0x");
	for (int i = 0; i < ADDRESS_DIGITS; i++) {
		char c = *(*at)++;

		if (c >= '0' && c <= '9')
			address = address << 4 | (c - '0');
		else if (c >= 'a' && c <= 'f')
			address = address << 4 | (c - 'a' + 10);
		else
			die("lbr_stack: an address has %d digits, not %d", i, ADDRESS_DIGITS);
	}
	return address;
}

static uint64_t parse_decimal(const char *value)
{
	char *end;
	uint64_t number = strtoull(value, &end, 10);

	if (end == value || *end)
		die("lbr_stack: '%s' is not a number", value);
	return number;
}

static unsigned int parse_flags(const char *list)
{
	unsigned int flags = 0;

	if (!strcmp(list, "-"))
		return 0;
	do {
		size_t len = strcspn(list, ",");

		flags |= 1U << find_word(flag_names, list, len);
		list += len;
	} while (*list++);
	return flags;
}

static void parse_entry(struct capture_entry *entry, int index, const char *line)
{
	char *end;
	const char *at;
	size_t len;

	if (strtol(line + 1, &end, 10) != index)
		die("lbr_stack: entry %d is '%s'", index, line);
	at = end;
	skip(&at, " ");
	entry->from = parse_address(&at);
	skip(&at, " -> ");
	entry->to = parse_address(&at);
	skip(&at, " ");
	len = strchrnul(at, ' ') - at;
	entry->kind = find_word(kind_names, at, len);
	if (!at[len] || !at[len + 1])
		die("lbr_stack: no location in '%s'", line);
	entry->location = strrchr(at, ' ') + 1;
}

static void parse_key(struct capture *capture, char *key)
{
	char *colon = strchr(key, ':');
	const char *value;

	if (!colon || colon[1] != '\t')
		die("lbr_stack: '%s' is neither a key nor an entry", key);
	*colon = '\0';
	value = colon + 2;

	if (!strcmp(key, "status")) {
		capture->status = status_names[find_word(status_names, value, strlen(value))];
	} else if (!strcmp(key, "mode")) {
		capture->mode = value;
	} else if (!strcmp(key, "source")) {
		capture->source = value;
	} else if (!strcmp(key, "state")) {
		capture->state = *value;
	} else if (!strcmp(key, "cpu")) {
		capture->cpu = (int)parse_decimal(value);
	} else if (!strcmp(key, "time_ns")) {
		capture->time_ns = parse_decimal(value);
	} else if (!strcmp(key, "seq")) {
		capture->seq = parse_decimal(value);
	} else if (!strcmp(key, "sp")) {
		capture->sp = parse_address(&value);
	} else if (!strcmp(key, "ip")) {
		capture->ip = parse_address(&value);
		skip(&value, " ");
		capture->ip_location = value;
	} else if (!strcmp(key, "entries")) {
		capture->nr = (int)parse_decimal(value);
		capture->entries = reallocarray(capture->entries, capture->nr + 1,
						sizeof(*capture->entries));
		if (!capture->entries)
			die("no memory for %d entries", capture->nr);
	} else if (!strcmp(key, "flags")) {
		capture->flag_names = value;
		capture->flags = parse_flags(value);
	} else if (!strcmp(key, "proven")) {
		capture->proven = (int)parse_decimal(value);
	} else if (!strcmp(key, "gap_after")) {
		capture->gap_after = (int)parse_decimal(value);
	} else if (!strcmp(key, "branches")) {
		capture->branches = parse_decimal(value);
	}
}

static void check_keys(const struct capture *capture, int nr_lines)
{
	bool has_gap = capture->flags & LBR_STACK_FLAG_GAP;
	bool has_gap_after = capture->gap_after >= 0;

	if (!capture->status || !capture->mode || !capture->source || !capture->state ||
	    !capture->flag_names || capture->nr < 0)
		die("lbr_stack: one of status, mode, source, state, entries and flags is missing");
	if (nr_lines != capture->nr)
		die("lbr_stack: it says %d entries and has %d", capture->nr, nr_lines);
	if (!capture_ok(capture) && capture->nr)
		die("lbr_stack: status %s comes with entries", capture->status);
	if (capture_ok(capture) && (capture->cpu < 0 || !capture->ip_location))
		die("lbr_stack: status ok comes without cpu or ip");
	if (has_gap != has_gap_after || capture->gap_after >= capture->nr)
		die("lbr_stack: flags %s and %d entries, but gap_after is %d",
		    capture->flag_names, capture->nr, capture->gap_after);
}

static void parse_text(struct capture *capture)
{
	char *line = capture->text;
	int nr_lines = 0;

	*capture = (struct capture){
		.gap_after = -1,
		.proven = -1,
		.cpu = -1,
		.nr = -1,
		.entries = capture->entries,
		.text = line,
		.text_size = capture->text_size,
	};
	for (char *end; *line; line = end + 1) {
		end = strchr(line, '\n');
		if (!end)
			die("lbr_stack: '%s' has no newline", line);
		*end = '\0';
		if (*line != '#') {
			parse_key(capture, line);
			continue;
		}
		if (nr_lines >= capture->nr)
			die("lbr_stack: it says %d entries and has more", capture->nr);
		parse_entry(&capture->entries[nr_lines], nr_lines, line);
		nr_lines++;
	}
	check_keys(capture, nr_lines);
}

static void reserve_text(struct capture *capture, size_t size)
{
	char *grown;

	if (size <= capture->text_size)
		return;
	capture->text_size = 2 * size;
	grown = realloc(capture->text, capture->text_size);
	if (!grown)
		die("no memory for %zu bytes of text", size);
	capture->text = grown;
}

void capture_parse(struct capture *capture, const char *content)
{
	size_t size = strlen(content) + 1;

	reserve_text(capture, size);
	memcpy(capture->text, content, size);
	parse_text(capture);
}

int capture_read_fd(struct capture *capture, int fd)
{
	size_t len = 0;
	ssize_t got;

	if (lseek(fd, 0, SEEK_SET))
		return -errno;
	do {
		reserve_text(capture, len + 8192);
		got = read(fd, capture->text + len, capture->text_size - len - 1);
		if (got < 0)
			return -errno;
		len += got;
	} while (got);
	if (!len)
		return -ENODATA;
	capture->text[len] = '\0';
	parse_text(capture);
	return 0;
}

int capture_read_path(struct capture *capture, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int err;

	if (fd < 0)
		return -errno;
	err = capture_read_fd(capture, fd);
	close(fd);
	return err;
}

void capture_read(struct capture *capture, pid_t tid)
{
	int err = capture_read_path(capture, thread_file(tid, "lbr_stack"));

	if (err)
		die("cannot read lbr_stack of task %d: %s", tid, strerror(-err));
}

void capture_blocked(struct capture *capture, pid_t tid, long nr)
{
	wait_until_blocked(tid, nr);
	capture_read(capture, tid);
}

void capture_free(struct capture *capture)
{
	free(capture->entries);
	free(capture->text);
}

bool capture_ok(const struct capture *capture)
{
	return capture->status == status_names[LBR_STACK_STATUS_OK];
}

int capture_contiguous(const struct capture *capture)
{
	return capture->gap_after < 0 ? capture->nr : capture->gap_after + 1;
}

const char *kind_name(enum lbr_stack_kind kind)
{
	return kind_names[kind];
}

void capture_print_header(const struct capture *capture)
{
	note("status %s, mode %s, state %c, cpu %d, seq %lu, ip %#lx, sp %#lx",
	     capture->status, capture->mode, capture->state, capture->cpu, capture->seq,
	     capture->ip, capture->sp);
	note("entries %d, flags %s, gap_after %d", capture->nr, capture->flag_names,
	     capture->gap_after);
}

void capture_print(const struct capture *capture)
{
	capture_print_header(capture);
	for (int i = 0; i < capture->nr; i++) {
		const struct capture_entry *entry = &capture->entries[i];

		note("%4d %#lx -> %#lx %s %s", i, entry->from, entry->to,
		     kind_name(entry->kind), entry->location);
	}
}
