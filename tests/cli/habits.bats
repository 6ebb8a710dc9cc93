#!/usr/bin/env bats
# What users of perf, likwid and PAPI type: it works as it does there, or the error says what to type.
load record

# refused STATUS HINT ARG...: pmutool ends with that status, and its hint holds that text.
refused() {
	run "-$1" pmutool "${@:3}" </dev/null
	contains "$(sed -n '/^ *hint: /,$p' <<<"$output" | tr -s ' \n' ' ')" "$2"
}

# Two functions of 90 and 9 samples under main, and one of a single sample.
make_profile() {
	printf '%s\n' 'main;heavy 90' 'main;light 9' 'main;rare 1' >p.folded
}

# encoding MODEL EVENTS: as perf would be given them.
encoding() {
	pmutool conflicts --model "$1" --emit perf -e "$2"
}

@test "record takes perf's options for what is always so, and the profile is whole" {
	needs_perf_events
	pmutool record -q -BNPz --no-bpf-event -k 1 -k mono --clockid=CLOCK_MONOTONIC -o p.pb.gz split 0.1
	gzip -t p.pb.gz
	pmutool report -f p.pb.gz -o out.json
	equal "$(hottest out.json)" 'split heavy'
	run -125 pmutool record -k realtime -o q.pb.gz true
	contains "$output" monotonic
	run -125 pmutool record -z -o q.json true
	contains "$output" 'only pprof'
	equal "$(echo q.*)" 'q.*'
}

@test "record --per-thread leaves out later processes, as in perf" {
	needs_perf_events
	record sh -c 'split 0.1; true'
	holds 'any(.functions[]; .name == "heavy")'
	record --per-thread sh -c 'split 0.1; true'
	holds 'all(.functions[]; .name != "heavy")'
}

@test "record -T keeps the times, --sample-cpu the CPUs and --off-cpu the waits" {
	local cpu
	cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
	record --backend timer -T split 0.1
	holds 'has("timeline")'
	taskset -c "$cpu" pmutool record -q --backend timer --sample-cpu -o p.pb.gz split 0.1
	matches "$(pmutool report p.pb.gz --sort cpu)" "100\.0% .* $cpu\$"
	needs_kernel kernel
	record --off-cpu sleep 0.1
	holds '[.waits[].total_ns] | add > 50e6'
}

