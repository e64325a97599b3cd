#!/usr/bin/env bash
# Runs every Go test under the race detector. Packages that can start a browser
# or an X server go one at a time, so that they do not starve each other.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=1 # for the race detector

packages=$(go list ./...)
heavy=$(go list -test -f '{{.ImportPath}} {{join .Deps " "}}' ./... |
	awk '$1 ~ /\.test$/ && /limbic\/(drivers\/(cdp|x11)|bench)/ { sub(/\.test$/, "", $1); print $1 }')
light=$(grep -vxF -e "${heavy:-none}" <<<"$packages")

status=0
xargs go test -race -count=1 -timeout 5m <<<"$light" || status=1
if [[ -n $heavy ]]; then
	xargs go list -race -test -deps -export <<<"$heavy" >/dev/null # compiles on every core first
	xargs go test -race -count=1 -timeout 8m -p 1 <<<"$heavy" || status=1
fi
exit $status
