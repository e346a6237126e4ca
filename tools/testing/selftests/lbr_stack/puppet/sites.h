/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of the puppet's call instructions, and of the functions in sites.S. */
#ifndef LBR_SELFTEST_SITES_H
#define LBR_SELFTEST_SITES_H

#define NR_SITES	64
#define SITE_SIZE	16
/* Function N has the frame of shape N modulo this. */
#define NR_SHAPES	8

#endif
