#!/usr/bin/env bats
# The vendor tables: made-up ones in tests/fixtures/tables, and then the real ones.
# shellcheck disable=SC2154 # bats sets stderr.
load common

export PMUTOOL_TABLES=$FIXTURES/tables

# code ARG...: config and config1 of each event, as conflicts resolves them.
code() {
	pmutool conflicts -j "$@" | jq -r '[.pmus[].events[] | "\(.config) \(.config1)"] | join(", ")'
}

names() {
	pmutool conflicts -j "$@" | jq -r '[.pmus[].events[].event] | join(" ")'
}

# intel_tree MODEL STEPPING
intel_tree() {
	make_pmu t cpu 4 format/event=config:0-7 format/umask=config:8-15
	put t/proc/cpuinfo "$(printf 'processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: %s\nmodel name\t: 9\nstepping\t: %s' "$@")"
}

# own_table TEXT: a copy of the made-up tables, with that as one more file of tiny.
own_table() {
	cp -r "$FIXTURES/tables" own
	printf '%s' "$1" >own/x86/tiny/more.json
	export PMUTOOL_TABLES=own
}

@test "a table's fields become the encoding, and terms and modifiers may follow" {
	equal "$(code --model tiny widget.turns)" '0x312 0x0'
	equal "$(code --model tiny WIDGET.IDLE)" '0xa840312 0x0'
	equal "$(code --model tiny far.reads:u)" '0x1b7 0x8001'
	equal "$(code --model tiny inst_retired.any)" '0xc0 0x0'
	equal "$(code --model tiny cpu/widget.turns,cmask=2/k)" '0x2000312 0x0'
	equal "$(code --model tiny widget.turns/cmask=2/)" '0x2000312 0x0'
	equal "$(code --model small gear_shifts)" '0x41 0x0'
}

@test "the CPU's id picks the table, in a capture too" {
	intel_tree 241 3
	equal "$(code --sysroot t widget.turns)" '0x312 0x0'
	pmutool list --sysroot t --capture saved
	equal "$(code --sysroot saved widget.turns)" '0x312 0x0'
	intel_tree 241 4
	run -2 pmutool conflicts --sysroot t widget.turns
	contains "$output" 'no vendor table is for this processor, GenuineIntel-6-F1-4'
	# This tree was captured before there were tables. Its MIDR is a later revision than the map's.
	equal "$(code --sysroot "$FIXTURES/centriq" gear_shifts)" '0x41 0x0'
}

@test "big and little cores each have their own table" {
	make_pmu t armv8_big 10 cpus=0 format/event=config:0-15
	make_pmu t armv8_little 11 cpus=1 format/event=config:0-15
	put t/proc/cpuinfo "$(printf 'processor\t: %s\nCPU implementer\t: 0x41\nCPU variant\t: 0x0\nCPU part\t: %s\nCPU revision\t: 1\n\n' 0 0xd08 1 0xd07)"
	equal "$(names --sysroot t gear_shifts)" armv8_little/GEAR_SHIFTS/
}

@test "an uncore event is scaled, and added up over its PMU's instances" {
	needs_kernel cpus
	intel_tree 240 0
	local pmu
	# The software PMU's event 4 counts migrations; the umask lands where it does no harm.
	for pmu in uncore_imc_0 uncore_imc_1 uncore_imc_free_running_0; do
		make_pmu t $pmu 1 cpumask=0 format/event=config:0-7 format/umask=config1:0-7
	done
	equal "$(names --sysroot t unc_m_lines)" 'uncore_imc_0/UNC_M_LINES/ uncore_imc_1/UNC_M_LINES/'
	equal "$(code --sysroot t imc_1/unc_m_lines/)" '0x4 0xf'
	run -0 pmutool stat --sysroot t -a -j -e unc_m_lines true
	equal "$(jq -c '[.event, .unit, (."counter-value" | tonumber % 64)]' <<<"$output")" '["unc_m_lines","Bytes",0]'
}

@test "a chip's events go by its PMU's name and identifier" {
	make_pmu t acme_die3_mesh0 20 cpumask=0 format/event=config:0-7 identifier=b2ff
	make_pmu t acme_die3_mesh1 21 cpumask=0 format/event=config:0-7 identifier=c3ff
	equal "$(pmutool conflicts -j --sysroot t mesh_hops | jq -c '[.pmus[].pmu]')" '["acme_die3_mesh0"]'
}

