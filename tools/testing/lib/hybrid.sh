# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# In the guest: makes sysfs look like that of a hybrid CPU.

# with_core_types P-TYPE E-TYPE COMMAND...: runs COMMAND where cpu_core and cpu_atom are
# the PMUs with those numbers. The model's one PMU is 4.
with_core_types() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount sh -e -c 'devices=/sys/bus/event_source/devices
		mount -t tmpfs none $devices
		mkdir $devices/cpu_core $devices/cpu_atom
		echo "$1" >$devices/cpu_core/type
		echo "$2" >$devices/cpu_atom/type
		shift 2
		exec "$@"' sh "$@"
}
