# The agent's footprint, and what a profile covers. The same scenarios run under EBB in a guest.
load common
load backends
load ../support/footprint.sh

@test "a tight limit on address space is the program's to use" { both tight_address_space; }
@test "mlockall() locks none of the agent's memory" { both locked_memory; }

@test "a program may use seven eighths of its mappings" {
	local most
	most=$(</proc/sys/vm/max_map_count)
	((most < 200000)) || skip "needs another system setting: vm.max_map_count is too high to reach quickly"
	both few_mappings $((most / 20))
}

@test "a program behaves the same with every limit just above its needs" { both seeded_limits 1 2 3 4; }
@test "a program with an older dynamic linker runs, and is sampled or named" { both older_linker; }
@test "more binaries than descriptors are all named" { both many_binaries 64 0.02; }
@test "time in the kernel is covered, or is the stated gap" { BURN=0.4 both time_in_kernel; }
@test "a child that the agent cannot see is a gap" { BURN=0.15 both unseen_child; }
@test "a handler on an alternate stack is sampled, or is a gap" { BURN=0.15 both handler_on_alternate_stack; }
@test "a child of pidfd_spawn() is sampled" { both pidfd_child; }
@test "a profile with no samples guesses no cause" { both no_samples; }
