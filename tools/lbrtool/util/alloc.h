/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_UTIL_ALLOC_H
#define LBRTOOL_UTIL_ALLOC_H

#include <stdlib.h>

#include "util/base.h"

/* These never fail: without memory the tool ends with a message. */
__attribute__((returns_nonnull)) void *alloc_checked(void *memory);
__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t nr, size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *old, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t nr, size_t size);
__attribute__((returns_nonnull)) void *xmemdup(const void *data, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t max);
__attribute__((returns_nonnull)) __printf(1, 2) char *xasprintf(const char *fmt, ...);

/* Appends to the allocated string *@text, which may be NULL. */
__printf(2, 3) void text_append(char **text, const char *fmt, ...);

/*
 * Appends a zeroed element to an array that is NULL or has only ever been grown this
 * way, counts it in the size_t @nr, and returns its address. The array may move.
 */
#define array_add(array, nr) ((typeof(array))array_append(&(array), &(nr), sizeof((array)[0])))
__attribute__((returns_nonnull)) void *array_append(void *pointer, size_t *nr, size_t size);

#endif /* LBRTOOL_UTIL_ALLOC_H */