@test "an event whose PMU is missing says so" {
	intel_tree 240 0
	run -2 pmutool conflicts --sysroot t unc_m_lines
	contains "$output" 'the PMU uncore_imc, which is not here'
	run -2 pmutool conflicts --sysroot t widget.idle
	contains "$output" x86/tiny/pipeline.json "no term 'cmask'"
}

@test "list shows topics and descriptions" {
	run -0 pmutool list --model tiny vendor
	matches "$output" 'pipeline:.*WIDGET.TURNS  0x312.*Turns of the widget.*uncore memory:.*UNC_M_LINES  event=0x4,umask=0xf  on uncore_imc'
	contains "$output" 'The old name of WIDGET.TURNS; deprecated'
	lacks "$output" backwards
	contains "$(pmutool list -v --model tiny widget.turns)" backwards 'counters: 0,1' 'errata: TINY7'
	equal "$(pmutool list -j --model tiny 'uncore mem*' | jq -c '.vendor | map([.name, .topic, .pmu, .scale, .config])')" \
		'[["UNC_M_LINES","uncore memory","uncore_imc",64,null]]'
	equal "$(pmutool list -j --model small gear | jq -c '.vendor[0] | [.description, .long_description]')" \
		'["Changes of gear","On this core, reverse counts twice."]'
}

@test "list --search wants every word, in a name or a description" {
	equal "$(pmutool list --names --model tiny --search BACKWARDS)" WIDGET.TURNS
	equal "$(pmutool list --names --model tiny --search 'slowed widget')" WIDGET.IDLE
	equal "$(pmutool list --names --model tiny --search widget --search old)" WIDGET.SPINS
	equal "$(pmutool list --names --model tiny --search widget '*idle')" WIDGET.IDLE
	equal "$(pmutool list --names --model tiny --search 'waited for')" major-faults
	run -0 --separate-stderr pmutool list --model tiny --search gadget
	equal "$output" ''
	contains "$stderr" 'no PMU or event matches'
	run -2 pmutool list --search ' '
}

@test "list names a raw code" {
	equal "$(pmutool list --names --model tiny r312 | xargs)" 'WIDGET.SPINS WIDGET.TURNS'
	equal "$(pmutool list --names --model tiny r0xa840312)" WIDGET.IDLE
	equal "$(pmutool list --names --model power9 r300fc)" cpu/dTLB-load-misses/
	equal "$(pmutool list --names --model tiny r1b7)" ''
}

@test "list --models has the built-in ones and the tables' folders" {
	run -0 pmutool list --models -j
	equal "$(jq -c '.models[] | select(.name == "tiny" or .name == "power9") | [.events, .metrics, .plans]' <<<"$output" | xargs)" \
		'[0,0,true] [6,1,false]'
	contains "$(pmutool list --models --names)" small centriq-l2
	matches "$(pmutool list --models)" 'tiny +6 +1'
}

@test "a wrong name suggests a near one, and the search" {
	run -2 pmutool conflicts --model tiny widget.truns
	contains "$output" 'did you mean WIDGET.TURNS'
	run -2 pmutool conflicts --model tiny backwards
	contains "$output" "'pmutool list --model tiny --search backwards'"
	# shellcheck disable=SC2016 # It must stay unexpanded.
	run -2 pmutool conflicts --model tiny '$(reboot)'
	contains "$output" "--search WORD'"
}

@test "completion offers the tables' models and events" {
	equal "$(pmutool __complete list --model tin | xargs)" 'words tiny'
	unset PMUTOOL_TABLES
	equal "$(pmutool __complete conflicts --model tiny --tables "$FIXTURES/tables" widget.t | xargs)" \
		'pieces widget.tURNS Turns of the widget'
	contains "$(pmutool __complete conflicts --tables "$FIXTURES/tables" --model tiny cpu/FAR)" cpu/FAR.READS/
}

