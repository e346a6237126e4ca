// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "host/killable.h"
#include "host/proc.h"
#include "symbols/elf_file.h"
#include "symbols/jit_map.h"
#include "symbols/root.h"
#include "util/alloc.h"
#include "util/bytes.h"
#include "util/duration.h"
#include "util/file.h"
#include "util/hashmap.h"

#define WRITTEN_LATER \
	"was written after the recording, perhaps by a later process with that pid; if not, touch the recording"

#define OWNER_UNKNOWN \
	"belongs to another user, and the process has ended; if it is that process's, chown it to yourself"

#define JIT_MAP_MAX_SIZE	(1024L << 20)
#define STAT_START_TIME		19
#define CLOCK_SLACK_NS		(2 * NSEC_PER_SEC)
#define TAIL_SIZE		256
#define UTF8_MARK		"\xef\xbb\xbf"
#define UTF16_MARK		"\xff\xfe"

static u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

/* Replaces the path of a stat file with its start time. That file waits for exec. */
static int start_time_job(void *buffer)
{
	char *text = file_read(NULL, "%s", (char *)buffer);

	if (!text)
		return -errno;
	*(u64 *)buffer = stat_field(text, STAT_START_TIME) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	free(text);
	return 0;
}

/* Since 1970; 0 if there is no such process. */
static u64 birth_ns(pid_t pid)
{
	snprintf(killable_buffer(), PATH_MAX, "/proc/%d/stat", pid);
	if (!pid || killable_run(start_time_job))
		return 0;
	return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + *(u64 *)killable_buffer();
}

/* Notes where the process would put its map now, and as whom. Both may change as it starts. */
static void ask_process(struct jit_map *map)
{
	char *status = file_read(NULL, "/proc/%d/status", map->pid), *next;
	int root_fd = file_open(O_PATH, "/proc/%d/root", map->pid), tmp_fd = -1;

	if (status && root_fd >= 0)
		tmp_fd = root_find(&(struct root){ .fd = root_fd }, "/tmp", O_DIRECTORY);
	if (tmp_fd >= 0) {
		jit_map_stop(map);
		map->tmp_fd = tmp_fd;
		map->inner_pid = proc_inner_tid(proc_pid_of(map->pid)) ?: map->inner_pid;
		map->owners[0] = strtoul(status_field(status, "Uid"), &next, 10);
		map->owners[1] = strtoul(next, NULL, 10);
		map->was_found = true;
	}
	if (root_fd >= 0)
		close(root_fd);
	free(status);
}

static void init_for_ended_process(struct jit_map *map, pid_t pid, u64 latest_ns)
{
	*map = (struct jit_map){
		.pid = pid, .inner_pid = pid, .tmp_fd = root_find(NULL, "/tmp", O_DIRECTORY),
		.owners = { geteuid(), geteuid() }, .latest_ns = latest_ns,
	};
}

void jit_map_init(struct jit_map *map, pid_t pid)
{
	jit_map_init_recorded(map, pid, UINT64_MAX);
}

void jit_map_init_recorded(struct jit_map *map, pid_t pid, u64 end_ns)
{
	u64 born_ns = birth_ns(proc_pid_of(pid));

	init_for_ended_process(map, pid, end_ns);
	map->born_ns = born_ns <= end_ns ? born_ns : 0;
	/* The recorded process still runs, so it may have written its map since. */
	if (map->born_ns)
		map->latest_ns = UINT64_MAX;
}

static bool is_older_than_process(const struct jit_map *map, const struct stat *file)
{
	/* Old maps stay in /tmp, and a container reuses the same pid at each start. */
	return timespec_ns(file->st_mtim) + CLOCK_SLACK_NS < map->born_ns;
}

/* The words that follow the map's name in a warning, or NULL if it may be read. */
static const char *find_fault(const struct jit_map *map, const struct stat *file)
{
	if (!S_ISREG(file->st_mode))
		return "is not a regular file";
	if (file->st_size > JIT_MAP_MAX_SIZE)
		return "is larger than the limit of 1 GiB";
	/* Anyone can write to /tmp: believe only the process's own user, and root. */
	if (file->st_uid && file->st_uid != map->owners[0] && file->st_uid != map->owners[1])
		return map->was_found ? "belongs to another user than the process's" :
					OWNER_UNKNOWN;
	if (is_older_than_process(map, file))
		return "is older than the process";
	if (timespec_ns(file->st_mtim) > map->latest_ns)
		return WRITTEN_LATER;
	return NULL;
}

static void set_problem(struct jit_map *map, const char *fault)
{
	free(map->problem);
	map->problem = !fault ? NULL :
		xasprintf("the JIT map /tmp/perf-%d.map of process %d gives no names: it %s",
			  map->inner_pid, map->pid, fault);
}

/* Returns the name in the line, which may be empty; or NULL if the line has no code. */
static const char *parse_line(char *text, struct jit_line *line)
{
	if (!strncmp(text, UTF8_MARK, strlen(UTF8_MARK)))
		text += strlen(UTF8_MARK);
	line->start = strtoull(text, &text, 16);
	line->size = strtoull(text, &text, 16);
	return line->size && isblank(*text) ? text + strspn(text, " \t") : NULL;
}

