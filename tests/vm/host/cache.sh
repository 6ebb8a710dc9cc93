# shellcheck shell=bash
# The download cache, and Debian packages of any architecture without installing them.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/pmutool

# 125 keeps a failure of the harness apart from the statuses of most commands.
die() {
	echo "${0##*/}: $*" >&2
	exit 125
}

need() {
	command -v "$1" >/dev/null ||
		die "$1 is missing: run 'make deps', or install Debian's package $2"
}

# cached NAME BUILDER [ARG]...
# Prints a folder that "BUILDER ARG..." has filled as its working directory. The builder's text and
# arguments are part of the folder's name, so a changed recipe never meets a stale result, and the
# folder appears by a rename, so a reader never meets a partial one.
cached() {
	local name=$1 dir
	shift
	dir=$CACHE/$name-$({ declare -f "$1" && echo "$*"; } | sha256sum | cut -c1-8)
	if [[ ! -d $dir ]]; then
		mkdir -p "$CACHE" || die "cannot create $CACHE: set XDG_CACHE_HOME to a writable folder"
		(
			flock 9
			[[ ! -d $dir ]] || exit 0
			echo "${0##*/}: preparing $name in $CACHE (once)" >&2
			trap '[[ -d $dir ]] || { rm -rf "$dir.part" && die "could not prepare $name"; }' EXIT
			rm -rf "$dir.part"
			mkdir "$dir.part"
			cd "$dir.part" || exit
			umask 022
			"$@" >&2
			mv "$dir.part" "$dir"
		) 9>"$dir.lock"
	fi
	echo "$dir"
}

# private_apt ARCH PROGRAM [ARG]...: the machine's sources, but our state and none of its hooks.
private_apt() {
	local state=$CACHE/apt/$1
	mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/empty/partial"
	cat >"$state/apt.conf" <<-EOF
		#clear APT::Architectures;
		#clear APT::Update;
		#clear DPkg;
		APT::Architecture "$1";
		APT::Architectures { "$1"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Debug::NoLocking "true";
		Dir::State "$state";
		Dir::State::status "/dev/null";
		Dir::Cache "$state";
		Dir::Cache::pkgcache "pkgcache.bin";
	EOF
	"$2" -c "$state/apt.conf" -qq "${@:3}"
}

# with_apt ARCH FUNCTION [ARG]...: calls "FUNCTION ARCH ARG..." alone, on fresh package lists.
with_apt() {
	local stamp=$CACHE/apt/$1/updated
	need apt-get apt
	mkdir -p "$CACHE/apt/$1"
	(
		flock 9
		if [[ -z $(find "$stamp" -mmin -60 2>/dev/null) ]]; then
			# A third party's source may fail, or lack this architecture. Debian's must work.
			private_apt "$1" apt-get update >"$stamp.log" 2>&1 || true
			private_apt "$1" apt-cache show busybox >/dev/null 2>&1 ||
				die "apt's sources offer no Debian packages for $1: see $stamp.log"
			touch "$stamp"
		fi
		"$2" "$1" "${@:3}"
	) 9>"$stamp.lock"
}

# download_closure ARCH PACKAGE...: prints the files of the packages and of all that they need.
download_closure() {
	local arch=$1 state=$CACHE/apt/$1
	shift
	private_apt "$arch" apt-get install --download-only "$@" >&2 ||
		die "cannot download $* for $arch: check the names and the network"
	private_apt "$arch" apt-get install --print-uris -o Dir::Cache::archives=empty "$@" |
		while read -r _ file _; do echo "$state/archives/$file"; done
}

# download_alone ARCH PACKAGE: prints the file of one package.
download_alone() {
	local file
	cd "$CACHE/apt/$1/empty" || exit
	file=$(private_apt "$1" apt-get download --print-uris "$2" | cut -d' ' -f2)
	cd ../archives || exit
	private_apt "$1" apt-get download "$2" >&2 ||
		die "cannot download $2 for $1: check the network"
	echo "$PWD/$file"
}

# dependency ARCH PACKAGE PREFIX: prints the dependency of PACKAGE whose name starts with PREFIX.
dependency() {
	private_apt "$1" apt-cache depends "$2" | sed -n "s/^ *Depends: \($3.*\)/\1/p" | grep . ||
		die "apt's sources have no $2 for $1: the guests need Debian 13, or 12 with its security updates"
}

# unpack DIR: unpacks the package files named on standard input.
unpack() {
	local deb
	mkdir -p "$1"
	while read -r deb; do dpkg-deb -x "$deb" "$1"; done
}
