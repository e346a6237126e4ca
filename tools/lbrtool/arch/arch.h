/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All knowledge of registers, instructions, signal frames and system calls. A file
 * is decoded by the struct arch of its ELF machine type. A port is a folder with:
 *
 *  - a struct arch, declared below and listed in arch.c;
 *  - arch.mk, which names its libraries, and sets HOST_ARCH when building for it;
 *  - user-regs.h, for the BPF programs.
 */
#ifndef LBRTOOL_ARCH_ARCH_H
#define LBRTOOL_ARCH_ARCH_H

#include "model/capture.h"
#include "model/wait.h"

/* In the tables below: no register of ours. */
#define NO_REGISTER	MAX_REGISTERS
#define LAYOUT_UNKNOWN	(-1)

/* The bytes of one file. Positions in it are file offsets. */
struct code {
	const struct arch *arch;
	const u8 *bytes;
	size_t size;
};

struct instruction {
	enum branch_kind kind;
	unsigned int length;
	s64 displacement;	/* of a direct branch: target = address + length + this */
};

/*
 * A function's stack frame at one instruction, as its code proves it to be on
 * every path there. Depths are in bytes below the CFA (canonical frame address),
 * which is the value that sp has after the function returns.
 */
struct frame_layout {
	bool reached;
	bool may_be_reached;	/* if not: by an indirect jump, or the function is too large */
	enum {
		FP_UNTOUCHED,	/* still the caller's */
		FP_FRAME,	/* a frame pointer, at fp_depth */
		FP_OTHER,
	} fp_use;
	s64 sp_depth;		/* each may be LAYOUT_UNKNOWN */
	s64 fp_depth;
	s64 saved_fp_depth;
	s64 return_depth;	/* of the return address */
};

/* One instruction, for a walk through the code. Its length is 0 if it cannot be decoded. */
struct code_step {
	struct instruction insn;
	bool stops;		/* no path that can be followed goes on from it */
	bool is_padding;
};

/* A fixed address that code uses. */
struct data_use {
	u64 address;		/* or 0 */
	unsigned int nr_loaded;	/* in words; 0 if the code only takes the address */
};

/* Which of our registers each word of a kernel structure, or each DWARF column, holds. */
struct register_map {
	const u8 *registers;
	size_t count;
};

struct arch {
	const char *name;		/* as uname has it */
	u16 elf_machine;
	unsigned int word_size;
	const struct arch *compat;	/* what its 32-bit tasks are, or NULL */

	struct register_map dwarf;
	struct register_map regset;	/* NT_PRSTATUS, in a core, from ptrace or from BPF */
	struct register_map perf_regs;	/* by their bits in perf's sample_regs_user */
	u64 callee_saved;		/* a bit for each register */
	u64 link_register;		/* its bit, if calls leave the return address in one */
	u64 return_signature;		/* the bits of a saved return address that may sign it */

	/* Where the sigreturn trampoline finds the registers: so many bytes above sp. */
	struct register_map signal_frame;
	size_t signal_frame_offset;
	int signal_sp_from_ip;		/* in words, between the two in a signal frame */
	bool (*is_sigreturn)(const struct code *code, u64 offset);

	const char * const *syscall_names;
	size_t nr_syscalls;
	u8 syscall_arguments[SYSCALL_NR_ARGS];
	/* Edits a regset so that a call that failed with EINTR starts again. May be NULL. */
	bool (*restart_syscall)(void *regset);

	/* In bytes. A landing pad is the instruction that indirect branches must go to. */
	u8 max_instruction_length, direct_call_length, max_call_length, syscall_length;
	u8 landing_pad_length, instruction_alignment;
	/* False unless a branch begins at @offset. */
	bool (*decode_branch)(const struct code *code, u64 offset, struct instruction *insn);
	/* False unless a call ends at @offset. */
	bool (*decode_call_before)(const struct code *code, u64 offset, struct instruction *call);
	/* Decodes the instruction at @offset, and applies its effect on sp and fp to @state. */
	struct code_step (*step)(const struct code *code, u64 offset, struct frame_layout *state);
	/* Of the code at @offset and @vaddr, which may be the middle of an instruction. */
	struct data_use (*data_use)(const struct code *code, u64 offset, u64 vaddr);

	/* The relocations that fill the GOT slots through which PLT entries jump. */
	u32 plt_relocations[2];
	/* The address of that slot for code at @offset and @vaddr; 0 if it is no PLT entry. */
	u64 (*plt_slot)(const struct code *code, u64 offset, u64 vaddr, u64 got);

	/* Parts of the names of kernel functions, side by side, that interrupts come through. */
	const char * const *interrupt_entries;
};

/* NULL for a machine that we cannot decode. */
const struct arch *arch_find(unsigned int elf_machine, unsigned int word_size);
const struct arch *arch_named(const char *name);
const struct arch *arch_host(void);
/* The DWARF column that holds the return address. */
unsigned int arch_return_column(const struct arch *arch);
unsigned int arch_column_of(const struct arch *arch, unsigned int reg);
/* Sets each register of @map from the words at @data. */
void arch_load_registers(const struct arch *arch, const struct register_map *map, const void *data,
			 struct registers *registers);
/* The sample_regs_user that asks perf for all of our registers. */
u64 arch_perf_regs_mask(const struct arch *arch);
/* Sets each register that a sample has: @values holds one for each bit of @mask. */
void arch_load_perf_regs(const struct arch *arch, u64 mask, const u64 *values,
			 struct registers *registers);

extern const struct arch arch_x86_64, arch_i386, arch_arm64;

#endif /* LBRTOOL_ARCH_ARCH_H */
