#!/usr/bin/env bash
# Usage: install.sh DESTDIR PREFIX PROGRAM...
set -euo pipefail

# Not every shell expands the tilde in `make install PREFIX=~/x`.
bin=${2/#\~/${HOME:-}}
bin=${bin%/}/bin
target=$1$bin
shift 2

if ! mkdir -p "$target" || ! install -m 755 "$@" "$target"; then
	echo "Cannot write to $target. Choose another place with: make install PREFIX=DIR" >&2
	exit 1
fi
echo "Installed ${*##*/} in $target"
if [[ $target == "$bin" && :$PATH: != *":$bin:"* && :$PATH: != *":$bin/:"* ]]; then
	echo "$bin is not on your PATH. Add this line to your shell's profile:"
	echo "  export PATH=\"$bin:\$PATH\""
fi
