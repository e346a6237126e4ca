/* SPDX-License-Identifier: GPL-2.0 */
/* The puppet's instructions. All of it is inline: a call would show in the stack. */
#ifndef LBR_SELFTEST_MACHINE_H
#define LBR_SELFTEST_MACHINE_H

#include <asm/unistd.h>
#include <linux/types.h>

/* The kernel's headers make it a mere hint in user space. */
#undef __always_inline
#include <linux/compiler.h>

#include "sites.h"

#ifdef __x86_64__
#define ONE_REGISTER_ARGUMENT
#define NR_MMAP		__NR_mmap
#define SYSCALL		"syscall\n"
#define SP		"%%rsp"
#define BP		"%%rbp"
#define SI		"%%rsi"
#define BX		"%%rbx"
#define CX		"%%rcx"
#define DX		"%%rdx"
#define WORD		"8"
#define ADDRESS_OF(label, reg)	"lea " label "(%%rip), " reg "\n"
#define ARGUMENT	"D"
#define OTHER_REGISTERS	"rax", "rbx", "rdx", "rsi", "r8", "r9", "r10", "r11", "r12", "r13", \
			"r14", "r15"
#else
#define ONE_REGISTER_ARGUMENT __attribute__((regparm(1)))
#define NR_MMAP		__NR_mmap2
#define SYSCALL		"int $0x80\n"
#define SP		"%%esp"
#define BP		"%%ebp"
#define SI		"%%esi"
#define BX		"%%ebx"
#define CX		"%%ecx"
#define DX		"%%edx"
#define WORD		"4"
#define ADDRESS_OF(label, reg)	"mov $" label ", " reg "\n"
#define ARGUMENT	"a"
#define OTHER_REGISTERS	"ebx", "edx", "esi", "edi"
#endif

#define TEXT_OF(text)	#text
#define VALUE_OF(macro)	TEXT_OF(macro)

/* sites.S and what it jumps to. Hidden, so that there is nothing to relocate. */
#pragma GCC visibility push(hidden)
extern const char functions[], retpoline[], coroutine_start[];
extern const char scripted_handler[], brief_handler[], restorer[];
void nothing(void);
ONE_REGISTER_ARGUMENT void start(char **stack);
#pragma GCC visibility pop

/* A call to make, and then all that is needed to come back to it by a jump. */
struct call {
	unsigned long site;	/* in: the offset of the instruction; out: its address */
	unsigned long target;	/* of an indirect call */
	unsigned long sp;
	unsigned long bp;
	unsigned long resume;
	__u64 *from;		/* gets the address too */
};

#define DIRECT_SITES	0
#define INDIRECT_SITES	(NR_SITES * SITE_SIZE)
#define RETPOLINE_SITE	(2 * NR_SITES * SITE_SIZE)

/*
 * A system call that first stores the address after it in *@ip, and the stack
 * pointer in *@sp. A signal handler finds @d in a register: see sites.S.
 */
static __always_inline long traced_syscall(long nr, long a, long b, long c, long d,
					   __u64 *ip, __u64 *sp)
{
	*ip = 0;
	*sp = 0;
#ifdef __x86_64__
	register long r10 asm("r10") = d;
	register long r12 asm("r12") = d;

	asm volatile("lea 1f(%%rip), %%rcx; mov %%rcx, %1; mov %%rsp, %2\n" SYSCALL "1:"
		     : "+a"(nr), "+m"(*ip), "+m"(*sp)
		     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r12)
		     : "rcx", "r11", "memory");
#else
	asm volatile("movl $1f, %1; mov %%esp, %2\n" SYSCALL "1:"
		     : "+a"(nr), "+m"(*ip), "+m"(*sp)
		     : "b"(a), "c"(b), "d"(c), "S"(d)
		     : "memory");
#endif
	return nr;
}

static __always_inline long sys(long nr, long a, long b, long c, long d)
{
	__u64 ip, sp;

	return traced_syscall(nr, a, b, c, d, &ip, &sp);
}

