// SPDX-License-Identifier: GPL-2.0

// A Go program that hangs in a C function.
package main

/*
#include <unistd.h>

static __attribute__((noinline)) void wait_in_c(void)
{
	write(1, "ready\n", 6);
	for (;;)
		pause();
}
*/
import "C"

//go:noinline
func callC() { C.wait_in_c() }

func main() { callC() }
