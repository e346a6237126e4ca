/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the "START SIZE name" lines that a JIT compiler writes to /tmp/perf-PID.map. The lines
 * have no times. A reader that polls the map while it grows knows roughly when each one came.
 */
#ifndef LBRTOOL_SYMBOLS_JIT_MAP_H
#define LBRTOOL_SYMBOLS_JIT_MAP_H

#include <sys/stat.h>

#include "util/base.h"

/* Follows the name of a map in a warning. */
#define JIT_MAP_STUMP \
	"does not end with a newline, so its last line may be half written and is not used"

struct jit_line {
	u64 start, size;
	char *name;
	u64 after_ns, seen_ns;	/* it was written between these two, by CLOCK_MONOTONIC */
};

struct jit_map {
	struct jit_line *lines;	/* in the order of writing */
	size_t nr_lines;
	struct jit_line stump;	/* the code of a last line that has no end yet; it has no name */
	char *problem;		/* why the file is not believed, or NULL */

	/* The rest is private. */
	pid_t pid;
	pid_t inner_pid;	/* in the process's own namespace, by which it names the file */
	int tmp_fd;
	uid_t owners[2];
	bool was_found;		/* the process was alive when asked */
	u64 born_ns, latest_ns;	/* since 1970: its map was written between these two */
	struct stat file;	/* at the last poll */
	u64 polled_ns;
	u64 consumed;
	u64 tail_hash;		/* of the last bytes consumed, which show a rewritten file */
	bool is_utf16;
};

/* For the map of a process that runs, or has only just ended. */
void jit_map_init(struct jit_map *map, pid_t pid);
/* For what is left of the map of a process in a recording that ended at @end_ns since 1970. */
void jit_map_init_recorded(struct jit_map *map, pid_t pid, u64 end_ns);
/* Adds the lines that have been written since the last call. */
void jit_map_poll(struct jit_map *map);
/* Lets go of the process's /tmp. The lines stay, and later polls add none. */
void jit_map_stop(struct jit_map *map);
void jit_map_free(struct jit_map *map);

#endif /* LBRTOOL_SYMBOLS_JIT_MAP_H */
