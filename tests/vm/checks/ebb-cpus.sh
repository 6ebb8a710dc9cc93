# shellcheck shell=sh disable=SC2154,SC2034
# machines: power9
# options: --file tests/support/harmless.sh --cpus 4

# shellcheck source=../../support/harmless.sh
. "$FILES/harmless.sh"

# The emulator loses most branches while several of its CPUs are busy, and profile() checks `covered`.
lost_branches() {
	requires ebb emulator
	export BURN=0.08
	BACKEND=ebb RATE='-c 20000'
	profile gaps four_at_once
	note "$(figure covered) is covered"
}
check "the header says how much is covered when branches are lost" lost_branches

# each_cpu OPTION...: the program runs on CPU 1 and then on CPU 3, as a second process.
each_cpu() {
	requires ebb
	run pmutool ebb-run --backend ebb -c 50000 "$@" -o out.pb.gz \
		sh -c 'taskset 2 steps 20000000 2; taskset 8 steps 20000000 2; :'
	equal "$status" 0
	pmutool report out.pb.gz --comm steps --sort process,cpu -o out.json
	equal "$(jq -c '[.rows | sort_by(.pid)[].cpu]' out.json)" '[1,3]'
}
check "a flat sample can have its CPU" each_cpu --sort cpu
check "a sample with a stack has its CPU" each_cpu -g
