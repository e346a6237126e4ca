#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The suite runner and tap.sh: no kind of failure may count as a pass.
# shellcheck disable=SC2016 # the probe's shell expands these
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

export LBR_SUITES=$TAP_TMP/suites LBR_CACHE=$TAP_TMP/cache
probe=$LBR_SUITES/area/probe.test.sh
mkdir -p "${probe%/*}"

# counts WHAT BODY "STATUS: LAST LINE": runs a suite made of BODY, and checks how it ends.
counts() {
	printf '#!/bin/bash\n. %q\n%s\n' "$LBR_ROOT/tools/testing/lib/tap.sh" "$2" >"$probe"
	chmod +x "$probe"
	run "$LBR_ROOT/scripts/run-tests" probe
	# This does not use is(), which is under test.
	if [[ "$status: ${out##*$'\n'}" == "$3" ]]; then ok "$1"; else not_ok "$1" "$out"; fi
}

ONE_FAILURE="1: 0 passed, 1 failed, 0 skipped"

counts "passes and skips" 'is a 1 1; like b abc ^a; unlike c abc ^b; check d true; skip e why' \
	"0: 4 passed, 0 failed, 1 skipped"
counts "skips and a failure" 'skip a rare; skip b often; not_ok c detail; skip d often' \
	"1: 0 passed, 1 failed, 3 skipped"
is "the output ends with the skips by reason, and then the failure" \
	"$(tail -n 5 <<<"$out" | head -n 4)" "skipped 2: often
skipped 1: rare
FAIL probe: 1 failed; see $LBR_CACHE/logs/suites/probe.log
     not ok - c"
counts "each check can fail" 'is a 1 2; like b abc ^b; unlike c abc ^a; check d false' \
	"1: 0 passed, 4 failed, 0 skipped"
like "a failure is shown with its detail" "$out" '# wanted:'
counts "between has two bounds, and needs a number" \
	'between a 1 1 1; between b 0 1 2; between c 3 1 2; between d "" 0 1' \
	"1: 1 passed, 3 failed, 0 skipped"
counts "all_like and silent" 'all_like a ab ^a; silent b true
	all_like c "$(printf "a\nb")" ^a; silent d false; silent e echo word' \
	"1: 2 passed, 3 failed, 0 skipped"
counts "no check passes on empty output" \
	'is a "" ""; like b "" "^"; unlike c "" x; all_like d "" "^"; between e 0 "" ""' \
	"1: 0 passed, 5 failed, 0 skipped"
counts "nor with a broken pattern" 'like a x "("; unlike b x "("; all_like c x "("' \
	"1: 0 passed, 3 failed, 0 skipped"
counts "a misspelt check" $'lkie a x y\nok b' "1: 1 passed, 1 failed, 0 skipped"
counts "a check that bash skips" $'is a $((1 / 0)) 1\nok b' "1: 1 passed, 1 failed, 0 skipped"
counts "a job that was killed is no error" $'sh -c "kill -KILL \\$\\$"\nok a' \
	"0: 1 passed, 0 failed, 0 skipped"
counts "numbered results" 'printf "ok 1 a\nnot ok 2 b\nok 3 # SKIP c\n# ok 4\nokay\n"' \
	"1: 1 passed, 1 failed, 1 skipped"
counts "a bad exit status" 'ok a; exit 3' "1: 1 passed, 1 failed, 0 skipped"
counts "no result" 'printf hello' "$ONE_FAILURE"
counts "a failed set-up ends the suite" 'must false; ok a' "$ONE_FAILURE"
counts "a relayed command that is silent" 'relay a true' "$ONE_FAILURE"
counts "a relayed command that dies" 'relay a sh -c "echo ok 1; exit 1"' \
	"1: 1 passed, 1 failed, 0 skipped"
LBR_SUITE_TIMEOUT=1 counts "a suite that hangs" 'sleep 100' "$ONE_FAILURE"

counts "a failure in a pipeline" 'not_ok a | cat' "$ONE_FAILURE"
run "$probe"
is "makes the suite's own status 1" "$status" 1

chmod -x "$probe"
run "$LBR_ROOT/scripts/run-tests" probe
is "a suite that cannot be run" "$status: ${out##*$'\n'}" "$ONE_FAILURE"
run "$LBR_ROOT/scripts/run-tests" missing
like "an unknown name lists the suites" "$status $err" '^2 .*there are: probe'
mkdir "$LBR_SUITES/other" && cp "$probe" "$LBR_SUITES/other"
run "$LBR_ROOT/scripts/run-tests" probe
like "two suites may not share a name" "$status $err" '^1 .*area/probe.* and .*other/probe'
