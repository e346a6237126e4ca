// SPDX-License-Identifier: GPL-2.0
/*
 * ping-pong DEPTH ROUNDS COMMAND
 *
 * Two threads pass a byte back and forth through pipes, blocking DEPTH calls
 * deep. COMMAND runs just before the first round and just after the last.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The frames outside the recursion: start_thread(), player(), play() and read(). */
#define FIXED_DEPTH 4

struct player {
	int from[2];
	int to;
};

static struct player players[2];
static int reports[2];
static long depth, rounds;

static __always_inline void put(int fd)
{
	if (write(fd, "", 1) != 1)
		err(1, "write");
}

static __always_inline void get(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		err(1, "read");
}

static void play(const struct player *self, long calls_left)
{
	if (calls_left) {
		/* Switch at each level, so that even a small ring loses no frame. */
		usleep(1);
		play(self, calls_left - 1);
		/* Not reached, but it keeps the call from becoming a jump. */
		put(reports[1]);
		return;
	}
	put(reports[1]);
	for (long round = 0; round < rounds; round++) {
		get(self->from[0]);
		put(self->to);
	}
	put(reports[1]);
	pause();
}

static void *player(void *self)
{
	play(self, depth - FIXED_DEPTH);
	return NULL;
}

static void run_when_both_report(const char *command)
{
	get(reports[0]);
	get(reports[0]);
	/* NOLINTNEXTLINE(cert-env33-c): running the caller's command is the job */
	if (system(command))
		errx(1, "failed: %s", command);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc == 4) {
		depth = strtol(argv[1], NULL, 10);
		rounds = strtol(argv[2], NULL, 10);
	}
	if (depth < FIXED_DEPTH || rounds < 1)
		errx(2, "usage: ping-pong DEPTH ROUNDS COMMAND; DEPTH is %d or more", FIXED_DEPTH);
	if (pipe(reports) || pipe(players[0].from) || pipe(players[1].from))
		err(1, "pipe");
	for (int i = 0; i < 2; i++) {
		players[i].to = players[!i].from[1];
		if (pthread_create(&thread, NULL, player, &players[i]))
			errx(1, "cannot start a thread");
	}
	run_when_both_report(argv[3]);
	put(players[0].from[1]);
	run_when_both_report(argv[3]);
	return 0;
}
