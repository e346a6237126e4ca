#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs each recipe of the manual, as it stands on the page.

# shellcheck source=tools/testing/perf/common.sh
. "$(dirname "$0")/common.sh"
. "$LBR_ROOT/tools/testing/lib/waits.sh"

# What the output must match, with its lines joined by spaces.
declare -A shows=(
	[where]=' nap\+[^ ]+ [^ ]+ [0-9a-f]+ long_wait\+[^ ]+ [^ ]+ [0-9a-f]+ main\+'
	[how-long]='% \[\.\] long_wait '
	[pipe]='%--long_wait '
	[preempted]='% \[\.\] spin'
	[branches]=' nap\+0x[0-9a-f]+/nanosleep@plt'
	[counters]='[0-9] instructions:u: [^:]* long_wait'
	[system-call]='sys_enter_clock_nanosleep[^=]* short_wait\+'
	[ftrace]='sched_switch_lbr: comm=program .*from=\{0x'
	[trace-cmd]='sched_switch_lbr: comm=program .* nr=[5-9] from=(\{0x|[1-9])'
	[bpf]='tid [0-9]+ status 0 .*watching tid [0-9]+ status 0 [^>]* 0x[0-9a-f]+ -> 0x'
)

mkdir "$TAP_TMP"/{recipes,work} && cd "$TAP_TMP/recipes" || exit 1
awk '/^\.\. recipe: / { file = $3 ".sh"; next }
     /^\.\. code-block:: sh/ { if (!file) exit 1; next }
     file && /^   / { print substr($0, 4) >file }
     /^[^ ]/ { file = "" }' "$LBR_ROOT/Documentation/lbr-stack/recipes.rst" ||
	not_ok "each shell block of the page is a named recipe"
is "the page has the recipes that are checked here" "$(basename -s .sh ./*.sh | sort)" \
	"$(printf '%s\n' "${!shows[@]}" | sort)"

work=$TAP_TMP/work
compile "$work/program" two-waits.c -g
printf '#!/bin/sh\nexec ./program 1000\n' >"$work/server"
chmod +x "$work/server"
must make -s -C "$LBR_ROOT/tools/testing/selftests/lbr_stack" OUTPUT="$work" \
	KERNEL_SRC="$("$LBR_ROOT/scripts/cache-path" source)" "$work/lbr_stacks"

must "$LBRVM" -- "$GUEST" "$work" </dev/null

for name in *.sh; do
	name=${name%.sh}
	if [[ $(<"$name.status") == 0 ]] &&
		tr -s '[:space:]' ' ' <"$name.output" | grep -a -E -e "${shows[$name]}" >/dev/null; then
		ok "recipe $name"
	else
		not_ok "recipe $name" "status $(<"$name.status"), wanted /${shows[$name]}/ in:" \
			"$(tail -n 40 "$name.output" | cut -c -300)"
	fi
done
for name in how-long pipe; do
	check_shares "recipe $name divides the time as the program measured it" \
		"$(<$name.output)" $name.output
done
