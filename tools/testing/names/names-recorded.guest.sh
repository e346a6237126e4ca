#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Records programs that are then gone. The current directory has them in files/, and gets
# NAME.data for each recording. Each program's thread has the name of its case.
# shellcheck source=tools/testing/names/common.sh
. "$(dirname "$0")/common.sh"

results=$PWD

# catch_up MARK: returns once the recorder has dealt with everything so far.
catch_up() {
	echo -n "$1" >/proc/self/comm
	until grep -q -a "$1" "$recording"; do sleep 0.3; done
}

# The cases that the recorder must see while they run. They end with their input.
start_lingering() {
	local -x LINGER=1

	chroot jail /in-chroot <&0 &
	unshare --mount sh -c 'mount -t tmpfs none empty && cp -r jail/* empty &&
		LD_LIBRARY_PATH=empty/lib exec empty/in-namespace' <&0 &
	unshare --mount sh -c 'mount -t tmpfs none empty && cp -r unmarked/* empty &&
		exec chroot empty /in-both' <&0 &
	"${AS_USER[@]}" unshare --map-root-user chroot unmarked /of-owner <&0 &
	"${AS_USER[@]}" ./jit-of-user jit users_function <&0 &
	unshare --pid --fork chroot jail /jit-contained jit contained_function <&0 &
	./moved moved private <&0 &
	./unloaded unloaded ./unloaded.so <&0 &
	./32-bit <&0 &
	LD_LIBRARY_PATH=upgraded ./before-upgrade <&0 &
}

cases() {
	local count

	mkfifo input output
	start_lingering <input >output &
	exec 3>input 4<output
	for ((count = 0; count < 10; count++)); do read -r -u 4 || return; done
	catch_up all-have-rested
	exec 3>&-
	cat <&4
	cp next.so upgraded/new.so
	mv upgraded/new.so upgraded/libwait.so
	LD_LIBRARY_PATH=upgraded ./after-upgrade
	catch_up is-upgraded
	./jit-reused jit first_function second_function
}

# record_cases NAME OPTION...
record_cases() {
	local place recording

	place=$(mktemp -d -p /run)
	recording=$place/$1.data
	must cp -a "$results/files/." "$place"
	cd "$place" || exit
	LC_ALL=C must nice -n -20 "$LBRTOOL" record -o "$recording" "${@:2}" -- nice -n 20 bash -c \
		"$(declare -p AS_USER recording && declare -f catch_up start_lingering cases); cases"
	cp "$recording" "$results"
}

record_cases lbr --source lbr
"$LBRTOOL" report --format folded --state S lbr.data >"$results/lbr-at-home.folded" 2>/dev/null
record_cases bpf --source bpf --stacks copy
