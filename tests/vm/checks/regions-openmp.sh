# shellcheck shell=sh disable=SC2154
# machines: power9
# hardware: power
# options: --with libgomp1

workers() {
	requires ebb
	run pmutool stat --regions --all-user -j -o rows -e instructions env OMP_WAIT_POLICY=passive openmp spins
	equal "$status" 0 status
	equal "$(jq -r 'select(.region) | "\(.region) \(.calls) \(.method) \(.status)"' rows)" 'solve 1 ebb counted'
	near "$(jq 'select(.region).raw' rows)" 80e6 2% instructions
}
check "OpenMP's workers are in the region around their block" workers
