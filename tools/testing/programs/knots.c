// SPDX-License-Identifier: GPL-2.0
/* knots HOW [ARG]: waits in a way that tests of show and why need, and prints "ready". */
#include <fcntl.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION	__attribute_noinline__
#define HOUR		3600
#define MAX_RING	40000

static pthread_mutex_t ring_locks[MAX_RING];
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static long count;
static long retry_ms;

static void announce(void)
{
	puts("ready");
	fflush(stdout);
}

static void start(void *(*function)(void *), long argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 1 << 16);
	pthread_attr_setguardsize(&attributes, 0);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (pthread_create(&thread, &attributes, function, (void *)argument))
		abort();
}

static void start_many(void *(*function)(void *))
{
	for (long i = 0; i < count; i++)
		start(function, i);
}

static struct timespec after(clockid_t clock, long ms)
{
	struct timespec time;

	clock_gettime(clock, &time);
	ms += time.tv_nsec / 1000000;
	return (struct timespec){ time.tv_sec + ms / 1000, ms % 1000 * 1000000 };
}

static void *take_own_and_next(void *index)
{
	pthread_mutex_t *next = &ring_locks[((long)index + 1) % count];
	struct timespec deadline;

	pthread_mutex_lock(&ring_locks[(long)index]);
	pthread_barrier_wait(&barrier);
	if (!retry_ms)
		pthread_mutex_lock(next);
	do {
		deadline = after(CLOCK_REALTIME, retry_ms);
	} while (pthread_mutex_timedlock(next, &deadline));
	return NULL;
}

static void ring(void)
{
	pthread_barrier_init(&barrier, NULL, count + 1);
	start_many(take_own_and_next);
	pthread_barrier_wait(&barrier);
}

/* Two threads deadlock, but each wakes every so many milliseconds to try again. */
static void retry(void)
{
	retry_ms = count;
	count = 2;
	ring();
}

static void *take_table(void *for_writing)
{
	if (for_writing)
		pthread_rwlock_wrlock(&table_lock);
	else
		pthread_rwlock_rdlock(&table_lock);
	return NULL;
}

static void rwlock(void)
{
	pthread_rwlock_wrlock(&table_lock);
	start(take_table, 0);
	start(take_table, 1);
}

/* The child waits for a mutex that the parent holds. */
static void shared_mutex(void)
{
	pthread_mutex_t *mutex = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutex_lock(mutex);
	if (fork())
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	pthread_mutex_lock(mutex);
}

static void *take_file(void *unused)
{
	flock(open("lock", O_RDWR | O_CREAT, 0600), LOCK_EX);
	return unused;
}

static void flocks(void)
{
	take_file(NULL);
	start_many(take_file);
}

static FUNCTION void *await_work(void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

	prctl(PR_SET_NAME, "pool");
	pthread_mutex_lock(&mutex);
	pthread_cond_wait(&work, &mutex);
	return unused;
}

static void pool(void)
{
	start_many(await_work);
}

static void *await_events(void *epoll)
{
	epoll_wait((int)(long)epoll, &(struct epoll_event){ }, 1, -1);
	return NULL;
}

/* All threads wait on one epoll, which has a socket for every fourth. A child shares them. */
static void sockets(void)
{
	struct epoll_event input = { .events = EPOLLIN };
	int epoll = epoll_create1(0), ends[2];

	for (long i = 0; i < count / 4; i++)
		if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ||
		    epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &input))
			abort();
	if (!fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
	}
	for (long i = 0; i < count; i++)
		start(await_events, epoll);
}

static void *await_deadline(void *way)
{
	static const char * const names[] = {
		"monotonic", "realtime", "condition", "queue", "cpu",
	};
	struct timespec monotonic = after(CLOCK_MONOTONIC, count);
	struct timespec real = after(CLOCK_REALTIME, count);
	char name[32], message[8192];
	int word = 0;

	prctl(PR_SET_NAME, names[(long)way]);
	snprintf(name, sizeof(name), "/knots-%d", getpid());
	if ((long)way == 0) {
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &monotonic, NULL);
	} else if ((long)way == 1) {
		clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &real, NULL);
	} else if ((long)way == 2) {
		syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, 0, &monotonic, NULL, ~0);
	} else if ((long)way == 3) {
		mqd_t queue = mq_open(name, O_RDONLY | O_CREAT, 0600, NULL);

		mq_unlink(name);
		mq_timedreceive(queue, message, sizeof(message), NULL, &real);
	} else {
		clock_nanosleep(CLOCK_PROCESS_CPUTIME_ID, TIMER_ABSTIME,
				&(struct timespec){ .tv_sec = HOUR }, NULL);
	}
	return NULL;
}

/* Each thread waits in another way until so many milliseconds from now. */
static void deadlines(void)
{
	for (long way = 0; way < 5; way++)
		start(await_deadline, way);
}

static void *live_briefly(void *index)
{
	usleep(100 + (long)index % 8 * 300);
	return NULL;
}

static void *keep_starting(void *unused)
{
	signal(SIGCHLD, SIG_IGN);
	for (long i = 0;; i++) {
		start(live_briefly, i);
		if (i % 4 == 0 && !fork())
			_exit(!!live_briefly((void *)i));
		usleep(300);
	}
	return unused;
}

/* Threads and children come and go. */
static void churn(void)
{
	start(keep_starting, 0);
}

static FUNCTION void spin_inner(void)
{
	for (long i = 0; i < count; i++)
		asm volatile("");
}

static FUNCTION void *spin_outer(void *unused)
{
	pthread_mutex_lock(&ring_locks[0]);
	pthread_barrier_wait(&barrier);
	for (;;)
		spin_inner();
	return unused;
}

/* The first thread waits for a mutex whose holder runs for ever. */
static void busy_holder(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	start(spin_outer, 0);
	pthread_barrier_wait(&barrier);
	announce();
	pthread_mutex_lock(&ring_locks[0]);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*begin)(void);
	} ways[] = {
		{ "ring", ring }, { "retry", retry }, { "rwlock", rwlock }, { "flocks", flocks },
		{ "shared-mutex", shared_mutex }, { "pool", pool }, { "sockets", sockets },
		{ "deadlines", deadlines }, { "churn", churn }, { "busy-holder", busy_holder },
	};

	count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(argv[1], ways[i].name) != 0)
			continue;
		ways[i].begin();
		announce();
		for (;;)
			pause();
	}
	fputs("usage: knots HOW [NUMBER]\n", stderr);
	return 2;
}
