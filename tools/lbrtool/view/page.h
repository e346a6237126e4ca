/* SPDX-License-Identifier: GPL-2.0 */
/* One HTML page that needs no other file and no network. */
#ifndef LBRTOOL_VIEW_PAGE_H
#define LBRTOOL_VIEW_PAGE_H

#include "util/json.h"

/* Defines the string @name as the text of view/page/@file. The Makefile rebuilds it on a change. */
#define PAGE_ASSET(name, file)						\
	__asm__(".pushsection .rodata\n"				\
		#name ": .incbin \"view/page/" file "\"\n"		\
		".byte 0\n"						\
		".popsection");						\
	extern const char (name)[] __attribute__((visibility("hidden")))

/*
 * Prints the head, with page.css, and @body, then opens a JSON object for the
 * caller to fill. The scripts find it in the constant DATA.
 */
struct json page_begin(FILE *out, const char *title, const char *body);
/* Writes a string, with its control characters made visible. NULL is the empty string. */
void page_text(struct json *json, const char *key, const char *text);
/* Closes the object, and adds page.js and then @scripts, which ends with NULL. */
void page_end(struct json *json, const char * const *scripts);

#endif /* LBRTOOL_VIEW_PAGE_H */