@test "--sort takes perf's names for its keys" {
	local pair
	make_profile
	for pair in symbol=function sym=function dso=module srcline=line pid=thread comm,dso,sym=comm,module,function; do
		equal "$(pmutool report p.folded -s "${pair%=*}")" "$(pmutool report p.folded -s "${pair#*=}")"
	done
	refused 2 'record -G' report p.folded -s comm,cgroup
	refused 2 --help report p.folded -s nonsense
}

# The functions in the table that report prints.
table_rows() {
	pmutool report p.folded -q "$@" | sed -n '/Self.*Function/,/^$/p; /Function, then/q' | grep -oE 'main|heavy|light|rare' | xargs
}

@test "report takes perf's -q, -n, --no-children and --percent-limit" {
	local option
	make_profile
	equal "$(table_rows --percent-limit 0)" 'heavy light rare main'
	equal "$(table_rows --percent-limit 9)" 'heavy light main'
	equal "$(table_rows --percent-limit 9.1 --no-children)" heavy
	equal "$(table_rows --no-children)" 'heavy light rare'
	run -0 pmutool report p.folded -q -n --no-children --percent-limit=5 --tree callees
	matches "$output" $'^\n? *Self +Samples +Function[^\n]*\n *90.0% [^\n]* 90 +heavy[^\n]*\n *9.0% [^\n]* 9 +light'
	lacks "$output" rare
	contains "$(pmutool report p.folded --no-children --percent-limit 95)" 'No row reaches 95%'
	seq -f 'f%g 1' 30 >many.folded
	equal "$(pmutool report many.folded --percent-limit 3 | grep -c '3\.3% ')" 30
	for option in -n --no-children --percent-limit=1; do
		refused 2 --help report p.folded "$option" -j
		refused 2 --help report --diff p.folded p.folded "$option"
	done
	refused 2 --help report p.folded --percent-limit 101
	refused 2 --help report p.folded --percent-limit nan
}

@test "top takes -E and --tui, and list takes perf's words for metrics" {
	local word
	for word in metric metrics metricgroup metricgroups; do
		equal "$(pmutool list --model power9 --names "$word")" "$(pmutool list --model power9 --names --metrics)"
	done
	run -0 pmutool list --model power9 sdt
	contains "$output" 'only perf'
	needs_perf_events
	run -0 pmutool top --tui -E 1 -n 1 -I 300 split 100
	equal "$(grep -cE '% .* (heavy|light) ' <<<"$output")" 1
	contains "$output" 'more, with'
}

@test "perf's other options get a hint with ours, in any of getopt's forms" {
	refused 125 'sizes its own buffers' record -m 8M true
	refused 125 'sizes its own buffers' record -gm,8M true
	contains "$output" "record has no option '-m'"
	refused 125 'sizes its own buffers' record -o -S --call-graph fp --out -W --mmap-pages=8 true
	refused 125 'only perf reads hardware traces' record -S true
	refused 125 'only perf filters branches' record --branch-filter any,u true
	refused 125 LBR record --call-graph lbr true
	refused 125 'pgrep -u' top -u root
	refused 125 'stat --per-thread' record -s true
	refused 125 'record -p' ebb-run --pid 1
	refused 125 '--all-user' top -K true
	refused 125 '-M transaction' stat -T true
	refused 2 '--sort process' report --task
	refused 2 '--tree callers' report -g graph,0.5,caller
	refused 2 '--comm NAME' report --comms=sh
	refused 2 '--names' list --raw-dump
}

@test "a value that perf or likwid would take is not just a command that is missing" {
	refused 125 'metrics to -M' stat -g FLOPS_DP true
	refused 125 'name some with -e' stat -g true
	refused 125 --regions stat -m true
	needs_perf_events
	refused 127 'only perf filters branches' record -j any,u true
	refused 127 '-I MS' top -d 2
	refused 127 --save stat record true
	refused 127 'pmutool report' stat report
	refused 127 PATH stat -e faults no-such-program
}

@test "perf's other commands get a hint" {
	refused 2 'report --annotate' annotate -i p.pb.gz
	refused 2 'report --diff' diff a b
	refused 2 '--format folded' script
	refused 2 'record -d' mem record
	refused 2 'only perf finds false sharing' c2c
	refused 2 'record --wall' lock contention
	refused 2 'record --wall' sched latency
	refused 2 'stat --function' probe
}

@test "every option that a hint offers exists" {
	local command option known
	known=$(for command in list stat conflicts record top report; do pmutool "$command" --help; done)
	sed -n '/^} habits\[\]/,/^};/p' "$ROOT/cmd/habits.c" | tr -d '\n\t' | sed 's/" *"//g; s/},/\n/g' |
		sed -E 's/.*", *"//' | grep -oE -e '--[a-z-]+' | sort -u >offered
	(($(wc -l <offered) > 30))
	while read -r option; do
		matches "$known" " ${option}[=[:space:][]"
	done <offered
}

@test "every option of the installed perf is taken, or has a hint of its own" {
	needs perf
	local command option answer missing='' count=0
	for command in record report stat top list; do
		pmutool __complete "$command" - | cut -f 1 >ours
		while read -r option; do
			# The sysroot keeps an option that is taken after all from starting a run.
			answer=$(pmutool "$command" "$option" --sysroot /nowhere 2>&1) || true
			[[ $answer == *hint:* && $answer != *--help* && $answer != *'did you mean'* ]] ||
				missing+=" $command:$option"
			count=$((count + 1))
		done < <(perf "$command" -h 2>&1 | grep -oE '^ {4,8}(-[A-Za-z], )?--[a-z_-]+' | grep -oE -e '-[A-Za-z_-]+' | grep -vxFf ours)
	done
	equal "$missing" ''
	((count > 100))
}

@test "any other bad option is named, safely, with the nearest" {
	refused 2 'did you mean --json?' report --jsn
	refused 2 'write --sort or --source' report --so function
	refused 2 --help report --json=1
	contains "$output" '--json takes no value'
	refused 125 --help stat --js -e
	contains "$output" '-e needs a value'
	refused 2 --help cpumask $'--\e[2J'
	lacks "$output" $'\e'
	equal "$(pmutool record -h)" "$(pmutool record --help)"
	equal "$(pmutool record -V)" "$(pmutool --version)"
	contains "$(pmutool record --usage)" '[--off-cpu]'
}

@test "PAPI's and likwid's names for cycles and instructions are those events" {
	local model
	for model in power9 skylakex; do
		equal "$(encoding "$model" PAPI_TOT_CYC,papi_tot_ins:u)" "$(encoding "$model" cycles,instructions:u)"
	done
	equal "$(encoding skylakex INSTR_RETIRED_ANY:FIXC0,CPU_CLK_UNHALTED_CORE:FIXC1,CPU_CLK_UNHALTED_REF:FIXC2)" \
		"$(encoding skylakex instructions,cycles,ref-cycles)"
	equal "$(encoding skylakex PAPI_REF_CYC)" "$(encoding skylakex ref-cycles)"
	equal "$(pmutool conflicts --model power9 --emit perf --metric x=PAPI_TOT_INS/PAPI_TOT_CYC)" \
		"$(pmutool conflicts --model power9 --emit perf --metric x=instructions/cycles)"
}

@test "likwid's core counter is dropped, and the row keeps its name" {
	equal "$(encoding power9 PM_RUN_CYC:PMC5,PM_INST_CMPL:PMC0:u)" "$(encoding power9 PM_RUN_CYC,PM_INST_CMPL:u)"
	needs_perf_events
	pmutool stat -x , -o rows -e page-faults:PMC0:u,page-faults:u true
	equal "$(cut -d , -f 3 rows | xargs)" 'page-faults:PMC0:u page-faults:u'
	equal "$(cut -d , -f 1 rows | uniq | grep -c '^[1-9]')" 1
}

@test "a name whose meaning would differ is refused, with the nearest of ours" {
	refused 2 '-e branch-misses' conflicts --model skylakex -e PAPI_BR_MSP
	refused 2 '-M gflops' conflicts --model skylakex -e PAPI_DP_OPS
	refused 2 papi_avail conflicts --model skylakex -e PAPI_CA_SNP
	refused 2 'did you mean L2_RQSTS.MISS' conflicts --model skylakex -e L2_RQSTS_MISS:PMC0
	refused 2 'name the PMU' conflicts --model skylakex -e UNC_M_CAS_COUNT.RD:MBOX0C0
	refused 2 'edge=1' conflicts --model skylakex -e UOPS_ISSUED.ANY:PMC0:EDGEDETECT
	refused 2 '-M energy' conflicts --model skylakex -e PWR_PKG_ENERGY:PWR0
	refused 2 '-M roofline' conflicts --model skylakex -M FLOPS_DP
	refused 2 'did you mean' conflicts --model power9 -e clock
}

@test "a likwid group file is answered with its events, which then work" {
	printf '%s\r\n' 'SHORT Cycles for each instruction' '' EVENTSET 'PMC4  PM_RUN_INST_CMPL' $'PMC5\tPM_RUN_CYC' '' \
		METRICS 'CPI PMC5/PMC4' >CPI.txt
	refused 2 '-e PM_RUN_INST_CMPL:PMC4,PM_RUN_CYC:PMC5 and each formula as --metric' conflicts --model power9 -e @CPI.txt
	equal "$(encoding power9 PM_RUN_INST_CMPL:PMC4,PM_RUN_CYC:PMC5)" "$(encoding power9 PM_RUN_INST_CMPL,PM_RUN_CYC)"
	refused 2 '-e @FILE' conflicts --model power9 -M CPI.txt
	printf 'EVENTSET\n' >empty.txt
	refused 2 '-e EVENTS' conflicts --model power9 -e @empty.txt
}
