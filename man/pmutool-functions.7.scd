pmutool-functions(7)

# NAME

pmutool-functions - count inside any function of an unmodified program

# SYNOPSIS

*pmutool stat --function* _NAME_[,...] [*-e* _EVENTS_] [*-M* _METRICS_] _COMMAND_

*pmutool stat --function* _NAME_[,...] [*-e* _EVENTS_] [*-M* _METRICS_] *-p* _PIDS_

# DESCRIPTION

*stat --function* counts from each call of a function to its return, in every
thread and process. The program need not be changed or rebuilt, and the function
may be in a library, even one that is loaded later.

```
$ pmutool stat --function lzma_code,malloc -e page-faults xz -kf data
```

A function is a region, so all of *pmutool-regions*(7) applies. Functions nest in
each other and in marked regions, and each includes what it calls. The OpenMP
workers of a block are counted in the functions around it. A function also has the
least, median, 99th percentile and longest time of a call. This example leaves out
the least and the longest. A star marks a row whose calls are too short to trust:

```
region      calls        time  page-faults    median        p99
malloc *      223    1.137 ms            7  4.480 us  14.080 us
lzma_code     251  975.673 ms         5409  4.588 ms   7.471 ms
  malloc *      2   15.398 us            1  5.139 us  10.259 us
```

*pmutool-stat*(1) says how to name a function. To find the ones worth counting, use
*pmutool record -g*. A name from its report works here, even that of a stripped
function, such as *liblzma.so.5.4.1+0x15ae0*, if the file's unwind tables show that a
function starts there.

# WHAT A CALL IS

*Recursion*
	A call inside another of the same function adds to *calls*, but opens no new
	region, so nothing is counted twice. The times are those of the outermost calls.
	If the compiler has made the recursion a loop, there is one call.

*Tail calls*
	A compiler may end _f_ with a jump to _g_, which then returns for both. pmutool
	follows such jumps, so _g_ is counted in _f_, as the source says. It cannot follow
	a jump through a pointer, or from a library that was loaded later into an
	earlier one. There the call ends at the jump, and a warning names the function.

*Exceptions, longjmp and cancellation*
	A call that is left in one of these ways ends there, with its counts. That needs
	glibc's *longjmp*(3) and libgcc's unwinder, with symbols if it is linked in.
	Otherwise the call is among the *calls* but adds no counts, and a warning says so.

*Exit*
	A call that is open when its thread or process exits ends there too, so *main*
	can be counted. After a crash or a kill the agent leaves it out, with a warning.

*Fork*
	A child starts with no call open. The agent leaves out the calls of a child of
	*vfork*(2) or *posix_spawn*(3) before its exec, with a warning.

*Start-up*
	Counting begins before the first constructor of the program or of a library.
	What the dynamic linker and libc call before that is not seen.

*Other stacks*
	Coroutines switch stacks unseen. A call that is suspended meanwhile may count
	another coroutine's work, since it counts what its thread does. One whose
	end cannot be told adds no counts, with the same warning.

*Many paths*
	A thread keeps 4000 paths apart, such as _a/b/c_ and _b/a/c_. Calls on further
	paths are shown at the top level, with a warning. None is lost.

# THE TWO WAYS IN

The last line of the table gives the way, and what one call costs. That cost is
measured in each run, and is not taken off. About half of it falls inside the
function, and all of it inside the functions and regions around that. A row for which it matters is marked as too
short to trust. *pmutool-benchmarks*(7) has figures.

*--function-by agent*
	The default for a command. It needs no privilege. Where the counters can be
	read without the kernel, as under EBB, a call makes no system call. Each module
	waits once while pmutool reads its code, which adds some tens of milliseconds to
	the elapsed time, but not to any region. The waiting thread's signals are put off
	until then.

*--function-by probe*
	The default for *-p*, *-t* and static programs, also behind a wrapper such as
	*taskset*. It uses the kernel's uprobes, needs root, and costs several times as
	much. A call that is open when it attaches is not counted. One that is open when
	counting ends adds its time and counts so far, but is not among the *calls*.
	Marked regions and uncore events are not available, and an OpenMP worker counts
	only in the functions that it calls itself.

