// SPDX-License-Identifier: GPL-2.0
/* The text of /proc/PID/lbr_stack and of /proc/PID/maps. */
#include "fuzz/fuzz.h"
#include "stack/kernel_record.h"
#include "symbols/dso.h"
#include "util/alloc.h"

int fuzz_one(const u8 *data, size_t size)
{
	char *text = xstrndup((const char *)data, size);
	struct address_space space = {};
	struct record record = {};

	record_parse_text((const char *)data, size, 0, &record);
	record_clear(&record);
	space_parse_maps(&space, 0, text);
	space_clear(&space);
	free(text);
	dso_free_all();
	return 0;
}
