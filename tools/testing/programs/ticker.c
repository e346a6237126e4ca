// SPDX-License-Identifier: GPL-2.0
/*
 * Spins for ever, in three taken branches a round and nothing else, so that a
 * branch counter and a branch record count the same thing.
 */
asm(".globl _start\n"
	".type _start, @function\n"
	"_start: call tick\n"
	"	jmp _start\n"
	".size _start, . - _start\n"
	".type tick, @function\n"
	"tick:	ret\n"
	".size tick, . - tick");
