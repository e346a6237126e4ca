# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# redis-server with an append-only file, under its own benchmark and a Lua script that fails.

redis() {
	redis-cli -s socket "$@"
}

start() {
	redis-server --port 0 --unixsocket "$PWD/socket" --appendonly yes >/dev/null &
	until_ok redis ping
}

load() {
	redis-benchmark -s socket -n $((100 * SCALE)) -c 1 -t set,get,lpush,lpop -q >/dev/null
	redis eval 'return pcall(error, "caught")' 0 >/dev/null
}

stop() {
	redis shutdown nosave
	wait
}