static void add_line(struct jit_map *map, char *text, struct jit_line line)
{
	const char *name = parse_line(text, &line);
	size_t length = name ? strlen(name) : 0;

	while (length && isblank(name[length - 1]))
		length--;
	if (!length)
		return;
	line.name = xstrndup(name, length);
	*array_add(map->lines, map->nr_lines) = line;
}

/* Parses text that has room for a terminator. @window has the times of its lines. */
static void add_lines(struct jit_map *map, char *text, size_t size, struct jit_line window)
{
	char *end = text + size;

	*end = '\0';
	for (char *next; (next = text + strcspn(text, "\r\n")) < end; text = next + 1) {
		*next = '\0';
		add_line(map, text, window);
	}
	/* The writer's buffer was flushed in mid-line, so the name may be cut short. */
	if (!parse_line(text, &map->stump))
		map->stump.size = 0;
}

/* Takes over @text, and changes *@size. What cannot be converted is dropped. */
static char *utf16_to_utf8(char *text, size_t *size)
{
	size_t capacity = 2 * *size, room = capacity;
	char *converted = xmalloc(capacity + 1), *in = text, *out = converted;
	iconv_t converter = iconv_open("UTF-8", "UTF-16LE");

	if ((intptr_t)converter != -1) {
		iconv(converter, &in, size, &out, &room);
		iconv_close(converter);
	}
	free(text);
	*size = capacity - room;
	return converted;
}

static size_t size_of_whole_lines(const char *text, size_t size, size_t character_size)
{
	for (size -= size % character_size; size; size -= character_size) {
		u64 last = load_number(text + size - character_size, character_size);

		if (last == '\n' || last == '\r')
			break;
	}
	return size;
}

static u64 hash_tail(const struct jit_map *map, int fd)
{
	size_t size = min_u64(map->consumed, TAIL_SIZE);
	char tail[TAIL_SIZE];

	return pread(fd, tail, size, (off_t)(map->consumed - size)) == (ssize_t)size ?
	       hash_bytes(tail, size) : 0;
}

static void read_new_lines(struct jit_map *map, int fd, const struct stat *file)
{
	size_t size;
	ssize_t got;
	char *text;

	/* Some compilers write the whole map again when asked. */
	if (file->st_ino != map->file.st_ino || (u64)file->st_size < map->consumed ||
	    hash_tail(map, fd) != map->tail_hash)
		map->consumed = 0;
	text = xmalloc(file->st_size - map->consumed + 1);
	got = pread(fd, text, file->st_size - map->consumed, (off_t)map->consumed);
	size = got < 0 ? 0 : got;
	if (!map->consumed)
		map->is_utf16 = size >= 2 && !memcmp(text, UTF16_MARK, 2);
	map->consumed += size_of_whole_lines(text, size, map->is_utf16 ? 2 : 1);
	map->tail_hash = hash_tail(map, fd);
	if (map->is_utf16)
		text = utf16_to_utf8(text, &size);
	add_lines(map, text, size,
		  (struct jit_line){ .after_ns = map->polled_ns, .seen_ns = monotonic_ns() });
	free(text);
}

/* Takes over @path_fd. */
static void read_file(struct jit_map *map, int path_fd, const struct stat *file)
{
	const char *fault = find_fault(map, file);
	int fd = reopen_regular_file(path_fd);

	set_problem(map, fault ?: fd < 0 ? "cannot be read by this user" : NULL);
	if (fd < 0)
		return;
	if (!fault) {
		read_new_lines(map, fd, file);
	} else if (is_older_than_process(map, file)) {
		/* The process may append to what an earlier one left. */
		map->consumed = file->st_size;
		map->tail_hash = hash_tail(map, fd);
	}
	close(fd);
}

void jit_map_poll(struct jit_map *map)
{
	u64 now = monotonic_ns();
	struct stat file;
	char name[32];
	int path_fd;

	if (map->tmp_fd < 0)
		return;
	if (map->born_ns && !map->nr_lines)
		ask_process(map);
	snprintf(name, sizeof(name), "perf-%d.map", map->inner_pid);
	path_fd = openat(map->tmp_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (path_fd >= 0 && !fstat(path_fd, &file) && file_stamp(&file) != file_stamp(&map->file)) {
		read_file(map, path_fd, &file);
		map->file = file;
	} else if (path_fd >= 0) {
		close(path_fd);
	}
	map->polled_ns = now;
}

void jit_map_stop(struct jit_map *map)
{
	if (map->tmp_fd >= 0)
		close(map->tmp_fd);
	map->tmp_fd = -1;
}

void jit_map_free(struct jit_map *map)
{
	jit_map_stop(map);
	for (size_t i = 0; i < map->nr_lines; i++)
		free(map->lines[i].name);
	free(map->lines);
	free(map->problem);
}
