#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets stderr.
load common

odd_tree() {
	make_pmu t odd 20 cpumask=0 format/event=config:0-7 format/core=config1:0-7 format/bad=bits \
		events/good=event=0x11,core=2 events/good.unit=MiB events/good.scale=0.5 \
		events/good.snapshot=1 events/good.per-pkg=1 events/junk=what=1 'events/param=event=1,core=?'
	make_pmu t typeless x
}

@test "this machine's PMUs and the generic events are listed" {
	run -0 pmutool list --json
	equal "$(jq -r '.pmus[].pmu' <<<"$output" | sort)" "$(basename -a /sys/bus/event_source/devices/* | sort)"
	equal "$(jq -c '[.version, (.generic[] | select(.name == "page-faults") | .type, .config)]' <<<"$output")" '[1,1,"0x2"]'
	run -0 pmutool list
	contains "$output" 'software: PMU, type 1' task-clock L1-dcache-load-misses
}

@test "a model lists as the guest's own sysfs does" {
	local pair name
	for pair in centriq-l2:centriq:l2cache_0 power8:power8:cpu power9:power9:cpu power10:power10:cpu; do
		IFS=: read -r model tree name <<<"$pair"
		local filter='.pmus[] | {pmu, formats, events: [.events[] | {name, config}]}'
		equal "$(pmutool list -j --model "$model" "$name" | jq -S "$filter")" \
			"$(pmutool list -j --sysroot "$FIXTURES/$tree" "$name" | jq -S "$filter")"
	done
}

@test "a generic event that the core lacks is marked" {
	equal "$(pmutool list -j --model power9 hardware | jq '[.generic[] | select(.supported == false)] | length')" 20
	matches "$(pmutool list --model power9 ref-cycles)" 'ref-cycles .* not supported'
	run -0 pmutool list --model power9 branch-misses
	lacks "$output" 'not supported'
}

@test "the L2 grid shows what excludes what" {
	run -0 on_terminal 80 env NO_COLOR=1 pmutool list --sysroot "$FIXTURES/centriq" l2cache
	contains "$output" 'owner CPUs 0,2'
	matches "$output" 'column 0 +dcache-ops +ldrex'
	matches "$output" 'column 7 +total-requests +-'
	lacks "$output" $'\e'
	equal "$(pmutool list -j --model centriq-l2 strex | jq -c '.pmus[0].events[] | [.column, .code]')" '[1,"0x42"]'
}

@test "a terminal gets colour, and lines that fit it" {
	run -0 on_terminal 60 pmutool list --model power9
	contains "$output" $'\e[1mcpu: core PMU'
	run -0 on_terminal 80 env NO_COLOR=1 pmutool list --model power9
	(($(wc -L <<<"$output") <= 80))
}

@test "globs pick PMUs, events and sections" {
	export PMUTOOL_SYSROOT=$FIXTURES/centriq
	equal "$(pmutool list --names '*REX' 'l2cache_0/tl*/' | xargs)" \
		'l2cache_0/clrex/ l2cache_0/ldrex/ l2cache_0/strex/ l2cache_0/tlbi/'
	equal "$(pmutool list --names l2cache | wc -l)" 11
	equal "$(pmutool list --names software | head -n 1)" cpu-clock
	equal "$(pmutool list --names hw sw)" "$(pmutool list --names hardware software)"
	equal "$(pmutool list --names minor)" minor-faults
	run -0 --separate-stderr pmutool list --names nothing-like-it
	equal "$output" ''
	contains "$stderr" 'no PMU or event matches'
}

@test "units and parameters show, and one bad file hides nothing else" {
	odd_tree
	run -0 --separate-stderr pmutool list --sysroot t odd
	contains "$output" 'bad=bits (malformed)' 0x11,config1=0x2 MiB 'scale 0.5' 'a level' 'per package' \
		'needs core=' 'events/junk is malformed'
	contains "$stderr" 'PMU typeless is left out'
	equal "$(pmutool list -j --sysroot t odd | jq -c '.pmus[0].events | [.[0].config1, .[0].scale, .[0].unit,
		(.[1] | has("error")), .[2].parameters]')" '["0x2",0.5,"MiB",true,["core"]]'
}

