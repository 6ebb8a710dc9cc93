pmutool-record(1)

# NAME

pmutool-record - profile a command, running processes or the whole system

# SYNOPSIS

*pmutool record* [_OPTION_]... [*--*] _COMMAND_ [_ARG_]...

*pmutool record* [_OPTION_]... *-p* _PIDS_|*-t* _TIDS_ [[*--*] _COMMAND_]

*pmutool record* [_OPTION_]... [*-a*|*-C* _CPUS_] [*-G* _CGROUP_] [[*--*] _COMMAND_]

# DESCRIPTION

Samples a target, saves the profile to _pmutool.pb.gz_, and prints the five
hottest functions. *pmutool-report*(1) shows the rest. The file is in pprof's
format and already holds its names and lines, so it can be read on any machine.

An earlier profile of that name is kept as _pmutool.pb.gz.old_. Under MPI or Slurm,
each rank saves to a file of its own: rank 3's is _pmutool.3.pb.gz_.

A running target is never stopped, traced or signalled. The run ends at the
first of: _COMMAND_'s end, *--timeout*, SIGTERM or SIGHUP, and the end of all the
processes that *-p* or *-t* named or *--descendants* added. Ctrl-C and other signals
go to the command (see SIGNALS in *pmutool*(1)), or end the run if there is none.
What was sampled is saved in each case. A _COMMAND_ that is
still running is then sent SIGTERM, and SIGKILL three seconds later.

This is the sampler of *pmutool-ebb-run*(1), which describes the back ends.
*record* prefers *perf*, because that sees the kernel. The other two can only
sample a command that they start.

# TARGETS

With none of these options the target is _COMMAND_ and all that it starts, or
the whole system if there is no command. With one of them, _COMMAND_ only sets
the length of the run, as *sleep 10* does.

*-p*, *--pid* _PID_[,_PID_]...
	Running processes, with the threads and processes that they start from now
	on. Children that they already have are left out, and a warning says how
	many. Spaces or newlines may part the ids, as in *-p "$(pidof nginx)"*.

*--descendants*
	Add the children that the processes of *-p* already have, and theirs. With
	*-i*, it adds those and no later ones. See "Attaching to a service" below.

*-t*, *--tid* _TID_[,_TID_]...
	Running threads, with those that they start.

*-i*, *--no-inherit*
	Leave out new threads and processes.

*-a*, *--all-cpus*
	Whatever runs on any CPU. The clock is not sampled while a CPU is idle.

*-C*, *--cpu* _LIST_
	Whatever runs on these CPUs, such as *0-3,8*.

*-G*, *--cgroup* _NAME_
	Whatever runs in this cgroup or below it, such as a container or a service.
	Name it as _/proc/PID/cgroup_ does, or by its full path.

*--timeout* _MS_
	Stop after sampling for _MS_ milliseconds.

A CPU that comes online during the run is not sampled, and a warning names it.

What each target needs, unless you are root:

