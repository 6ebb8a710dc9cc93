pmutool-ebb(7)

# NAME

pmutool-ebb - the sampling agent, the user's handler, and their limits

# DESCRIPTION

Under the *ebb* and *timer* back ends, *pmutool-ebb-run*(1) preloads an agent
into the program. So does *stat* for *--regions*, *--function* and *--per-thread*.
The agent needs only glibc. To take a sample, it allocates nothing and takes no
lock.

With Event-Based Branches (EBB), a POWER8 or later CPU branches to the agent
when a counter overflows, without entering the kernel. The code that it branches
to is called an _entry_. There are three, and pmutool takes the cheapest that
can do what was asked:

*flat*
	Stores the interrupted address. For *--timeline* or *--sort cpu* it adds one
	word, with the time and the CPU.

*lean*
	Also stores that word, the call stack and the other events' counts, for *-g*
	and *{a,b}:S*. It too is assembly, and saves only the few
	registers that it uses.

*full*
	Calls C on a stack of its own. It serves several events that each take
	samples, *--handler*, *--branches*, marked events, and *-F* on any event but
	cycles. It saves the floating-point and vector registers only for a handler.

*EBB has run only under QEMU*, on the kernel's real POWER8, POWER9 and POWER10
drivers. The code follows the Power ISA and the ELFv2 ABI, but these parts do
nothing in the emulator and are untested on hardware: events other than cycles
as triggers, the user and kernel filters, transactional memory, the branch
history, and the sampled instruction and data addresses (SIAR and SDAR).

The emulator counts only cycles and instructions. Every other event reads 0, so
*--topdown* finds no stall and no cause there, and its figures for those have
never been compared with a true answer on POWER. To test several events that take
samples or turns, the checks use different event codes that all count cycles. An
overflow of instructions brings no branch in the emulator, so there IPC comes from
windows (see below), which hardware should not need. The emulator takes one cycle
for each instruction, so we do not know what a sample costs in time, or what it
does to the caches.

The emulator needs no barriers either. The ISA says that a write to a register of
the PMU may not take effect until a context-synchronizing instruction (version
3.0B, Book III, section 9.4), so the agent runs *isync* before it relies on one.
It also runs *sync* after a write to the EBB registers, as the kernel's selftests
do. The exception is an entry's last write, which *rfebb* follows: there neither
the selftests nor IBM's PAFLib have a barrier.

# SEVERAL EVENTS

Each event has a PMC and takes its own samples, so it is charged to the code that
caused it. The first is the _lead_: cycles, unless *-e* names another. If a metric
needs run cycles, the lead's samples serve for those too. Periods vary at random
around their mean. Without *-c* or a *period=* term, the agent adjusts that mean to
meet the frequency, but never below 100 events, or 1000 for the lead. With
*{a,b}:S* or *--handler*, the other events are only read at each sample of the first.

All must be events of the core PMU, and those that take samples must leave the
kernel out. Otherwise *auto* takes *perf*.

## Turns

Events that do not fit together take turns in each thread, with the lead in every
turn. Their order and lengths are random, and each counter keeps the rest of its
period until its next turn. Counts are scaled up for each function: if an event's
turns held a quarter of a function's cycles, its count there is multiplied by four.

Only the kernel can change what a PMC counts, so each turn opens its events anew,
at a tick of the watchdog (see *Eviction* below). Until every event has had a turn,
each lasts 10 ms of user time. Turns then lengthen until the changes between them
take only 0.05% of the time, or until their mean is 250 ms. An event that never had
a turn has no figure.

A thread stays in its turn if it cannot open events, or once the program has
installed a seccomp filter, and the report then warns. It also stays while it has
no watchdog.

## Windows

Before the command starts, pmutool tries whether each event's overflow brings a
branch. One that counts and brings none is measured in _windows_: after each
sample of the lead, the agent branches again from 250 to 750 cycles later, and
notes both addresses and what the event gained. A window is kept if both ends lie
in one function. A function's figure is its rate in those windows times its lead,
and every line, caller, thread and region of that function gets the same rate.

A function that is shorter than a window has no figure. The whole program's then
leaves it out, and the report warns if that is over a tenth of the lead. A window
includes any call that returns within it, and about ten of the entry's own
instructions, so its interval is never narrower than 4%. The counters are frozen for
the rest of the entry. Windows at up to 65536 places are kept.

## Data addresses

A sample of a marked event has the instruction's address (SIAR) and that of its
data (SDAR), each where the CPU says that it is valid. *-d* names that data. No
other event has one, so *-d* needs a marked event in *-e*; *pmutool list pm_mrk*
shows them.

# THE USER'S HANDLER

```
#include <pmutool.h>

void pmutool_handler(const struct pmutool_sample *sample)
{
	/* address, stack_pointer, weight, others, thread */
}
```

