#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs make demo, and checks the stack that it prints.
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

run make -C "$LBR_ROOT" --no-print-directory demo
is "make demo succeeds" "$status" 0
((status == 0)) || diag "$err"
like "it shows a good record" "$out" $'^status:\tok$'
like "with the program's own calls" "$out" '^#[0-9]+ 0x[0-9a-f]+ -> 0x[0-9a-f]+ .*/server\+0x'
like "and the true call chain" "$out" '^main → serve → handle_request → read_header → read$'

redis=${out#*redis-server &}
like "redis, armed late, has a whole stack" "$redis" $'^flags:\t(-|stale)$'
like "with calls of its own" "$redis" '^#[0-9]+ .* call /usr/bin/redis-'
like "perf report leads from its first function to the command that sleeps" \
	"$(tr -s ' |\n-' ' ' <<<"${redis##*perf report}")" \
	' _start .* main aeMain .* processCommand call debugCommand .*nanosleep '
like "and names the kernel's functions too" "${redis##*perf report}" ' do_nanosleep$'

run "$HERE/demo" --cpu none --smp 1
like "without branch records the demo fails, and says why" "$status $(paste -s <<<"$err")" \
	'^1 .*lbrtool: .*no branch records'
unlike "and shows no chain" "$out" 'serve →'
