#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# top.guest.sh SOURCE [terminal]: runs lbrtool top beside threads that are stuck, busy and
# idle. It leaves the batch outputs in files named SOURCE.*, and checks the screen in tmux.
# shellcheck source=tools/testing/lib/processes.sh
. "$(dirname "$0")/../lib/processes.sh"

source=$1
GROUP=/sys/fs/cgroup/shop
HOSTILE=$'\e[2J\e]0;x\a<b>'
export LANG=C.UTF-8

await() {
	must wait_until 200 "$@"
}

in_group() {
	echo "$BASHPID" >"$GROUP/cgroup.procs"
	exec "$@"
}

start_waiters() {
	local name

	mkdir "$GROUP"
	spawn in_group flock -F "$TAP_TMP/lock" sleep 3600
	holder=$pid
	await grep -q "FLOCK.* $holder " /proc/locks
	for name in flock flock "$HOSTILE"; do
		ln -s -f "$(command -v flock)" "$TAP_TMP/$name"
		spawn in_group "$TAP_TMP/$name" "$TAP_TMP/lock" true
		await grep -q -e "-> FLOCK.* $pid " /proc/locks
	done
	spawn in_group redis-server --port 0 --unixsocket "$TAP_TMP/redis.sock" --save '' \
		--dir "$TAP_TMP" </dev/null
	await grep -q -i 'ready to accept' "$log"
}

# batch NAME OPTION...
batch() {
	"$LBRTOOL" top --source "$source" --cgroup "$GROUP" --interval 1s "${@:2}" >"$source.$1"
	is "$source: the batch $1 ends well" $? 0
}

tmux() {
	command tmux -u -S "$TAP_TMP/tmux" -f /dev/null "$@"
}

screen_has() {
	tmux capture-pane -p | grep -q -E -e "$1"
}

# shows WHAT REGEX [KEY...]: presses the keys, and waits for the screen to match.
shows() {
	(($# == 2)) || tmux send-keys "${@:3}"
	wait_until 40 screen_has "$2"
	like "$1" "$(tmux capture-pane -p)" "$2"
}

start_top() {
	tmux send-keys "clear; stty -g; $LBRTOOL top -c $GROUP -i 1s; echo status \$?; stty -g" Enter
}

check_restored() {
	shows "$1: the exit status is 0" '^status 0$'
	await screen_has 'PROMPT$'
	is "$1: the terminal's modes are as before" \
		"$(tmux capture-pane -p -J | grep -E '^[0-9a-f:]{30,}$' | uniq -c | awk '{ print $1 }')" 2
	is "$1: so are its screen and its cursor" \
		"$(tmux display -p '#{alternate_on} #{cursor_flag}')" "0 1"
}

check_keys() {
	local paused

	shows "threads that were stuck before it began are listed" ' 2 .* S flock: flock'
	shows "a hostile name stays text" 'S \\x1b\[2J\\x1b\]0;x\\x07<b>: flock'
	unlike "idle threads are hidden" "$(tmux capture-pane -p)" 'S redis-server'
	tmux capture-pane -p -e >screen.ansi
	shows "i shows them" 'redis-server \(idle\): epoll_wait' i
	shows "s sorts by blocks" 'sorted by blocks' s
	like "so the busiest row comes first" "$(tmux capture-pane -p | sed -n 4p)" redis-server
	shows "/ filters by a function" "only 'FLOCK'" i s s s / FLOCKX BSpace Enter
	all_like "and only those rows stay" "$(tmux capture-pane -p | grep ' [SDR] .*: [a-z]')" flock
	shows "Enter opens the stack and the threads" 'thread [0-9]+ of process .*there now' Enter
	shows "w runs why" "^Cause: $holder \(sleep\)" q w
	shows "g groups by process" 'S [0-9]+ \(flock\): flock' q g
	shows "by cgroup" ' 3 .* S /shop: ' g
	shows "and by object" ' 3 .* S a lock on .*/lock: flock' g
	shows "? lists the keys" 'sort by time, blocks' g '?'
	shows "p pauses" '^PAUSED' q p
	paused=$(tmux capture-pane -p)
	sleep 3
	is "the screen then holds still" "$(tmux capture-pane -p)" "$paused"
	shows "Escape clears the filter" '^by path, sorted by time$' p Escape
}

check_sizes() {
	tmux resize-window -x 36 -y 6
	shows "a narrow window cuts each row, and wraps none" '^q quit .{20,29}$'
	is "it has a line for each part" "$(tmux capture-pane -p | cut -c 1-4 | sed -n '1,3p' | xargs)" \
		"Last by p"
	tmux resize-window -x 2 -y 2
	tmux send-keys End Enter
	tmux resize-window -x 120 -y 30
	shows "it survives the smallest window, and fills a larger one" 'm?s +[0-9]+ .* flock: flock' q
}

start_waiters
batch json --json -n 2
batch text --batch -n 1 --idle show --group process
if [[ ${2-} == terminal ]]; then
	at_exit 'tmux kill-server'
	must tmux new-session -d -x 120 -y 30 env PS1=PROMPT sh
	must tmux set status off
	start_top
	check_keys
	check_sizes
	tmux send-keys q
	check_restored "after q"
	start_top
	await screen_has 'flock: flock'
	kill -TERM "$(pgrep -o -x lbrtool)"
	check_restored "after SIGTERM"
fi
ok "top runs from source $source"