[[ *To sample*
:[ *kernel.perf_event_paranoid*
|  A command, on timers
:  any
|  Your own processes
:  2 or less
|  Their time in the kernel, and *--wall*
:  1 or less
|  CPUs and cgroups
:  0 or less

## Attaching to a service

A server such as nginx or PostgreSQL works in its children. Name its first
process, and add *--descendants*. A descendant is a process whose parent, or its
parent and so on, is that one. A daemon that has left its parent is no longer a
descendant, and is best reached by *-G*. pmutool never adds itself or its _COMMAND_,
so *-p $$* is safe. A descendant that this user may not measure is left out, with a warning.

With *-p*, a thread or process that is born while pmutool attaches is measured
once, like any other. To be sure of that, pmutool may have to open a parent's
events several times. If births come too fast for it to succeed within some
seconds, it goes ahead, and a warning says how many tasks may be missing.

# SAMPLING

*-e*, *--event* _EVENTS_
	What to sample; see *pmutool-events*(7). The default is *cycles*, or
	*cpu-clock* where no PMU can sample them. *-e cycles* falls back in the
	same way, with a warning. Each event takes its own samples; see SEVERAL
	EVENTS.

*-M*, *--metrics* _METRICS_, *--metric* _NAME_=_EXPR_
	Sample the events of these metrics, so that the report can give them for
	each function. They are chosen as in *pmutool-stat*(1).

*--topdown*, *--td-level* _N_
	The same for the tree of where the cycles go, to that depth. The report then
	opens with the largest cause, and the code that owns it.

*-d*, *--data*
	Name the variable or mapping that each event touched; see WHICH DATA.

*-c*, *--count* _PERIOD_
	Take a sample every _PERIOD_ events, or nanoseconds of a clock. An event's own
	*period=* or *freq=* comes first.

*-F*, *--freq* _HZ_|max
	Take about _HZ_ samples a second of CPU time: 4000 by default, and 1000
	where each sample copies the stack. *max* is
	*kernel.perf_event_max_sample_rate*. Each event is sampled at that rate. But
	where more than two events are on at once, the default is cut so that together
	they take as many samples as two would: eight events get 1000 a second each.

	Samples every 10 ms would find a 10 ms loop always at the same place. So pmutool
	moves the rate, or a clock's period, by up to 5%. It picks a value that keeps step
	with no loop of a round length, such as 4 ms or a sixtieth of a second.

	So that pmutool keeps up on a large machine, the default is lower where the
	target may use more than 100 CPUs, or 64 with copied stacks. All of them
	together then take 400,000 samples a second, or 64,000. On 1,920 CPUs that is
	208 Hz, or 33 Hz.

*-g*, *--call-graph* dwarf[,_BYTES_]|fp
	Record call stacks. *dwarf*, which is what *-g* means, copies the top of the
	stack and unwinds it by the program's own tables, so it needs no special
	build. *fp* has the kernel follow frame pointers. That is cheaper, and is
	the way to get a 32-bit program's callers, but code that was built without
	them leaves a marked gap or cut; see *pmutool-stacks*(7).

*--stack-size* _BYTES_
	How much of the stack *dwarf* copies with each sample: 32768 by default, and
	at most 64000. The rest of a deeper stack is read separately, up to 1 MiB; see
	*pmutool-stacks*(7). With less than the default, it is cut off instead.

*--no-python*
	Show the interpreter's own frames in place of Python's functions and lines;
	see *pmutool-python*(7).

*--wall*
	Add the time that threads spend waiting, and who keeps them waiting; see
	*pmutool-waits*(7). It implies *-g*.

*--all-user*
	Leave the kernel out. An event's own *:u* or *:k* comes first.

*-D*, *--delay* _MS_
	Start the profile after _MS_ milliseconds, to skip a start-up.

*-b*, *--branches*, *--backend* auto|ebb|perf|timer, *--handler* _LIB.so_
	As in *pmutool-ebb-run*(1).

*--sysroot* _DIR_
	Read PMUs, CPUs and the kernel's symbols from _DIR_.

# OUTPUT

*-o*, *--output* _FILE_
	Save to _FILE_, in which *%h* is the host, *%p* the process and *%r* the
	MPI or Slurm rank. It is checked before sampling starts, and replaced only
	when the profile is whole; see FILES in *pmutool*(1). The form is pprof whatever the name, even
	_perf.data_, unless it ends in _.txt_, _.json_, _.folded_ or _.svg_.

*--switch-output* _TIME_
	Save a profile for each stretch of _TIME_, such as *500ms*, *30s*, *5m*, *2h*
	or *1d*; see LONG RUNS.

*--timeline*
	Keep when each sample was taken, for a report of threads and phases over
	time, for *report --time*, and for speedscope.

*--format* _FORMAT_, *-j*, *--json*
	Choose the form. Without *-o*, any but pprof goes to standard error.

*-q*, *--quiet*
	Print no summary and no warnings. The profile still holds the warnings.

*-s*, *--sort*, *--top*, *--tree*, *--source*, *--inline*, *--no-inline*
	Shape a text or JSON report, as in *pmutool-report*(1).

*--waits*, *--idle*
	The same for the waits. *--waits* implies *--wall*.

*--color-by* _METRIC_
	Colour a flame graph by this metric.

*--annotate* _FUNCTION_, *--symfs* _DIR_, *--objdump* _FILE_
	Add a function's instructions to such a report.

# PERF'S OPTIONS

These have the meaning that they have in *perf record*:

*--off-cpu*
	The same as *--wall*. The waits join the CPU time in one profile, where perf
	makes them an event of their own.

*--per-thread*
	The same as *-i*: only the threads that are there at the start are sampled. To
	tell threads apart no option is needed; see *report --sort thread*.

*-T*, *--timestamp*
	The same as *--timeline*.

*--sample-cpu*
	Keep each sample's CPU, for *report --sort cpu*. The back end *perf* does so
	unasked.

These ask for what is always so, and are taken for the sake of scripts:

*-k*, *--clockid* monotonic
	Samples are timed by CLOCK_MONOTONIC. That name, *mono* and *1* will do too. Any
	other clock is refused.

*-P*, *--period*
	Each sample is weighed by its period.

*-z*
	A pprof file is compressed. It takes no level, and is refused with any other form.

*-B*, *--no-buildid*, *-N*, *--no-buildid-cache*
	pmutool makes no pass over the samples for build IDs, and copies no program to a
	cache. The profile still has the build IDs of the files that it names.

*--no-bpf-event*
	The loading of BPF programs is not followed, so one that is soon unloaded may have
	no name.

Any other option of perf's is refused, with a hint that gives the nearest thing here
or says that only perf does it. Two letters differ: *-s* is *--sort* and *-j* is
*--json*, where perf has *--stat* and *--branch-filter*.

# SEVERAL EVENTS

Each event interrupts for itself, so it is charged to the code that caused it,
however short the functions are. With *-e cycles,instructions*, a function's IPC is
the instructions that its own samples stand for, over its cycles. The first event is
the _lead_: it ranks the rows of a report. With metrics and no *-e*, it is *cycles*.
A run takes at most 80 events.

Events that do not fit on the PMU together take turns, in the buckets that
*pmutool-conflicts*(1) would show if the lead had the modifier *:D*, which keeps it on
a counter throughout. A turn lasts about 4 ms, and
more on many CPUs and late in a long run. The order and the lengths are random, so no
program can keep step with them.

Every turn also samples the lead, and so knows how much of each function it saw. If
the turns that had *branch-misses* saw a quarter of the cycles of *parse*, its misses
are multiplied by 4. Such a count is marked as an estimate. A function that ran only
during other turns has no figure.

Some events cannot interrupt. In a formula, Intel's *topdown-\** events are replaced by
the general events that count the same slots, and a task's *TSC* by its reference
cycles. Under *ebb*, any other is measured in short windows; see *pmutool-ebb*(7).
Under *perf* it has no figure, and a warning says why. Uncore events belong to no
function, so a metric that needs one is refused, or left out if there are others.

*-e '{cycles,instructions}:S'* asks, as in perf, for the others to be read at each
sample of the first. That takes fewer interrupts, but gives all that was counted since
the last sample to whichever function is then running. It is right only for functions
that run far longer than a period. *--handler* reads in the same way. Under *perf*,
*:S* needs Linux 6.12 or later, unless the target is whole CPUs or *-i* is given.

## Coverage

Each event's coverage is the part of it that its samples stand for. It comes from the
time for which the event had a counter, and from what the counter counted. So it
falls if another program takes the PMU, if the PMU never interrupts, or if many
threads end before their next sample. A warning gives the cause when more than a
tenth is missing. Metrics allow for it, as *pmutool-metrics*(7) explains; the counts
themselves do not.

# WHICH DATA

With *-d*, a sample also says which memory its event touched. The events that know
are *page-faults*, watchpoints (*mem:*), precise events of loads and stores (*:pp*),
and POWER's marked events. *report --sort data* gives a row for each of these:

- A global or static variable, by its symbol. Fields and elements are not told apart.
- A mapped file, by its name. That includes what no symbol covers in a program.
- *[heap]*, for what *malloc*(3) takes with *brk*(2).
- *[stack]*, for the first thread's.
- *[anon]*, for other memory with no file: large blocks, and other threads' stacks and
  heaps.
- *[kernel]*, or *[unknown]* where nothing told of a mapping. The kernel does not tell of
  a block that *realloc*(3) has moved with *mremap*(2).

The profile holds those names and no addresses, so a program may touch any amount of
memory. There is room for 65,536 names, and later ones are *[later data]*.

# LONG RUNS

Samples are added up as they come, and what they take is bounded: 48 MiB, or a
sixteenth of the memory that pmutool may use if that is less. The limits of
*ulimit* and of cgroups count. The whole process then takes about twice that,
beside the kernel's buffers and the programs' symbols.

At the bound, rare stacks are _thinned_. Two stacks that end at the same address
are put in a pair, and one is drawn, by weight, to take the samples of both. Of
stacks with 1 and 3 samples, the first becomes 4 once in four times, and otherwise
the second does. The total, and the self figure of every function and line, thus
stay exact. Callers and totals become estimates that are right on average. If
the memory goes on many threads or CPUs rather than on many stacks, those are paired
in the same way, and their own figures become estimates. A warning says which was done.

A profile has room for 393,216 distinct addresses, and for fewer under a tighter
bound. Any after those are counted as *[later addresses]*, with a warning.

*--switch-output* saves a profile at regular times and starts the next afresh,
so a crash or a reboot costs only the last stretch. Each name has the time at which
that profile ended, in UTC, down to hundredths of a second:
_pmutool.2026030114300025.pb.gz_. Every sample is in exactly one of them, so
*pmutool report pmutool.\*.pb.gz* gives the whole run.

A child process writes each profile while sampling goes on. If one cannot be
written, a warning says so, and its samples go into the next. If the last cannot,
it goes to _/var/tmp_. No old profile is ever deleted.

# THE KERNEL

Wherever permission allows, time in the kernel is sampled too, and with *-g* the
kernel's frames stand on top of the user code that called them. Their module is
*[kernel]*, or a loadable module's name in brackets. Names come from
_/proc/kallsyms_. No kernel address is saved, so sharing a profile does not give
away where the kernel was loaded.

# CONTAINERS

Run *record* on the host, with *-p* or *-G*. Code is named from the file that
the process really mapped, which is reached through the process's own root, and
is checked by its build ID or inode. Root can do that even after the file has
been deleted or replaced; anyone else gets offsets and a warning, never another
file's names. Separate debug files are looked for in the container too, if the
process still runs at the end. A runtime's map or jitdump is looked for in
the container, under the id that the process has there.

All that is read from another process is untrusted. Links are followed only
inside its root, and a map must belong to the process's user, to you or to root.
A user in a container has no rights outside it, so root's report on a container
quotes only those of the host's source files that everyone may read. WHICH FILES
ARE READ in *pmutool-report*(1) has the whole rule.

# BESIDE PERF

perf can record the same processes at the same time. To run *pmutool record*
_COMMAND_ itself under *perf record*, give perf *--buildid-mmap*. pmutool asks the
kernel for the build IDs of its own command's files, and Linux then mislabels
those files for a tool that was there before and did not ask.

# EXIT STATUS

The command's own; 128+_N_ if signal _N_ ended it, or ended a run that had no
command; 126 if it is not executable; 127 if it was not found; 125 if pmutool
itself failed. A run that ends by *--timeout* or with its target gives 0.

# EXAMPLES

A command, and then its report:

```
$ pmutool record -g ./app
$ pmutool report pmutool.pb.gz
```

Why it is slow, and in which functions and lines:

```
power$ pmutool record --topdown ./app && pmutool report
```

Which variables take its page faults, and in which functions:

```
$ pmutool record -d -e page-faults ./app
$ pmutool report --sort data,function
```

Ten seconds of a server, as a flame graph:

```
# pmutool record -g -p "$(pidof redis-server)" -o redis.svg sleep 10
```

A server with all of its workers:

```
# pmutool record -g --descendants -p "$(pgrep -o nginx)" sleep 10
```

The whole system, by process, and one service:

```
# pmutool record -a -F 99 --timeout 10000
# pmutool report --sort process pmutool.pb.gz
# pmutool record -g -G system.slice/nginx.service --timeout 10000
```

A service, for as long as it runs, in profiles of five minutes:

```
# pmutool record -G system.slice/nginx.service --switch-output 5m
```

What a slow command waits for:

```
# pmutool record --wall -o waits.txt git fetch
```

# SEE ALSO

*pmutool*(1), *pmutool-report*(1), *pmutool-top*(1), *pmutool-ebb-run*(1), *pmutool-events*(7),
*pmutool-metrics*(7), *pmutool-waits*(7), *pmutool-stacks*(7), *pmutool-python*(7), *pmutool-runtimes*(7),
*pmutool-benchmarks*(7)
