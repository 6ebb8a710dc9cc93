#!/bin/sh
# Usage: tap.sh FILE
# Runs one check file, in a guest or on hardware, and prints TAP. The functions here are the ones
# that check files call; pmutool-vm(7) describes them.
# shellcheck disable=SC2317

SKIPPED=77

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

skip() {
	printf '%s\n' "$*" >"$tap_dir/skip"
	exit "$SKIPPED"
}

# Goes into the report whether or not the check passes.
note() {
	printf '%s\n' "$*" >>"$tap_dir/notes"
}

only_in_guest() {
	[ -n "${VM_QEMU-}" ] || skip "$1"
}

requires() {
	for tap_need; do
		case $tap_need in
		model) only_in_guest "needs the register model's true counts" ;;
		emulator) only_in_guest "needs the emulator's exact timing or its idle machine" ;;
		hotplug) only_in_guest "takes CPUs offline" ;;
		sysctl) only_in_guest "changes a sysctl" ;;
		root) [ "$(id -u)" = 0 ] || skip "needs root" ;;
		ebb)
			[ "$(uname -m)" = ppc64le ] || skip "EBB is POWER's"
			case ${VM_QEMU-} in
			[1-9][0-9].*) skip "QEMU $VM_QEMU interrupts the kernel on overflow, which breaks EBB" ;;
			esac
			;;
		*) command -v "$tap_need" >/dev/null || skip "needs the program $tap_need" ;;
		esac
	done
}

# shellcheck disable=SC2034
run() {
	status=0
	"$@" >"$tap_dir/out" 2>"$tap_dir/err" || status=$?
	out=$(cat "$tap_dir/out")
	err=$(cat "$tap_dir/err")
	printf '$ %s\n%s\n%s\n(exit status %s)\n' "$*" "$out" "$err" "$status" | sed '/^$/d' >&2
}

equal() {
	[ "$1" = "$2" ] || fail "${3:-value}: got '$1', expected '$2'"
}

match() {
	printf '%s\n' "$1" | grep -Eq -- "$2" || fail "no line matches /$2/ in: $1"
}

no_match() {
	! printf '%s\n' "$1" | grep -Eq -- "$2" || fail "a line matches /$2/ in: $1"
}

# holds CONDITION A B [C]: whether awk's CONDITION on a, b and c is true. A C that ends in % is that
# share of B. It is false unless all are numbers, since awk would take a missing one for 0.
holds() {
	awk -v a="$2" -v b="$3" -v c="${4-0}" '
		function number(x) { return x ~ /^-?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?$/ }
		BEGIN {
			if (c ~ /%$/) c = (b < 0 ? -b : b) * substr(c, 1, length(c) - 1) / 100
			exit !(number(a) && number(b) && number(c) && '"$1"')
		}'
}

near() {
	holds 'a - b <= c + 0 && b - a <= c + 0' "$1" "$2" "$3" ||
		fail "${4:-value}: got '$1', expected $2 within $3"
}

at_least() {
	holds 'a + 0 >= b + 0' "$1" "$2" || fail "${3:-value}: got '$1', expected at least $2"
}

at_most() {
	holds 'a + 0 <= b + 0' "$1" "$2" || fail "${3:-value}: got '$1', expected at most $2"
}

calc() {
	awk "BEGIN { printf \"%.15g\\n\", ($*) }"
}

# truth COLUMN EVENT [CLUSTER_OR_CPU]
truth() {
	awk -v column="$1" -v event="$2" -v cluster="${3-}" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == column) field = i }
		($2 "" == event || $3 == event) && (cluster == "" || $1 == cluster) { sum += $field; n++ }
		END { if (!n || !field) exit 1; printf "%.0f\n", sum }' /proc/*model ||
		fail "the register model has no '$1' for '$2'"
}

# set_load MICROSECONDS:PERCENT...
set_load() {
	requires model
	echo "/proc/model_load 1:100" >>"$tap_dir/undo"
	echo "$*" >/proc/model_load
}

# set_code COMMAND...: gives the x86 model the ranges of code that the command prints.
set_code() {
	requires model
	echo "/proc/x86code off" >>"$tap_dir/undo"
	"$@" >"$tap_dir/code"
	# The model takes them in one write.
	dd if="$tap_dir/code" of=/proc/x86code bs=64k status=none
}

unset_code() {
	echo off >/proc/x86code
}

# code_truth COLUMN EVENT RANGE
code_truth() {
	awk -v column="$1" -v event="$2" -v range="$3" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == column) field = i }
		field && $1 == range && ($2 "" == event || $3 == event) { print $field; found = 1 }
		END { exit !found }' /proc/x86code ||
		fail "the register model has no '$1' for '$2' in '$3'"
}

as_user() {
	if [ "$(id -u)" != 0 ]; then
		"$@"
	elif [ -n "${VM_QEMU-}" ]; then
		HOME=/home/user nsenter -S 1000 -G 1000 -- "$@"
	else
		nsenter -S 65534 -G 65534 -- "$@"
	fi
}

# set_until_done FILE VALUE: `check` puts the old value back when the check ends.
set_until_done() {
	echo "$1 $(cat "$1")" >>"$tap_dir/undo"
	echo "$2" >"$1"
}

cpu_offline() {
	requires hotplug
	for tap_cpu; do set_until_done "/sys/devices/system/cpu/cpu$tap_cpu/online" 0; done
}

cpu_online() {
	requires hotplug
	for tap_cpu; do echo 1 >"/sys/devices/system/cpu/cpu$tap_cpu/online"; done
}

set_sysctl() {
	requires sysctl
	set_until_done "/proc/sys/$(echo "$1" | tr . /)" "$2"
}

# check DESCRIPTION FUNCTION [ARG]...
check() {
	tap_name=$1
	shift
	tap_count=$((tap_count + 1))
	tap_dir=$tap_root/$tap_count
	mkdir -m 755 "$tap_dir"
	mkdir -m 1777 "$tap_dir/work"
	# Not part of a condition, where the shell would ignore "set -e".
	(
		set -e
		cd "$tap_dir/work"
		"$@"
	) >"$tap_dir/log" 2>&1 </dev/null
	tap_status=$?
	if [ -e "$tap_dir/undo" ]; then
		tac "$tap_dir/undo" | while read -r file value; do echo "$value" >"$file"; done
	fi
	if [ "$tap_status" = 0 ]; then
		echo "ok $tap_count - $tap_name"
	elif [ "$tap_status" = "$SKIPPED" ] && [ -e "$tap_dir/skip" ]; then
		echo "ok $tap_count - $tap_name # SKIP $(cat "$tap_dir/skip")"
	else
		echo "not ok $tap_count - $tap_name"
		tail -n 60 "$tap_dir/log" | awk '{ print "#   " $0 }'
		echo "#   (the check ended with status $tap_status)"
		tap_failed=1
	fi
	[ ! -e "$tap_dir/notes" ] || sed 's/^/#   /' "$tap_dir/notes"
	rm -rf "$tap_dir"
}

tap_count=0
tap_failed=0
tap_root=$(mktemp -d) || exit
trap 'rm -rf "$tap_root"' EXIT
chmod 755 "$tap_root"
export FILES="$PWD" LC_ALL=C PMUTOOL_WIDTH=0

# shellcheck source=/dev/null
. "$(realpath "$1")"
echo "1..$tap_count"
exit "$tap_failed"
