#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool report: each format, through the programs that read it.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

PROTO_DIR=/usr/share/gocode/src/github.com/google/pprof/proto
FIXTURE=$HERE/recording-v1.data

build_report_tools
cd "$TAP_TMP" || exit 1
must "$MAKE_RECORDING" phases.data phases
must "$MAKE_RECORDING" hostile.data hostile
must "$MAKE_RECORDING" empty.data switches 0
must "$MAKE_RECORDING" large.data switches 200000

for sample in branch-4.14:13 branch_stack_hw_index:5 branch_stack_spec:8 \
	raw_callgraph_branch-3.4:513; do
	file=$REAL_FILES/perf.data.${sample%:*}
	if [[ ! -e $file ]]; then
		skip "branches of ${sample%:*}" "no ../shared/perf-data"
		continue
	fi
	run "$LBRTOOL" report --format branches "$file"
	is "${sample%:*} has its samples" "$status $(wc -l <<<"$out")" "0 ${sample#*:}"
	check "and each entry is as perf script prints it" diff - <(perf_branches perf "$file") <<<"$out"
done
for name in ctx_switch_namespaces-4.14 piped.ctx_switch_namespaces-4.14 hybrid_topology \
	piped.header_features_aligned-6.12 lost_samples-4.4; do
	if [[ -e $REAL_FILES/perf.data.$name ]]; then
		run "$LBRTOOL" report "$REAL_FILES/perf.data.$name"
		like "$name opens, and is told to lack switches" "$status $err" '^1 .*no sched_switch'
	else
		skip "$name opens" "no ../shared/perf-data"
	fi
done

is "folded" "$("$LBRTOOL" report -f folded phases.data)" \
	$'app;_start;phase_two 3000000\napp;_start;phase_one 1000000'
is "--state" "$("$LBRTOOL" report -f folded --state S phases.data)" 'app;_start;phase_one 1000000'
like "--top" "$("$LBRTOOL" report --top 1 phases.data)" '^1 more path, with 1.00 s \(25.0%\)'
is "json" "$(paths phases.data '.paths[0] | "\(.state) \(.count) \(.median_ns) \(names)"')" \
	'uninterruptible 300 10000000 _start;phase_two'
is "trace" "$("$LBRTOOL" report -f trace phases.data |
	jq -c '[.traceEvents[] | select(.ph == "X")] | [length, (map(.dur) | add), .[0].ts, .[0].name]')" \
	'[400,4000000,1000000,"phase_one"]'
like "perf report opens a recording, weighted by time" \
	"$(perf report -i phases.data --stdio --no-children -g none -s sym 2>&1)" '75.00% .*phase_two'

decode_pprof() {
	"$LBRTOOL" report -k -f pprof "$1" 2>/dev/null | gunzip |
		protoc -I "$PROTO_DIR" --decode perftools.profiles.Profile profile.proto 2>&1
}

# The first sample's values, and the names of its locations.
is "pprof" "$(decode_pprof phases.data | awk '
	/^[a-z_]+ \{/ { message = $1; samples += message == "sample" }
	$1 == "string_table:" { strings[nr_strings++] = $2 }
	message == "sample" && samples == 1 && $1 == "value:" { printf "%s ", $2 }
	message == "sample" && samples == 1 && $1 == "location_id:" { stack[depth++] = $2 }
	$1 == "id:" { id = $2 }
	$1 == "function_id:" { function_of[id] = $2 }
	$1 == "name:" { name_of[id] = $2 }
	END { for (i = 0; i < depth; i++) printf "%s", strings[name_of[function_of[stack[i]]]] }')" \
	'300 3000000000 "phase_two""_start"'

# is_plain_text WHAT FILE REGEX: FILE has the name that REGEX matches, but not the control
# characters in that name.
is_plain_text() {
	like "$1 has the hostile name" "$(<"$2")" "$3"
	is "$1 has no control character" "$(tr -d '\t\n\040-\176\200-\377' <"$2" | wc -c)" 0
	LC_ALL=C unlike "$1 has none of Unicode's either" "$(<"$2")" $'\xc2[\x80-\x9f]'
	check "$1 is UTF-8" iconv -f UTF-8 -t UTF-8 "$2"
}

for format in text json folded trace html; do
	"$LBRTOOL" report -k -f $format hostile.data >"hostile.$format"
	is "$format takes hostile names" $? 0
	is_plain_text $format "hostile.$format" '\[31m'
done
"$LBRTOOL" report $'missing\e[31m\xc2\x9b\xff' 2>hostile.error
is_plain_text "an error message" hostile.error '\[31m'
is "hostile names keep folded's lines and fields" \
	"$(awk -F';' '{ print NF }' hostile.folded | uniq -c | xargs)" '4 4'
is "and come back from json" "$(jq -c '[.paths[].comm]' hostile.json)" \
	'["</script>","a;b\nc","\u001b[31m\"\\","\\xff\\xfe<!--"]'
is "and from trace" "$(jq -r '.traceEvents[0].args.name' hostile.trace)" '</script>'
like "and from pprof" "$(decode_pprof hostile.data)" '^string_table: "\\\\xff\\\\xfe<!--"$'

# The programs of this recording no longer exist, so only its times and its kernel functions
# can be checked.
is "a recording of version 1 still reads the same" "$(paths "$FIXTURE" '
	[.count, .total_ns, .runqueue_ns, (.paths[0] | .comm, .total_ns, .sources[0],
	 ([.frames[] | select(.tail_call | not)] | length), .kernel_frames[2].function,
	 .wakers[0].interrupt)] | @text')" \
	'[25,681704625,279876455,"two-waits",301806440,"lbr",8,"do_nanosleep",true]'

echo older >kept.txt
run "$LBRTOOL" report -o kept.txt /etc/passwd
is "a foreign file gets one line and status 1" "$status $err" \
	"1 lbrtool: /etc/passwd is not a recording, a perf.data file or a core dump"
is "and the older output is kept" "$(cat kept.txt*)" older
run "$LBRTOOL" report -o phases.data phases.data
like "the input is not overwritten" "$status $err" '^1 .* is the input'
run "$LBRTOOL" report -o /dev/full phases.data
like "a full disk is a failure" "$status $err" '^1 .*No space left'
head -c 100000 large.data >cut.data
run "$LBRTOOL" report cut.data
like "a truncated file says where it ends" "$status $err" '^0 .*truncated: it ends at byte 100000'
like "and reports what it holds" "$out" '^ +phase_two '
is "a closed pipe ends it quietly" "$({ "$LBRTOOL" report -f trace large.data | head -c 1; } 2>&1)" '{'
for arguments in "--format nope phases.data" "--diff phases.data" "--state Q phases.data" "a b"; do
	# shellcheck disable=SC2086 # several words
	run "$LBRTOOL" report $arguments
	is "report $arguments is bad usage" "$status" 2
done

check "the page's scripts pass the type checker" tsc --allowJs --checkJs --noEmit --strict \
	--target es2021 "$LBR_ROOT"/tools/lbrtool/view/page/{page,flame,time-charts,blocked*}.js
for name in phases hostile empty large; do
	must "$LBRTOOL" report -f html -o $name.html $name.data
done
relay "the page in Chromium" timeout 300 node "$HERE/page.js" \
	{phases,hostile,empty,large}.html
