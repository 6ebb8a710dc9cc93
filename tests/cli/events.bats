#!/usr/bin/env bats
load common

# config, config1 and config2, as each tool encodes an event of the tree t.
ours() {
	pmutool conflicts -j --sysroot t -e "$1" | jq -r '.pmus[0].events[0] | "\(.config) \(.config1) \(.config2)"'
}

perfs() {
	SYSFS_PATH=t/sys perf stat -vv -e "$1" true 2>&1 | awk '
		/^perf_event_attr:/ && seen++ { exit }
		$1 == "config" { a = $2 } /config1 }/ { b = $NF } /config2 }/ { c = $NF }
		END { if (seen) print a ? a : "0x0", b ? b : "0x0", c ? c : "0x0" }'
}

@test "encodings equal perf's for split, overlapping and 64-bit fields" {
	make_pmu t odd 1 format/split=config:0-7,32-35 format/low=config:0-3 format/high=config:4-11 \
		format/bit=config:63 format/wide=config1:0-63 format/bits=config2:1,6-10,44 \
		events/named=split=0xabc,bit,wide=7 'events/open=low=3,bits=?'
	local event
	for event in split=0xfff split=256,bit high=0xf0,split=1 split=0xf0,low=2 wide=0xffffffffffffffff \
		bits=127 bits=0x41,wide=1,low=15 named named,low=0xf open,bits=66 config=0x123,config1=5,config2=6; do
		equal "$event $(ours "odd/$event/")" "$event $(perfs "odd/$event/")"
	done
	# Where two terms disagree on a bit, perf 6.1 ORs them. We let the later one win.
	equal "$(ours odd/high=0xff,split=1/)" '0xf01 0x0 0x0'
}

@test "generic and cache names encode as perf's do" {
	make_pmu t cpu 4 format/event=config:0-7
	local event
	for event in cycles ref-cycles idle-cycles-backend cs cgroup-switches r1001e L1-dcache-load-misses \
		L1-icache-prefetches LLC-store-misses dTLB-loads branch-load-misses node-prefetch-misses l1d-write; do
		equal "$event $(ours "$event")" "$event $(perfs "$event")"
	done
}

@test "the events of the kernel guide's perf stat examples parse, given their PMUs" {
	local list event pmu term type=20
	while read -r list; do
		while read -r event; do
			pmu=t/sys/bus/event_source/devices/${event%%/*}
			[[ -d $pmu ]] || make_pmu t "${event%%/*}" $((type++)) cpumask=0 format/lc=config:32
			event=${event#*/}
			for term in $(tr , ' ' <<<"${event%/}"); do
				case $term in
				config*) ;;
				*=*) put "$pmu/format/${term%=*}" config2:0-31 ;;
				*) [[ $term == lc ]] || put "$pmu/events/$term" config=1 ;;
				esac
			done
		done < <(grep -oE '[^,/]+/[^/]*/' <<<"$list")
		run pmutool conflicts -j --sysroot t -e "$list"
		equal "$list: $(jq '[.pmus[].events[]] | length' <<<"$output")" "$list: $(grep -oE '/[^/]*/' <<<"$list" | wc -l)"
	done < <(grep -v '^#' "$FIXTURES/kernel-guide-events")
	((type > 30))
}

@test "another machine's event names its PMU and --model" {
	make_pmu t software 1
	run -2 pmutool conflicts --sysroot t -e dcache-ops
	contains "$output" l2cache_0 '--model centriq-l2'
	run -2 pmutool conflicts --sysroot t -e PM_NO_SUCH
	contains "$output" 'unknown event' 'vendor table'
}

@test "a list comes from a file or a pipe" {
	printf '# L2\r\nDCACHE-OPS\r\n\r\nldrex, tlbi\r\n' | iconv -t UTF-16 >list
	run -1 pmutool conflicts --model centriq-l2 -j @list
	equal "$(jq '.pmus[0].events | length' <<<"$output")" 3
	run -0 pmutool conflicts --model centriq-l2 -e @- <<<tlbi
}

