#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# record-keep.guest.sh SOURCE SCENE...: each scene leaves its saves in the folder SOURCE-SCENE,
# and the recorder's messages in the file "log" there.
# shellcheck source=tools/testing/lib/processes.sh
. "$(dirname "$0")/../lib/processes.sh"

source=$1

await() {
	must wait_until 200 "$@"
}

# keep OPTION...: starts a flight recorder for $pid.
keep() {
	"$LBRTOOL" record --source "$source" -p "$pid" -o . "$@" 2>log &
	keeper=$!
	started+=("$keeper")
	await grep -q keeping log
}

has_saved() {
	(($(grep -c 'saved the last' log) >= $1))
}

save_on_request() {
	local before

	before=$(grep -c 'saved the last' log)
	kill -USR1 "$keeper"
	await has_saved $((before + 1))
}

redis() {
	redis-cli -s "$TAP_TMP/redis.sock" "$@"
}

start_redis() {
	spawn redis-server --port 0 --unixsocket "$TAP_TMP/redis.sock" --save '' --dir "$TAP_TMP" \
		--enable-debug-command yes </dev/null
	await grep -q -i 'ready to accept' "$log"
}

scene_stall() {
	local server

	start_redis
	server=$pid
	spawn redis-benchmark -s "$TAP_TMP/redis.sock" -c 2 -l -q -t incr </dev/null
	pid=$server
	keep --keep 30s --save-on 1s
	await let_block "$server" 200
	must redis debug sleep 2
}

# The server was started, and mapped its files, before the time that is kept.
scene_idle() {
	start_redis
	touch lbrtool.data lbrtool.data.old lbrtool.data.19990101-000000{,.txt}
	keep --keep 2s --save-on 500ms --save-limit 1K
	await let_block "$pid" 40
	save_on_request
	save_on_request
}

# Two commands in turn wait for a lock, which is not released until each has been saved.
scene_lock() {
	mkfifo "$TAP_TMP/turn"
	spawn flock -F "$TAP_TMP/lock" sleep 3600
	echo "$pid" >holder
	await grep -q "FLOCK.* $pid " /proc/locks
	# shellcheck disable=SC2016 # for the inner shell
	spawn bash -c 'while read -r; do flock "$0" true & done' "$TAP_TMP/lock" <>"$TAP_TMP/turn"
	keep --keep 20s --save-on 500ms --save-gap 8s
	echo >"$TAP_TMP/turn"
	await has_saved 1
	echo >"$TAP_TMP/turn"
	await has_saved 2
}

for scene in "${@:2}"; do
	mkdir "$source-$scene" && cd "$source-$scene" || exit
	"scene_$scene"
	kill -INT "$keeper"
	wait "$keeper"
	is "$source-$scene: the recorder ends well" $? 0
	stop_started
	cd ..
done
