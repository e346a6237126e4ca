// SPDX-License-Identifier: GPL-2.0
/*
 * With -DWAIT=NAME, a library whose entry() rests in a function of that name, by way of an
 * inlined one. With -DPROGRAM, a program that calls entry(). Both together make one file.
 */
#include "in-library.h"

#ifdef WAIT
#include "rest.h"

static __always_inline void inlined_wait(void)
{
	rest();
}

static __attribute_noinline__ void WAIT(void)
{
	inlined_wait();
}

void __attribute_noinline__ entry(void)
{
	WAIT();
}
#endif

#ifdef PROGRAM
int main(void)
{
	entry();
	return 0;
}
#endif
