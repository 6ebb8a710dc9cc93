pmutool-ebb(7)

# NAME

pmutool-ebb - the sampling agent, the user's handler, and their limits

# DESCRIPTION

Under the *ebb* and *timer* back ends, *pmutool-ebb-run*(1) preloads an agent
into the program. The agent needs only glibc, and its sample path allocates
nothing and takes no lock.

With Event-Based Branches (EBB), a POWER8 or later CPU branches to the agent
when a counter overflows, without entering the kernel. A plain sample takes the
fast entry, which stores one address. Call stacks, several events, a handler,
and *-F* on any event but cycles take the full entry, which saves every register
and calls C on a stack of its own.

*EBB has run only under QEMU*, on the kernel's real POWER8, POWER9 and POWER10
drivers. The code follows the Power ISA and the ELFv2 ABI, but these parts do
nothing in the emulator and are untested on hardware: events other than cycles
as triggers, the user and kernel filters, transactional memory, the branch
history, and the sampled instruction and data addresses (SIAR and SDAR), which
are recorded for a marked event where the CPU says that they are valid.

# THE USER'S HANDLER

```
#include <pmutool.h>

void pmutool_handler(const struct pmutool_sample *sample)
{
	/* address, stack_pointer, weight, others, thread */
}
```

Build it with *cc -shared -fPIC*, and name it with *--handler*. It is loaded
into each process, and called in the sampled thread after each sample has been
recorded. _deepest.c_, installed with the documentation, is an example.

It interrupts the program anywhere, so it must keep to what a signal handler may
do, and it must return. It may use every register, _errno_ and 64 KiB of stack.
Thread-local variables need *-ftls-model=initial-exec*. It may still be called
after its library's destructors have run.

# PAUSING

*pmutool_pause*() stops sampling the calling thread until the matching
*pmutool_resume*(). Pairs may nest, and cost no system call. There is nothing to
link with, and without pmutool they do nothing. Compile the callers as
position-independent code, which is the default on most systems.

The *perf* back end cannot pause. So *auto* passes it over for a command whose
own executable makes these calls, unless *-e* is given.

# HOW THE PROGRAM IS PROTECTED

*Memory*
	Each thread has a ring in sealed, nameless shared memory, which pmutool
	drains as the program runs and never trusts. A crash or SIGKILL loses
	nothing. If pmutool dies, the program carries on.

*Descriptors*
	The agent keeps none open. A mapping keeps each event alive.

*Environment*
	The agent removes its two variables before *main*(), and adds them again
	for each new program, even one with an empty environment. *system*() and
	*popen*() pass through one more shell to do so.

*Libraries*
	Each is announced from its start-up code, before its constructors run.
	*dlopen*() is not wrapped, so it searches as it always does.

*Signals*
	The timer uses the signal that glibc keeps for cancelling threads, which
	no program can block or catch. EBB keeps SIGILL and SIGURG, and shows the
	program the actions and masks that it asked for. All arrive on an alternate
	stack, and none makes a system call fail. A signal that comes during an EBB
	entry waits until the entry has returned. Signals keep their order, for up to
	four numbers that come at once, and all of those then run on the thread's own
	stack if one lacks *SA_ONSTACK*.

*Eviction*
	When another program takes the PMU, its registers raise SIGILL, and the
	agent steps over the access. Every 10 ms of user time, a watchdog reopens
	an evicted event or restarts branches that have stopped. Both are reported.
	glibc blocks SIGILL while it starts a thread or a program and in
	*pthread_kill*(3), so branches are off during those calls.

# LIMITS

These run as usual but are not sampled, nor are their children. The report names
them:

- a static, setuid or foreign program;
- under EBB, a Go program, since Go keeps no room below its stack pointer;
- a program started after a change of user or root. Threads and forks are still
  sampled there, as far as the new user may open events;
- threads beyond 4096 threads and processes at once.

These are not sampled either. Under *timer*, the report warns when more than
half of the user time is missing:

- threads that glibc starts for itself, as for *SIGEV_THREAD*;
- the child of a raw *clone*(2), until it calls exec;
- a program started by a raw system call;
- signal handlers installed with *SA_ONSTACK*;
- under EBB, the calls named under *Eviction*;
- library constructors that run before the agent's.

Code loaded by *dlmopen*(3) has no names, nor has a library built without the
usual start files until another is loaded. A stack that is not the thread's own,
such as a coroutine's, is cut off, and so is a back chain beyond 256 frames. The
agent sees only libraries, so a stack also ends at a caller in generated code.

A program that looks can find the agent in _/proc/self/maps_ and
_/proc/self/environ_. Under EBB, a starting thread holds a descriptor for a few
microseconds. Use *--backend perf*, which puts nothing into the program, for
one that:

- forbids the agent's system calls with seccomp;
- sets signal actions by raw system calls;
- under EBB, execs from its own assembly, since a pending branch survives exec;
- under EBB, uses hardware counters itself, as with PAPI: EBB takes the whole
  PMU, so they count nothing;
- under EBB, runs code that keeps no 512 bytes free below the stack pointer, as
  the ABI demands, such as Go code that *dlopen*() has loaded;
- under EBB, blocks SIGILL unseen while another program takes the PMU, which is
  fatal if it happens during a sample. Raw system calls, *setcontext*(3),
  *pthread_cancel*(3) and the start of glibc's own threads can do that, as can
  the mask of *sigsuspend*(2) or *ppoll*(2) for the handler that ends it;
- under EBB, relies on *rseq*(2), which does not restart a sequence that was
  preempted inside an entry.

# FILES

_libpmutool-agent.so_
	Found beside the pmutool binary, or in _LIBDIR_/pmutool relative to it.
	Never in the current folder.

# SEE ALSO

*pmutool-ebb-run*(1), *pmutool-benchmarks*(7), *perf_event_open*(2),
*signal-safety*(7)