@test "one bad entry hides no other, and each gives its file and cause" {
	own_table '[{"EventName": "first", "EventCode": "1"},
		{"EventName": "worded", "EventCode": "three"},
		{"EventName": "wide", "EventCode": "4", "UMask": "0x100"},
		{"EventName": "register", "EventCode": "5", "MSRIndex": "0x999", "MSRValue": "1"},
		{"EventName": "codeless"}, {"ArchStdEvent": "nothing"}, 7,
		{"EventName": "last", "EventCode": 9}]'
	equal "$(code --model tiny first) $(code --model tiny last) $(code --model tiny widget.turns)" '0x1 0x0 0x9 0x0 0x312 0x0'
	local pair
	for pair in "worded/EventCode is 'three'" 'wide/too wide' 'register/MSRIndex 0x999' 'codeless/no EventCode'; do
		run -2 pmutool conflicts --model tiny "${pair%%/*}"
		contains "$output" x86/tiny/more.json "${pair#*/}"
	done
	run -0 --separate-stderr pmutool list --model tiny
	contains "$output" "EventCode is 'three'"
	contains "$stderr" 'more.json: entry 6: ArchStdEvent' 'more.json: entry 7: it is not an object'
}

@test "a file that is not JSON gives its line, and hides no other file" {
	own_table $'[{"EventName": "first", "EventCode": "1"},\n{"EventName": "torn", "EventCode" "2"},\n{}]'
	equal "$(code --model tiny widget.turns)" '0x312 0x0'
	run -2 pmutool conflicts --model tiny torn
	contains "$output" x86/tiny/more.json:2:
	printf '[]\n[{"EventName": "joined", "EventCode": "1"}]\n' >own/x86/tiny/more.json
	run -2 pmutool conflicts --model tiny joined
	contains "$output" 'more.json:2: there is text after'
}

@test "a map is read as spreadsheets save it, or its fault is named" {
	own_table '[]'
	intel_tree 240 0
	local map
	for map in $'"Family-model","Version"\r\n"GenuineIntel-6-F0","v1","tiny","core"\r\n,,,\r' \
		' GenuineIntel-6-F0 , v1, tiny , core' '"GenuineIntel-6-[0F]{1,2}",v1,tiny'; do
		echo "$map" >own/x86/mapfile.csv
		equal "$(code --sysroot t widget.turns)" '0x312 0x0'
		run -0 --separate-stderr pmutool list --sysroot t vendor
		equal "$stderr" ''
	done
	for map in 'GenuineIntel-6-F0;v1;tiny;core|mapfile.csv:1: the line is not' \
		'((.{99}){99}){99},v1,tiny,core|limit of 4096' 'GenuineIntel-6-F0,v1,tinny,core|mapfile.csv needs a line'; do
		echo "${map%|*}" >own/x86/mapfile.csv
		run -2 pmutool conflicts --sysroot t -M no_such_group
		contains "$output" "${map#*|}"
	done
}

@test "a table's own regular expressions have the limits of all others" {
	own_table '[{"EventName": "greedy", "EventCode": "1", "Compat": "((a{99}){99}){99}"},
		{"MetricName": "picky", "MetricExpr": "faults * strcmp_cpuid_str(a\\{9999\\})"}]'
	run -2 pmutool conflicts --model tiny greedy
	contains "$output" 'more.json: entry 1:' 'limit of 4096'
	run -2 pmutool conflicts --model tiny -M picky
	contains "$output" 'limit of 4096'
}

@test "a file that is cut short, oversized or not text hides no other" {
	own_table '[{"EventName": "first", "EventCode": "1"},'
	truncate -s 17M own/x86/tiny/huge.json
	printf '\177ELF\0\0\0' >own/x86/tiny/binary.json
	{ echo '[' && yes '{},' | head -n 300000; } >own/x86/tiny/crowded.json
	mkfifo own/x86/tiny/pipe.json
	echo '(((,v1,tiny,core' >>own/x86/mapfile.csv
	run -0 --separate-stderr timeout 20 pmutool list --model tiny --names vendor
	contains "$output" WIDGET.TURNS
	contains "$stderr" 'more.json:1: the file is cut short' 'huge.json is larger than' 'binary.json is not text' \
		'pipe.json is missing, or is not a plain file' x86/mapfile.csv:3: \
		'crowded.json passes the limit'
}

@test "a newer kernel's field is not passed over in silence" {
	own_table '[{"EventName": "new", "EventCode": "1", "ExtraMask": "0x2", "Remark": "words"}]'
	run -0 pmutool conflicts --model tiny new
	contains "$output" 'warning: new: its field ExtraMask is unknown'
}

@test "a table's text stays text" {
	own_table '[{"EventName": "a\u001b[2Jb", "EventCode": "1", "BriefDescription": "c\u001b[2Jd"}]'
	run -0 pmutool list --model tiny more
	contains "$output" 'a\x1b[2Jb' 'c\x1b[2Jd'
}

