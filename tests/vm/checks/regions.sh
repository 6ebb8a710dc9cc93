# shellcheck shell=sh disable=SC2154,SC2016
# machines: power9 icelake zen3 centriq
# hardware: skylake sapphirerapids power10 power11

# The model's cycles for each instruction, the cheapest way to read, and events that do not all fit.
case $(uname -m) in
ppc64le) CPI=1 METHOD=ebb TOO_MANY=r100f6,r100f8 ;;
x86_64) CPI=1.275 METHOD=rdpmc TOO_MANY=r124,r224,r324,r424,r524,r624,r724,r824,r924 ;;
aarch64) CPI=1 METHOD=mrs ;;
esac

count() {
	[ "$METHOD" != ebb ] || requires ebb
	[ "$METHOD" != mrs ] || set_sysctl kernel.perf_user_access "${ACCESS-1}"
	run pmutool stat --regions -j -o rows "$@"
	equal "$status" 0 status
}

# of REGION EVENT FILTER: the whole run's region is "".
of() {
	jq -r "select((.region // \"\") == \"$1\" and .event == \"$2\") | $3" rows
}

# counts REGION INSTRUCTIONS
counts() {
	equal "$(of "$1" instructions .status)" counted "$1"
	near "$(of "$1" instructions .raw)" "$2" 1% "$1's instructions"
	[ -z "${VM_QEMU-}" ] || near "$(of "$1" cycles .raw)" "$(calc "$2 * $CPI")" 1% "$1's cycles"
}

threads() {
	count -e cycles,instructions taskset -c 0 regions spins
	equal "$err" ''
	equal "$(of step cycles '"\(.calls) \(.method)"')" "12 $METHOD"
	counts step 720e6
	counts step/solve 480e6
	counts '' 720e6
}
check "nested regions on three threads count right, across context switches" threads

long_region() {
	count -e cycles,instructions regions one_spin 4400000000
	counts outer 4.4e9
	counts outer/long 4.4e9
}
check "and past 2^32" long_region

beside_software() {
	count -e cycles,instructions,page-faults regions faults
	equal "$(of step/solve page-faults '"\(.raw) \(.method)"')" '600 read'
	equal "$(of step/solve cycles .method)" "$METHOD"
}
check "a software event is read beside them" beside_software

eviction() {
	requires root
	# In regions this short, the kernel's ticks would use up half of the tolerance.
	count --all-user -e cycles,instructions taskset -c 0 regions evicted
	equal "$out" "done"
	counts all/before 80e6
	equal "$(of all/during instructions .status) $(of all instructions .status)" 'partial partial'
	at_most "$(of all/during instructions .raw)" 82e6
	equal "$(of all/during/meanwhile instructions .status)" 'not counted'
	counts all/after 80e6
}
check "an eviction does no harm, marks what it spoilt, and is mended" eviction

lingering() {
	count -e cycles,instructions regions lingering
	equal "$(of '' instructions .status)" counted
	at_least "$(of '' instructions .raw)" 40e6
}
check "a thread that outlives main() is in the whole run" lingering

signals() {
	count -e cycles,instructions regions interrupted
	equal "$(of pair cycles .calls)" "${out% *}"
	equal "$(jq -s '[.[] | select(.event == "cycles" and (.region // "" | endswith("handler"))).calls] | add' rows)" "${out#* }"
}
[ "$METHOD" != ebb ] || check "no call is lost to a signal handler's regions" signals

rotation() {
	count -e "instructions,$TOO_MANY" regions spins
	equal "$(jq -r 'select(.region == "step").method' rows | sort -u)" read
	match "$(jq -r 'select(.region == "step").status' rows)" estimated
	near "$(of step instructions '."counter-value"')" 720e6 2%
	count --exact -e "instructions,$TOO_MANY" regions spins
	equal "$(jq -r 'select(.region == "step") | "\(.calls) \(.status) \(.method)"' rows | sort -u)" \
		"12 counted $METHOD"
}
[ "$METHOD" = mrs ] || check "too many events are rotated and labelled, or counted by --exact" rotation

samples() {
	requires ebb
	for options in '' -g '-g --branches'; do
		# shellcheck disable=SC2086
		BURN=0.01 pmutool ebb-run --backend ebb -c 20000 $options --sort region -o all.folded regions sampled
		equal "$(grep -E '(in_parent|in_child|afterwards) ' all.folded | sed -E 's/;.*;/;/; s/ [0-9]+$//' | sort -u | tr '\n' ,)" \
			'[no region];afterwards,step/solve;in_child,step;in_parent,' "with '$options'"
	done
}
[ "$METHOD" != ebb ] || check "each of EBB's three entries gives a sample its region" samples

