// SPDX-License-Identifier: GPL-2.0
/*
 * Loads a tiny crash kernel, and makes the kernel panic while this task is under BTS.
 * Both print whether DEBUGCTL has the trace on: this program to the console, and the crash
 * kernel to the serial port. That then resets the machine. For the rig's guest only.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kexec.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MSR_DEBUGCTL	0x1d9
#define DEBUGCTL_TR_BTS	0xc0

/* It starts in 64-bit mode. */
asm(".pushsection .rodata\n"
"crash_kernel:\n"
"	mov	$0x1d9, %ecx\n"
"	rdmsr\n"
"	lea	4f(%rip), %rsi\n"
"	test	$0xc0, %al\n"
"	jz	1f\n"
"	lea	5f(%rip), %rsi\n"
"1:	mov	$0x3fd, %dx\n"		/* wait until the port can take a byte */
"2:	in	%dx, %al\n"
"	test	$0x40, %al\n"
"	jz	2b\n"
"	lodsb\n"
"	test	%al, %al\n"
"	jz	3f\n"
"	mov	$0x3f8, %dx\n"
"	out	%al, %dx\n"
"	jmp	1b\n"
"3:	ud2\n"				/* with no handlers, that is a reset */
"4:	.asciz	\"\\nin the crash kernel, BTS is off\\n\"\n"
"5:	.asciz	\"\\nin the crash kernel, BTS is on\\n\"\n"
"crash_kernel_end:\n"
".popsection");

static void put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(EXIT_FAILURE, "cannot write to %s", path);
	close(fd);
}

static unsigned long crash_memory(void)
{
	FILE *ranges = fopen("/proc/iomem", "r");
	char line[256];

	while (ranges && fgets(line, sizeof(line), ranges)) {
		if (strstr(line, ": Crash kernel")) {
			fclose(ranges);
			return strtoul(line, NULL, 16);
		}
	}
	errx(EXIT_FAILURE, "no memory is reserved: boot with crashkernel=");
}

static void load_crash_kernel(void)
{
	struct kexec_segment segment = {
		.mem = (void *)crash_memory(),
		.memsz = getpagesize(),
	};

	asm("lea crash_kernel(%%rip), %0; mov $crash_kernel_end - crash_kernel, %1" :
	    "=r"(segment.buf), "=r"(segment.bufsz));
	if (syscall(SYS_kexec_load, segment.mem, 1, &segment, KEXEC_ON_CRASH))
		err(EXIT_FAILURE, "kexec_load");
}

int main(void)
{
	int msr = open("/dev/cpu/0/msr", O_RDONLY);
	uint64_t debugctl;
	cpu_set_t first;

	if (access("/run/lbrvm", F_OK))
		errx(EXIT_FAILURE, "this crashes the kernel, so it runs only in lbrvm");

	CPU_ZERO(&first);
	CPU_SET(0, &first);
	if (sched_setaffinity(0, sizeof(first), &first))
		err(EXIT_FAILURE, "cannot move to CPU 0");

	load_crash_kernel();
	put("/proc/self/lbr_mode", "bts");
	if (pread(msr, &debugctl, sizeof(debugctl), MSR_DEBUGCTL) != sizeof(debugctl))
		err(EXIT_FAILURE, "cannot read DEBUGCTL");
	put("/dev/kmsg", debugctl & DEBUGCTL_TR_BTS ? "<2>before the panic, BTS is on\n" :
						      "<2>before the panic, BTS is off\n");
	put("/proc/sysrq-trigger", "c");
	return EXIT_FAILURE;
}
