# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for lbrtool. Commands and options come from its --help.

_lbrtool_words() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$current")
}

_lbrtool_paths() {
	compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen "$1" -- "$2")
}

_lbrtool_pids() {
	local pids=(/proc/[0-9]*)

	_lbrtool_words "${pids[*]#/proc/}"
}

_lbrtool_processes() {
	local names

	_lbrtool_pids
	[[ $current == [^0-9]* ]] || return 0
	# compgen expands its words, so only plain names are offered.
	mapfile -t names < <(grep -h -s -x -E '[[:alnum:]_.+-]+' /proc/[0-9]*/comm | sort -u)
	_lbrtool_words "${names[*]}"
}

# Fails if the option takes no value.
_lbrtool_value() {
	case $1 in
	-m | --mode) _lbrtool_words 'call-stack branches bts' ;;
	-s | --source)
		if [[ $command == show ]]; then
			_lbrtool_words 'auto lbr unwind'
		else
			_lbrtool_words 'auto lbr bpf'
		fi
		;;
	-f | --format) _lbrtool_words 'text json folded pprof trace html branches' ;;
	--stacks) _lbrtool_words 'auto lbr copy' ;;
	-g | --group) _lbrtool_words 'path process cgroup object' ;;
	--sort) _lbrtool_words 'time blocks waiting longest' ;;
	--state) _lbrtool_words 'D S R' ;;
	--idle) _lbrtool_words 'show hide' ;;
	--then) _lbrtool_words 'kill continue' ;;
	--stop-after)
		compopt -o nospace 2>/dev/null
		_lbrtool_words 'branches= instructions= cycles= branch-misses= cache-misses= page-faults='
		;;
	-p | --pid) _lbrtool_pids ;;
	-o | --output) _lbrtool_paths -f "$current" ;;
	-c | --cgroup) _lbrtool_paths -d "${current:-/sys/fs/cgroup/}" ;;
	--comm | --grep | --filter | --keep | --save-* | --interval | --rounds) ;;
	-n | --name | -d | --duration | --min-* | --observe | --timeout | --top | --ring-size) ;;
	*) return 1 ;;
	esac
}

_lbrtool() {
	local tool=${COMP_WORDS[0]} command=${COMP_WORDS[1]} current=${COMP_WORDS[COMP_CWORD]}
	local previous=${COMP_WORDS[COMP_CWORD - 1]}

	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		_lbrtool_words "$("$tool" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')"
	elif [[ $previous == -- ]]; then
		_lbrtool_paths -c "$current"
	elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
		_lbrtool_paths -f "$current"
	elif _lbrtool_value "$previous"; then
		return
	elif [[ $current == -* ]]; then
		_lbrtool_words "--help $("$tool" "$command" --help 2>/dev/null |
			sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')"
	else
		case $command in
		arm | disarm | freeze | thaw) _lbrtool_pids ;;
		show | why) _lbrtool_processes ;;
		report) _lbrtool_paths -f "$current" ;;
		run) _lbrtool_paths -c "$current" ;;
		esac
	fi
}

complete -F _lbrtool lbrtool