no_access() {
	ACCESS=0 count -e cycles,instructions taskset -c 0 regions spins
	equal "$(of step cycles .method)" read
	counts step 720e6
}
[ "$METHOD" != mrs ] || check "without user access, read() is used" no_access

shared() {
	requires model
	count -e l2cache_0/dcache-ops/ taskset -c 0 regions one_spin 100000000
	equal "$(of outer/long l2cache_0/dcache-ops/ '"\(.scope) \(.status)"')" 'shared counted'
	near "$(of outer/long l2cache_0/dcache-ops/ '.raw / .seconds')" "$(truth rate dcache-ops 0)" 2%
	near "$(of '' l2cache_0/dcache-ops/ '.raw / .enabled * 1e9')" "$(calc "$(truth rate dcache-ops) / $(grep -c dcache-ops /proc/l2model)")" 5%
}
[ "$METHOD" != mrs ] || check "an L2 event is counted in the thread's cluster, and labelled as shared" shared

rates() {
	for threads in 1 4 64; do
		count --all-user --metric 'rate=instructions/duration_time' crowd spins $threads
		equal "$(jq -r 'select(.region == "shared" and .metric) | "\(.threads) \(.status)"' rows)" "$threads counted"
		near "$(of shared instructions .elapsed)" "$out" 5% "the time of $threads threads"
		near "$(of shared instructions .raw)" "$((threads * 2000000))" 5% "their instructions"
		near "$(jq 'select(.region == "shared" and .metric)."metric-value"' rows)" \
			"$(calc "$threads * 2e6 / $out")" 5% "their rate"
	done
}
[ "$METHOD" = rdpmc ] || check "with 1, 4 and 64 threads, a rate is over the time in which any was inside" rates

intervals() {
	count -I 100 --summary -e cycles,instructions taskset -c 0 crowd steady 2
	for region in '' shared; do
		near "$(of "$region" instructions 'select(.interval | not).raw')" 200e6 5% "all of '$region'"
		at_least "$(of "$region" instructions 'select(.interval and .raw > 10e6).raw' | wc -l)" 4
	done
}
check "with -I, an open region and the whole run are counted in each interval" intervals

l2_rate() {
	of shared l2cache_0/dcache-ops/ "(.\"counter-value\" | tonumber) / $out"
}

shared_once() {
	requires model
	first=$(truth rate dcache-ops 0) second=$(truth rate dcache-ops 1)
	for threads in 1 4 64; do
		count -e l2cache_0/dcache-ops/ crowd spins $threads
		near "$(l2_rate)" "$first" 5% "$threads threads in one cluster"
	done
	count -e l2cache_0/dcache-ops/ taskset -c 0 crowd moving 4
	near "$(l2_rate)" "$(calc "($first + $second) / 2")" 5% "threads that move to the other"
	count -I 20 --summary -e l2cache_0/dcache-ops/ crowd spins 4
	near "$(l2_rate | tail -1)" "$first" 5% "with -I"
	CPUS=4 count -e l2cache_0/dcache-ops/ crowd clusters 64
	near "$(of shared l2cache_0/dcache-ops/ '."counter-value"')" \
		"$(calc "$first * ${out% *} + $second * ${out#* }")" 2% "64 threads in both"
}
[ "$METHOD" != mrs ] || check "a cluster's L2 is counted once, however many threads are inside" shared_once

# The quick begins and ends of EBB are protected in another way than the others.
forked_in_handler() {
	count -e cycles,instructions regions fork_in_handler
	equal "$(echo "$err" | grep -v 'too many short calls to log')" ''
	equal "$(of after cycles '"\(.calls) \(.status)"')" '31 counted'
}
[ "$METHOD" != ebb ] || check "a child that is forked in a signal handler goes on" forked_in_handler

callbacks() {
	count -e cycles,instructions regions callbacks
	equal "$(of destructor cycles .status)" counted
	match "$err" "a call of region 'warm' is not counted: the agent was not in its thread"
}
[ "$METHOD" != ebb ] || check "a key's destructor is counted, and a thread of libc's own is named as missing" callbacks
