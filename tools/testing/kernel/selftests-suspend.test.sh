#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kselftests that suspend the machine. The guest's mounts of the host's files do not
# survive a suspend. So the tests run from memory, and print to the console.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

NR_TESTS=4

run "$LBR_ROOT/tools/testing/run-selftests" --build power_test
((status == 0)) || not_ok "the tests build" "$err"
cd "$TAP_TMP" || exit
must cp "$out/power_test" "$out/puppet64" "$(command -v busybox)" \
	"$(cc -print-file-name=libc.so.6)" "$(cc -print-file-name=ld-linux-x86-64.so.2)" .
must cp "$GUEST" guest

# lbrvm gets the exit status through such a mount too, so only the console counts here.
"$LBRVM" --console console --timeout 300 -- \
	sh -c 'cp ./* /run && exec /run/busybox sh /run/guest' </dev/null >/dev/null 2>&1
relay "suspend" grep -a -E '^(ok|not ok|#) ' <(tr -d '\r' <console)
is "each test ran and passed" "$(grep -a '^ok' console | grep -a -c -v SKIP)" "$NR_TESTS"
unlike "the kernel does not warn" "$(<console)" 'WARNING:|BUG:|Oops|Kernel panic'
