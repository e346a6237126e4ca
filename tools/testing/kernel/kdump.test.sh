#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# BTS stops before a crash kernel starts, or it would write to that kernel's memory. This
# sees only the CPU that panics: a crash kernel cannot read the others' registers.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

cd "$TAP_TMP" || exit
build_programs crash-kernel

# lbrvm calls the panic a failure, so only the console counts here.
run "$LBRVM" --console console --append crashkernel=16M --timeout 300 -- ./crash-kernel </dev/null
console=$(tr -d '\r' <console)
like "the task that panics is traced" "$console$err" 'before the panic, BTS is on'
like "the crash kernel starts with BTS off" "$console" '^in the crash kernel, BTS is off$'
