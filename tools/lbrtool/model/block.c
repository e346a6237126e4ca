// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "model/block.h"

const char *wait_kind_name(enum wait_kind kind)
{
	static const char * const names[NR_WAIT_KINDS] = {
		[WAIT_SLEEPING]		= "sleeping",
		[WAIT_UNINTERRUPTIBLE]	= "uninterruptible",
		[WAIT_RUNQUEUE]		= "runqueue",
	};

	return names[kind];
}

unsigned int wait_kinds_parse(const char *letters)
{
	unsigned int kinds = 0;

	if (letters[strspn(letters, "SDR,")])
		return 0;
	for (; *letters; letters++)
		if (*letters != ',')
			kinds |= BIT(wait_kind_of(*letters));
	return kinds;
}
