// SPDX-License-Identifier: GPL-2.0
/* The tables of arm64. */
#include <elf.h>

#include "arch/arm64/arm64.h"

enum {
	PC = REGISTER_IP, SP = REGISTER_SP, X29 = REGISTER_FP,
	X0, X1, X2, X3, X4, X5, X6, X7, X8, X9, X10, X11, X12, X13, X14, X15, X16, X17, X18, X19,
	X20, X21, X22, X23, X24, X25, X26, X27, X28, X30,
};

/* DWARF, ptrace, perf and signal frames all have this order. */
static const u8 registers[] = {
	X0, X1, X2, X3, X4, X5, X6, X7, X8, X9, X10, X11, X12, X13, X14, X15, X16, X17, X18, X19,
	X20, X21, X22, X23, X24, X25, X26, X27, X28, X29, X30, SP, PC,
};

static const char * const syscalls[] = {
#include "syscalls_arm64.h"
};

/* The stubs of interrupts lie among those of other exceptions, but all of them call this. */
static const char * const interrupt_entries[] = { "do_interrupt_handler", NULL };

const struct arch arch_arm64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.dwarf = { registers, ARRAY_SIZE(registers) - 1 },
	.regset = { registers, ARRAY_SIZE(registers) },
	.perf_regs = { registers, ARRAY_SIZE(registers) },
	.callee_saved = (BIT(X28 + 1) - BIT(X19)) | BIT(X29),
	.link_register = BIT(X30),
	.return_signature = ~(BIT(48) - 1),
	.signal_frame = { registers, ARRAY_SIZE(registers) },
	.signal_frame_offset = 312,	/* past siginfo, of uc_mcontext.regs in struct ucontext */
	.signal_sp_from_ip = -1,
	.is_sigreturn = a64_is_sigreturn,
	.syscall_names = syscalls,
	.nr_syscalls = ARRAY_SIZE(syscalls),
	.syscall_arguments = { X0, X1, X2, X3, X4, X5 },
	.instruction_alignment = A64_LENGTH,
	.max_instruction_length = A64_LENGTH,
	.direct_call_length = A64_LENGTH,
	.max_call_length = A64_LENGTH,
	.syscall_length = A64_LENGTH,
	.landing_pad_length = A64_LENGTH,
	.decode_branch = a64_decode_branch,
	.decode_call_before = a64_decode_call_before,
	.step = a64_step,
	.data_use = a64_data_use,
	.plt_relocations = { R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT },
	.plt_slot = a64_plt_slot,
	.interrupt_entries = interrupt_entries,
};
