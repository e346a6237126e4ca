// SPDX-License-Identifier: GPL-2.0
/* A static file must load no library of the machine that it is copied to: none would fit. */
#include <iconv.h>
#include <string.h>

#include "host/build.h"

void *wrap_dlopen(const char *file, int mode) __asm__("__wrap_dlopen");
iconv_t wrap_iconv_open(const char *to, const char *from) __asm__("__wrap_iconv_open");
iconv_t real_iconv_open(const char *to, const char *from) __asm__("__real_iconv_open");

const char *build_lacks(void)
{
	return "Intel PT traces, and downloads from debuginfod";
}

void *wrap_dlopen(const char *file __maybe_unused, int mode __maybe_unused)
{
	return NULL;
}

/* The C library has UCS-2 built in, and loads UTF-16. */
iconv_t wrap_iconv_open(const char *to, const char *from)
{
	return real_iconv_open(to, strcmp(from, "UTF-16LE") ? from : "UCS-2LE");
}
