# shellcheck shell=sh disable=SC2154
# machines: power9 arm64
# hardware: x86 power

# in_turn BACKEND FILE [OPTION]...: two functions share an address, and one has three parts in four.
in_turn() {
	backend=$1 file=$2
	shift 2
	[ "$backend" != ebb ] || requires ebb
	run pmutool record -q --backend "$backend" "$@" --no-inline -o out.folded \
		jit "$file" load=costly run=300 load=cheap run=100
	equal "$status" 0
	near "$(awk '/costly [0-9]*$/ { a += $NF } /cheap [0-9]*$/ { b += $NF }
		END { print int(100 * a / (a + b)) }' out.folded)" 75 8 "the first function's share"
}

# passes_through BACKEND [OPTION]...
passes_through() {
	[ "$1" != ebb ] || requires ebb
	run pmutool record -q --backend "$@" -g --no-inline -o out.folded jit map load=between call=80
	equal "$status" 0
	match "$(cat out.folded)" ';main;.*run;between;native [0-9]+'
	no_match "$(grep native out.folded)" 'cut off'
}

case $(uname -m) in
ppc64le)
	check "flat samples follow a map" in_turn ebb map -c 50000
	check "repeated stacks follow a map" in_turn ebb map -c 50000 -g
	check "flat samples follow a jitdump on the time base" in_turn ebb counter -c 50000
	check "EBB's stacks pass through generated code" passes_through ebb -c 50000
	;;
*)
	check "a jitdump may be on the CPU's counter" in_turn perf counter --all-user
	check "the timer's stacks pass through generated code" passes_through timer
	;;
esac
