# shellcheck shell=sh disable=SC2154
# machines: power9 centriq
# hardware: x86 arm64 power
# options: --file tests/programs/tangle/judge

# judged PROGRAM LEAST_WHOLE OPTION...
judged() {
	program=$1 least=$2
	shift 2
	requires "$program"
	[ "$2" != ebb ] || requires ebb
	run taskset 1 pmutool record -q --all-user --no-inline -o out.folded "$@" "$program" 40 seen
	equal "$status" 0
	sh "$FILES/judge" seen out.folded >verdict
	read -r samples whole wrong <verdict
	at_least "$samples" 500 samples
	at_least "$whole" "$least" "% whole"
	at_most "$wrong" 0.1 "% wrong"
}

blocked_before() {
	requires root
	stuck "$1" &
	stuck=$!
	until [ -e ready ] && grep -q '^State:.S' "/proc/$stuck/status"; do sleep 0.05; done
	run pmutool record -q --wall --all-user --no-inline -p "$stuck" --timeout 50 -o out.folded
	kill "$stuck"
	match "$(cat out.folded)" '^[^[]*;main;roomy;wait_for_lock;wait_in_set;[^;]*;\[blocked'
}

# The kernel's chain has a part for each interrupt, and each part starts with a doubtful LR.
under_interrupts() {
	requires root
	# shellcheck disable=SC2016 # The inner shell expands it.
	run pmutool record -q --backend perf -e cpu-clock -F 20000 -g --no-inline -o out.folded \
		sh -c 'for i in $(seq 40); do ls /sys/class >/dev/null; done'
	equal "$status" 0
	grep -E ';(rcu_do_batch|rcu_core|rcu_cblist_dequeue|file_free_rcu)[; ]' out.folded >soft || fail "no softirq"
	equal "$(grep -vE 'softirq' soft)" ''
	equal "$(grep -E ';(kmem_cache_free|unmap_page_range|filemap_map_pages|copy_page);\1[; ]' out.folded)" ''
}

check "clang's stacks agree with the program's own record" \
	judged tangle-clang 99 --backend perf -e cpu-clock -c 30011 -g
check "so do gcc's, from the kernel's chain" \
	judged tangle 98 --backend perf -e cpu-clock -c 30011 --call-graph fp
check "a thread that was blocked before we came has its whole stack" blocked_before read
check "and has the caller that only the link register showed" blocked_before syscall
case $VM_MACHINE in
power*)
	check "clang's back chains agree with the record" judged tangle-clang 98.5 --backend ebb -c 20011 -g
	check "an interrupt in the kernel lies on top of what it stopped" under_interrupts
	;;
esac
