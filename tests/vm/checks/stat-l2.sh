# shellcheck shell=sh disable=SC2154,SC2016
# machines: centriq

CONTENDED="dcache-ops ldrex icache-ops strex tlbi clrex"
ALONE="barriers total-reads total-writes total-requests cycles"
CPU=/sys/devices/system/cpu/cpu

count() {
	run pmutool stat -j "$@"
	equal "$status" 0 status
}

# of EVENT FILTER: a value from that L2 event's rows.
of() {
	printf '%s\n' "$err" | jq -r "select(.event == \"l2cache_0/$1/\") | $2"
}

total() {
	of "$1" '."counter-value"'
}

share() {
	of "$1" '."pcnt-running"'
}

# rate EVENT CLUSTERS: per second of the time that it was enabled.
rate() {
	of "$1" "(.\"counter-value\" | tonumber) * 1e9 * $2 / .enabled"
}

true_rates() {
	requires model
	run pmutool stat -x, -e dcache-ops,cycles -a sleep 1
	for event in dcache-ops cycles; do
		near "$(echo "$err" | grep "l2cache_0/$event/" | cut -d, -f1)" \
			"$(truth rate "$event")" 2% "$event"
	done
}
check "two L2 counts are within 2% of the true rates" true_rates

# shellcheck disable=SC2086
named_shares() {
	for seed in 1 2 3; do
		count -a -e "$(printf '%s\n' $CONTENDED $ALONE |
			awk -v seed="$seed" 'BEGIN { srand(seed) } { print rand(), $0 }' |
			sort | cut -d' ' -f2 | paste -sd,)" sleep 0.4
		equal "$(echo "$err" | jq -s --arg alone "$ALONE" 'map(
			(.event | split("/")[1]) as $name |
			(if $alone | split(" ") | index($name) then 100 else 50 end) - ."pcnt-running" |
			select(fabs <= 2)) | length')" 11 "events with the right share"
	done
	equal "$(of ldrex .status)" estimated
	match "$(of total-reads '."metric-unit"')" reads
}
check "the 11 named events run 100% and 50% of the time, in any order" named_shares

uneven_depths() {
	requires model
	count -a -e dcache-ops,ldrex,l2cache_0/event=0x430/,icache-ops,strex,cycles sleep 0.6
	for event in dcache-ops ldrex; do near "$(share $event)" 33.3 2 $event; done
	for event in icache-ops strex; do near "$(share $event)" 50 2 $event; done
	near "$(share cycles)" 100 2 cycles
	for event in ldrex strex cycles; do
		near "$(rate $event 2)" "$(truth rate $event)" 2% "$event, with its copies"
	done
}
check "columns 3 and 2 deep get 33% and 50%, and copies add up to the truth" uneven_depths

deep_columns() {
	count -a -e "$(printf 'l2cache_0/event=0x4%s/,' 00 10 20 30 40 01 11 21)cycles" sleep 0.6
	at_least "$(echo "$err" | jq -s 'map(."pcnt-running") | min')" 18 "the least share"
}
check "columns 5 and 3 deep get at least a fifth each" deep_columns

one_cluster() {
	requires model
	for cpus in 0,1 1; do
		count -C $cpus -e dcache-ops sleep 0.2
		near "$(rate dcache-ops 1)" "$(truth rate dcache-ops 0)" 1% "-C $cpus"
	done
	match "$err" "counts are for CPUs 0-1"
	count -a --per-cluster -e dcache-ops sleep 0.2
	equal "$(of dcache-ops .cluster | xargs)" "S0-D0-CLS0 S0-D0-CLS1"
	near "$(rate dcache-ops 1 | tail -n 1)" "$(truth rate dcache-ops 1)" 1%
}
check "-C counts a cluster once, and --per-cluster each apart" one_cluster

past_32_bits() {
	requires model
	count -C 2 -e total-requests sleep 4
	at_least "$(total total-requests)" $((2 << 32))
	near "$(rate total-requests 1)" "$(truth rate total-requests 1)" 0.1%
}
check "a run past 2^32 events loses nothing" past_32_bits

exact_and_metrics() {
	requires model
	count --exact -e dcache-ops,ldrex,tlbi sleep 0.2
	equal "$(echo "$err" | jq -r '.status + " " + .scope' | uniq)" "counted system-wide"
	near "$(rate ldrex 2)" "$(truth rate ldrex)" 0.1%
	count -a -e dcache-ops,strex --metric 'm=ldrex/icache-ops' sleep 0.2
	equal "$(of ldrex .running)" "$(of icache-ops .running)" "the metric's running times"
	near "$(echo "$err" | jq 'select(.metric) | ."metric-value"')" 0.75 0.1%
}
check "--exact estimates nothing, and a metric's events share their moments" exact_and_metrics

too_short() {
	requires emulator model
	run pmutool stat -a -e "$(printf 'l2cache_0/event=0x4%s0/,' 0 1 2 3 4 5)cycles" sleep 0.006
	match "$err" "<not counted> +l2cache_0/event="
	match "$err" "too short.*--exact"
	match "$err" "% est\."
	near "$(echo "$err" | awk '$2 == "l2cache_0/cycles/" { print $4 * 1e9 }')" \
		"$(truth rate cycles)" 2% "the rate"
}
check "a run too short for every bucket says so" too_short

