pmutool-ebb-run(1)

# NAME

pmutool-ebb-run - run a command and show where it spends its time

# SYNOPSIS

*pmutool ebb-run* [_OPTION_]... [*--*] _COMMAND_ [_ARG_]...

# DESCRIPTION

Samples _COMMAND_ and every thread and process that it starts, and reports the
hottest functions. The command needs no rebuilding. The report goes to standard
error unless *-o* is given, so the command keeps its standard output.

Sampling ends when _COMMAND_ does. Whatever was lost or could not be sampled is
said in the report. For a process that is already running, or for the whole
system, use *pmutool-record*(1).

# BACK ENDS

The report names the back end, and says why a better one was passed over. One
that is asked for by name never falls back.

*ebb*
	POWER8 and later. The CPU branches straight to a preloaded agent, so a
	sample never enters the kernel. It needs a dynamically linked program and
	the whole PMU. See *pmutool-ebb*(7).

*perf*
	The kernel's ring buffer. It samples cycles where the PMU can interrupt,
	and *cpu-clock* otherwise. It suits static programs too, and needs
	*kernel.perf_event_paranoid* at 2 or less.

*timer*
	The agent, on each thread's CPU-time timer. It needs no privilege, so it
	works in containers and at Debian's default *perf_event_paranoid* of 3. It
	cannot be faster than the kernel's tick, often 250 Hz; the report gives the
	rate that it got. System time is charged to the call that used it.

Only *perf* sees into the kernel, and does so wherever the user is allowed to.
See THE KERNEL in *pmutool-record*(1).

# OPTIONS

*-e*, *--event* _EVENTS_
	What to sample; see *pmutool-events*(7). Each takes its own samples, as
	SEVERAL EVENTS in *pmutool-record*(1) explains, and for *ebb* in
	*pmutool-ebb*(7).

*-M*, *--metrics* _METRICS_, *--metric* _NAME_=_EXPR_
	Give these metrics for each function. They are chosen as in
	*pmutool-stat*(1).

*--topdown*, *--td-level* _N_
	The same for the tree of where the cycles go, to that depth.

*-d*, *--data*
	Name the variable or mapping that each event touched; see WHICH DATA in
	*pmutool-record*(1).

*-c*, *--count* _PERIOD_
	Take a sample every _PERIOD_ events, or nanoseconds of a clock. A fixed
	period could keep step with a loop, so *ebb* and *timer* vary it around
	this mean, and *perf* moves a clock's by up to 5%. *ebb* takes from 1000 to
	2^30.

*-F*, *--freq* _HZ_
	Take about _HZ_ samples a second of CPU time. The default is 4000; 1000
	with *-g* under *perf*; and the kernel's tick under *timer*. *max* is
	*kernel.perf_event_max_sample_rate*. On a large machine the default is lower;
	see *pmutool-record*(1).

*-g*, *--call-graph* [dwarf[,_BYTES_]|fp]
	Record call stacks. Frame pointers are not needed. A stack that could not
	be followed to its root is marked as cut off. Only *--call-graph* takes a
	mode, which matters only under *perf*; see *pmutool-record*(1).

*--wall*
	Add the time that threads spend waiting. It needs *perf*; see *pmutool-waits*(7).

*--all-user*
	Leave the kernel out.

*-D*, *--delay* _MS_
	Start the profile _MS_ milliseconds after the command.

*--stack-size* _BYTES_, *--no-python*
	How much of the stack *-g* copies under *perf* and *timer*, and whether it
	shows Python's frames, as in *pmutool-record*(1).

*-b*, *--branches*
	Record the CPU's branch history with each sample. Only under *ebb*, and
	untested on hardware.

*--backend* auto|ebb|perf|timer
	How to sample. *auto* takes the first of the three that can do what was
	asked.

*--handler* _LIB.so_
	Call that library's *pmutool_handler*() at each sample, under *ebb* or
	*timer*. See *pmutool-ebb*(7).

*--sysroot* _DIR_
	Read PMUs and CPUs from _DIR_/sys. Events are still opened on the running
	kernel.

# OUTPUT OPTIONS

*pmutool-report*(1) describes these in full.

*-o*, *--output* _FILE_
	Write to _FILE_, in which *%h* is the host, *%p* the command's process and
	*%r* the MPI or Slurm rank. It is checked before the command starts; see
	FILES in *pmutool*(1).

*--format* text|json|folded|pprof|svg|speedscope
	The default follows the ending: _.json_, _.folded_, _.pb.gz_, _.svg_ or
	_.speedscope.json_.
	Any other gives the text report, with a warning unless it is _.txt_.

*-j*, *--json*
	The same as *--format json*.

*-s*, *--sort* _KEY_[,_KEY_]...
	What each row of the table is, or the root of each stack: *function*, *line*,
	*module*, *thread*, *process*, *comm*, *rank*, *cpu*, *region* or *data*.

*--top* _N_
	Show _N_ rows.

*--tree* callers|callees
	Show who calls each function, or the calls from the top down.

*--source* _FUNCTION_
	Show its hottest lines beside their source.

*--waits*, *--idle*
	Show only the waits, which implies *--wall*; and show idle threads too.

*--color-by* _METRIC_
	Colour a flame graph by this metric.

*--annotate* _FUNCTION_, *--symfs* _DIR_, *--objdump* _FILE_
	Show its instructions, each with its share.

*--timeline*
	Keep when each sample was taken, and show the threads and phases over time.

*--inline*, *--no-inline*
	Show inlined functions apart, or count them in their callers.

# EXIT STATUS

The command's own; 128+_N_ if signal _N_ ended it; 126 if it is not executable;
127 if it was not found; 125 if pmutool itself failed.

# EXAMPLES

The hottest functions, and then their callers too:

```
$ pmutool ebb-run ./app
$ pmutool ebb-run -g ./app
```

A flame graph:

```
$ pmutool ebb-run -g -o app.svg ./app
```

Instructions per cycle in each function:

```
power$ pmutool ebb-run -e cycles,instructions ./app
```

Why the program stalls, and in which functions:

```
power$ pmutool ebb-run --topdown ./app
```

One profile for each MPI rank, and a report of them all:

```
mpirun pmutool ebb-run -g -o prof.%r.pb.gz ./app
pmutool report prof.*.pb.gz --sort rank
```

# SEE ALSO

*pmutool*(1), *pmutool-record*(1), *pmutool-report*(1), *pmutool-ebb*(7),
*pmutool-events*(7), *pmutool-benchmarks*(7)
