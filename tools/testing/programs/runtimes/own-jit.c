// SPDX-License-Identifier: GPL-2.0
/* Blocks below two functions that it has generated, and names those in its perf map. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; mov %rdi,%rax; mov %rsi,%rdi; call *%rax; pop %rbp; ret */
static const unsigned char code[] = {
	0x55, 0x48, 0x89, 0xe5, 0x48, 0x89, 0xf8, 0x48, 0x89, 0xf7, 0xff, 0xd0, 0x5d, 0xc3,
};

static void leaf(void)
{
	puts("ready");
	fflush(stdout);
	pause();
}

int main(void)
{
	char *outer = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *inner = outer + 64, path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "wx");
	if (outer == MAP_FAILED || !map)
		return 1;
	memcpy(outer, code, sizeof(code));
	memcpy(inner, code, sizeof(code));
	fprintf(map, "%p 40 outer\n%p 40 inner\n", (void *)outer, (void *)inner);
	fclose(map);
	((void (*)(void *, void (*)(void)))outer)(inner, leaf);
	return 0;
}
