// SPDX-License-Identifier: GPL-2.0
/*
 * Rests in code that is in no file.
 *
 *   made-code jit [NAME [NAME]]   in generated code at JIT_ADDRESS. Each NAME is added to the
 *                                 JIT map. The first calls rest(), and the second rest_again().
 *   made-code moved HOW           in moved_wait(), after that was copied to other memory at
 *                                 the same address. HOW is private, shared, memfd or mremap.
 *   made-code unloaded LIBRARY    in generated code where the library's entry() was
 */
#include <dlfcn.h>
#include <err.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "rest.h"

#define PAGE		4096
#define JIT_ADDRESS	((void *)0x70000000)
#define ALL_RIGHTS	(PROT_READ | PROT_WRITE | PROT_EXEC)
#define PRIVATE		(MAP_PRIVATE | MAP_ANONYMOUS)

typedef void generated_code(void (*function)(void));

/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const char caller_code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";

static void *map_page(void *address, int flags, int fd)
{
	void *page = mmap(address, PAGE, ALL_RIGHTS, flags | (address ? MAP_FIXED : 0), fd, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	return page;
}

static char *page_of(void *address)
{
	return (char *)address - (uintptr_t)address % PAGE;
}

static generated_code *generate_at(void *address)
{
	map_page(page_of(address), PRIVATE, -1);
	return memcpy(address, caller_code, sizeof(caller_code));
}

static void name_code(const char *name)
{
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "a");
	if (!map)
		err(1, "%s", path);
	fprintf(map, "%p %zx %s\n", JIT_ADDRESS, sizeof(caller_code), name);
	fclose(map);
}

static __attribute_noinline__ void rest_again(void)
{
	rest();
}

static void run_generated(char **names)
{
	generated_code *code = generate_at(JIT_ADDRESS);

	if (names[0])
		name_code(names[0]);
	code(rest);
	if (!names[0] || !names[1])
		return;
	name_code(names[1]);
	code(rest_again);
}

/* This function has a page to itself, because subsection 1 of its section pads it. */
static __attribute_noinline__ __attribute((__section__("movable"), __aligned__(PAGE)))
void moved_wait(void)
{
	rest();
}

asm(".pushsection movable, 1, \"ax\", @progbits; .balign 4096; nop; .popsection");

static void move_code(const char *how)
{
	char *copy = memcpy(map_page(NULL, PRIVATE, -1), moved_wait, PAGE);
	int fd = memfd_create("code", 0);

	if (!strcmp(how, "mremap")) {
		if (mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, moved_wait) ==
		    MAP_FAILED)
			err(1, "mremap");
		return;
	}
	if (ftruncate(fd, PAGE))
		err(1, "memfd");
	if (!strcmp(how, "memfd"))
		map_page(moved_wait, MAP_SHARED, fd);
	else
		map_page(moved_wait, strcmp(how, "shared") ? PRIVATE : MAP_SHARED | MAP_ANONYMOUS,
			 -1);
	memcpy(page_of(moved_wait), copy, PAGE);
}

static void run_where_library_was(const char *path)
{
	void *library = dlopen(path, RTLD_NOW), *entry = library ? dlsym(library, "entry") : NULL;

	if (!entry)
		errx(1, "%s", dlerror());
	dlclose(library);
	generate_at(entry)(rest);
}

int main(int argc, char **argv)
{
	if (argc >= 2 && !strcmp(argv[1], "jit")) {
		run_generated(argv + 2);
	} else if (argc == 3 && !strcmp(argv[1], "moved")) {
		move_code(argv[2]);
		moved_wait();
	} else if (argc == 3 && !strcmp(argv[1], "unloaded")) {
		run_where_library_was(argv[2]);
	} else {
		errx(2, "usage: made-code { jit [NAME...] | moved HOW | unloaded LIBRARY }");
	}
	return 0;
}
