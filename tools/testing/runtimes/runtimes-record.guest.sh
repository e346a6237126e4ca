#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Records a Python and a Go program from each source, as SOURCE.data and go-SOURCE.data.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

for source in lbr 'bpf --stacks copy'; do
	read -r -a options <<<"--source $source"
	check "recording Python from source $source" "$LBRTOOL" record "${options[@]}" \
		-o "${source%% *}.data" -- /usr/bin/python3 -S -I "$PROGRAMS/runtimes/steps.py"
	check "recording Python's short blocks from source $source" "$LBRTOOL" record "${options[@]}" \
		-o "turns-${source%% *}.data" -- /usr/bin/python3 -S -I "$PROGRAMS/runtimes/turns.py"
	# Each of Go's stacks is copied, so an emulated recorder keeps up only if it comes first.
	check "recording Go from source $source" nice -n -20 "$LBRTOOL" record "${options[@]}" \
		-o "go-${source%% *}.data" -- nice -n 39 ./server naps
done
check "recording a contended lock" "$LBRTOOL" record -o contend.data -- \
	/usr/bin/python3 -S -I "$PROGRAMS/runtimes/contend.py"
check "recording with --native" "$LBRTOOL" record --native -o native.data -- \
	/usr/bin/python3 -S -I -c 'import time; time.sleep(2)'

if [[ ${LBR_TEST_LONG-} == 1 ]]; then
	start_blocked node "$PROGRAMS/runtimes/script.js" plain
	cp "$log" node.log
	node=$pid
	start java -Xint -XX:+UseSerialGC -cp . Server threads 1
	must wait_until 300 grep -q '^202 ' "/proc/$node/syscall"
	check "recording Node and Java" "$LBRTOOL" record -o jits.data --duration 20 -p "$node,$pid"
fi
