# shellcheck shell=sh disable=SC2154,SC2034
# machines: power9
# hardware: x86 arm64 power
# options: --file tests/support/pythonic.sh --file tests/programs/pythonic.py --with python3

# shellcheck source=../../support/pythonic.sh
. "$FILES/pythonic.sh"

PYTHON=python3 SCRIPT=$FILES/pythonic.py

split_by_ebb() {
	requires ebb
	HOW='--backend ebb -c 25000'
	pythonic split 0.17
	split_under '<module>' 3
}
check "under EBB, Python's known split is within 3 points" split_by_ebb

pairs_by_ebb() {
	requires ebb
	pmutool record -q -g --backend ebb -e cycles,instructions -c 100000 -o py.pb.gz "$PYTHON" -S "$SCRIPT" split 0.08
	ipc=$(pmutool report -j py.pb.gz | jq '.functions[] | select(.name == "heavy").ipc')
	note "heavy() has an IPC of $ipc"
	pmutool record -q --backend ebb -e cycles,instructions -c 100000 -o py.json "$PYTHON" -S "$SCRIPT" split 0.06
	near "$ipc" "$(jq '.functions[] | select(.name == "_PyEval_EvalFrameDefault").ipc' py.json)" 0.04 \
		"the IPC of heavy(), which is nearly all that the interpreter runs"
	HOW='--backend ebb -c 100000'
	pythonic pairs 0.06
	pairs_hold 100
	pythonic deep 0.1 -c 400000
	deep_is_whole
}
check "under EBB, a Python function has its IPC, its native callees and all its callers" pairs_by_ebb

pairs_by_perf() {
	HOW='--backend perf --all-user -F 4000'
	pythonic pairs 0.08
	pairs_hold 95
}
check "under perf, each native function is under the Python function that called it" pairs_by_perf

nonsense() {
	requires ebb
	equal "$(pmutool record -q -g --backend ebb -c 100000 -o py.folded pretender 0.02)" "done"
	at_least "$(weight_of .)" 20
}
check "under EBB, an interpreter whose frames are nonsense runs to its end" nonsense
