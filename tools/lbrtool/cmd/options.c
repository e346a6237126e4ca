// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/options.h"
#include "host/arming.h"
#include "model/block.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/number.h"
#include "view/view.h"

#define STATE_LETTERS	"RSD" RARE_STATES
/* getopt_long() gives an option without a letter as this plus its index. */
#define NO_LETTER	256

static int refuse(int result, char **argv)
{
	const char *word = argv[optind - 1];

	if (result == ':')
		return usage_error(argv[0], "option '%s' needs a value", word);
	if (optopt && strncmp(word, "--", 2) != 0)
		return usage_error(argv[0], "unknown option '-%c'", optopt);
	return usage_error(argv[0], "unknown option '%s'", word);
}

int options_parse(int argc, char **argv, const char *help, const struct cmd_option *options,
		  bool ends_in_command)
{
	struct option names[MAX_OPTIONS + 2] = { };
	char letters[3 * MAX_OPTIONS + 4], *end = stpcpy(letters, ends_in_command ? "+:h" : ":h");
	int nr, result;

	for (nr = 0; nr < MAX_OPTIONS && options[nr].name; nr++) {
		const struct cmd_option *option = &options[nr];
		int colons = !!option->parse + option->text_is_optional;

		names[nr] = (struct option){ option->name, colons, NULL, option->letter ?:
					     NO_LETTER + nr };
		if (option->letter)
			end += snprintf(end, 4, "%c%.*s", option->letter, colons, "::");
	}
	names[nr] = (struct option){ "help", no_argument, NULL, 'h' };

	while ((result = getopt_long(argc, argv, letters, names, NULL)) != -1) {
		const char *problem = NULL;
		int index = 0;

		if (result == 'h') {
			fputs(help, stdout);
			return EXIT_SUCCESS;
		}
		while (index < nr && names[index].val != result)
			index++;
		if (index == nr)
			return refuse(result, argv);
		if (options[index].parse)
			problem = options[index].parse(optarg, options[index].value);
		else
			*(bool *)options[index].value = true;
		if (problem)
			return usage_error(argv[0], "--%s '%s': %s", names[index].name, optarg,
					   problem);
	}
	return OPTIONS_PARSED;
}

int options_take_pids(int argc, char **argv, struct pid_list *pids)
{
	for (int i = optind; i < argc; i++)
		if (!pid_list_parse(pids, argv[i]))
			return usage_error(argv[0], "'%s' is not a PID", argv[i]);
	return 0;
}

int options_take_processes(int argc, char **argv, struct pid_list *pids)
{
	for (int i = optind; i < argc; i++) {
		if (pid_list_parse(pids, argv[i]))
			continue;
		if (!argv[i][strspn(argv[i], "0123456789, ")])
			return usage_error(argv[0], "'%s' is not a PID", argv[i]);
		if (!pid_list_add_named(pids, argv[i])) {
			pr_err("no process is named '%s'; give a PID, or a name as 'ps -e' shows it",
			       argv[i]);
			return EXIT_FAILURE;
		}
	}
	return 0;
}

const char *option_text(const char *text, void *string)
{
	*(const char **)string = text;
	return NULL;
}

const char *option_name(const char *text, void *string)
{
	return *text ? option_text(text, string) : "give a name that is not empty";
}

const char *option_mode(const char *text, void *string)
{
	return is_arming_mode(text) ? option_text(text, string) :
	       "give call-stack, branches or bts";
}

const char *option_ring_size(const char *text, void *string)
{
	u64 size;

	return parse_number(text, UINT64_MAX, &size) ? option_text(text, string) :
	       "that is not a ring size; give a number of branches";
}

const char *option_time(const char *text, void *ns)
{
	return duration_parse(text, ns) ? NULL : "give a time, such as 1.5 or 200ms";
}

const char *option_time_above_zero(const char *text, void *ns)
{
	return option_time(text, ns) ?: *(u64 *)ns ? NULL : "give a time above zero";
}

const char *option_states(const char *text, void *string)
{
	return strpbrk(text, STATE_LETTERS) && !text[strspn(text, STATE_LETTERS ",")] ?
	       option_text(text, string) : "give letters from " STATE_LETTERS;
}

const char *option_wait_kinds(const char *text, void *mask)
{
	const char *letters = "", *problem = option_states(text, &letters);
	unsigned int *kinds = mask;

	for (*kinds = 0; *letters; letters++)
		if (*letters != ',')
			*kinds |= BIT(wait_kind_of(*letters)) | rare_state_bit(*letters);
	/* S takes in the rare ways to sleep. */
	if (strchr(text, 'S'))
		*kinds &= ALL_WAIT_KINDS;
	return problem;
}

const char *option_idle(const char *text, void *choice)
{
	bool shows = !strcmp(text, "show");

	*(enum idle_choice *)choice = shows ? IDLE_SHOW : IDLE_HIDE;
	return shows || !strcmp(text, "hide") ? NULL : "give show or hide";
}
