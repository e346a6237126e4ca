/* SPDX-License-Identifier: GPL-2.0 */
/* Every command describes its options in a table, and this parses them. */
#ifndef LBRTOOL_CMD_OPTIONS_H
#define LBRTOOL_CMD_OPTIONS_H

#include <getopt.h>

#include "host/target.h"

/* A table of these ends with { }. */
struct cmd_option {
	const char *name;
	char letter;		/* or 0 */
	void *value;
	/*
	 * Stores @text in @value. Returns NULL, or what the user should give instead.
	 * Without this function the option takes no text, and sets a bool.
	 */
	const char *(*parse)(const char *text, void *value);
	bool text_is_optional;	/* @text is then NULL if there is none */
};

#define MAX_OPTIONS	32
#define OPTIONS_PARSED	(-1)

/*
 * Adds --help. Returns OPTIONS_PARSED, with optind at the first argument; or the
 * exit status. With @ends_in_command, options stop at the first argument.
 */
int options_parse(int argc, char **argv, const char *help, const struct cmd_option *options,
		  bool ends_in_command);
/* Adds the remaining arguments, each PID or PID,PID. Returns 0, or EXIT_USAGE after a message. */
int options_take_pids(int argc, char **argv, struct pid_list *pids);
/* The same, but an argument may be a name. One that no process has gives EXIT_FAILURE. */
int options_take_processes(int argc, char **argv, struct pid_list *pids);

/* Parsers, by the type of their value. */
const char *option_text(const char *text, void *string);
/* Any text but an empty one, which in a script is a variable that was never set. */
const char *option_name(const char *text, void *string);
const char *option_mode(const char *text, void *string);
const char *option_ring_size(const char *text, void *string);
const char *option_time(const char *text, void *ns);
const char *option_time_above_zero(const char *text, void *ns);
/* The letters of thread states, as in ps. Commas may stand between them. */
const char *option_states(const char *text, void *string);
const char *option_wait_kinds(const char *text, void *mask);
const char *option_idle(const char *text, void *choice);

#endif /* LBRTOOL_CMD_OPTIONS_H */