starved() {
	pmutool stat -o /dev/null -a -e dcache-ops:D sh -c 'touch ready; exec sleep 9' &
	until [ -e ready ]; do sleep 0.05; done
	count -a -e ldrex,tlbi sleep 0.1
	equal "$(total ldrex) $(share ldrex) $(of tlbi .status)" "<not counted> 0 counted"
	run pmutool stat -x, -a -e ldrex:D sleep 0.1
	kill $!
	wait
	match "$err" '^<not counted>,,l2cache_0/ldrex/D,0,0.00,'
	match "$err" pinned
}
check "an event that another user starves is not counted, and never 0" starved

refused() {
	part=$1
	shift
	run pmutool stat "$@" touch ran
	equal "$status" 125 status
	match "$err" "$part"
	match "$err" hint:
	[ ! -e ran ] || fail "the command ran"
}

bad_input() {
	refused "dcache-ops.*ldrex.*column 0" -a -e '{dcache-ops,ldrex}'
	refused "column" -a -e l2cache_0/event=0x408/
	refused "privilege level" -a -e dcache-ops:u
	refused "cannot follow a task" -p 1 -e dcache-ops
}
check "bad input is refused before the command starts" bad_input

offline_cluster() {
	cpu_offline 2 3
	refused "CPU 2: offline" -C 2 -e dcache-ops
	count -a -e dcache-ops sleep 0.2
	near "$(rate dcache-ops 1)" "$(truth rate dcache-ops 0)" 1%
}
check "-C on an offline cluster is refused, and -a counts the rest" offline_cluster

# hotplug SCRIPT: the model is read from inside the run, so both cover the same time.
hotplug() {
	requires model hotplug
	count -a -e dcache-ops,ldrex,tlbi sh -c "cat /proc/l2model >before; $1; cat /proc/l2model >after"
	cpu_online 2 3
	for event in dcache-ops ldrex tlbi; do
		near "$(total $event)" "$(awk -v event=$event '$3 == event {
			sum += FILENAME == "after" ? $5 : -$5 } END { printf "%.0f", sum }' before after)" 2% $event
	done
}

owner_goes() {
	hotplug "sleep 1; echo 0 >${CPU}2/online; sleep 1"
	near "$(share tlbi)" 100 2
	no_match "$err" "gap from"
}
check "a count survives its owner CPU going offline" owner_goes

cluster_goes() {
	hotplug "sleep 0.7; echo 0 >${CPU}2/online; sleep 0.7; echo 0 >${CPU}3/online; sleep 1
		echo 1 >${CPU}3/online; sleep 0.7"
	equal "$(of tlbi .status)" partial
	near "$(of tlbi .gap)" 1e9 10% gap
	match "$err" "gap from 1\.[0-9]+ s to 2\.[0-9]+ s, while CPUs 2-3 were offline"
}
check "a cluster that goes and comes back is reopened, and the gap reported" cluster_goes

# The kernel breaks up the groups of a CPU that goes, so the leader no longer reads for the rest.
group_falls_apart() {
	requires model hotplug
	count -C 2 -e '{cpu-clock,page-faults,minor-faults}' sh -c "taskset -c 2 deeds faults=5000
		echo 0 >${CPU}2/online"
	cpu_online 2
	for event in page-faults minor-faults; do
		near "$(printf '%s\n' "$err" | jq "select(.event == \"$event\").raw")" 5200 200 $event
	done
}
check "each member of a group keeps its count when its CPU goes" group_falls_apart

# The owner goes last. Moving it loses some 20 ms in the kernel, and has its own check above.
cluster_stays_away() {
	requires model hotplug
	owner=$(cut -d, -f2 /sys/bus/event_source/devices/l2cache_0/cpumask)
	hotplug "sleep 0.5; echo 0 >${CPU}$((5 - owner))/online; echo 0 >${CPU}$owner/online; sleep 1"
	at_most "$(share tlbi)" 72
}
check "a frozen cluster is not shown as running" cluster_stays_away

# While stat is stopped, it cannot hear of the change: only the frozen times tell.
unheard() {
	requires model hotplug
	count -C 2,3 -e tlbi sh -c "sleep 0.2; kill -STOP \$PPID
		for state in 0 1; do echo \$state >${CPU}2/online; echo \$state >${CPU}3/online; done
		kill -CONT \$PPID; sleep 1"
	at_least "$(of tlbi .running)" 1.2e9
	equal "$(of tlbi .status)" partial
}
check "a cluster that has already come back is found frozen, and reopened" unheard

delayed_move() {
	requires model hotplug
	count -C 2,3 -D 1000 -e tlbi sh -c "echo 0 >${CPU}2/online; sleep 1.2"
	cpu_online 2
	at_most "$(of tlbi .enabled)" 0.4e9
}
check "a counter that a move enables does not count before the delay" delayed_move
