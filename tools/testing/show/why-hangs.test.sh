#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool why on hangs of real programs, on the stock kernel and on the patched one.
# "why-hangs.test.sh here [CASE...]" uses namespaces of this machine, which is much quicker.
# shellcheck source=tools/testing/show/why.sh
. "$(dirname "$0")/why.sh"

build_lbrtool
cd "$TAP_TMP" || exit 1
make_database

if [[ ${1-} == here ]]; then
	(($# == 1)) || CASES=("${@:2}")
	mkdir results
	relay "the hangs" unshare --pid --fork --kill-child --mount-proc --net \
		"$GUEST" results "${CASES[@]}"
	judge "this machine" results
	exit
fi

mkdir stock patched
relay "the hangs on the stock kernel" "$LBRVM" --kernel "$STOCK_KERNEL" --cpu none -- \
	"$GUEST" stock "${CASES[@]}" frozen fuse
judge stock stock
# Every process is armed, so the stacks come from the branch records.
relay "the hangs on the patched kernel" "$LBRVM" -- \
	bash -c 'lbrtool arm --all && exec "$@"' - "$GUEST" patched "${CASES[@]}" frozen fuse
judge patched patched
is "patched: the last stack is from the record" \
	"$(jq -r '.chains[0].steps[-1].source' patched/flock.json)" lbr
