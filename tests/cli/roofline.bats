#!/usr/bin/env bats
# The groups roofline and energy, on made-up machines, against values worked out by hand.
# shellcheck disable=SC2016,SC2154,SC2191 # jq has variables too, and the files are NAME=TEXT.
load stat.bash

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	needs_tables
}

PMUS=t/sys/bus/event_source/devices
X86=(cpumask=0 format/event=config:0-7 format/umask=config:8-15)

# Billions of instructions of Intel's eight kinds, each of which any unit mask with its bit counts.
# Those up to 256 bits are 3 + 5 + 2 x 7 + 4 x 11 + 4 x 13 + 8 x 17 = 254 billion operations, and
# the other two are 8 x 19 + 16 x 23 = 520 billion.
AVX=(cpu{,_core}:{0x1c7/0x1ff=3,0x2c7/0x2ff=5,0x4c7/0x4ff=7,0x8c7/0x8ff=11,0x10c7/0x10ff=13,0x20c7/0x20ff=17}e9)
AVX512=(cpu:{0x40c7/0x40ff=19,0x80c7/0x80ff=23}e9)
# 1 + 2 x 10 + 4 x 100 + 8 x 1000 = 8421 billion.
POWER=(cpu:{0x45050=1,0x4d052=10,0x45052=100,0x4d054=1000}e9)

machine() {
	rm -rf t
	cp -R "$FIXTURES/$1" t
}

# x86 FIXTURE FAMILY MODEL [STEPPING]: that fixture's PMUs, under another id.
x86() {
	machine "$1"
	sed -i -E "s/^(cpu family\s*:).*/\1 $2/; s/^(model\s*:).*/\1 $(($3))/; s/^(stepping\s*:).*/\1 ${4-0}/" t/proc/cpuinfo
}

# neoverse PART [VECTOR_BYTES]
neoverse() {
	machine centriq
	sed -i "s/0xd07/$1/" t/proc/cpuinfo
	[[ -z ${2-} ]] || put t/proc/sys/abi/sve_default_vector_length "$2"
}

# pmus 'NAME...' [FILE=TEXT]...
pmus() {
	local name
	for name in $1; do make_pmu t "$name" $((100 + ++types)) "${@:2}"; done
}

# in_mib NAME TERMS: the files of an event that the kernel scales from lines to MiB.
in_mib() {
	FILES+=("events/$1=$2" "events/$1.scale=6.103515625e-5" "events/$1.unit=MiB")
}

# values METRICS [PMU:CONFIG[/MASK]=COUNT]...: over two seconds, on one line.
values() {
	metric-values t "$BUILD/pmu-events.index" "$1" 2 "${@:2}" | paste -sd' '
}

@test "gflops weighs each of Intel's vector widths" {
	for model in 0x3d 0x5e 0xa5; do
		x86 skylake 6 $model
		equal "$model $(values gflops "${AVX[@]}")" "$model gflops=127"
	done
	# The table of Skylake-SP gives its event for 8 elements the unit mask of that for 4.
	for stepping in 4 7; do
		x86 skylake 6 0x55 $stepping
		equal "$(values gflops "${AVX[@]}" "${AVX512[@]}")" gflops=387
		bit=1
		for width in 1 1 2 4 4 8 8 16; do
			equal "$(values gflops "cpu:$((bit << 8 | 0xc7))/$((bit << 8 | 0xff))=2e9")" "gflops=$width"
			bit=$((bit * 2))
		done
	done
	for model in 0x6a 0x7e 0x8c 0xa7 0x8f 0xcf 0xad; do
		x86 icelake 6 $model
		equal "$model $(values gflops "${AVX[@]}" "${AVX512[@]}")" "$model gflops=387"
	done
	for model in 0xaf 0xb6; do
		x86 icelake 6 $model
		equal "$(values gflops cpu:0x3c8=6e9)" gflops=3
	done
}

@test "a hybrid machine has a total only if all its cores count FLOPs" {
	for model in 0xaa 0xbd; do
		x86 alderlake 6 $model
		equal "$(values gflops "${AVX[@]}" cpu_atom:0x3c8=6e9)" 'gflops=130 gflops[cpu_core]=127 gflops[cpu_atom]=3'
	done
	pmus cpu_lowpower cpus=1 "${X86[@]:1}"
	contains "$(values gflops "${AVX[@]}" cpu_{atom,lowpower}:0x3c8=6e9)" 'gflops=133 '
	machine alderlake
	matches "$(values gflops "${AVX[@]}")" '^gflops: the Atom cores have no event .* gflops\[cpu_core\]=127$'
}

