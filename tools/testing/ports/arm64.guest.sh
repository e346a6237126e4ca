#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Leaves what arm64.test.sh judges. Arguments: the runtimes to start.
set -e

UNSETTLED='"state":"(R|runn)|the GIL'

until_logged() {
	until grep -q "$2" "$1.log"; do
		kill -0 $pid
		sleep 0.3
	done
}

# snapshot NAME PATTERN COMMAND...: once the command is ready, and lbrtool show gives PATTERN
# but not $UNSETTLED. Sets $pid. $user prefixes both commands.
snapshot() {
	"${user[@]}" "${@:3}" >"$1.log" 2>&1 <>/run/input &
	pid=$!
	until_logged "$1" '^ready$'
	for _ in {1..30}; do
		"${user[@]}" lbrtool show --json --observe 0 --no-lines $pid >"$1.json"
		grep -q -E "$2" "$1.json" && ! grep -q -E "$UNSETTLED" "$1.json" && break
		sleep 1
	done
}

start_python() {
	snapshot python . python3 server.py servers
	kill -USR1 $pid
	until_logged python '^dumped$'
}

start_go() {
	snapshot go readPipe ./go-server server /run/go-pipe
	kill -QUIT $pid
	wait $pid || true
}

start_java() {
	# One of the JVM's own threads runs every 50 ms.
	local UNSETTLED='^$' home=(/usr/lib/jvm/java-*-openjdk-arm64)

	snapshot java '"deadlock"' "${home[0]}/bin/java" -Xshare:off -Xbatch -XX:TieredStopAtLevel=1 \
		-XX:CompileThresholdScaling=0.1 -cp . Server server
	kill -QUIT $pid
	until_logged java '^Found 2 deadlocks'
}

start_node() {
	snapshot node FutexEmulation node script.js plain
}

user=()
mkfifo /run/input
cp stack-shapes signed by-frame-pointer /run
sh basics.sh
lbrtool record --wakers -o wakers.data -- bash -c '{ sleep 0.5; echo; } | read -r line'
for file in x86 waits; do
	lbrtool report --format folded $file.data >$file.on-arm64
done

for shape in signal sigaltstack array; do
	snapshot $shape . /run/signed $shape
done
snapshot bash wait_for bash -c 'echo ready; sleep 1000; true'
for runtime; do
	"start_$runtime"
done

user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
snapshot unprivileged . /run/by-frame-pointer plain
