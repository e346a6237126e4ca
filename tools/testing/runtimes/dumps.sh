# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # for the suites
# A runtime's own dump and lbrtool's JSON, each turned into the same lines.

# For jq: the frames of a thread or task as "FUNCTION FILE:LINE < ...".
CHAIN='([.runtime_frames[]? | "\(.function) \(.source_file):\(.line)"] | join(" < "))'
PYTHON_THREADS=".threads[] | select(.name != \"dumper\") | \"thread\t\(.name)\t\" + $CHAIN"
GOROUTINES=".tasks[] | \"\(.id) \(.state): \" + $CHAIN"
# The threads of Server.java. Those of the JDK's own may wake at any time.
JAVA_NAMES='^(main|monitor-|lock-|a long|compiled|notifie|pool-)'
JAVA_THREADS=".threads[] | select(.name // \"\" | test(\"$JAVA_NAMES\")) | .name + \": \" + $CHAIN"

# go_dump_lines FILE: as GOROUTINES, without the runtime's own.
go_dump_lines() {
	awk '/^goroutine [1-9]/ {
			state = $0; sub(/^[^[]*\[/, "", state); sub(/[],].*/, "", state)
			line = $2 " " state ":"; joint = " "; own = 0; next
		}
		/^created by|^$/ { if (line && own) print line; line = "" }
		!line { next }
		/^\t/ { line = line " " $1; next }
		{
			sub(/\([^()]*\)$/, ""); sub(/^panic$/, "runtime.gopanic")
			own += !/^runtime\./; line = line joint $0; joint = " < "
		}' "$1"
}

# java_dump_lines: standard input is a thread dump. As JAVA_THREADS.
java_dump_lines() {
	sed -E '/^Found one/,$d; s/\([^()]*@[^()/]*\//(/
		s/\((Native Method|Unknown Source)\)/(null:null)/' |
		awk -F '"' '/^"/ { line = $2 ":"; joint = " " }
			sub(/^\tat /, "") { sub(/\(/, " "); sub(/\)$/, ""); line = line joint $0; joint = " < " }
			/^$/ { print line; line = "" }' | grep -E "$JAVA_NAMES"
}
