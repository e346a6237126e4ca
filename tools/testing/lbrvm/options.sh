# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the launcher reads the variables
# lbrvm's command line.

USAGE="usage: lbrvm [OPTION...] [-- COMMAND...]

Boot a virtual machine and run COMMAND there, as root, in the current directory.
With no COMMAND, start a shell.

  --cpu NAME[,OPTION...]  skylake (default), haswell, sapphirerapids, zen4, none
  --kernel NAME           patched (default), stock, debug, mainline, mainline-small,
                          debian, debian-6.1
  --arch NAME             x86_64 (default), or arm64 with Debian's kernel and programs
  --root DIRECTORY        the guest's files, in place of the host's
  --smp N                 processors, 1 to 8 (default 2)
  --mem MB                memory (default 1024; 2048 for the debug kernel)
  --append ARGS           more for the kernel's command line
  --timeout SECONDS       call it a hang after this long (default 900; 0: never)
  --console FILE          keep the kernel's console output in FILE

LBRVM_NO_BUILD=1 boots the last good builds without looking for changes.
LBR_TEST_MAINLINE=1 boots mainline wherever patched is asked for.
The exit status is COMMAND's, or: 2 bad usage, 124 a hang, 125 a kernel warning,
an oops, or a failure to build or boot."

arch=x86_64 root='' cpu='' kernel='' smp=2 mem='' append='' timeout='' console='' command=()

# need_number OPTION VALUE LEAST MOST
need_number() {
	if [[ ! $2 =~ ^(0|[1-9][0-9]{0,8})$ ]] || (($2 < $3 || $2 > $4)); then
		bad_usage "$1 takes a number from $3 to $4, not '$2'"
	fi
}

# set_option OPTION VALUE
set_option() {
	case $1 in
	--cpu) cpu=$2 ;;
	--kernel)
		[[ $2 =~ ^(patched|stock|debug|mainline(-small)?|debian|debian-6\.1)$ ]] ||
			bad_usage "no kernel '$2'; there are patched, stock, debug, mainline," \
				"mainline-small, debian and debian-6.1"
		kernel=$2
		;;
	--arch)
		[[ $2 =~ ^(x86_64|arm64)$ ]] || bad_usage "no architecture '$2'; there are x86_64 and arm64"
		arch=$2
		;;
	--root) root=$(realpath -e "$2/." 2>/dev/null) || bad_usage "--root takes a directory, not '$2'" ;;
	--smp) need_number "$1" "$2" 1 8 && smp=$2 ;;
	--mem) need_number "$1" "$2" 128 1048576 && mem=$2 ;;
	--append) append+=" $2" ;;
	--timeout) need_number "$1" "$2" 0 1000000 && timeout=$2 ;;
	--console) console=$2 ;;
	esac
}

parse_options() {
	local known='--(cpu|kernel|arch|root|smp|mem|append|timeout|console)'

	while (($#)); do
		if [[ $1 == -- ]]; then
			command=("${@:2}")
			break
		elif [[ $1 == -h || $1 == --help ]]; then
			echo "$USAGE"
			exit 0
		elif [[ $1 =~ ^$known= ]]; then
			set_option "${1%%=*}" "${1#*=}"
			shift
		elif [[ $1 =~ ^$known$ ]]; then
			(($# > 1)) || bad_usage "$1 needs a value; see lbrvm --help"
			set_option "$1" "$2"
			shift 2
		elif [[ $1 == -* ]]; then
			bad_usage "no option '$1'; see lbrvm --help"
		else
			bad_usage "put -- before the command: lbrvm -- $1"
		fi
	done
	if [[ $arch == arm64 ]]; then
		[[ ! $cpu && ${kernel:-debian} == debian ]] ||
			bad_usage "arm64 has one CPU and Debian's kernel; leave out --cpu and --kernel"
		kernel=arm64
	fi
	: "${cpu:=skylake}" "${kernel:=patched}"
	[[ $kernel != patched || ${LBR_TEST_MAINLINE-} != 1 ]] || kernel=mainline
	[[ $mem ]] || mem=$([[ $kernel == debug ]] && echo 2048 || echo 1024)
}
