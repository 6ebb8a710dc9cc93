# shellcheck shell=sh disable=SC2154,SC2016
# machines: centriq icelake
# options: --file tests/bench/guest/loads.sh

# Leaves "kind truth estimate low high" in the file "runs", and the errors in percent in "errors".
loads() {
	requires model
	sh "$FILES/loads.sh" pmutool "$@" >runs
	cat runs
	awk '{ e = 100 * ($3 - $2) / $2; print e < 0 ? -e : e }' runs | sort -n >errors
}

bursts() {
	loads bursts:1000:2000 bursts:2000:4000 bursts:4000:8000 bursts:1000:8000 bursts:3000:10000 \
		bursts:4000:12000 bursts:8000:16000 bursts:4000:40000
	at_most "$(sed -n 9p errors)" 5 "the median error"
	at_most "$(tail -n 1 errors)" 20 "the worst error"
	# Each run's two events miss together, and three runs of eight do so once in 200 times.
	at_least "$(awk '$4 <= $2 && $2 <= $5' runs | wc -l)" 8 "intervals that hold the truth"
}
check "bursts at multiples of the tick are estimated well, and the intervals hold" bursts

steady() {
	loads steady:1 steady:2 steady:3
	at_most "$(tail -n 1 errors)" 1 "the worst error"
	equal "$(awk '!($5 > $4 && $5 - $4 < 0.02 * $3)' runs)" '' "intervals of 2% or more"
}
check "a steady load is within 1%, with an interval narrower than 2%" steady

case $VM_MACHINE in
centriq) PAIR=l2cache_0/dcache-ops/,l2cache_0/ldrex/ FIRST=dcache-ops ;;
*) PAIR=cpu/config=0x1c6,config1=0x11,name=a/,cpu/config=0x1c6,config1=0x12,name=b/ FIRST=0x1c6:0x11 ;;
esac

table() {
	set_load 4000:100 36000:0
	run pmutool stat -a -e "$PAIR" sleep 1
	match "$err" '% est\. +\+-[0-9]+(\.[0-9])?%'
	match "$err" 'the error is wide: use a longer run'
	run pmutool stat -a -e "$PAIR" sleep 0.03
	match "$err" 'too few turns'
	run pmutool stat -j -a -e "$PAIR" sleep 0.03
	equal "$(echo "$err" | jq -sc 'map([has("low"), .low, .high]) | unique')" '[[true,null,null]]'
}
check "the table gives the error, and says when it is wide or unknown" table

totals() {
	requires model
	pmutool stat -j -o rows -a -I 1 --summary --prometheus out.prom -e "$PAIR" sleep 0.3
	row=$(jq -sc 'map(select(.interval | not))[0]' rows)
	seconds=$(awk '/^pmutool_elapsed/ { print $2 }' out.prom)
	near "$(echo "$row" | jq -r '."counter-value"')" "$(calc "$(truth rate $FIRST) * $seconds")" 3% summary
	near "$(awk '/^pmutool_events_total/ { print $2; exit }' out.prom)" \
		"$(echo "$row" | jq -r '."counter-value"')" 0.1% prometheus
}
check "totals are scaled over the whole run, though most intervals lack a turn" totals

no_scale() {
	requires model
	run pmutool stat -j --no-scale -a -e "$PAIR" sleep 0.2
	equal "$(echo "$err" | jq -sc 'map([.raw == (."counter-value" | tonumber), .status]) | unique')" \
		'[[true,"partial"]]'
}
check "--no-scale gives what was counted, marked as partial" no_scale

stopped() {
	requires model
	run pmutool stat -j -a -e "$PAIR" sh -c 'sleep 0.1; kill -STOP $PPID; sleep 1; kill -CONT $PPID; sleep 0.1'
	match "$err" 'stopped or starved'
	shares=$(echo "$err" | jq '."pcnt-running"')
	equal "$(echo "$shares" | wc -w)" 2 rows
	for share in $shares; do near "$share" 50 5; done
	equal "$(pidof pmu-standby)" ''
}
check "while pmutool is stopped, the kernel keeps the turns going" stopped

