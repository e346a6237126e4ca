// SPDX-License-Identifier: GPL-2.0
/*
 * main > serve > parse_header > copy_name, which overruns its buffer with
 * zeroes, over every return address, and returns to address 0. It needs no
 * library, so it also builds for i386 where there is none.
 */

#define OVERRUN 256

static void check_field(void)
{
	asm volatile("" : : : "memory");
}

static void copy_name(unsigned long length)
{
	char name[16], *to = name;

	asm volatile("rep stosb" : "+D"(to), "+c"(length) : "a"(0) : "memory");
}

static void parse_header(void)
{
	for (int i = 0; i < 3; i++)
		check_field();
	copy_name(OVERRUN);
}

static void serve(void)
{
	parse_header();
}

int main(void)
{
	serve();
	return 0;
}

#ifdef OWN_START
asm(".globl _start\n.type _start, @function\n_start: call main\nhlt\n.size _start, . - _start");
#endif
