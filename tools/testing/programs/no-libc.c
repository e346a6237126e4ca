// SPDX-License-Identifier: GPL-2.0
/*
 * The program in the saved recordings and cores. It has no C library, so all of
 * its names come from one saved file, and are the same on every machine.
 *
 *   app work N   three threads hand items over N times, and sleep
 *   app hang     each thread blocks for good, on another kind of resource
 *   app jump     leaves calls without returning, then writes to address 0
 *   app wild     returns to address 0
 *   app loop     makes calls in a loop, and exits
 */
#include <asm/unistd.h>
#include <linux/eventpoll.h>
#include <linux/fcntl.h>
#include <linux/futex.h>
#include <linux/poll.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/un.h>
#include <stddef.h>

#define own_frame	__attribute((__noinline__))
#define no_tail_call()	({ asm volatile("" : : : "memory"); })

#define STACK_WORDS	256
#define AF_UNIX		1
#define SOCK_STREAM	1

/* glibc's pthread_mutex_t, which show recognizes. */
struct mutex {
	int lock, count, owner, users, kind;
};

static void *escape[5];
static int ends[2];
static long rounds;
long *nowhere;

#ifdef __x86_64__
asm(".globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined rip\n"
	"mov %rsp, %rdi; call start; .cfi_endproc; .size _start, . - _start\n"
	".type new_thread, @function; new_thread: .cfi_startproc; mov $56, %eax; syscall\n"
	"test %eax, %eax; jz thread_start; ret; .cfi_endproc; .size new_thread, . - new_thread\n"
	".type thread_start, @function; thread_start: .cfi_startproc; .cfi_undefined rip\n"
	"call *%rdx; xor %edi, %edi; mov $60, %eax; syscall\n"
	".cfi_endproc; .size thread_start, . - thread_start\n");

static own_frame long call_kernel(long number, long a, long b, long c, long d)
{
	asm volatile("mov %4, %%r10; xor %%r8d, %%r8d; xor %%r9d, %%r9d; syscall"
		     : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(d)
		     : "rcx", "r8", "r9", "r10", "r11", "memory");
	return number;
}
#else
/* The 32-bit build only crashes. */
asm(".globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined eip\n"
	"push %esp; call start; .cfi_endproc; .size _start, . - _start\n"
	"new_thread: ret\n");

static own_frame long call_kernel(long number, long a, long b, long c, long d)
{
	asm volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c), "S"(d) : "memory");
	return number;
}
#endif

static own_frame void spawn(void (*function)(void))
{
	static long stacks[16][STACK_WORDS] __attribute((__aligned__(16)));
	static int used;
	long (*new_thread)(long flags, long *stack, void (*function)(void));

	asm("mov $new_thread, %0" : "=r"(new_thread));
	new_thread(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD,
		   stacks[used++] + STACK_WORDS, function);
	no_tail_call();
}

static own_frame void name_thread(const char *name)
{
	call_kernel(__NR_prctl, PR_SET_NAME, (long)name, 0, 0);
	no_tail_call();
}

static own_frame void nap(long milliseconds)
{
	long time[] = { milliseconds / 1000, milliseconds % 1000 * 1000000 };

	call_kernel(__NR_nanosleep, (long)time, 0, 0, 0);
	no_tail_call();
}

static inline __attribute((__always_inline__)) void wait_for_disk(void)
{
	nap(3);
}

/* Leaves by a tail call. */
static own_frame void retry_later(void)
{
	nap(6);
}

static own_frame void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		nap(1);
	no_tail_call();
}

static own_frame void take_item(void)
{
	static char item;

	call_kernel(__NR_read, ends[0], (long)&item, 1, 0);
	no_tail_call();
}

static own_frame void consumer(void)
{
	name_thread("consumer");
	for (;;)
		take_item();
}

static own_frame void idler(void)
{
	name_thread("idle;<b>");
	nap(3600000);
	no_tail_call();
}

static own_frame void produce(long round)
{
	wait_for_disk();
	if (round % 2)
		retry_later();
	if (round % 5 == 4)
		descend(40);
	call_kernel(__NR_write, ends[1], (long)"x", 1, 0);
	no_tail_call();
}

static own_frame void work(void)
{
	call_kernel(__NR_pipe, (long)ends, 0, 0, 0);
	spawn(consumer);
	spawn(idler);
	for (long round = 0; round < rounds; round++)
		produce(round);
}

static struct mutex mutexes[2];

static own_frame void take_both(struct mutex *first, struct mutex *second)
{
	*first = (struct mutex){ 2, 0, (int)call_kernel(__NR_gettid, 0, 0, 0, 0), 1, 0 };
	while (!__atomic_load_n(&second->users, __ATOMIC_ACQUIRE))
		nap(1);
	call_kernel(__NR_futex, (long)second, FUTEX_WAIT_PRIVATE, 2, 0);
	no_tail_call();
}

