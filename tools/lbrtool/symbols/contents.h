/* SPDX-License-Identifier: GPL-2.0 */
/* The variables and sections of a file, by which a language runtime describes itself. */
#ifndef LBRTOOL_SYMBOLS_CONTENTS_H
#define LBRTOOL_SYMBOLS_CONTENTS_H

#include "symbols/dso.h"
#include "util/bytes.h"

/* A vaddr is an address as the file has it. */

/* Calls @visit for each exported variable whose name begins with @prefix. */
void dso_visit_variables(struct dso *dso, const char *prefix,
			 void (*visit)(void *context, const char *name, u64 vaddr), void *context);
/* The vaddr of an exported variable, or 0. */
u64 dso_variable(struct dso *dso, const char *name);
/* A section's bytes, and its vaddr. There are none if it is absent. */
struct bytes dso_section(struct dso *dso, const char *name, u64 *vaddr);
/* The file's bytes from @vaddr on; none if it has none there. */
struct bytes dso_bytes_at(struct dso *dso, u64 vaddr);
/* What a process adds to each vaddr of a file, judged by a mapping of its code. */
bool mapping_bias(const struct mapping *mapping, u64 *bias);

#endif /* LBRTOOL_SYMBOLS_CONTENTS_H */
