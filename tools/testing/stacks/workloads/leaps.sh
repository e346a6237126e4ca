# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A C program with no unwind tables that laps the ring and calls longjmp().

start() {
	serve "$PROGRAMS/leaps"
}
