// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/alloc.h"
#include "util/error.h"

#define ARRAY_FIRST_CAPACITY 8

void *alloc_checked(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

void *xmalloc(size_t size)
{
	return alloc_checked(malloc(size ?: 1));
}

void *xcalloc(size_t nr, size_t size)
{
	return alloc_checked(calloc(nr ?: 1, size ?: 1));
}

/* libiberty calls this too. If we lacked it, its own xmalloc() would be linked, and clash. */
void *xrealloc(void *old, size_t size)
{
	return alloc_checked(realloc(old, size ?: 1));
}

void *xreallocarray(void *old, size_t nr, size_t size)
{
	return alloc_checked(reallocarray(old, nr ?: 1, size ?: 1));
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *text)
{
	return alloc_checked(strdup(text));
}

char *xstrndup(const char *text, size_t max)
{
	return alloc_checked(strndup(text, max));
}

static __printf(1, 0) char *format_text(const char *fmt, va_list args)
{
	char *text;

	return alloc_checked(vasprintf(&text, fmt, args) < 0 ? NULL : text);
}

char *xasprintf(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	text = format_text(fmt, args);
	va_end(args);
	return text;
}

void text_append(char **text, const char *fmt, ...)
{
	size_t length = *text ? strlen(*text) : 0;
	va_list args;
	char *tail;

	va_start(args, fmt);
	tail = format_text(fmt, args);
	va_end(args);
	*text = xrealloc(*text, length + strlen(tail) + 1);
	memcpy(*text + length, tail, strlen(tail) + 1);
	free(tail);
}

/* The capacity is not stored: it is the next power of two. */
void *array_append(void *pointer, size_t *nr, size_t size)
{
	char *array;

	memcpy(&array, pointer, sizeof(array));
	if (!array)
		array = xreallocarray(NULL, ARRAY_FIRST_CAPACITY, size);
	else if (*nr >= ARRAY_FIRST_CAPACITY && !(*nr & (*nr - 1)))
		array = xreallocarray(array, 2 * *nr, size);
	memcpy(pointer, &array, sizeof(array));
	return memset(array + (*nr)++ * size, 0, size);
}