@test "gflops on Zen, POWER and Neoverse" {
	while read -r family model config; do
		x86 zen3 "$family" "$model"
		equal "$(values gflops "cpu:$config=6e9")" gflops=3
	done <<-END
		25 0x01 0xff03
		25 0x11 0x1f03
		26 0x02 0x0f03
	END
	machine power9
	equal "$(values gflops "${POWER[@]}")" gflops=4210.5
	machine power10
	contains "$(values roofline "${POWER[@]}" cpu:0x1000e=8e9)" 'gflops=4210.5 mma_rate=4'
	# 2 billion fixed operations, and 10 billion for each 128 bits of an SVE vector.
	while read -r part wanted bytes; do
		neoverse "$part" "$bytes"
		equal "$(values gflops 'armv8*:0x80c1=2e9' 'armv8*:0x80c0=10e9')" "gflops=$wanted"
	done <<-END
		0xd40 11 32
		0xd40 6 16
		0xd49 6 16
		0xd4f 6 16
	END
}

@test "dram_bandwidth adds up Intel's memory controllers, and takes no line twice" {
	# Two controllers each read 3 and write 1 billion lines: 2 x 4 x 64 bytes in 2 seconds.
	machine sapphirerapids
	FILES=()
	in_mib cas_count_read event=0x05,umask=0xcf
	in_mib cas_count_write event=0x05,umask=0xf0
	pmus 'uncore_imc_0 uncore_imc_1' "${X86[@]}" "${FILES[@]}"
	pmus uncore_imc_free_running_0 "${X86[@]}" events/dclk=event=0xff,umask=0x10
	equal "$(values roofline "${AVX[@]}" "${AVX512[@]}" 'uncore*:'{0xcf05=3e9,0xf005=1e9})" \
		'dram_bandwidth=256 flops_per_byte=1.51171875 gflops=387'

	x86 sapphirerapids 6 0xad
	pmus 'uncore_imc_0 uncore_imc_1' "${X86[@]}"
	equal "$(values dram_bandwidth 'uncore*:'{0xcf05=1e9,0xcf06=2e9,0xf005=0.25e9,0xf006=0.75e9})" dram_bandwidth=256

	x86 skylake 6 0x5e
	FILES=()
	in_mib data_reads event=0x01
	in_mib data_writes event=0x02
	pmus uncore_imc "${X86[@]}" "${FILES[@]}"
	equal "$(values dram_bandwidth uncore_imc:{1=3e9,2=1e9})" dram_bandwidth=128

	machine alderlake
	FILES=()
	in_mib data_total event=0xff,umask=0x10
	in_mib data_read event=0xff,umask=0x20
	in_mib data_write event=0xff,umask=0x30
	pmus 'uncore_imc_0 uncore_imc_1' "${X86[@]}"
	pmus 'uncore_imc_free_running_0 uncore_imc_free_running_1' "${X86[@]}" "${FILES[@]}"
	contains "$(values roofline "${AVX[@]}" 'uncore*:'{0x10ff=4e9,0x20ff=3e9,0x30ff=1e9})" \
		'dram_bandwidth=256 flops_per_byte: the Atom cores' 'flops_per_byte[cpu_core]=0.49609375'
}

@test "dram_bandwidth on Zen" {
	set -- amd_df cpumask=0 format/event=config:0-7,32-35,59-60 format/umask=config:8-15
	machine zen3
	pmus "$@"
	equal "$(values dram_bandwidth amd_df:0x3807/0xff3f=1e9)" dram_bandwidth=256
	# A Ryzen has two channels, so the other codes cannot be channels there.
	x86 zen3 25 0x21
	pmus "$@"
	contains "$(values dram_bandwidth)" 'only for EPYC 7003'
	for family in 25 26; do
		x86 zen3 $family 0x11
		pmus 'amd_umc_0 amd_umc_1' cpumask=0 format/event=config:0-7 format/rdwrmask=config:8-9
		equal "$(values dram_bandwidth 'amd_umc*:'{0x10a=3e9,0x20a=1e9})" dram_bandwidth=256
	done
}

# nest SCALE EVENT...: the two PMUs of bare metal share the events, which are numbered from 1.
nest() {
	local code=0 event pmu
	pmus 'nest_mcs01_imc nest_mcs23_imc' cpumask=0 format/event=config:0-62
	for event in "${@:2}"; do
		pmu=nest_mcs01_imc
		((code < 4)) || pmu=nest_mcs23_imc
		put "$PMUS/$pmu/events/$event" event=$((++code))
		put "$PMUS/$pmu/events/$event.scale" "$1"
	done
}

# hypervisor EVENT...: likewise, on two chips.
hypervisor() {
	local code=0 event
	pmus hv_24x7 cpumask=0 format/offset=config:32-63 format/chip=config:16-31 \
		interface/{sockets=1,chipspersocket=2,coresperchip=8}
	for event; do put "$PMUS/hv_24x7/events/$event" "offset=$((++code)),chip=?"; done
}

