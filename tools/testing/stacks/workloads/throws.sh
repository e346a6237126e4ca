# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A C++ program that sleeps in handlers and destructors as exceptions pass.

start() {
	serve "$PROGRAMS/throws"
}