static own_frame void left(void)
{
	name_thread("left");
	take_both(&mutexes[0], &mutexes[1]);
	no_tail_call();
}

static own_frame void right(void)
{
	name_thread("right");
	take_both(&mutexes[1], &mutexes[0]);
}

static own_frame void waits_for_futex(void)
{
	static int word;

	call_kernel(__NR_futex, (long)&word, FUTEX_WAIT_PRIVATE, 0, 0);
	no_tail_call();
}

/* Descriptors 3 and 4 are a pipe, 5 listens, 6 and 7 are one file, and 8 is an epoll. */
static own_frame void open_descriptors(void)
{
	static const struct sockaddr_un address = { AF_UNIX, "socket" };
	struct epoll_event event = { .events = EPOLLPRI };

	call_kernel(__NR_close_range, 3, 1000, 0, 0);
	call_kernel(__NR_pipe, (long)ends, 0, 0, 0);
	call_kernel(__NR_socket, AF_UNIX, SOCK_STREAM, 0, 0);
	call_kernel(__NR_bind, 5, (long)&address, sizeof(address), 0);
	call_kernel(__NR_listen, 5, 1, 0, 0);
	call_kernel(__NR_open, (long)"lock", O_RDWR | O_CREAT, 0600, 0);
	call_kernel(__NR_open, (long)"lock", O_RDWR, 0, 0);
	call_kernel(__NR_epoll_create1, 0, 0, 0, 0);
	call_kernel(__NR_epoll_ctl, 8, EPOLL_CTL_ADD, 5, (long)&event);
}

static own_frame void waits_in_poll(void)
{
	static struct pollfd watched[] = { { .fd = 3 }, { .fd = 4 }, { .fd = 5 }, { .fd = 8 } };

	call_kernel(__NR_poll, (long)watched, 4, 3600000, 0);
	no_tail_call();
}

static own_frame void waits_in_epoll(void)
{
	static struct epoll_event event;

	call_kernel(__NR_epoll_wait, 8, (long)&event, 1, -1);
	no_tail_call();
}

static own_frame void waits_for_lock(void)
{
	call_kernel(__NR_flock, 7, LOCK_EX, 0, 0);
	no_tail_call();
}

/* The caller makes the FIFO. */
static own_frame void waits_in_open(void)
{
	call_kernel(__NR_open, (long)"fifo", O_RDONLY, 0, 0);
	no_tail_call();
}

static own_frame void hang(void)
{
	static void (* const threads[])(void) = {
		left, right, consumer, consumer, idler, waits_for_futex, waits_in_poll,
		waits_in_epoll, waits_for_lock, waits_in_open,
	};

	call_kernel(__NR_prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0);
	open_descriptors();
	if (!call_kernel(__NR_fork, 0, 0, 0, 0)) {
		call_kernel(__NR_prctl, PR_SET_PDEATHSIG, 9, 0, 0);
		call_kernel(__NR_flock, 6, LOCK_EX, 0, 0);
		call_kernel(__NR_write, ends[1], (long)"x", 1, 0);
		call_kernel(__NR_pause, 0, 0, 0, 0);
	}
	take_item();
	for (size_t i = 0; i < 10; i++)
		spawn(threads[i]);
	call_kernel(__NR_write, 1, (long)"ready\n", 6, 0);
	call_kernel(__NR_wait4, -1, 0, 0, 0);
	no_tail_call();
}

static own_frame void give_up(int depth)
{
	if (!depth)
		__builtin_longjmp(escape, 1);
	give_up(depth - 1);
	no_tail_call();
}

static own_frame void store(void)
{
	*nowhere = 0;
}

static own_frame void jump(void)
{
	if (sizeof(long) == 8) {
		spawn(idler);
		nap(200);
	}
	if (!__builtin_setjmp(escape))
		give_up(3);
	store();
	no_tail_call();
}

static own_frame void check_field(void)
{
	no_tail_call();
}

static own_frame void parse_header(void)
{
	for (rounds = 0; rounds < 3; rounds++)
		check_field();
}

static own_frame void copy_name(void)
{
	asm volatile("push $0; ret");
}

static own_frame void serve(int requests, int wild)
{
	for (int i = 0; i < requests; i++) {
		parse_header();
		check_field();
	}
	if (wild)
		copy_name();
	no_tail_call();
}

void start(long *arguments)
{
	const char *mode = (const char *)arguments[2];

	if (mode[1] == 'o' && mode[0] == 'w') {
		for (const char *digit = (const char *)arguments[3]; *digit; digit++)
			rounds = 10 * rounds + *digit - '0';
		work();
	} else if (mode[0] == 'h') {
		hang();
	} else if (mode[0] == 'j') {
		jump();
	} else {
		serve(6, mode[0] == 'w');
	}
	call_kernel(__NR_exit_group, 0, 0, 0, 0);
}
