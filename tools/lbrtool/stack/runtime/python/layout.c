// SPDX-License-Identifier: GPL-2.0
/*
 * Where each version of CPython keeps things, with 64-bit words. The numbers are offsetof()
 * in the headers that it installs. From 3.13 on it publishes many of them itself, in a
 * _Py_DebugOffsets at the start of _PyRuntime; but that has a layout for each version too.
 */
#include <ctype.h>
#include <string.h>

#include "stack/runtime/python/python.h"
#include "symbols/dso.h"

#define OTHER_VERSION \
	"no Python frames: this is %sPython %u.%u, and lbrtool reads 3.%d to 3.%d"

#define OLDEST_MINOR		9
#define NEWEST_MINOR		15
#define NEWEST_FREE_THREADED	14
#define FINAL_RELEASE		0xf0

#define DEBUG_COOKIE		"xdebugpy"
#define DEBUG_VERSION		8
#define DEBUG_FREE_THREADED	16

/* The offset is in the word at @at of _Py_DebugOffsets. */
#define PUBLISHED		0x8000
#define P(at)			(PUBLISHED | (at))

static const u16 offsets[NR_PYTHON_FIELDS][NEWEST_MINOR - OLDEST_MINOR + 1] = {
	/*			    3.9  3.10 3.11 3.12 3.13    3.14    3.15 */
	[RUNTIME_INTERPRETERS]	= { 32,  32,  40,  40,  P(40),  P(40),  P(40) },
	[RUNTIME_GIL]		= { 352, 352, 360 },
	[INTERP_NEXT]		= { 0,   0,   0,   0,   P(64),  P(64),  P(64) },
	[INTERP_THREADS]	= { 8,   8,   16,  72,  P(72),  P(72),  P(72) },
	[INTERP_MODULES]	= { 856, 856, 888, 944, P(88),  P(96),  P(96) },
	[INTERP_GIL]		= { 0,   0,   0,   384, P(112), P(120), P(120) },
	[TSTATE_NEXT]		= { 8,   8,   8,   8,   P(168), P(192), P(192) },
	[TSTATE_INTERP]		= { 16,  16,  16,  16,  P(176), P(200), P(200) },
	[TSTATE_FRAME]		= { 24,  24,  56,  56,  P(184), P(208), P(208) },
	[TSTATE_PTHREAD]	= { 176, 176, 152, 136, P(192), P(216), P(240) },
	[TSTATE_TID]		= { 0,   0,   160, 144, P(200), P(224), P(248) },
	[CFRAME_FRAME]		= { 0,   0,   8,   0 },
	[PYFRAME_PREVIOUS]	= { 24,  24,  48,  8,   P(232), P(256), P(320) },
	[PYFRAME_CODE]		= { 32,  32,  32,  0,   P(240), P(264), P(328) },
	[PYFRAME_INSTRUCTION]	= { 104, 96,  56,  56,  P(248), P(272), P(336) },
	[PYFRAME_OWNER]		= { 0,   0,   68,  70,  P(264), P(288), P(352) },
	[PYFRAME_VALUES]	= { 64,  64,  72,  72,  72,     80,     80 },
	[PYFRAME_TOP]		= { 72,  80,  64,  64,  64,     64,     64 },
	[PYFRAME_CODE_COPY]	= { 0,   0,   0,   0,   0,      P(304) },
	[CODE_FILE]		= { 104, 104, 112, 112, P(280), P(320), P(384) },
	[CODE_NAME]		= { 112, 112, 120, 120, P(288), P(328), P(392) },
	[CODE_FIRST_LINE]	= { 40,  40,  72,  68,  P(312), P(352), P(416) },
	[CODE_LINES]		= { 120, 120, 136, 136, P(304), P(344), P(408) },
	[CODE_BYTECODE]		= { 0,   0,   184, 192, P(344), P(384), P(448) },
	[CODE_COPIES]		= { 0,   0,   0,   0,   0,      P(392) },
	[GENERATOR_FRAME]	= { 0,   0,   64,  56,  56,     56,     56 },
	[TYPE_SHARED_KEYS]	= { 848, 856, 856, 864, 864,    864,    872 },
	[STRING_ASCII_DATA]	= { 32,  32,  32,  24,  24,     24,     24 },
	[STRING_COMPACT_DATA]	= { 56,  56,  56,  40,  40,     40,     40 },
};

/* As PY_VERSION_HEX. Before 3.11 only the file's name says it: "libpython3.9.so.1.0". */
static u32 find_version(struct python *python)
{
	const char *name = strstr(basename(dso_path(python->process->file)), "python");
	u64 variable = runtime_symbol(python->process, "Py_Version");

	if (variable)
		return remote_u32(python->memory, variable);
	name = name ? name + strlen("python") : "";
	if (!isdigit((u8)name[0]) || name[1] != '.')
		return 0;
	return (u32)(name[0] - '0') << 24 | (u8)strtoul(name + 2, NULL, 10) << 16 | FINAL_RELEASE;
}

static bool read_debug_header(struct python *python, u32 version)
{
	char cookie[sizeof(DEBUG_COOKIE)] = "";

	remote_read(python->memory, python->runtime, cookie, strlen(DEBUG_COOKIE));
	python->free_threaded = remote_u64(python->memory, python->runtime + DEBUG_FREE_THREADED);
	return !strcmp(cookie, DEBUG_COOKIE) &&
	       remote_u64(python->memory, python->runtime + DEBUG_VERSION) == version;
}

char *python_find_layout(struct python *python)
{
	u32 version = find_version(python), major = version >> 24;
	bool is_final = (version & FINAL_RELEASE) == FINAL_RELEASE;

	python->minor = (u8)(version >> 16);
	python->runtime = runtime_symbol(python->process, "_PyRuntime");
	if (!version)
		return xstrdup("no Python frames: the version of this Python is unknown");
	if (major != 3 || python->minor < OLDEST_MINOR || python->minor > NEWEST_MINOR || !is_final)
		return xasprintf(OTHER_VERSION, is_final ? "" : "a prerelease of ", major,
				 python->minor, OLDEST_MINOR, NEWEST_MINOR);
	if (python->minor >= 13 && !read_debug_header(python, version))
		return xstrdup("no Python frames: this Python does not describe its structures");
	if (python->free_threaded && python->minor > NEWEST_FREE_THREADED)
		return xasprintf("no Python frames: lbrtool reads free-threaded Python up to 3.%d",
				 NEWEST_FREE_THREADED);

	python->header = python->free_threaded ? 32 : 16;
	for (size_t field = 0; field < NR_PYTHON_FIELDS; field++) {
		u64 offset = offsets[field][python->minor - OLDEST_MINOR];

		if (offset & PUBLISHED)
			offset = remote_u64(python->memory, python->runtime + offset - PUBLISHED);
		python->offsets[field] = offset;
	}
	return NULL;
}
