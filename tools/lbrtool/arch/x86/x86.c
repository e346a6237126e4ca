// SPDX-License-Identifier: GPL-2.0
/* The tables of x86-64 and i386. */
#include <elf.h>
#include <errno.h>

#include "arch/x86/user-regs.h"
#include "arch/x86/x86.h"

/* The kernel's: restart the call, unless a handler runs first. */
#define ERESTARTNOHAND	514
#define SYSCALL_CLOSE	3
#define SYSCALL_CONNECT	42

/* A 32-bit task's registers have the same numbers. */
enum {
	IP = REGISTER_IP, SP = REGISTER_SP, BP = REGISTER_FP,
	AX, BX, CX, DX, SI, DI, R8, R9, R10, R11, R12, R13, R14, R15,
	NONE = NO_REGISTER,
};

#define MAP(...) { (const u8[]){ __VA_ARGS__ }, sizeof((u8[]){ __VA_ARGS__ }) }

static const char * const syscalls_64[] = {
#include "syscalls_64.h"
};

static const char * const syscalls_32[] = {
#include "syscalls_32.h"
};

static const char * const interrupt_entries[] = { "asm_sysvec_", "asm_common_interrupt", NULL };

/* An interrupted close() or connect() has had its effect, and must not be repeated. */
static bool restart_syscall(void *regset)
{
	struct user_regs *regs = regset;

	if ((s64)regs->orig_ax < 0 || (s64)regs->ax != -EINTR || regs->orig_ax == SYSCALL_CLOSE ||
	    regs->orig_ax == SYSCALL_CONNECT)
		return false;
	regs->ax = -ERESTARTNOHAND;
	return true;
}

/* i386 has the same relocation numbers. */
#define X86_INSTRUCTIONS						\
	.instruction_alignment = 1,					\
	.max_instruction_length = ZYDIS_MAX_INSTRUCTION_LENGTH,		\
	.direct_call_length = 5,					\
	.max_call_length = 8,						\
	.syscall_length = 2,						\
	.landing_pad_length = 4,					\
	.is_sigreturn = x86_is_sigreturn,				\
	.decode_branch = x86_decode_branch,				\
	.decode_call_before = x86_decode_call_before,			\
	.step = x86_step,						\
	.plt_relocations = { R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT },	\
	.plt_slot = x86_plt_slot

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.compat = &arch_i386,
	.dwarf = MAP(AX, DX, CX, BX, SI, DI, BP, SP, R8, R9, R10, R11, R12, R13, R14, R15, IP),
	.regset = MAP(R15, R14, R13, R12, BP, BX, R11, R10, R9, R8, AX, CX, DX, SI, DI, NONE, IP,
		      NONE, NONE, SP),
	.perf_regs = MAP(AX, BX, CX, DX, SI, DI, BP, SP, IP, NONE, NONE, NONE, NONE, NONE, NONE,
			 NONE, R8, R9, R10, R11, R12, R13, R14, R15),
	.callee_saved = BIT(BX) | BIT(BP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15),
	.signal_frame = MAP(R8, R9, R10, R11, R12, R13, R14, R15, DI, SI, BP, BX, DX, AX, CX, SP,
			    IP),
	.signal_frame_offset = 40,	/* of uc_mcontext in struct ucontext */
	.signal_sp_from_ip = -1,
	.syscall_names = syscalls_64,
	.nr_syscalls = ARRAY_SIZE(syscalls_64),
	.syscall_arguments = { DI, SI, DX, R10, R8, R9 },
	.restart_syscall = restart_syscall,
	.data_use = x86_data_use,
	.interrupt_entries = interrupt_entries,
	X86_INSTRUCTIONS,
};

/* It has no signal_frame: there are two kinds, and the vDSO has CFI for both. */
const struct arch arch_i386 = {
	.name = "i686",
	.elf_machine = EM_386,
	.word_size = 4,
	.dwarf = MAP(AX, CX, DX, BX, SP, BP, SI, DI, IP),
	.regset = MAP(BX, CX, DX, SI, DI, BP, AX, NONE, NONE, NONE, NONE, NONE, IP, NONE, NONE, SP),
	.perf_regs = MAP(AX, BX, CX, DX, SI, DI, BP, SP, IP),
	.callee_saved = BIT(BX) | BIT(BP) | BIT(SI) | BIT(DI),
	.signal_sp_from_ip = -7,
	.syscall_names = syscalls_32,
	.nr_syscalls = ARRAY_SIZE(syscalls_32),
	.syscall_arguments = { BX, CX, DX, SI, DI, BP },
	X86_INSTRUCTIONS,
};