wakes() {
	pmutool stat -x, -o cost -e context-switches pmutool stat -o rows -a -e "$1" sleep 1
	cut -d, -f1 cost
}

idle() {
	at_most "$(wakes cycles)" 40 "context switches for a list that fits"
	at_least "$(wakes "$PAIR")" 60 "and for one that does not"
}
check "a list that fits is never switched" idle

if [ "$VM_MACHINE" = centriq ]; then
	eleven() {
		requires model
		run pmutool stat -j -a -e dcache-ops,ldrex,icache-ops,strex,tlbi,clrex \
			-e barriers,total-reads,total-writes,total-requests,cycles sleep 4
		echo "$err" | jq -r '"\(.event | split("/")[1]) \((."counter-value" | tonumber) * 2e9 / .enabled)"' >rates
		equal "$(wc -l <rates)" 11
		while read -r name rate; do near "$rate" "$(truth rate "$name")" 1% "$name"; done <rates
	}
	check "11 rotating L2 events are each within 1%" eleven

	short_intervals() {
		requires model
		run pmutool stat -j -o rows -a -I 12 --summary --timeout 600 -e dcache-ops,ldrex,icache-ops,strex \
			-e tlbi,clrex,barriers,total-reads,total-writes,total-requests,cycles
		match "$err" 'the kernel rotated the buckets'
		equal "$(jq -s 'map(select(.interval > 0.02 and .interval < 0.59 and .running == 0)) | length' rows)" 0
		jq -r 'select(.interval | not) | "\(.event | split("/")[1]) \(."pcnt-running") \(.low)"' rows >shares
		equal "$(wc -l <shares)" 11
		while read -r name share low; do
			case $name in
			*-ops | *ex | tlbi) near "$share" 50 3 "$name" ;;
			*) at_least "$share" 98 "$name" ;;
			esac
			equal "$low" null
		done <shares
	}
	check "where the kernel rotates the buckets, each event still gets its share" short_intervals
	return
fi

RATIO="m='cpu/config=0x1c6,config1=0x11/' / 'cpu/config=0x1c6,config1=0x12/'"

# in_bursts OPTION...: the program works for 2 ms in every 8, and the model counts while it does.
in_bursts() {
	requires model
	run pmutool stat -j "$@"
	cpu_ns=$(echo "$err" | jq 'select(.event // "" | test("clock")).raw')
	near "$(echo "$err" | jq -r 'select(.event == "a")."counter-value"')" \
		"$(calc "$(truth rate $FIRST) * $cpu_ns / 1e9")" 3%
	near "$(echo "$err" | jq 'select(.event == "a")."pcnt-running"')" 50 15 share
	equal "$(echo "$err" | jq 'select(.metric) | .low < ."metric-value" and ."metric-value" < .high')" true
}

children() {
	in_bursts -e "task-clock,$PAIR" --metric "$RATIO" sh -c 'bursts 2 8 150; bursts 2 8 150'
}
check "a command's children take turns too, and a metric has an interval" children

cgroup() {
	mkdir /sys/fs/cgroup/bursts
	in_bursts -a -G bursts -e "cpu-clock,$PAIR" --metric "$RATIO" \
		sh -c 'echo $$ >/sys/fs/cgroup/bursts/cgroup.procs; exec bursts 2 8 300'
}
check "and so does a cgroup" cgroup

# Each switch goes through all of a command's tasks, which no plan can foresee.
many_threads() {
	requires model
	run pmutool stat -j -o rows -I 50 --summary -e "task-clock,$PAIR" \
		sh -c 'deeds thread= thread= thread= thread= thread= thread= thread= sleep=300 &
			deeds spin=150; wait'
	match "$err" 'the kernel rotated the buckets'
	no_match "$err" 'stopped or starved'
	err=$(jq -c 'select(.interval | not)' rows)
	cpu_ns=$(echo "$err" | jq 'select(.event == "task-clock").raw')
	near "$(echo "$err" | jq -r 'select(.event == "a")."counter-value"')" \
		"$(calc "$(truth rate $FIRST) * $cpu_ns / 1e9")" 3%
	equal "$(echo "$err" | jq 'select(.event == "a").low')" null
}
check "the kernel gets the turns once a command has too many threads" many_threads
