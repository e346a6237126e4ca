/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_UTIL_ERROR_H
#define LBRTOOL_UTIL_ERROR_H

#include <stdlib.h>

#include "util/base.h"

#define EXIT_USAGE	2
#define HINT_LABEL	"hint: "

/*
 * Prints one line on stderr, after "lbrtool: ", and returns -1. The message is escaped
 * for the terminal, so names from a traced program can be passed as they are.
 */
__printf(2, 3) int pr_message(const char *label, const char *fmt, ...);
#define pr_err(...)	pr_message("", __VA_ARGS__)
#define pr_warn(...)	pr_message("warning: ", __VA_ARGS__)
#define pr_hint(...)	pr_message(HINT_LABEL, __VA_ARGS__)
#define die(...)	({ pr_err(__VA_ARGS__); exit(EXIT_FAILURE); })

/* Also points to "lbrtool COMMAND --help". Returns EXIT_USAGE. */
__printf(2, 3) int usage_error(const char *command, const char *fmt, ...);

#endif /* LBRTOOL_UTIL_ERROR_H */
