#!/usr/bin/env bash
# Usage: fuzz.sh TIME. Runs each fuzz target for that long; go test takes one at a time.
# Left alone, it would spend up to a minute of that on shrinking each input that it keeps.
set -euo pipefail
cd "$(dirname "$0")/.."

targets=$(go test -list '^Fuzz' ./... |
	awk '/^Fuzz/ { names[n++] = $1 } /^ok/ { for (i = 0; i < n; i++) print $2, names[i]; n = 0 }')
status=0
while read -r package target; do
	echo "fuzz: $package $target"
	go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" -fuzzminimizetime 200x "$package" </dev/null || status=1
done <<<"$targets"
exit $status