static __always_inline void *map_file(long fd, long size, long protection, long flags)
{
	long result = NR_MMAP;

#ifdef __x86_64__
	register long r10 asm("r10") = flags;
	register long r8 asm("r8") = fd;
	register long r9 asm("r9") = 0;

	asm volatile(SYSCALL : "+a"(result)
		     : "D"(0L), "S"(size), "d"(protection), "r"(r10), "r"(r8), "r"(r9)
		     : "rcx", "r11", "memory");
#else
	asm volatile("push %%ebp; xor %%ebp, %%ebp\n" SYSCALL "pop %%ebp" : "+a"(result)
		     : "b"(0L), "c"(size), "d"(protection), "S"(flags), "D"(fd) : "memory");
#endif
	return (void *)result;
}

/* The new thread pops its argument and its first address off @stack. */
static __always_inline void clone_thread(long flags, long *stack)
{
	long result = __NR_clone;

#ifdef __x86_64__
	asm volatile(SYSCALL "test %%eax, %%eax; jnz 1f; pop %%rdi; pop %%rcx; jmp *%%rcx; 1:"
		     : "+a"(result) : "D"(flags), "S"(stack) : "rcx", "r11", "memory");
#else
	asm volatile(SYSCALL "test %%eax, %%eax; jnz 1f; pop %%eax; pop %%ecx; jmp *%%ecx; 1:"
		     : "+a"(result) : "b"(flags), "c"(stack) : "memory");
#endif
}

#define FIELD(number)	#number "*" WORD "(" CX ")"
#define NEXT_SITE	"jmp 2f; .balign " VALUE_OF(SITE_SIZE) "\n"

/* Runs one of many call instructions, which lie within the function as a switch's cases do. */
static __always_inline void make_call(struct call *call, void *argument)
{
	asm volatile(ADDRESS_OF("2f", BX)
		     "mov " SP ", " FIELD(2) "; mov " BP ", " FIELD(3) "\n"
		     "mov " BX ", " FIELD(4) "\n"
		     ADDRESS_OF("1f", BX)
		     "add " FIELD(0) ", " BX "; mov " BX ", " FIELD(0) "\n"
		     "mov " FIELD(5) ", " SI "; mov " BX ", (" SI ")\n"
		     "mov " FIELD(1) ", " DX "; jmp *" BX "\n"
		     ".balign " VALUE_OF(SITE_SIZE) "; 1: .set offset, 0\n"
		     ".rept " VALUE_OF(NR_SITES) "; call functions + offset; " NEXT_SITE
		     ".set offset, offset + " VALUE_OF(SITE_SIZE) "; .endr\n"
		     ".rept " VALUE_OF(NR_SITES) "; call *" DX "; " NEXT_SITE ".endr\n"
		     "call retpoline; 2:"
		     : "+c"(call), "+" ARGUMENT(argument) : : OTHER_REGISTERS, "memory");
}

/* Goes on after @call, as if it had returned. */
static __always_inline void jump_to(const struct call *call)
{
	asm volatile("mov " FIELD(3) ", " BP "; mov " FIELD(2) ", " SP "; jmp *" FIELD(4)
		     : : "c"(call) : "memory");
}

static __always_inline void swap_stacks(unsigned long *other_sp)
{
	long unused;

	asm volatile("call switch_stacks" : "+" ARGUMENT(other_sp), "=c"(unused)
		     : : OTHER_REGISTERS, "memory");
}

/* As 32-bit lazy binding ends. */
static __always_inline void stray_return(void)
{
	asm volatile(ADDRESS_OF("1f", CX) "push " CX "; ret; 1:" : : : "ecx", "memory");
}

static __always_inline void enter_base(void *argument, void *top)
{
	asm volatile("jmp start_base" : : ARGUMENT(argument), "c"(top) : "memory");
}

static __always_inline void zero_length_call(void)
{
	long address;

	asm volatile("call 1f; 1: pop %0" : "=r"(address) : : "memory");
}

static __always_inline unsigned long stack_pointer(void)
{
	unsigned long sp;

	asm volatile("mov " SP ", %0" : "=r"(sp));
	return sp;
}

#endif
