# shellcheck shell=sh disable=SC2154
# machines: skylake icelake sapphirerapids zen3 alderlake power9 power10

# The model's rate for an event is 10 + config mod 241 million a second.
rate() {
	echo $((10 + $1 % 241))
}

INSTANCE=
case $VM_MACHINE in
skylake) MILLIONS=$(($(rate 0x63c7) + 7 * $(rate 0xe4c7) + 9 * $(rate 0x98c7) - 5 * $(rate 0x1cc7))) ;;
icelake | sapphirerapids)
	MILLIONS=$(($(rate 0x3c7) + 2 * $(rate 0x4c7) + 4 * $(rate 0x18c7) + 8 * $(rate 0x60c7) + 16 * $(rate 0x80c7)))
	;;
alderlake)
	INSTANCE=cpu_core
	MILLIONS=$(($(rate 0x3c7) + 2 * $(rate 0x4c7) + 4 * $(rate 0x18c7) + 8 * $(rate 0x20c7)))
	;;
zen3) MILLIONS=$(rate 0xff03) ;;
esac

# gflops REGION FILTER: the whole run's region is "".
gflops() {
	jq -r "select([.metric, .instance // \"\", .region // \"\"] == [\"gflops\", \"$INSTANCE\", \"$1\"]) | $2" rows
}

# is_exact REGION ARG...
is_exact() {
	requires model
	region=$1
	shift
	run taskset -c 0 pmutool stat -j -o rows -M roofline "$@"
	equal "$status" 0
	equal "$(gflops "$region" .status)" counted
	near "$(gflops "$region" '."metric-value"')" "$(calc "$MILLIONS / 1000")" 2%
}

# The emulator counts none of POWER's FLOP events.
takes_turns() {
	run pmutool stat -j -o rows -M roofline deeds spin=200
	equal "$status" 0
	equal "$(gflops '' .status)" estimated
	equal "$(jq -r 'select(.event // "" | test("FLOP")) | .status' rows | xargs)" 'estimated estimated estimated estimated'
}

case $VM_MACHINE in
power*) check "the driver takes gflops' events, in turns" takes_turns ;;
*)
	check "gflops is exact for a command" is_exact '' deeds spin=100
	check "and system-wide" is_exact '' -a sleep 1
	check "and in a region" is_exact outer/long --regions regions one_spin
	;;
esac
