#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool run's crash report and --stop-after, and lbrtool freeze and thaw.

# shellcheck source=tools/testing/history/common.sh
. "$(dirname "$0")/common.sh"

set_up
while IFS='|' read -r words message; do
	# shellcheck disable=SC2086 # several words
	run "$LBRTOOL" $words
	like "bad usage: $words" "$status $err" "^2 lbrtool: .*$message"
done <<-END
	run --stop-after branches true|EVENT=N
	run --stop-after bogus=5 true|EVENT is branches
	run --stop-after rxyz=5 true|EVENT is branches
	run --stop-after branches=1 true|N is a whole number
	run --stop-after branches=9223372036854775808 true|N is a whole number
	run --stop-after branches=5 --then sleep true|kill or continue
	run --then kill true|needs --stop-after
	run --mode branches --ring-size 5 true|needs --mode bts
	run --ring-size -1 true|not a ring size
	freeze|at least one PID
	thaw x|not a PID
END
relay "in the guest" "$LBRVM" --smp 1 -- "$GUEST" </dev/null