@test "dram_bandwidth on POWER is one figure, the same on bare metal and under PowerVM" {
	set -- PM_MCS{01,23}_128B_{RD,WR}_DISP_PORT{01,23}
	machine power9
	nest 256 "$@"
	# 8 events x 2 million x 256 x 64 bytes.
	equal "$(values dram_bandwidth 'nest*:0/0=2e6')" dram_bandwidth=131.072
	machine power9
	hypervisor "$@"
	equal "$(values roofline hv_24x7:0/0=1e6 cpu:0x45050=524.288e9)" \
		'dram_bandwidth=131.072 flops_per_byte=2 gflops=262.144'

	# Reads have the odd numbers: 4 x 4096 x (200,000 x 128 + 20,000 x 64) bytes.
	set -- PM_MCS_{128B_RD,64B_WR}_DATA_BLOCKS_MC{0,1,2,3}_CHAN01
	set -- "$1" "$5" "$2" "$6" "$3" "$7" "$4" "$8"
	machine power10
	nest 4096 "$@"
	equal "$(values dram_bandwidth 'nest*:'{1/1=2e5,0/1=2e4})" dram_bandwidth=220.20096
	machine power10
	hypervisor "$@"
	equal "$(values dram_bandwidth hv_24x7:{0x100000000/0x100000000=1e5,0/0x100000000=1e4})" dram_bandwidth=220.20096
}

@test "dram_bandwidth on Neoverse prefers the memory controller to the mesh" {
	neoverse 0xd4f 16
	pmus 'arm_cmn_0 arm_cmn_1' cpumask=0 format/type=config:0-15 format/eventid=config:16-26 \
		events/hnf_mc_reqs=type=5,eventid=0xd events/hnf_mc_retries=type=5,eventid=0xc
	equal "$(values dram_bandwidth 'arm_cmn*:'{0xd0005=5e9,0xc0005=1e9})" dram_bandwidth=256
	pmus 'ali_drw_21000 ali_drw_21080' cpumask=0 format/event=config:0-7 events/hif_{wr=event=1,rd=event=2,rmw=event=3}
	equal "$(values dram_bandwidth 'ali*:'{1=1e9,2=2e9,3=4e9})" dram_bandwidth=448
	pmus 'nvidia_scf_pmu_0 nvidia_scf_pmu_1' cpumask=0 format/event=config:0-31 \
		events/cmem_{rd_data=event=0x1a5,wr_total_bytes=event=0x1db}
	equal "$(values dram_bandwidth 'nvidia*:'{0x1a5=1e9,0x1db=5e9})" dram_bandwidth=37
}

# domain NAME CODE: RAPL counts in units of 2^-32 J.
domain() {
	pmus power cpumask=0 format/event=config:0-7 "events/energy-$1"{=event="$2",.unit=Joules,.scale=2.3283064365386962890625e-10}
}

@test "energy has the domains that the machine has" {
	machine zen3
	domain pkg 2
	matches "$(values energy power:2=$((300 << 32)))" \
		'^dram_energy: the PMU power has no domain for memory.* package_energy=300 package_power=150$'
	machine icelake
	domain pkg 2
	domain ram 3
	equal "$(values energy power:2=$((300 << 32)) power:3=$((40 << 32)))" \
		'dram_energy=40 dram_power=20 package_energy=300 package_power=150'
}

@test "gflops takes one bucket, but on POWER, where its four events need the same counter" {
	for model in skylake skylakex cascadelakex icelake icelakex tigerlake rocketlake alderlake sapphirerapids \
		emeraldrapids graniterapids sierraforest amdzen{3,4,5} neoverse-{v1,n2-v2} power{9,10,11}; do
		buckets=1
		[[ $model != power* ]] || buckets=4
		equal "$model $(pmutool conflicts -j --model "$model" -M roofline 2>/dev/null | jq -c '[.pmus[].buckets | length]')" \
			"$model [$buckets]"
	done
}

@test "every machine knows both groups, and says why it lacks a metric" {
	while read -r fixture metric reason; do
		case $fixture in
		n1) neoverse 0xd0c ;;
		*) machine "$fixture" ;;
		esac
		contains "$(pmutool list --metrics -j --sysroot t roofline energy |
			jq -r --arg name "$metric" 'first(.metrics[] | select(.name == $name)).reason')" "$reason"
	done <<-END
		n1 gflops neither their elements
		n1 flops_per_byte arm_cmn
		n1 dram_power Neoverse has no PMU for energy
		centriq gflops knows no events
		power8 gflops knows no events
		power9 dram_bandwidth hv_24x7
		power10 package_power POWER has no PMU for energy
		skylake dram_bandwidth uncore_imc
		icelake package_energy the module rapl
		zen3 dram_bandwidth amd_df
	END
}

@test "stat counts what it can of the groups, and gives the reasons for the rest" {
	needs_cpus
	# The PMU is the kernel's software one, so a joule is a tenth of a second on CPU 0.
	make_pmu t power 1 cpumask=0 format/event=config:0-7 events/energy-pkg{=event=0,.unit=Joules,.scale=1e-8}
	count --sysroot t -M roofline,energy --metric-only sleep 0.3
	near "$(rows 'select(.metric == "package_power")."metric-value"')" 10 2
	equal "$(rows 'select(.status == "not supported").metric')" 'dram_bandwidth flops_per_byte gflops dram_energy dram_power'
	run -0 pmutool stat --sysroot t -M gflops,dram_power true
	contains "$output" 'knows no events for floating-point' 'no domain for memory'
}
