/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_STACK_BUILD_H
#define LBRTOOL_STACK_BUILD_H

#include "model/capture.h"

/*
 * Makes the best stack that a capture allows, with its files found. Each frame is
 * true, or the flags say that it may not be. The caller clears the result.
 */
struct stack stack_build(const struct capture *capture);

#endif /* LBRTOOL_STACK_BUILD_H */
