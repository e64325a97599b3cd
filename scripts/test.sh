#!/usr/bin/env bash
# Runs every Go test under the race detector, in two lanes. Packages that can start a
# browser keep a core busy, so they go one at a time. Most of the others only wait.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=1 # for the race detector

# A test that forgets to make its own home or desktop must not find the developer's.
for name in GOENV GOCACHE GOPATH GOMODCACHE; do
	export "$name=$(go env "$name")"
done
for name in "${!LIMBIC_@}" "${!XDG_@}"; do
	[[ $name == LIMBIC_BROWSER ]] || unset "$name"
done
unset DISPLAY XAUTHORITY WAYLAND_DISPLAY SWAYSOCK AT_SPI_BUS_ADDRESS SESSION_MANAGER PULSE_SERVER PIPEWIRE_RUNTIME_DIR
PATH=$(go env GOROOT)/bin:$(dirname "$(node -p process.execPath)"):$PATH # a version manager's shims need the real home
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export HOME=$scratch DBUS_SESSION_BUS_ADDRESS=unix:path=$scratch/no-bus

packages=$(go list ./...)
busy=$(go list -test -f '{{.ImportPath}} {{join .Deps " "}}' ./... |
	awk '$1 ~ /\.test$/ && / limbic\/(drivers\/cdp|bench\/rig)( |$)/ { sub(/\.test$/, "", $1); print $1 }')
others=$(grep -vxF -e "$busy" <<<"$packages")
lane() { xargs go test -race -count=1 -timeout 8m -p 1 <<<"$1"; }

go list -race -test -deps -export ./... >/dev/null # compiles on every core first
status=0
lane "$others" &
lane "$busy" || status=1
wait $! || status=1
exit $status
