#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Twenty seconds of make stress, with a fixed seed.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

relay stress "$HERE/stress" --duration 20 --seed 1 --kernel patched --smp 2
