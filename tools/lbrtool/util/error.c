// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/error.h"
#include "util/escape.h"

static __printf(2, 0) void print_message(const char *label, const char *fmt, va_list args)
{
	char message[8192];

	vsnprintf(message, sizeof(message), fmt, args);
	/* A hint is about the output, so it comes after it. */
	if (!strcmp(label, HINT_LABEL))
		fflush(stdout);
	fprintf(stderr, "lbrtool: %s", label);
	escape_print(stderr, message, ESCAPE_TERMINAL);
}

int pr_message(const char *label, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_message(label, fmt, args);
	va_end(args);
	fputc('\n', stderr);
	return -1;
}

int usage_error(const char *command, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_message("", fmt, args);
	va_end(args);
	fprintf(stderr, "; see 'lbrtool %s%s--help'\n", command ?: "", command ? " " : "");
	return EXIT_USAGE;
}
