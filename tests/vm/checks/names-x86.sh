# shellcheck shell=sh disable=SC2154
# machines: skylake icelake sapphirerapids alderlake zen3
# hardware: x86
# options: --with linux-perf

# Prints "PMU/NAME CONFIG CONFIG1" for each core event in pmutool's table.
our_encodings() {
	pmutool list --json vendor |
		jq -r '.vendor[] | "\(.pmu // "cpu")/\(.name) \(.config) \(.config1 // "0x0")"' |
		awk '/^cpu/ { print tolower($0) }'
}

# Prints "PMU/NAME" for each that perf knows.
perf_names() {
	perf list --details pmu | awk '/^  [a-z]/ { name = $1 } /^ +cpu[a-z_]*\/.*=/ { sub(/\/.*/, "", $1); print $1 "/" name }'
}

# The same lines as ours, for the names in a file, from what perf asks of the kernel. A refused event
# is tried again in other ways, so config2 numbers them.
perf_encodings() {
	awk '{ printf "-e %s,config2=%d/\n", $1, NR }' "$1" | xargs -n 1000 sh -c 'perf stat -vv "$@" true' sh 2>&1 |
		awk 'NR == FNR { name[sprintf("0x%x", NR)] = $1; next }
			/^perf_event_attr/ { config = config1 = "0x0" }
			$1 == "config" { config = $2 }
			/config1 }/ { config1 = $NF }
			/config2 }/ { print name[$NF], config, config1 }' "$1" - | sort -u
}

encodings_agree() {
	[ -e "$(dirname "$(command -v pmutool)")/pmu-events.index" ] ||
		skip "needs the vendor tables, which 'make deps' fetches"
	our_encodings >ours
	perf_names >known
	awk 'NR == FNR { known[$1]; next } $1 in known' known ours >shared
	perf_encodings shared >theirs
	[ -z "${VM_QEMU-}" ] || at_least "$(wc -l <shared)" 200 "names that both know"
	equal "$(wc -l <theirs)" "$(wc -l <shared)" "names that perf encoded"
	note "$(wc -l <shared) names of $(wc -l <ours), beside $(perf --version)"
	differing=$(awk 'NR == FNR { ours[$1] = $2 " " $3; next } ours[$1] != $2 " " $3 { print $0, "->", ours[$1] }' shared theirs)
	[ -n "${VM_QEMU-}" ] || note "$differing"
	only_in_guest "knows the changes only since the tables of Debian 12's perf"
	# Since Linux 6.1, Intel has given this event a CounterMask of 1.
	case $VM_MACHINE in
	sapphirerapids) changed='cpu/arith.idiv_active 0x8b0 0x0 -> 0x10008b0 0x0' ;;
	alderlake) changed='cpu_core/arith.idiv_active 0x8b0 0x0 -> 0x10008b0 0x0' ;;
	*) changed= ;;
	esac
	equal "$differing" "$changed" "names that differ"
}
check "a name has the encoding that perf gives it, unless the tables changed it" encodings_agree
