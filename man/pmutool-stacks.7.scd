pmutool-stacks(7)

# NAME

pmutool-stacks - how call stacks are found, and what their marks mean

# DESCRIPTION

With *-g* or *--wall*, each sample has the stack of calls that led to it. The
program needs no special build. A stack is meant to be right, or else to show
where it is not:

```
$ pmutool record -g -o app.folded ./app
```

# MARKS

*[cut off]*
	At the root: the outer callers are missing, so their totals are too low.
	*record* says so if that is true of 1% of the stacks, and *report* gives
	the share.

*[unknown]*
	Between two frames: one caller or more is missing there. Generated code that
	has no name is shown in the same way.

*[inexact]*
	As the caller of the outermost Python frame: the Python frames were read a
	moment after the sample; see *pmutool-python*(7).

# WHERE A STACK COMES FROM

[[ *Back end*
:[ *Each sample has*
|  perf
:  the registers, a copy of the stack, and the kernel's chain
|  perf, with fp
:  the same, with a copy of only 512 bytes
|  timer
:  the registers, and a copy of the stack
|  ebb
:  the link register, and POWER's back chain

A _chain_ is the list of return addresses that frame pointers lead to. Each caller
is found by the first of the four ways below that applies. An address in the copy
counts as a return address only if the instruction before it is a call.

*The file's tables*
	These are its call frame information in _.eh_frame_, or Go's _.gopclntab_.
	Stripping keeps both. A file that was built without the first may have the
	same information in _.debug_frame_, in itself or in its debug file.

*The code*
	Call stubs, assembly and some vDSOs have no tables, and on arm64 and POWER
	those of clang 14 are wrong at the start and the end of a function. pmutool
	follows the instructions from the sample to the function's return, or to its
	next call, and works out from them where the caller is.

*A search of the stack*
	For a thread that was blocked before the recording began, the kernel shows only
	the stack pointer and the program counter. Where another register is needed,
	pmutool looks for a return address whose call can lead to the function, and
	keeps it only if the walk from there reaches the root. On arm64 and POWER the
	innermost caller may be known only to the link register. If *main* calls *f*,
	which calls *read*, pmutool then finds *f* as the target of the call in *main*,
	and gives it the line at which it starts.

*Frame pointers*
	These serve for generated code. The kernel's chain of them takes over where
	the copy ends, and where Go has moved to its system stack, if it agreed with
	the walk up to there. On POWER only *fp* asks for that chain.

On x86-64, glibc keeps no frame pointers, so the chain does not reach *\_start*. A
stack whose outer part comes from the chain, and each one under *--call-graph fp*,
has glibc's call of *main* or of the thread's function as its root.

The agent's own frames are left out, unless the time was spent in the agent or
in the C library on its behalf.

# DEEP STACKS

A stack is whole up to 1 MiB, whether that is one frame or thousands.

Under *timer* and *ebb*, the agent reads the stack inside the program. Beyond the first
32 KiB, the timer keeps only the words that could be addresses. The quick EBB handler
takes up to 256 frames. The first time that a thread has more, that stack is cut off,
and a slower handler takes the thread's later samples.

Under *perf*, the kernel copies at most 64 KiB, and stops at a page that a large
frame has never touched. To read the rest later would join calls from two moments.
So when a run first meets such a stack, or Python, pmutool starts a _sentry_ on each
CPU: a thread that the kernel wakes in the interrupt that takes a sample. It gets
the CPU before the sampled thread has run on, reads that thread's memory, and goes
back to sleep. The program is not stopped or traced. It is preempted, for some
microseconds, or for a tenth of a millisecond at 1 MiB. That shows as a context
switch, and under *--wall* as *[preempted]*.

What a sentry read is used only if it came at once and kept the CPU, and the top of
the stack is still as in the sample. Otherwise the stack is cut off. That happens:

- for up to 20 ms, until the first deep stack has been seen;
- if pmutool lacks the right to trace the process;
- often, on Linux 6.6 to 6.11, unless pmutool may run a real-time thread, as root may;
- at a rate where a sentry would take more than half of its CPU;
- on whole CPUs, for waits and for any event but a clock or the core's own.

# LIMITS

- A function that ends in a tail call has left the stack, and is not shown.
- Under *timer*, a stack of more than about 10,000 frames may not fit in the ring.
- A coroutine's stack is cut off at its first function. So is a stack at a
  signal handler on an alternate stack, unless the kernel's chain leads on.
- Under *--call-graph fp*, code without frame pointers leaves gaps or cuts.
- Under *ebb*, the function that a signal interrupted is a gap. So is the
  caller of one that is saving registers through gcc's *\_savegpr0* routines, as
  with *-Os*, unless that caller was itself called directly.
- pmutool does not read generated code, so a sample in a prologue there may skip
  a caller that is generated too. A sample in a prologue or an epilogue of the
  kernel may also skip its caller.
- A _perf.data_ file with only a chain has no registers to check it by. Its
  stacks are taken as *perf report* takes them.
- Go's scheduler is a root of its own, at *runtime.mcall* or
  *runtime.morestack*. Go's system stack is cut off on POWER.

# HOW IT IS TESTED

_tests/programs/tangle_ generates random programs that keep their own record of each
stack that they pass through. They have stubs, assembly, calls of the vDSO, a signal handler
and two threads. *make bench BENCH=stacks* builds them with gcc and clang in 13 ways,
and compares each back end's stacks with the record; *pmutool-benchmarks*(7) has the
figures. On arm64 and POWER all of this has run only under emulation.

# SEE ALSO

*pmutool-record*(1), *pmutool-report*(1), *pmutool-ebb*(7), *pmutool-python*(7)
