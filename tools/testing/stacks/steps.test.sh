#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel's prover against the unwind tables of real programs, on the host. It gets no
# hint from the hardware here, and a stack that is full of old return addresses.
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

LIBRARIES=/usr/lib/x86_64-linux-gnu
FILES=(/usr/sbin/nginx /usr/bin/redis-server /bin/bash "$LIBRARIES/libc.so.6"
	"$LIBRARIES/libstdc++.so.6" /usr/lib32/libc.so.6)
# By how the function was called. With no hint, an indirect call does not name its entry.
declare -A LEAST_PERCENT=([direct]=95 [indirect]=75)
STRIDE=$([[ ${LBR_TEST_LONG-} == 1 ]] && echo 1 || echo 7)

must make -C "$HERE/steps" KERNEL_SRC="$("$LBR_ROOT/scripts/cache-path" source)" \
	OUTPUT="$TAP_TMP" CFLAGS=-Werror

for file in "${FILES[@]}"; do
	run "$TAP_TMP/check-steps" -s "$STRIDE" "$file"
	is "$file: each instruction has the length that the kernel's decoder gives" "$status" 0
	diag "$out$err"
	for call in direct indirect; do
		read -r _ _ right _ unknown _ wrong _ < <(grep "^$call:" <<<"$out")
		all=$((right + unknown + wrong))
		between "$file: over ${LEAST_PERCENT[$call]}% of the steps are proven, $call" \
			"$right" $((all * LEAST_PERCENT[$call] / 100 + 1)) "$all"
		between "$file: at most 1 in 1,000 is wrong, $call" "$wrong" 0 $((all / 1000))
	done
done
