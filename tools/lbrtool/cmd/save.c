// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analysis/groups.h"
#include "cmd/commands.h"
#include "cmd/output.h"
#include "cmd/save.h"
#include "cmd/selection.h"
#include "perfdata/recording.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/escape.h"
#include "view/causes.h"

#define TEXT_SUFFIX	".txt"
/* In UTC, so that the names sort by age in any season. */
#define STAMP_FORMAT	".%Y%m%d-%H%M%S"
#define STAMP_PATTERN	".[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9]"
#define CAUSES_SHOWN	10

/* A name that no save has yet. If this second has one, it takes the next. */
static char *new_name(const char *prefix)
{
	for (time_t now = time(NULL);; now++) {
		char stamp[32], *name;

		strftime(stamp, sizeof(stamp), STAMP_FORMAT, gmtime(&now));
		name = xasprintf("%s%s", prefix, stamp);
		if (access(name, F_OK))
			return name;
		free(name);
	}
}

char *save_find_prefix(const char *output)
{
	struct stat status = { };
	bool is_directory = !stat(output, &status) && S_ISDIR(status.st_mode);
	bool has_slash = output[strlen(output) - 1] == '/';
	struct output trial;
	char *prefix, *name;
	int error;

	if (status.st_mode && !is_directory && !S_ISREG(status.st_mode)) {
		pr_err("--keep writes a file for each save, so %s cannot take them", output);
		return NULL;
	}
	prefix = xasprintf("%s%s%s", output, is_directory && !has_slash ? "/" : "",
			   is_directory || has_slash ? DEFAULT_RECORDING : "");
	/* Find out now, and not in the middle of an incident, whether a save can be made. */
	name = new_name(prefix);
	error = output_open(&trial, name, OUTPUT_RECORDING, 0);
	output_close(&trial);
	free(name);
	if (!error)
		return prefix;
	free(prefix);
	return NULL;
}

void save_replay(const struct save *save, struct block_sink *sink)
{
	u64 start_ns = window_start(save->past, save->end_ns);

	window_replay(save->past, start_ns, sink);
	window_replay(save->open_blocks, start_ns, sink);
}

static int write_recording(const struct save *save, int fd)
{
	struct recording_sink file;

	recording_sink_open(&file, fd, false);
	file.sink.begin(&file.sink, window_start(save->past, save->end_ns));
	save_replay(save, &file.sink);
	file.sink.end(&file.sink, save->end_ns, false);
	return recording_sink_close(&file);
}

static int write_text(const struct save *save, struct snapshot *snapshot, int fd)
{
	struct report report = {
		.out = fdopen(dup(fd), "w"), .snapshot = snapshot, .source_lines = true,
		.top = CAUSES_SHOWN,
	};
	struct causes causes;

	if (!report.out)
		return errno;
	fputs("Saved because ", report.out);
	escape_print(report.out, save->reason, ESCAPE_TERMINAL);
	fputs(".\n\n", report.out);
	causes_find(&causes, snapshot, !save->processes);
	if (snapshot->nr_threads) {
		view_causes_text(&report, &causes);
		fputc('\n', report.out);
		groups_fold_idle(snapshot);
		view_threads_text(&report);
	} else {
		fputs("The process had ended by then.\n", report.out);
	}
	causes_clear(&causes);
	return fclose(report.out) ? errno : 0;
}

/* Writes the text if there is a @snapshot, and else the recording. */
static int write_file(const struct save *save, const char *name, struct snapshot *snapshot)
{
	struct output output;
	int result = output_open(&output, name, OUTPUT_RECORDING, 0), error = 0;

	if (!result)
		error = snapshot ? write_text(save, snapshot, output.fd) :
				   write_recording(save, output.fd);
	if (error)
		result = pr_err("cannot write %s: %s", name, strerror(error));
	result = result ?: output_publish(&output);
	output_close(&output);
	return result;
}

static u64 size_of(const char *path)
{
	struct stat file;

	return lstat(path, &file) ? 0 : file.st_size;
}

/* This also counts the saves of earlier runs. The @newest always stays. */
static void remove_oldest(const struct save *save, const char *newest)
{
	const char *base = basename(save->prefix);
	char *directory = xstrndup(save->prefix, base - save->prefix);
	struct dirent **entries;
	int count = scandir(*directory ? directory : ".", &entries, NULL, alphasort);
	u64 total = 0;

	for (int i = count - 1; i >= 0; free(entries[i--])) {
		const char *name = entries[i]->d_name;
		char *path, *text;

		if (strncmp(name, base, strlen(base)) != 0 ||
		    fnmatch(STAMP_PATTERN, name + strlen(base), 0))
			continue;
		path = xasprintf("%s%s", directory, name);
		text = xasprintf("%s" TEXT_SUFFIX, path);
		total += size_of(path) + size_of(text);
		if (total > save->limit_bytes && strcmp(path, newest) != 0 && !unlink(path)) {
			unlink(text);
			pr_hint("removed %s, to stay within --save-limit", path);
		}
		free(path);
		free(text);
	}
	if (count >= 0)
		free(entries);
	free(directory);
}

int save_write(const struct save *save)
{
	const struct live_options options = { .follow_waits = true };
	const struct live_watch watch = { .observe_ns = DEFAULT_OBSERVE_NS, .locks_only = true };
	struct selection selection = { .all = !save->processes };
	char *name = new_name(save->prefix), *text = xasprintf("%s" TEXT_SUFFIX, name);
	struct snapshot snapshot = { };
	unsigned int lacks;
	int result;

	/* The snapshot comes first, while the thread is still stuck. */
	if (save->processes)
		selection.ids = *save->processes;
	selection_read(&selection, options, &snapshot, &lacks);
	live_find_polling(&options, &snapshot, &watch);
	/* The recording comes last, so that whoever finds it finds a whole save. */
	result = write_file(save, text, &snapshot) | write_file(save, name, NULL);
	if (!result)
		pr_message("", "saved the last %s in %s, because %s",
			   duration_format(save->end_ns - window_start(save->past,
								       save->end_ns)).text,
			   name, save->reason);
	remove_oldest(save, name);
	snapshot_clear(&snapshot);
	free(name);
	free(text);
	return result;
}
