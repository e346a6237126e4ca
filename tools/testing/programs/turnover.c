// SPDX-License-Identifier: GPL-2.0
/*
 * Threads that come and go. Usage: turnover SCENE [COMMAND...]
 *
 * serve     a thread for each request, which naps in request()
 * headless  the same, after the first thread has exited
 * fork      a process for each request
 * exec      a second thread execs COMMAND
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "nap.h"

#define AT_ONCE 4

static __attribute_noinline__ void *request(void *unused)
{
	nap(3000);
	return unused;
}

static void *serve(void *unused)
{
	pthread_t threads[AT_ONCE];

	for (;;) {
		for (int i = 0; i < AT_ONCE; i++)
			if (pthread_create(&threads[i], NULL, request, NULL))
				return unused;
		for (int i = 0; i < AT_ONCE; i++)
			pthread_join(threads[i], NULL);
	}
}

static void serve_by_fork(void)
{
	do {
		if (!fork()) {
			request(NULL);
			_exit(0);
		}
	} while (wait(NULL) > 0);
}

static void *exec(void *command)
{
	char **argv = command;

	execvp(argv[0], argv);
	_exit(1);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	pthread_t thread;

	puts("ready");
	fflush(stdout);
	if (!strcmp(scene, "serve"))
		serve(NULL);
	else if (!strcmp(scene, "fork"))
		serve_by_fork();
	else if (!strcmp(scene, "headless") && !pthread_create(&thread, NULL, serve, NULL))
		pthread_exit(NULL);
	else if (argc > 2 && !pthread_create(&thread, NULL, exec, argv + 2))
		pause();
	fputs("usage: turnover serve|headless|fork|exec COMMAND...\n", stderr);
	return 2;
}
