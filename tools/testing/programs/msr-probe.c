// SPDX-License-Identifier: GPL-2.0
/*
 * Run a list of steps on CPU 1, and print on one line what they found.
 *
 *   MSR		read it		MSR=VALUE	write it; a fault prints "GP"
 *   call, ret	one unpaired branch	zero-call	a call of the next instruction
 *   step	take a debug exception	nap		let the CPU idle
 *   rdpmc	read counter 0		debug-store	point DS_AREA at 8 records
 *   records	print the BTS index	first, newest	print that record's two rings
 *
 * Between the first step and the last there is no call or return but those
 * asked for, so a call-stack LBR holds exactly those.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#define MAX_STEPS	256
#define MSR_DS_AREA	0x600
#define NR_NAPS		8
#define NR_RECORDS	8
#define TRAP_FLAG	0x100

enum action { CALL, RET, ZERO_CALL, STEP, NAP, RDPMC, RECORDS, FIRST, NEWEST, READ, WRITE, FAULT };

static const char *const action_names[] = {
	"call", "ret", "zero-call", "step", "nap", "rdpmc", "records", "first", "newest",
};

struct step {
	enum action action;
	uint64_t msr, value;
};

static struct record {
	int64_t from, to, flags;
} records[NR_RECORDS];

static struct {
	struct record *base, *index, *end;
	uintptr_t threshold;
} debug_store;

/* The two ends of the step "call". */
static uint64_t call_from, call_to;

static __always_inline long raw_syscall(long number, long first, const void *second, long third,
					long fourth)
{
	register long r10 asm("r10") = fourth;

	asm volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third), "r"(r10)
		     : "rcx", "r11", "memory");
	return number;
}

static __always_inline void access_msr(int fd, struct step *step)
{
	long number = step->action == READ ? SYS_pread64 : SYS_pwrite64;

	if (raw_syscall(number, fd, &step->value, sizeof(step->value), (long)step->msr) < 0)
		step->action = FAULT;
}

/* Built with -mno-red-zone, since the steps push. */
static void run(int fd, struct step *step, const struct step *end)
{
	static const struct timespec nap = { .tv_nsec = 20000000 };
	uint32_t low, high;

	for (; step < end; step++) {
		switch (step->action) {
		case CALL:
			asm volatile("1: call 2f; ud2; 2: pop %0;"
				     "lea 1b(%%rip), %0; lea 2b(%%rip), %1"
				     : "=r"(call_from), "=r"(call_to));
			break;
		case RET:
			asm volatile("lea 1f(%%rip), %%rax; push %%rax; ret; 1:" ::: "rax");
			break;
		case ZERO_CALL:
			asm volatile("call 1f; 1: pop %%rax" ::: "rax");
			break;
		case STEP:
			asm volatile("pushf; orl %0, (%%rsp); popf; nop" :: "i"(TRAP_FLAG));
			break;
		case NAP:
			/*
			 * If the host stalls the guest, a nap may end before the CPU
			 * idles.
			 */
			for (int i = 0; i < NR_NAPS; i++)
				raw_syscall(SYS_nanosleep, (long)&nap, NULL, 0, 0);
			break;
		case RDPMC:
			asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(0));
			step->value = (uint64_t)high << 32 | low;
			break;
		case READ:
		case WRITE:
			access_msr(fd, step);
			break;
		default:
			break;
		}
	}
}

static void stop_stepping(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)info;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

static struct step parse(const char *word)
{
	struct step step = { .action = READ };
	char *rest;
	size_t i;

	for (i = 0; i < sizeof(action_names) / sizeof(*action_names); i++)
		if (!strcmp(word, action_names[i]))
			return (struct step){ .action = i };
	if (!strcmp(word, "debug-store"))
		return (struct step){ WRITE, MSR_DS_AREA, (uintptr_t)&debug_store };
	step.msr = strtoull(word, &rest, 0);
	if (*rest == '=') {
		step.action = WRITE;
		step.value = strtoull(rest + 1, &rest, 0);
	}
	if (*rest || !step.msr)
		errx(2, "unknown step '%s'", word);
	return step;
}

static void print_value(uint64_t value)
{
	if (value && value == call_from)
		printf("call_from");
	else if (value && value == call_to)
		printf("call_to");
	else
		printf("%#llx", (unsigned long long)value);
}

static void print_rings(const struct record *record)
{
	printf("%s>%s", record->from < 0 ? "kernel" : "user", record->to < 0 ? "kernel" : "user");
}

static void print_step(const struct step *step)
{
	ptrdiff_t index = debug_store.index - records;

	if (step->action == FAULT)
		printf("GP");
	else if (step->action == RECORDS)
		printf("%td", index);
	else if (step->action == FIRST)
		print_rings(records);
	else if (step->action == NEWEST)
		print_rings(&records[(index + NR_RECORDS - 1) % NR_RECORDS]);
	else
		print_value(step->value);
}

/* BTS cannot take a page fault, so its pages must be present beforehand. */
static void prepare_debug_store(void)
{
	memset(records, 1, sizeof(records));
	debug_store.base = records;
	debug_store.index = records;
	debug_store.end = records + NR_RECORDS;
	/* Put the threshold between two records, so that it never raises an interrupt. */
	debug_store.threshold = (uintptr_t)&records[1].to;
}

int main(int argc, char **argv)
{
	struct sigaction trap = { .sa_sigaction = stop_stepping, .sa_flags = SA_SIGINFO };
	int fd = open("/dev/cpu/1/msr", O_RDWR);
	static struct step steps[MAX_STEPS];
	int count = argc - 1, printed = 0, i;
	cpu_set_t cpus;

	if (count > MAX_STEPS)
		errx(2, "more than %d steps", MAX_STEPS);
	CPU_ZERO(&cpus);
	CPU_SET(1, &cpus);
	if (fd < 0 || sched_setaffinity(0, sizeof(cpus), &cpus) || sigaction(SIGTRAP, &trap, NULL))
		err(1, "cannot use CPU 1 and its MSRs");
	for (i = 0; i < count; i++)
		steps[i] = parse(argv[i + 1]);
	prepare_debug_store();

	run(fd, steps, steps + count);

	for (i = 0; i < count; i++) {
		if (steps[i].action < RDPMC || steps[i].action == WRITE)
			continue;
		if (printed++)
			putchar(' ');
		print_step(&steps[i]);
	}
	putchar('\n');
	return 0;
}
