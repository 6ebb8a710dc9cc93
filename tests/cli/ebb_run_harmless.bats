# The same scenarios run under EBB in the POWER guests.
load common
load backends

@test "every kind of exec is followed" { both every_exec; }
@test "every kind of child is followed" { both every_child; }
@test "an exec that fails, or that bypasses libc, does no harm" { both exec_that_fails_or_is_unseen; }
@test "a shell that execs survives" { both shell_that_execs; }
@test "a fork of 300 MB finishes, and both sides are sampled" { both big_fork; }
@test "_exit, SIGSEGV, SIGKILL and SIGILL leave a whole profile" { both sudden_ends; }
@test "threads are sampled, and can be cancelled" { both threads; }
@test "a thousand short threads leave nothing behind" { both short_threads; }
@test "closing every descriptor harms no file and stops nothing" { both closed_descriptors; }
@test "the environment and its LD_PRELOAD are the program's own" { both own_environment; }
@test "the program's signal handlers and masks are its own" { both own_signals; }
@test "no sleep is interrupted, and errno is kept" { both sleeps_and_errno; }
@test "full stacks and small alternate stacks do not overflow" { both small_stacks; }
@test "sampling outlasts jumps out of signal handlers" { both jumps_out_of_handlers; }
@test "libraries are named after a kill, and from two threads" { both libraries; }
@test "two libraries at one address keep their own samples" { BURN=0.12 both reloads 15; }
@test "a loop as long as the period does not lock on" {
	needs_perf_events
	BURN=0.12 under perf lockstep 1000000 15
}

@test "nor does it under the timer" { BURN=0.25 under timer lockstep 20000000 25; }
@test "stacks are whole without frame pointers" { both stacks; }
@test "a daemon outlives the launcher" { both daemon; }
@test "the program outlives a killed launcher" { both outlives orphan; }
@test "a thousand threads leave memory flat" { under timer stays_flat 'family many_threads' 100 1000; }
@test "a paused region is not sampled" { under timer pauses; }
@test "a program that overwrites the shared memory harms only its profile" { under timer scribbles; }
@test "the user's handler is called, and errno kept" { under timer handler; }

@test "programs that cannot load the agent run as usual, and are named" {
	needs_root
	under timer unreachable_programs
}
