# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Prepares for why-hangs.guest.sh, and judges what it saved.

# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/show.sh"

# shellcheck disable=SC2034 # for the suites
CASES=(pipeline full_pipe make make_slots flock stopped timeout deadlock subprocess tracer nginx redis postgres
	sqlite namespaces container machine)

# make_database: writes ./database.tar, a PostgreSQL cluster.
make_database() {
	local bin=(/usr/lib/postgresql/*/bin) as_nobody=()

	chmod 755 "$TAP_TMP"
	must install -d -m 777 cluster
	((EUID)) || as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
	must "${as_nobody[@]}" "${bin[-1]}/initdb" --no-sync --no-locale --wal-segsize 1 -A trust \
		-U postgres cluster/database
	must rm -r cluster/database/base/[14]
	must tar -c -f database.tar -C cluster database
}

# judge LABEL RESULTS
judge() {
	local truth name what want

	for truth in "$2"/*.truth; do
		name=${truth%.truth} what="$1: $(<"${truth%.truth}.what")" want=$(<"$truth")
		[[ $want != none* ]] || want=none
		is "$what" "$(<"$name.status") $(jq -r '.chains[0] |
			if . then [.end, .steps[].tid] | join(" ") else "none" end' "$name.json")" "0 $want"
		[[ ! -s $name.before ]] ||
			is "$what: no thread is woken" "$(<"$name.after")" "$(<"$name.before")"
	done
	judge_details "$@"
}

judge_details() {
	local pipeline

	pipeline=$(tr -s ' \n' ' ' <"$2/pipeline.text")
	like "$1: the text names the cause, each step, and then the last stack" "$pipeline" \
		"^Cause: [0-9]+ \(perl\) sleeps; it holds up 3 threads .*\(bash\) in [a-z_]+.* waits for\
 its child .*\(sort\).* reads fd 0 \(pipe:.*\(curl\) in .*127.0.0.1:7001\).* nothing received\
 .*#0 clock_nanosleep .* Perl_pp_sleep"
	like "$1: and a deadlock" "$(<"$2/deadlock.text")" '^Deadlock of 3 threads'
	is "$1: each step of it is certain" \
		"$(jq -c '.chains[0] | [.cycle_start, (.steps[] | .waits_for, .certain)]' \
			"$2/deadlock.json")" '[0,"owner",true,"child",true,"writer",true]'
	is "$1: a step through an event loop is marked as likely" \
		"$(jq -c '.chains[0].steps[0] | [.certain, .descriptor.remote, .descriptor.send_queue]' \
			"$2/nginx.json")" '[false,"127.0.0.1:7002",0]'
	is "$1: a busy backend has its stack" "$(jq '.chains[0].steps[-1].frames |
		any(.function == "PostgresMain")' "$2/psql.json")" true
	is "$1: a process has its id in its container" \
		"$(jq -c '.chains[0].steps[1] | [.container_pid, .command[:7]]' "$2/container.json")" \
		'[1,"bash -c"]'
	is "$1: the machine's causes are ranked by the threads that they hold up" \
		"$(jq -c '[.chains[].threads_held_up]' "$2/machine.json")" '[3,1]'
}
