// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "util/alloc.h"
#include "util/error.h"

#define LBRTOOL_VERSION "1.0"
/* libdw takes a third of this to read a table of lines. */
#define DEEPEST_STACK	(512UL << 10)

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "status", cmd_status, "what this machine can do, and what to do next" },
	{ "arm", cmd_arm, "have the kernel keep the branch records of tasks" },
	{ "disarm", cmd_disarm, "stop that" },
	{ "run", cmd_run, "start a command, armed" },
	{ "show", cmd_show, "where each thread is blocked now" },
	{ "why", cmd_why, "follow a wait, across processes, to its cause" },
	{ "freeze", cmd_freeze, "keep the records of a process as they are" },
	{ "thaw", cmd_thaw, "let them go on" },
	{ "top", cmd_top, "a live view of where threads wait" },
	{ "record", cmd_record, "record every block, with its length" },
	{ "report", cmd_report, "rank the paths that blocked; read perf.data or a core dump" },
	{ }
};

static void print_usage(FILE *out)
{
	fputs("Usage: lbrtool COMMAND [OPTIONS]\n"
	      "       lbrtool { --help | --version }\n\n"
	      "Says, in function names, where tasks block and for how long.\n\n"
	      "Commands:\n", out);
	for (const struct command *command = commands; command->name; command++)
		fprintf(out, "  %-8s %s\n", command->name, command->summary);
	fputs("\nExamples:\n"
	      "  lbrtool show $(pidof nginx)    where is it stuck now?\n"
	      "  lbrtool record -p 1234 --duration 10 -o waits.data\n"
	      "  lbrtool report waits.data      where did it wait?\n\n"
	      "'lbrtool COMMAND --help' describes one command.\n", out);
}

static int run_command(int argc, char **argv)
{
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(argv[0], command->name))
			return command->run(argc, argv);
	return usage_error(NULL, "unknown command '%s'", argv[0]);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "help") && argc > 2)
		return run_command(2, (char *[]){ argv[2], "--help", NULL });
	if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("lbrtool " LBRTOOL_VERSION);
		return EXIT_SUCCESS;
	}
	return run_command(argc - 1, argv + 1);
}

/*
 * Without memory, elfutils aborts in some places, and in others acts as if a file had no
 * symbols. So these replace glibc's functions for every library, and never return NULL.
 * They are here because only the tool itself links this file.
 */
#ifndef __SANITIZE_ADDRESS__
void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t nr, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *old, size_t size) __asm__("__libc_realloc");

__attribute((__weak__)) void *malloc(size_t size)
{
	return alloc_checked(glibc_malloc(size));
}

__attribute((__weak__)) void *calloc(size_t nmemb, size_t size)
{
	return alloc_checked(glibc_calloc(nmemb, size));
}

__attribute((__weak__)) void *realloc(void *ptr, size_t size)
{
	return size ? alloc_checked(glibc_realloc(ptr, size)) : glibc_realloc(ptr, size);
}
#endif

/*
 * A closed standard descriptor would be given to the next file that opens, which would then
 * get our output. Its stand-in fails each read and write, and a command does not inherit it.
 */
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) != fd)
			exit(EXIT_FAILURE);
}

/* A stack that cannot grow is a crash, so under ulimit -v it grows while that can be checked. */
static __attribute_noinline__ void reserve_stack(void)
{
	struct rlimit space, stack;

	if (getrlimit(RLIMIT_AS, &space) || space.rlim_cur == RLIM_INFINITY ||
	    getrlimit(RLIMIT_STACK, &stack) || stack.rlim_cur < 2 * DEEPEST_STACK)
		return;
	if (munmap(mmap(NULL, DEEPEST_STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		   DEEPEST_STACK))
		die("out of memory");
	explicit_bzero(alloca(DEEPEST_STACK), 1);
}

int main(int argc, char **argv)
{
	int status;

	reserve_standard_descriptors();
	reserve_stack();
	status = dispatch(argc, argv);
	/* EPIPE is no failure: a reader such as head has seen enough. */
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE) {
		pr_err("cannot write the output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return status;
}
