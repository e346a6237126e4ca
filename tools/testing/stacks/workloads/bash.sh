# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A shell script whose functions return from loops, which bash does with longjmp().

start() {
	mkfifo silence
	cat >script <<-'END'
		pause() { while :; do read -r -t 0.002 <>silence || return 0; done; }
		visit() {
			(($1)) || { pause; return; }
			for side in left right; do visit $(($1 - 1)); done
			(($1 != 4)) || [[ $(echo "$side") ]]
		}
		while read -r; do visit 6; echo; done
	END
	serve bash script
}
