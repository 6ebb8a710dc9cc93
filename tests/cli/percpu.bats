#!/usr/bin/env bats
# The view behind cpumask --percpu, on a made-up kernel. tests/unit/percpu.c covers the look-up.

load common

# words SIZE VALUE...: little-endian integers.
words() {
	local value i
	for value in "${@:2}"; do
		for ((i = 0; i < $1; i++)); do
			printf '%b' "\\x$(printf %x $((value >> 8 * i & 255)))"
		done
	done
}

# CPUs 0, 1 and 3, the last offline and with its area first. Each has a count, then a pointer.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	local cpus=tree/sys/devices/system/cpu base=0xffff888000000000
	put $cpus/possible 0-1,3
	put $cpus/present 0-1,3
	put $cpus/online 0-1
	mkdir -p $cpus/cpu0/node0 $cpus/cpu1/node1
	put tree/proc/kallsyms "0000000000000000 A __per_cpu_start
0000000000000000 A count
0000000000000008 A task
0000000000000010 A __per_cpu_end
ffff888000000000 D __per_cpu_offset
ffffffff82000000 D init_task"
	{
		printf '\177ELF\2\1\1\0\0\0\0\0\0\0\0\0'
		words 2 4 62 1 0
		words 8 0 64 0
		words 2 0 0 64 56 1 0 0 0
		words 8 1 120 $base 0 80 80 0
		words 8 $((base + 48)) $((base + 64)) 0 $((base + 32))
		words 8 7 $base 41 $base -3 $base
	} >tree/proc/kcore
	export PMUTOOL_SYSROOT=tree
}

@test "each possible CPU has a row, and the values are added up" {
	run -0 pmutool cpumask --percpu count
	equal "$(tr -s ' ' <<<"$output" | head -n 7)" "count: 8 bytes on each of 3 CPUs
CPU NODE OFFSET ADDRESS DISTANCE VALUE
0 0 0xffff888000000030 0xffff888000000030 - 41
1 1 0xffff888000000040 0xffff888000000040 0x10 -3
3* - 0xffff888000000020 0xffff888000000020 -0x20 7
sum 45
* offline"
	contains "$output" "the size is a guess"
}

@test "JSON has hex addresses and numeric values" {
	run -0 pmutool cpumask --percpu count+0/4 --json
	equal "$(jq -c '[.version, .symbol, .size, .size_guessed, .sum]' <<<"$output")" \
		'[1,"count+0/4",4,false,45]'
	equal "$(jq -c '.cpus[1] | [.cpu, .offset, .address, .value, .distance, .node]' <<<"$output")" \
		'[1,"0xffff888000000040","0xffff888000000040",-3,16,1]'
}

@test "addresses are shown in hex and not added up" {
	run -0 pmutool cpumask --percpu task
	matches "$output" '0xffff888000000038 +- +0xffff888000000000'
	lacks "$output" sum
}

@test "bytes that are no integer get addresses and no value" {
	run -0 pmutool cpumask --percpu count/16
	contains "$output" "16 bytes are not one number"
	lacks "$output" VALUE
}

@test "with no symbol, the layout stands alone" {
	run -0 pmutool cpumask --json --percpu
	equal "$(jq -c '[.symbol, .size, (.cpus | map(.cpu, .value))]' <<<"$output")" \
		'[null,16,[0,null,1,null,3,null]]'
}

@test "a malformed name is refused with the syntax" {
	for name in +4 count+ count/0 count/4x count/4+4; do
		run -2 pmutool cpumask --percpu "$name"
		contains "$output" "'$name' does not name a variable" "SYMBOL[.MEMBER][+OFF][/LEN]"
	done
}

@test "an unreadable kcore names privilege, or lockdown where that is on" {
	local drop=()
	((EUID)) || drop=(setpriv --bounding-set '-dac_override,-dac_read_search')
	"${drop[@]}" true || skip "needs a kernel feature: root may not drop a capability"
	chmod 0 tree/proc/kcore
	run -2 "${drop[@]}" pmutool cpumask --percpu count
	contains "$output" CAP_SYS_RAWIO
	put tree/sys/kernel/security/lockdown 'none integrity [confidentiality]'
	run -2 "${drop[@]}" pmutool cpumask --percpu count
	contains "$output" "lockdown forbids"
}

# watch EVENT: with the kernel kept out of it, since the addresses are made up.
watch() {
	strace -o trace -e trace=perf_event_open -e inject=perf_event_open:error=ENOENT \
		"${PLAIN_BUILD:-$BUILD}/pmutool" stat -x, -e "$1" true
}

@test "stat says when it has guessed a length" {
	run -0 watch percpu:count:w
	contains "$output" "percpu:count:w: its length, 8, is a guess" /LEN
	run -0 watch percpu:count/8:w
	contains "$output" percpu:count/8:w
	lacks "$output" guess
}
