#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs each NAME.sh of the current directory in WORK, and writes NAME.status and NAME.output.
# Usage: recipes.guest.sh WORK

recipes=$PWD
cd "$1" && export HOME=$1 || exit 1
perf config record.build-id=skip
for recipe in "$recipes"/*.sh; do
	timeout 300 bash -e -o pipefail "$recipe" >output 2>&1
	echo $? >"${recipe%.sh}.status"
	cp output "${recipe%.sh}.output"
done