@test "hostile names stay text, in any locale" {
	make_pmu t $'p\e[2J' 20 $'events/"a\xff\xc3\xa9=config=1' $'format/x\xff=config:0'
	for LC_ALL in C C.UTF-8; do
		run -0 timeout 20 pmutool list --sysroot t 'p*'
		contains "$output" 'p\x1b[2J' '"a\xff'
		lacks "$output" $'\e'
	done
	equal "$(pmutool list -j --sysroot t 'p*' | jq -ac '.pmus[0].events[0].name')" '"\"a\ufffd\u00e9"'
}

@test "tracepoints are listed on request" {
	make_pmu t tracepoint 2
	run -0 pmutool list --sysroot t tracepoint
	contains "$output" 'not mounted'
	put t/sys/kernel/tracing/events/sched/sched_switch/id 300
	put t/sys/kernel/tracing/events/ftrace/no_id/format ''
	equal "$(pmutool list --sysroot t --names tracepoint)" sched:sched_switch
	equal "$(pmutool list --sysroot t -j 'sched:*' | jq -r '.pmus[0].events[0].config')" 0x12c
}

@test "libpfm4's spellings work" {
	needs_x86 "libpfm4 has the x86 tables only on x86"
	# The vendor's names are listed only beside a core PMU.
	if [[ -d /sys/bus/event_source/devices/cpu ]]; then
		local with_core=(env)
	else
		needs_unshare -m
		# Newer releases of libpfm4 know a PMU by this file.
		make_pmu t cpu 4 perf_event_mux_interval_ms=4
		# shellcheck disable=SC2016 # The inner shell expands it.
		local with_core=(unshare -m sh -c 'mount --bind t/sys/bus /sys/bus && exec "$@"' -)
	fi
	# They are listed only where no vendor table is for the processor, but always taken.
	export LIBPFM_FORCE_PMU=skl PMUTOOL_TABLES=$FIXTURES/tables
	run -0 "${with_core[@]}" pmutool list -j 'INST_RETIRED:ANY_P'
	equal "$(jq -r '.vendor[0].config' <<<"$output")" 0xc0
	matches "$(jq -r '.vendor[0].description' <<<"$output")" '[Ii]nstructions'
	run "${with_core[@]}" pmutool conflicts -j -e inst_retired:any_p:u
	equal "$(jq -r '.pmus[0].events[0].config' <<<"$output")" 0xc0
}

@test "a capture lists as the machine does, and replaces nothing" {
	run -0 pmutool list --capture 'a[b]/c'
	equal "$(pmutool list -j --sysroot 'a[b]/c' | jq .pmus)" "$(pmutool list -j | jq .pmus)"
	equal "$(pmutool cpumask -j --sysroot 'a[b]/c')" "$(pmutool cpumask -j)"
	run -2 pmutool list --capture 'a[b]/c'
	contains "$output" 'already there'
	equal "$(ls -A 'a[b]/c')" $'proc\nsys'
}

@test "a capture leaves out the machine's serial number" {
	put t/proc/cpuinfo $'processor\t: 0\nSerial\t\t: 10000000abcdef01\nModel\t\t: Serial Board\nserial : 77'
	run -0 pmutool list --sysroot t --capture c
	equal "$(<c/proc/cpuinfo)" $'processor\t: 0\nModel\t\t: Serial Board'
}

@test "list opens no event" {
	strace -o trace -e trace=perf_event_open,execve "${PLAIN_BUILD:-$BUILD}/pmutool" list >/dev/null
	contains "$(<trace)" execve
	lacks "$(<trace)" perf_event_open
}

@test "bad usage and a full disk are errors" {
	run -2 pmutool list --model power7
	contains "$output" "no model 'power7'" 'did you mean power8'
	run -2 pmutool list --sysroot nowhere
	contains "$output" nowhere --capture
	run -2 pmutool list --json --names
	run -2 pmutool list --capture x cycles
	run -2 pmutool list --no-such
	run -2 sh -c 'pmutool list >/dev/full'
	contains "$output" 'No space left'
	run -2 sh -c 'pmutool list >&-'
}

@test "the top level helps" {
	run -0 pmutool --version
	matches "$output" '^pmutool [0-9]+\.[0-9]+'
	run -0 pmutool --help
	contains "$output" list stat conflicts cpumask ebb-run report
	run -0 pmutool help list
	contains "$output" --capture
	run -2 pmutool
	run -2 pmutool stats
	contains "$output" 'did you mean stat?'
	run -2 pmutool --json list
	contains "$output" 'put options after it'
	run -2 pmutool recrod
	contains "$output" 'did you mean record?'
}
