// SPDX-License-Identifier: GPL-2.0
/* A program that exports the variables of a Python that does not exist yet. */
#include <stdio.h>
#include <unistd.h>

const unsigned long python_version __asm__("Py_Version") = 0x036300f0;
char python_state[4096] __asm__("_PyRuntime") = "xdebugpy";

int main(void)
{
	puts("ready");
	fflush(stdout);
	return pause();
}