# HOW IT WORKS

pmutool follows the function's code, and finds its _sites_: the entry, and each
return, also in its cold parts and in the functions that it jumps to. It adds the
last jump of *longjmp*(3) and of the C++ unwinder. A call is known by the stack
pointer at its entry, which is the same again at its return.

No return address is ever changed, and no frame is added. That is why exceptions,
*backtrace*(3), shadow stacks and signed return addresses work as they do alone.
No file is changed either, and if pmutool is killed, the program runs on.

*The agent* replaces each site in memory with a jump to a stub. The stub calls the
agent, which keeps every register, and then runs the instructions that the jump
displaced. The agent gives libgcc's unwinder the way out of the stubs, for a
signal that arrives in one. The instructions of a restartable sequence, as in
tcmalloc, stay in place if the file lists it in its section *\_\_rseq_cs*. A call needs up to 6 KiB more of the stack.

*The probes* are events in tracefs, of a kind that needs Linux 5.4.
A process named _probe-keeper_ traces the
program, as a debugger does, so that each new thread and library has its probes
before it runs. That wait is in the time of a call such as *dlopen*(3). The keeper
removes the probes when pmutool ends or is killed. If the keeper is killed too, the
program gets a SIGCONT and runs on, and the next run removes them.

While the program is traced:

- No debugger can attach. LeakSanitizer, which also needs to, works if the program
  has its symbols: the keeper leaves a process as its leak check begins. A thread
  that starts after that is not counted.
- A signal that the program ignores, such as SIGCHLD, still wakes it. A wait with a
  time limit, as in *epoll_wait*(2) or *sigtimedwait*(2), then fails with EINTR.
  The same calls without a time limit go on waiting, except on arm64.

# REFUSALS

A function that cannot be entered safely is refused by name, with the reason, and
the others are counted. If all that a name means is refused, the status is 125.
These are refused both ways:

- Go functions, since Go moves their stacks;
- code with no caller, such as *\_start*, or that returns on another frame, such as
  *vfork*(2) and *swapcontext*(3);
- code whose end is not known, or that cannot be decoded;
- an IFUNC that chooses the vDSO, such as *time*(2).

The agent also refuses these. *--function-by probe* may serve for them, but you must
ask for it, since the command is already running when pmutool finds out.

- a function in which no jump fits, as one of a single byte on x86-64, or whose first
  instruction is a call, on arm64 and POWER;
- one with no free memory within a jump of it: 32 MiB on POWER, 128 MiB on arm64;
- one in a library that was built with *-nostartfiles* and is loaded later;
- *syscall*(2), *\_exit*(2) and the *exec*(3) family, which the agent stands in for;
- V8's built-in functions, of which it runs a copy;
- any, where a policy such as SELinux's forbids a program to change its code.

Probes refuse the instructions that the kernel cannot step over, such as some of
AVX's, and an IFUNC whose choice they cannot learn, as in a library that
*dlopen*(3) has yet to relocate.

# BUGS

POWER and arm64 have run only under emulation, and x86-64 shadow stacks not at all.

The agent does not see the threads that libc starts by itself, as for *timer_create*(2).
Calls in those are left out, and a warning says how many. Nor does it see the
libraries that *dlmopen*(3) loads, and another warning says if there were any.

Use probes for a program that copies its own machine code, or that forbids the
agent's system calls with seccomp. The agent may make either one crash.

To save a system call, the agent trusts for up to 0.3 ms that a counter's descriptor
is still its own, unless libc's *dup2*(2) or *dup3*(2) is called. If a raw system call
puts another file at that very number meanwhile, the agent reads from that file.

Arm's vDSO has no unwind tables, and the agent reads the clock there. A
*backtrace*(3) from a signal that arrives at that moment ends in the vDSO.

Under probes, if two threads make a process's first calls at the same moment, one of
those calls may be off by one page fault. And if a signal handler calls a counted
function on a signal stack that lies above the thread's frames, the calls that it
interrupted add no counts, with a warning.

# SEE ALSO

*pmutool-stat*(1), *pmutool-regions*(7), *pmutool-ebb*(7)
