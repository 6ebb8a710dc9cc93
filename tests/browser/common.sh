# shellcheck shell=bash
# Enters a folder for the calling script's files, and gives it a Chromium with no network.
name=$(basename "$0")
build=$(realpath "${BUILD:-build}")
command -v chromium >/dev/null || { echo "$name: install chromium first" >&2 && exit 2; }
mkdir -p "$build/$name"
cd "$build/$name" || exit
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT

browse() {
	local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
		--disable-background-networking --disable-component-update --no-proxy-server
		'--host-resolver-rules=MAP * ~NOTFOUND' --user-data-dir="$home"
		--allow-file-access-from-files '--window-size=1200,400')
	((EUID)) || flags+=(--no-sandbox)
	timeout 120 chromium "${flags[@]}" "$@" 2>chromium.log
}
