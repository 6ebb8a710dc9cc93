# shellcheck shell=sh disable=SC2154,SC2016
# machines: skylake icelake sapphirerapids zen3
# options: --with linux-perf

# sampled EVENT FUNCTION: the sum of the periods in the file "samples".
sampled() {
	awk -v event="$1:" -v name="$2" '$2 == event && $4 == name { sum += $1 } END { print sum + 0 }' samples
}

perf_finds_the_truth() {
	set_code turns -m
	perf record -N -B --no-bpf-event -o perf.data -e cycles,instructions,r08d1,cycles:k -c 50000 turns 100
	unset_code
	perf script -i perf.data -F event,period,ip,sym >samples
	near "$(calc "$(sampled instructions stalled) / $(sampled cycles stalled)")" 0.3 7% "stalled's IPC"
	near "$(calc "$(sampled instructions flowing) / $(sampled cycles flowing)")" 1.5 7% "flowing's IPC"
	for name in stalled flowing; do
		near "$(sampled cycles $name)" "$(code_truth occurred cycles $name)" 5% "$name's cycles"
		near "$(sampled r08d1 $name)" "$(code_truth occurred 0x8d1 $name)" 20% "$name's r08d1"
		equal "$(sampled cycles:k $name)" 0 "the kernel's cycles in $name"
	done
	match "$(grep -m 1 cycles:k samples)" ' ffff'
}

# One range over the whole program, with the rates of flowing().
one_range() {
	turns -m | awk 'NR == 2 { $1 = "all"; $2 = "20000000"; $3 = "30000000"; print }'
}

shares_follow_the_code() {
	set_code one_range
	pmutool stat -j -o rows --td-level 2 turns 200
	unset_code
	jq -r 'select(.metric) | "\(.metric) \(."metric-value")"' rows >shares
	equal "$(wc -l <shares)" 12 shares
	while read -r name value; do
		near "$value" "$(calc "$(code_truth rate "$name" all) / 10")" 1.5 "$name"
	done <shares
}

steady_again() {
	set_code turns -m
	! echo 'f 1 2 3 topdown=1,1,1,1,1,1,1,1' >/proc/x86code || fail "shares of 4% in all were taken"
	unset_code
	run pmutool stat -x, -e instructions,cycles turns 20
	near "$(echo "$err" | awk -F, 'NR == 1 { n = $1 } NR == 2 { print n / $1 }')" "$(calc 1000 / 1275)" 1%
}

case $VM_MACHINE in
icelake | zen3) check "perf's samples give each function's true counts" perf_finds_the_truth ;;
esac
[ "$VM_MACHINE" = zen3 ] || check "Intel's formulas give the code's top-down shares" shares_follow_the_code
[ "$VM_MACHINE" != icelake ] || check "the steady rates come back" steady_again
