/* SPDX-License-Identifier: GPL-2.0 */
/* The true path of a function, by single steps in a child: a trace that needs no PMU. */
#ifndef LBRTOOL_TESTS_STEPPER_H
#define LBRTOOL_TESTS_STEPPER_H

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbols/code.h"
#include "tests/own_space.h"
#include "tests/unit.h"
#include "util/alloc.h"

/* A function that stays whole, and whose calls stay calls. */
#ifdef __clang__
#define TRACED __attribute__((__optnone__))
#else
#define TRACED __attribute__((__noipa__, __optimize__("no-optimize-sibling-calls")))
#endif

/* A branch instruction that ran. */
struct step {
	u64 from, to;
	enum branch_kind kind;
	bool taken;
};

struct walk {
	struct address_space space;
	u64 start;
	struct step *steps;	/* oldest first; the last is the function's return */
	size_t nr_steps;
};

static inline void walk_note(struct walk *walk, u64 from, u64 to)
{
	struct frame place = { .address = from };
	struct instruction insn;

	space_resolve(&walk->space, &place);
	if (!dso_decode_branch(place.dso, place.offset, &insn))
		return;
	*array_add(walk->steps, walk->nr_steps) = (struct step){
		from, to, insn.kind,
		insn.kind != BRANCH_SYSCALL &&
		(insn.kind != BRANCH_CONDITIONAL || to != from + insn.length),
	};
}

/* A signal is delivered by the next step, which then runs no instruction. */
static inline int walk_step(pid_t child, int signal, struct user_regs_struct *regs)
{
	int status;

	ck_assert(!ptrace(PTRACE_SINGLESTEP, child, 0, (long)signal));
	ck_assert(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
	ck_assert(!ptrace(PTRACE_GETREGS, child, 0, regs));
	return WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
}

static inline void walk_function(struct walk *walk, void (*function)(void))
{
	struct user_regs_struct regs = {};
	int signal = 0;
	pid_t child;

	*walk = (struct walk){ .start = (uintptr_t)function, .space = own_space() };
	/* Once unwatched, so that lazy binding is over. */
	function();
	child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGSTOP);
		function();
		_exit(0);
	}
	ck_assert(waitpid(child, NULL, 0) == child);
	while (regs.rip != walk->start)
		walk_step(child, 0, &regs);
	for (u64 entry_sp = regs.rsp; regs.rsp <= entry_sp;) {
		u64 from = regs.rip;
		bool delivering = signal;

		signal = walk_step(child, signal, &regs);
		if (!signal && !delivering)
			walk_note(walk, from, regs.rip);
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static inline void walk_clear(struct walk *walk)
{
	space_clear(&walk->space);
	free(walk->steps);
}

#endif /* LBRTOOL_TESTS_STEPPER_H */
