# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# An HTTP server and its clients, as goroutines.

start() {
	serve "$PROGRAMS/goroutines"
}
