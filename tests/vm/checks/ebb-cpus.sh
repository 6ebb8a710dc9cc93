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
