# shellcheck shell=sh disable=SC2154
# machines: icelake power9
# options: --with linux-perf --file tests/bench/guest/rival.sh

beside_perf() {
	requires emulator
	theirs=$(sh "$FILES/rival.sh" perf "$@")
	ours=$(sh "$FILES/rival.sh" pmutool "$@")
	note "$*: $ours% against perf's $theirs%"
	at_least "$ours" "$(calc "$theirs - 5")"
}
check "beside another user's counter, no event gets much less than under perf" beside_perf before
check "nor if that user starts in the middle of the run" beside_perf during
check "nor on whole CPUs" beside_perf before -a

exact() {
	requires emulator
	at_least "$(sh "$FILES/rival.sh" pmutool before --exact)" 50
}
check "--exact still counts beside that user" exact
