#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checks lbrvm itself: its streams, exit status and files, and that a kernel fault fails it.
# shellcheck disable=SC2016 # the guest's shell expands these
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# guest OPTION... -- COMMAND...
guest() {
	run "$LBRVM" --cpu none --smp 1 "$@"
}

# refuses MESSAGE ARGUMENT...
refuses() {
	run "$LBRVM" "${@:2}"
	like "refuses ${*:2}" "$status $err" "^2 .*$1"
}

refuses "no option" --frobnicate
refuses "needs a value" --smp
refuses "from 1 to 8" --smp 0
refuses "from 1 to 8" --smp=9
refuses "takes a number" --mem 1G
refuses "takes a number" --timeout -1
refuses "there are patched" --kernel ../x
refuses "skylake" --cpu pentium
refuses "put -- before" true
refuses "cannot write" --console /nonexistent/console
run env LBR_CACHE="$TAP_TMP/empty" LBRVM_NO_BUILD=1 "$LBRVM" -- true
like "says what is not built" "$status $err" '^125 .*scripts/build patched'

# Build first, so that no message of the build ends up among the guest's output.
[[ ${LBRVM_NO_BUILD-} == 1 ]] || must "$LBR_ROOT/scripts/build" rig patched
export LBRVM_NO_BUILD=1

work="$TAP_TMP/a dir, with 'quotes'"
mkdir "$work" && cd "$work" || exit
head -c 300000 /dev/urandom >input
echo beside >../beside
status=0
"$LBRVM" --cpu none --smp 3 --mem 400 --append probe=1 --console console \
	-- "$GUEST" "it's" '' '$HOME *' $'a\nb' <input >output 2>errors || status=$?
is "the exit status is the command's, though a child lives on" "$status" 42
check "binary input comes back whole on stdout" cmp input output
is "stderr is separate, and can be opened again" "$(<errors)" $'one\ntwo'
is "arguments arrive as they were" "$(<arguments)" $'[it\'s][][$HOME *][a\nb]'
is "root, --smp and a writable current directory" "$(<identity)" "0 3 $(pwd -P)"
like "--append" "$(<cmdline)" ' probe=1$'
like "--mem" "$(<meminfo)" '^MemTotal: +3[0-9]{5} kB'
like "--console" "$(<console)" 'reboot|sysrq|Linux'
is "the host's /tmp shows, and is not written to" "$(cat beside ../beside)" $'beside\nbeside'
like "the host's other files are read-only" "$(<refusal)" 'Read-only'
for type in proc sysfs tracefs debugfs cgroup2 bpf devpts tmpfs; do
	like "$type is mounted" "$(<mounts)" "^$type "
done
is "loopback is up" $(($(<flags) & 1)) 1
like "perf is the matching one, for any user" "$(paste -s perf-version)" '^same.perf version 6\.12'
is "user namespaces work" "$(<userns)" yes

guest <<<'echo $((6 * 7)); kill -SEGV $$'
is "with no command, a shell; a signal shows in the status" "$status $out" "139 42"

cat >typist <<END
#!/bin/bash
exec "$LBRVM" --cpu none --smp 1 --timeout 300
END
chmod +x typist
# What is typed before the shell is up may be lost.
run script -q -e -c ./typist /dev/null < <(while echo '[ -t 0 ] && exit 7'; do sleep 1; done 2>&-)
is "on a terminal, the shell has one too" "$status" 7

guest -- no-such-command </dev/null
like "a missing command" "$status $err" '^127 .*no-such-command'

"$LBRVM" --cpu none --smp 1 -- yes </dev/null | head -n 1 >/dev/null
is "it ends when its reader does" "${PIPESTATUS[0]}" 141

# There is no way to make the kernel warn, so write a warning's text to its log.
guest -- sh -c 'echo "<4>WARNING: CPU: 0 PID: 1 at probe" >/dev/kmsg' </dev/null
is "a warning on the console fails it" "$status" 125
like "and is shown" "$err" 'WARNING: CPU: 0 PID: 1 at probe'

guest -- sh -c 'echo 512 >/proc/sys/kernel/tainted' </dev/null
is "so does a warning's taint alone" "$status" 125

guest -- sh -c 'echo before
	until [ -s /run/lbrvm/exchange/stdout ]; do sleep 0.1; done
	echo c >/proc/sysrq-trigger' </dev/null
is "a crash fails it, and output so far is kept" "$status $out" "125 before"
like "the crash is shown" "$err" 'Kernel panic'

guest -- sh -c 'echo b >/proc/sysrq-trigger' </dev/null
like "a reset fails it" "$status ${err##*$'\n'}" '^125 .*stopped before'

guest --timeout 2 -- sleep 1000 </dev/null
like "a hang fails it" "$status ${err##*$'\n'}" '^124 .*hung'
