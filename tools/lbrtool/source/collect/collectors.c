// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "source/collect/internal.h"
#include "util/alloc.h"
#include "util/error.h"

/* In order of preference. */
static const struct collector_ops * const collectors[] = {
	&lbr_collector,
	&bpf_collector,
};

bool collector_exists(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++)
		if (!strcmp(collectors[i]->name, name))
			return true;
	return false;
}

int collector_open(struct recorder *recorder, const char *name)
{
	char *whys[ARRAY_SIZE(collectors)] = {};

	for (size_t i = 0; i < ARRAY_SIZE(collectors) && !recorder->collector; i++) {
		if (name && strcmp(collectors[i]->name, name))
			continue;
		recorder->ops = collectors[i];
		recorder->collector = collectors[i]->open(recorder, &recorder->target, &whys[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++) {
		if (whys[i] && !recorder->collector)
			pr_err("cannot record from source %s: %s", collectors[i]->name, whys[i]);
		free(whys[i]);
	}
	return recorder->collector ? 0 : -1;
}
