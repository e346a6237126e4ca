#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A short, seeded slice of make stress.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

relay stress "$HERE/stress" --duration 20 --seed 1 --kernel patched --smp 2