@test "a list may be UTF-16 in either order, with or without a mark" {
	local order mark
	for order in LE BE; do
		for mark in '' $'\xef\xbb\xbf'; do
			printf '%s' "$mark" $'tlbi # \xf0\x9f\x94\xa5\rldrex\r' | iconv -f UTF-8 -t UTF-16$order >list
			equal "$(pmutool conflicts --model centriq-l2 -j @list | jq -c '[.pmus[0].events[].event]')" '["l2cache_0/tlbi/","l2cache_0/ldrex/"]'
		done
	done
	head -c -1 list >short
	run -2 pmutool conflicts --model centriq-l2 @short
	contains "$output" 'cannot read short' 'cut short' 'save it as UTF-8'
}

@test "perf's terms that set no bits are taken, with a warning where they would change something" {
	run -0 pmutool conflicts software/config=1,metric-id=x,time=1/
	lacks "$output" warning
	run -0 pmutool conflicts software/config=1,percore=1/
	contains "$output" 'percore= is ignored: --per-core'
}

# events ARG...: the names that the tree t gives them.
events() {
	pmutool conflicts -j --sysroot t "$@" | jq -r '[.pmus[].events[].event] | join(" ")'
}

@test "a generic name goes with its company across a PMU's instances" {
	local slice
	make_pmu t cpu 4 format/event=config:0-7
	for slice in 0 1; do
		make_pmu t l3cache_0_$slice 2$slice cpumask=0 format/event=config:0-7 events/cycles=event=1 events/read-miss=event=0x21
	done
	make_pmu t other_0 30 cpumask=0 format/event=config:0-7 events/cycles=event=1 events/hops=event=2
	equal "$(events read-miss cycles)" 'l3cache_0_0/read-miss/ l3cache_0_0/cycles/ l3cache_0_1/read-miss/ l3cache_0_1/cycles/'
	equal "$(events l3cache_0_1/read-miss/ cycles)" 'l3cache_0_1/read-miss/ l3cache_0_1/cycles/'
	equal "$(events read-miss hops cycles)" 'l3cache_0_0/read-miss/ l3cache_0_1/read-miss/ other_0/hops/ cycles'
}

@test "a range or a ? stands for each chip or core, and hv_24x7's descriptions show" {
	make_pmu t hv_24x7 20 cpumask=0 format/offset=config:32-63 format/chip=config:16-31 format/core=config:16-31 \
		'events/PM_BUS=offset=0x20,chip=?' 'event_descs/PM_BUS=Cycles of the fabric'
	equal "$(pmutool conflicts -j --sysroot t hv_24x7/PM_BUS,chip=2-3/ | jq -c '[.pmus[].events[] | .event, .config]')" \
		'["hv_24x7/PM_BUS,chip=2/","0x2000020000","hv_24x7/PM_BUS,chip=3/","0x2000030000"]'
	run -2 pmutool conflicts --sysroot t 'hv_24x7/PM_BUS,chip=?/'
	contains "$output" 'a range such as 0-3'
	make_pmu t hv_24x7 20 interface/sockets=1 interface/chipspersocket=2 interface/coresperchip=3
	pmutool list --sysroot t --capture saved
	rm -r t && mv saved t
	equal "$(events 'hv_24x7/PM_BUS,chip=?,name=bus/')" 'bus/chip=0/ bus/chip=1/'
	equal "$(events 'hv_24x7/core=?/')" 'hv_24x7/core=0/ hv_24x7/core=1/ hv_24x7/core=2/'
	contains "$(pmutool list --sysroot t --search fabric)" PM_BUS 'Cycles of the fabric'
	run -2 pmutool conflicts --sysroot t hv_24x7/chip=3-2/
	contains "$output" backwards
	run -2 pmutool conflicts --sysroot t hv_24x7/chip=0-0xffffffffffffffff/
	contains "$output" limit
}