Build it with *cc -shared -fPIC*, and name it with *--handler*. It is loaded
into each process, and called in the sampled thread after each sample of the
first event has been recorded. _deepest.c_, installed with the documentation, is
an example.

It interrupts the program anywhere, so it must keep to what a signal handler may
do, and it must return. It may use every register, _errno_ and 64 KiB of stack.
Thread-local variables need *-ftls-model=initial-exec*. It may still be called
after its library's destructors have run.

# PAUSING

*pmutool_pause*() stops sampling and counting the calling thread until the
matching *pmutool_resume*(). Pairs may nest, and while profiling they cost no
system call. There is nothing to link with, and without pmutool they do nothing.

Only the agent can pause, so before the run pmutool looks for these calls. It looks
in the command, in any program among its arguments, and in the libraries that those
are linked with, except in the system's folders. If it finds one, *stat* loads the
agent, and *auto* passes over the *perf* back end unless *-e* is given. If *perf* is
used all the same, the report warns of it.

pmutool cannot find the calls in a library that *dlopen*(3) loads, or in a program
that a script starts. For those, use *stat --regions*, or name the *timer* or *ebb*
back end.

# FOOTPRINT

This is what the agent takes from a process. A thread that has ended, or that is
not sampled, holds nothing.

[[ *Resource*
:[ *Each process*
:[ *Each sampled thread*
|  Address space
:  3 MiB
:  772 KiB under *timer*; about 1 MiB under *ebb*
|  Mappings
:  8
:  3; under *ebb*, 4 and one for each event of a turn
|  Locked memory
:  none
:  under *ebb*, a page for each event of a turn, and one for the watchdog
|  Timers, which count as queued signals
:  none
:  one, under *timer*
|  Descriptors
:  one, for a moment at each exec
:  under *ebb*, one for each event, for a moment as it starts and at each turn
|  Malloc arenas
:  none
:  none
|  The thread's own stack
:  none
:  under *ebb*, 608 bytes during a sample

Only the pages in use take memory. *-g* adds 17 KiB to each thread, for Python, and
under *timer* 512 KiB to each ring. *mlockall*(2) locks none of the agent's memory.
The agent holds the dynamic linker's lock only while it notes a new library, and
that thread's signals wait meanwhile.

The agent takes at most an eighth of the limits on address space and data
(*ulimit -v* and *-d*), on mappings (*vm.max_map_count*) and on queued signals
(*ulimit -i*). Threads beyond that share run unsampled, and the report says so.
So a program behaves as it does alone if it leaves an eighth of each limit free,
and 2 MiB more for the library itself.

Of a large limit on memory the agent takes less still: 4 MiB, plus 1/32 of the
limit. With a limit of 512 MiB that is 20 MiB, which is enough to sample about 22
threads under *timer*.

EBB's pages come first out of the user's *kernel.perf_event_mlock_kb* for each
CPU, and then out of *ulimit -l*. They do not count against *mlock*(2), but do
against memory that is pinned for RDMA or io_uring. When the allowance runs out,
threads give up their watchdogs to make room for counters. With 64 KiB pages and one event, the default allows 9
threads for each CPU, and 8 MiB of *ulimit -l* allows 128 more. Where that makes
fewer than 128, *auto* passes over EBB unless *-e*, a metric, *-b* or *--handler*
is given.

# HOW THE PROGRAM IS PROTECTED

*Memory*
	Each thread has a ring in sealed, nameless shared memory, which pmutool
	drains as the program runs and never trusts. A crash or SIGKILL loses
	nothing. If pmutool dies, the program carries on.

*Descriptors*
	While it samples, the agent keeps none open, since a mapping keeps each event
	alive. For those that it keeps to count regions, see *pmutool-regions*(7).

*Environment*
	The agent removes its two variables before *main*(), and adds them again
	for each new program, even one with an empty environment. *system*() and
	*popen*() pass through one more shell to do so.

*Libraries*
	Each is announced from its start-up code, before its constructors run.
	*dlopen*() is not wrapped, so it searches as it always does.

*OpenMP, likwid and PAPI*
	The agent exports none of their names, so a program that asks for one finds it
	only where it would alone. When such a library is loaded, the agent makes the
	library's own symbols point to wrappers, in the process's private copy of that
	page. So each caller keeps the copy of the library that it was bound to. These
	are wrapped, for the sake of *pmutool-regions*(7):

	- in libgomp, the calls whose names begin with *GOMP_parallel*;
	- in libomp, *ompt_start_tool*;
	- only under *stat --regions*, the *likwid_marker* and *PAPI_hl* calls, and their
	  Fortran names.

*Signals*
	The timer uses the signal that glibc keeps for cancelling threads, which
	no program can block or catch. EBB needs SIGILL and SIGURG. The program may
	still set their actions and block them: the agent remembers what it asked
	for, and acts on it for any such signal that is not the agent's own. The
	agent's signals arrive on an alternate stack, and none makes a system call
	fail. A handler of the program's may fork or jump away, even if it has
	interrupted the agent.

*Signals during a sample*
	A handler that interrupted an EBB entry would see the agent's registers, and
	could jump away with branches off. So the agent holds such a signal, and
	calls its handler once the entry has returned. If SIGUSR1 and then SIGUSR2
	arrive during one entry, their handlers run in that order. Up to four can be
	held; a fifth is sent again, and may fall behind later signals. The held
	handlers share one stack: the alternate one if they all have *SA_ONSTACK*,
	and otherwise the thread's own.

*Exit and exec, under stat --regions*
	Only a thread itself can read its counters. So at an exec, or once *exit*(3)
	has run the destructors and flushed the streams, the agent has each other
	thread save its counts and then wait to be killed. It asks with the signal
	that glibc keeps for *setuid*(2), which no program can block or wait for,
	and gives up after 250 ms without an answer.
	An exec can fail, so there only threads that merely wait get the signal.
	Their calls are then started again, and a relative time-out may start anew.
	A busy thread answers within 10 ms of its user time. One that sleeps in
	another call, such as *write*(2), is left alone, and the run is partial.

*Sanitizers*
	A program built with *-fsanitize=address*, *leak* or *thread* runs as it
	does alone, and gets no report about the agent's own locks and memory. This
	is tested on x86-64, with gcc's runtimes and with clang's.

*Eviction*
	When another program takes the PMU, its registers raise SIGILL, and the
	agent steps over the access. Every 10 ms of user time a timer, the
	_watchdog_, reopens an evicted event or restarts branches that have stopped.
	Both are reported, and lower the share of every event that is covered.
	glibc blocks SIGILL while it starts a thread or a program and in
	*pthread_kill*(3), so branches are off during those calls.

# LIMITS

These run as usual but are not sampled, nor are their children. The report names
them:

- a static, setuid or foreign program, or one whose own dynamic linker is older
  than the glibc that the agent was built for;
- under EBB, a Go program, since Go keeps no room below its stack pointer;
- a program started after a change of user or root. Threads and forks are still
  sampled there, as far as the new user may open events;
- threads beyond 4096 threads and processes at once, or beyond the agent's share
  of a limit.

These are not sampled either. Their time is missing from the share that the
report says it covers; see *COVERAGE* in *pmutool-report*(1):

- threads that glibc starts for itself, as for *SIGEV_THREAD*;
- the child of a raw *clone*(2), until it calls exec;
- a program started by a raw system call;
- signal handlers installed with *SA_ONSTACK*;
- under EBB, glibc's own code while it starts a thread or a program, and in
  *pthread_kill*(3);
- library constructors that run before the agent's.

Under EBB, a region that ends inside an *SA_ONSTACK* handler is counted only for
that handler's first 2^31 cycles, and is not marked.

Code loaded by *dlmopen*(3) has no names, nor has a library built without the
usual start files until another is loaded. A stack that is not the thread's own,
such as a coroutine's, is cut off.

A program that looks can find the agent in _/proc/self/maps_ and
_/proc/self/environ_. Under EBB, a thread holds descriptors for some
microseconds as it starts, and at each turn. Use *--backend perf*, which puts
nothing into the program, for one that:

- forbids the agent's system calls with seccomp;
- under EBB with turns, closes or replaces descriptors that it did not open, or
  counts on getting the lowest, while another of its threads is running;
- sets signal actions by raw system calls;
- under EBB, execs from its own assembly, since a pending branch survives exec;
- under EBB, uses hardware counters itself, as with PAPI: EBB takes the whole
  PMU, so they count nothing;
- under EBB, runs code that keeps no 512 bytes free below the stack pointer, as
  the ABI demands, such as Go code that *dlopen*() has loaded;
- under EBB, blocks SIGILL in a way that the agent cannot see. If another
  program then takes the PMU in the middle of a sample, the kernel kills the
  process. Raw system calls, *setcontext*(3), *pthread_cancel*(3) and the start
  of glibc's own threads can block it so. So can the mask that is given to
  *sigsuspend*(2) or *ppoll*(2), while the handler that ends the call runs;
- under EBB, relies on *rseq*(2), which does not restart a sequence that was
  preempted inside an entry.

# FILES

_libpmutool-agent.so_
	Found beside the pmutool binary, or in _LIBDIR_/pmutool relative to it.
	Never in the current folder.

# SEE ALSO

*pmutool-ebb-run*(1), *pmutool-benchmarks*(7), *perf_event_open*(2),
*signal-safety*(7)
