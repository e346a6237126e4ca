/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_VIEW_STATUS_H
#define LBRTOOL_VIEW_STATUS_H

#include <stdio.h>

#include "host/features.h"

void view_status_text(FILE *out, const struct status *status);
void view_status_json(FILE *out, const struct status *status);

#endif /* LBRTOOL_VIEW_STATUS_H */