@test "--tables refuses what is no folder of tables" {
	run -2 pmutool list --tables nowhere
	contains "$output" nowhere 'No such file'
	run -2 pmutool list --tables "$FIXTURES/tables/x86"
	contains "$output" 'has no folder x86' pmu-events/arch
	run -2 pmutool list --tables "$FIXTURES/tables/x86/mapfile.csv"
	contains "$output" 'not an index'
}

@test "a damaged index gives no wrong code" {
	"$BUILD/compile-tables" "$FIXTURES/tables" >index
	equal "$(code --tables index --model tiny far.reads)" '0x1b7 0x8001'
	LC_ALL=C sed 's/offcore_rsp=0x8001/offcore_rsp=0x8002/' index >changed
	run -2 pmutool conflicts --tables changed --model tiny far.reads
	contains "$output" 'changed is damaged'
	equal "$(code --tables changed --model tiny widget.turns)" '0x312 0x0'
	head -c -1 index >short
	run -2 pmutool list --tables short
	contains "$output" 'short is damaged'
	{ head -c 16 index && printf '\177' && tail -c +18 index; } >newer
	run -2 pmutool list --tables newer
	contains "$output" 'another release'
}

@test "without the tables all else works, and an unknown name says how to get them" {
	unset PMUTOOL_TABLES
	cp "$BUILD/pmutool" .
	./pmutool conflicts --model power9 cycles r300fc
	run -2 ./pmutool conflicts --sysroot "$FIXTURES/power9" PM_CMPLU_STALL
	contains "$output" 'not installed' 'make deps' --tables
	run -2 ./pmutool list --model haswell
	contains "$output" 'not installed'
}

# What each core event's code should be, worked out from the JSON with no help from pmutool.
# shellcheck disable=SC2016 # It is jq's.
EXPECTED='
	def number: split(",")[0] | ascii_downcase | if startswith("0x")
		then .[2:] | explode | reduce .[] as $c (0; . * 16 + $c - if $c > 96 then 87 else 48 end)
		else tonumber end;
	def hex: if . < 16 then "0123456789abcdef"[.:. + 1] else (. / 16 | floor | hex) + (. % 16 | hex) end;
	def plain: ascii_downcase | sub("^0x0*"; "") | if . == "" then "0" else . end;
	def at($field; $bit): (.[$field] // "0" | number) * pow(2; $bit);
	def x86: {"INST_RETIRED.ANY": 192, "CPU_CLK_UNHALTED.THREAD": 60, "CPU_CLK_UNHALTED.THREAD_ANY": 2097212}[.EventName] //
		(at("EventCode"; 0) as $code | $code % 256 + ($code / 256 | floor) * pow(2; 32) + at("UMask"; 8) +
		at("EdgeDetect"; 18) + at("AnyThread"; 21) + at("Invert"; 23) + at("CounterMask"; 24)) | hex;
	(map(select(.EventName)) | INDEX(.EventName)) as $standard | inputs[] |
	($standard[.ArchStdEvent // ""] // {}) + . | select(.EventName and (.Unit | not)) |
	"\(.EventName) 0x\(if $x86 then x86 else .EventCode | plain end) 0x\(.MSRValue // "0" | plain)"'

@test "every core event of eight processors resolves to its published code" {
	local source=${TABLES:-${XDG_CACHE_HOME:-$HOME/.cache}/pmutool/pmu-events} folder
	needs_tables
	[[ -d $source ]] || skip "the vendor tables' source is not in $source"
	unset PMUTOOL_TABLES
	jq -s add "$source"/arm64/*.json >standard
	for folder in powerpc/power{8,9,10} x86/{skylakex,icelakex,sapphirerapids,amdzen3} arm64/arm/neoverse-n1; do
		find "$source/$folder/" -name '*.json' ! -name 'uncore*' ! -name '*metric*' -print0 |
			xargs -0 jq -r --argjson x86 "$([[ $folder == x86/* ]] && echo true || echo false)" "$EXPECTED" standard | sort >expected
		(($(wc -l <expected) > 100))
		cut -d ' ' -f 1 expected >names
		run --separate-stderr pmutool conflicts -j --model "${folder##*/}" @names
		((status != 2)) || fail "$stderr"
		jq -r '.pmus[].events[] | select(.companion | not) | "\(.event) \(.config) \(.config1)"' <<<"$output" | sort >got
		diff -u expected got
	done
}
