pmutool-stat(1)

# NAME

pmutool-stat - count events in a command, in running tasks or on whole CPUs

# SYNOPSIS

*pmutool stat* [_OPTION_]... [_COMMAND_ [_ARG_]...]

*pmutool stat* [_OPTION_]... *--vs* '_BEFORE_' _COMMAND_ [_ARG_]...

# DESCRIPTION

*pmutool stat* takes most options of *perf stat* and prints its CSV and JSON
lines. It plans which events share the hardware at a time
(*pmutool-planner*(7)), opens an uncore event once for each of its domains, and
says of every value how it was obtained.

It counts _COMMAND_ and its children until _COMMAND_ ends, and warns if any of
them is still running then. With *-a*, *-C*, *-p* or *-t* it counts
those instead, and _COMMAND_ only sets the length of the run. With none of them
and no command, it counts every CPU until Ctrl-C. Options end at the first plain
argument. Results go to standard error.

An uncore or *percpu:* event cannot follow a task. Given with a command, it is
counted system-wide and labelled so; with *-p* or *-t* it is refused.

# OPTIONS

## What to count

*-e*, *--event* _EVENTS_
	Events as in *pmutool-events*(7), or *@*_FILE_. May be repeated. The default
	is task-clock (cpu-clock on whole CPUs), context-switches, cpu-migrations,
	page-faults, cycles, instructions, branches and branch-misses.

*-M*, *--metrics* _METRICS_
	Metrics or groups of them, by name, with commas between. See *METRICS*.

*--metric* _NAME_=_EXPR_
	A metric of your own. May be repeated.

*--topdown*
	Show where the cycles go, as a tree, and end with the *record* line that finds
	the code behind the largest loss.

*--td-level* _N_
	The same, _N_ levels deep. The default is 1.

*--tables* _DIR_
	Take the vendor's events and metrics from _DIR_, as in *pmutool-events*(7).

*--filter* _FILTER_
	Count only what passes it, in the tracepoints of the *-e* before it, as in
	*-e syscalls:sys_enter_write --filter 'fd == 1'*.

*-g*, *--group*
	Put the events of every *-e* in one group, as braces would.

*-d*, *--detailed*
	Add the data and last-level caches; twice, the instruction cache and TLBs;
	three times, prefetches.

*-n*, *--null*
	Count nothing, and only time the command.

*--all-user*, *--all-kernel*
	Give every event the modifier *u*, or *k*.

*--vmlinux* _FILE_
	Take the symbols of *percpu:* events from this image (*pmutool-percpu*(7)).

## Where

*-a*, *--all-cpus*
	Every CPU, including any that comes online during the run.

*-C*, *--cpu* _LIST_
	These CPUs, such as 0-3,8. An uncore PMU is opened once in each domain that
	holds any of them. Offline CPUs are skipped with a warning; it is an error if
	none is left.

*-p*, *--pid* _PID_[,...]; *-t*, *--tid* _TID_[,...]
	Every thread of these processes, or these threads, with all that they start.
	Spaces or newlines may part the ids, as in *-p "$(pidof nginx)"*. With no
	command, the run ends within 50 ms of their end. Children that a process
	already has are left out, and a warning says how many.

*--descendants*
	Add the children that the processes of *-p* already have, and theirs. With no
	command, the run lasts until these have ended too. See "Attaching to a
	service" in *pmutool-record*(1).

*-G*, *--cgroup* _NAMES_
	With *-a* or *-C*, count only while a cgroup runs. One name applies to every
	event. Several go with the events in order, and an empty one means no cgroup.
	A name is a path from the top of the hierarchy, or a full path.

*--for-each-cgroup* _NAMES_
	Count every event in each of these cgroups. The names are not patterns.

*--function* _NAME_[,...]
	Also count inside these functions of the command, or of *-p* or *-t*. Each is a
	region, with its calls and their times, and nests with the program's own. It
	may be repeated. See NAMES OF FUNCTIONS below, and *pmutool-functions*(7).

*--function-by* auto|agent|probe
	Enter them by the agent, which needs no privilege, or by the kernel's probes,
	which also serve *-p*, *-t* and static programs. The default, auto, chooses.

*-i*, *--no-inherit*
	Leave out processes and threads that start during the run.

*--sysroot* _DIR_
	Read _DIR_/sys and _DIR_/proc for PMUs and CPUs. Events are still opened on
	the running kernel.

## When

*--exact*
	Run the command once for each bucket of the plan, so that no event takes
	turns. This also serves breakpoints past the number of slots, which the
	kernel cannot rotate. The command should do the same work each time. Times
	are means over the runs.

*-r*, *--repeat* _N_
	Run _N_ times, or with 0 until a signal, and show each mean with its standard
	error in percent. A run that a signal cuts short is left out, unless it is
	the first. Here and with *--exact*, each run reads a file on standard input
	from the same place. What one run reads from a pipe is gone for the next.

*-I*, *--interval-print* _MS_
	Show the counts of each _MS_ milliseconds.

*--interval-count* _N_
	Stop after _N_ intervals.

*-D*, *--delay* _MS_
	Start counting after _MS_ milliseconds, or with -1 when *--control* says.

*--control* fifo:_CTL_[,_ACK_]|fd:_CTL_[,_ACK_]
	Obey the lines *enable*, *disable*, *ping* and *stop* from that FIFO or
	descriptor, and answer each with *ack* on the second. The elapsed time
	leaves out the time for which counting was disabled.

*--timeout* _MS_
	Stop after counting for _MS_ milliseconds.

*--pre* _SCRIPT_, *--post* _SCRIPT_
	Run a shell command, uncounted, before or after each run. If it fails, so
	does *stat*.

*-S*, *--sync*
	Call *sync*(2) before each run.

## Comparing

*--vs* '_BEFORE_'
	Run the command _BEFORE_ and _COMMAND_ in turns, 10 times each unless *-r* is
	given, and show what changed, as *pmutool report --diff* does. With *-j* that
	is a JSON document. *pmutool-compare*(7) explains the result.

	_BEFORE_ is split into words at blanks. Quotes and backslashes keep a word
	together, but there is no shell, so *$*, *\** and *>* stand for themselves.
	The first run that fails ends the comparison. Input must come from a file,
	not from a pipe.

*--fail-above* _PERCENT_
	With *--vs*, exit 1 if the elapsed time or any other row grew by more than
	_PERCENT_ and beyond the noise, and 2 if that cannot be judged.

*--focus* _REGEX_, *--ignore* _REGEX_
	With *--vs*, compare only the rows whose name or region matches, or leave
	those out.

## Rows

*-A*, *--no-aggr*
	A row for each CPU. An uncore domain appears under its first owner CPU.

*--per-core*, *--per-cluster*, *--per-die*, *--per-socket*, *--per-node*
	A row for each of those. An uncore domain goes with its owner CPU. Where the
	kernel numbers cores anew in each cluster, a core whose name is taken gets
	its cluster's too, as in S0-D0-CLS1-C0. Where it numbers no clusters, each is
	the CPUs that share an L2 cache, and is named after the first.

*--per-thread*
	A row for each thread of *-p* or *-t*, or of the command and all that it starts,
	in order of id. A command's threads count themselves, as for *--regions*: the
	program must be linked dynamically, and the time for which the dynamic linker
	loads it is left out.

*--regions*
	Also a row for each region that the command marks in its code, with its
	calls and time: see *pmutool-regions*(7). *--per-thread* keeps the threads
	apart.

*--no-merge*
	A row for each PMU that a glob or a short name stands for, not their sum.

*--metric-only*
	Leave out the rows of events. With no metric named, show only the figures
	that stand beside the counts.

*--show-events*
	With *--topdown*, show its events in the table too. CSV and JSON always do.

*--summary*
	With *-I*, show the totals at the end too. They are scaled over the whole run,
	so they hold even if some intervals gave an event no turn.

*--table*
	With *-r*, show the time of each run too.

*--no-scale*, *--scale*
	Show only what was counted, marked as partial; or estimate the rest, which is
	the default.

## Output

*-x*, *--field-separator* _SEP_
	Print CSV. *\\t* is a tab.

*-j*, *--json*, *--json-output*
	Print a JSON object on each line.

*-o*, *--output* _FILE_
	Write to _FILE_, in which *%h* is the host, *%p* the process and *%r* the MPI
	or Slurm rank. It is replaced only when the results are whole; with *-I* it is
	written as the run goes. FILES in *pmutool*(1) has the rules.

*--append*
	Add to the end of that file. Several runs may do so at once.

*--save* _FILE_
	Also write JSON lines to _FILE_, for *pmutool report* to merge or compare. It is
	named and written as with *-o*. Its totals always have the elapsed time, as
	the event *duration_time*.

*--log-fd* _N_
	Write to descriptor _N_.

*--prometheus* _FILE_
	Replace _FILE_ atomically with the totals so far, after each interval and at
	the end. If an interval's write fails, *stat* warns and tries again at the next.

*--interval-clear*
	Clear the terminal before each interval.

*--no-csv-summary*
	Leave out the field "summary" that starts the CSV lines of *--summary*.

*--quiet*
	Print no counts. Warnings are still given.

*-B*, *--big-num*; *--no-big-num*
	Group the table's digits with commas always, or never. By default they are
	grouped on a terminal.

*-v*, *--verbose*
	Show the plan, and the attributes and result of each *perf_event_open*(2).

# NAMES OF FUNCTIONS

*solve*, *Grid::solve*, *'Grid::solve(int, double)'*, *\_ZN4Grid5solveEid*
	A function with a symbol, here or in a separate debug file. In C++, Rust and
	Fortran, outer scopes, template arguments and parameters may be left out, and
	so may the underscore of _dgemm\__.

*step@left.c*
	The one from that source file.

*'lzma\_\*'*, *'solve<\*>'*
	A shell pattern. The signs in *operator\** and *operator[]* are not wildcards.

*libc:malloc*
	Only in that module: a file's name, with or without its version, a path or a
	pattern.

*liblzma.so.5.4.1+0x15ae0*
	A stripped function, as a profile names it: by where it starts in its file.

If a name fits one function, its region has the name that was typed, less the
module. Overloads, and static functions of one name, get their full names, as in
*step@left.c*; after LTO, that needs DWARF. At most 4,096 functions are counted.
If a pattern gives more than 100 lines, the table keeps those that took longest;
the other forms have all.

A function whose whole name fits wins over those whose names only end so: if there
are both _solve_ and _Grid::solve_, then _solve_ means the first, and a warning names
the other. The internal functions of the C and C++ libraries come last, and so do
those that they export but the program never calls. So _step_ means the program's
_Grid::step_, although libc has a _step_.

The copies that a compiler makes, such as _solve.constprop.0_, are counted as the
function, and so are its versions and its namesakes in other modules. Inlined
copies are not; a warning says so where the symbols or DWARF show them. Nor is
_solve.part.0_, unless it is named or is all that is left of _solve_. Names that
share their code, as _memcpy_ and _memmove_ may, share the row of the one that is
named first.

A C++ destructor or constructor may have further bodies that call each other. Each
of those has its own row, and a name that ends in *@deleting*, *@base* or *@unified*.

A name that is not found gives status 125 and the nearest names: at once, or
after the counts if the command could have loaded or run other code. A function
that was not called while counting gets a warning. It also has a row with 0 calls,
unless only a pattern names it or *--per-thread* is given.

Completion offers the functions of *-p* or *-t*, and in bash and zsh those of the
command that follows the cursor.

# HOW A VALUE WAS OBTAINED

*counted*
	It was on a counter all the time.

*estimated*
	It took turns, and is scaled by time enabled over time running. The table
	shows its share, *est.* and its error: see *ESTIMATES*. Copies of an event in
	several buckets are pooled first. Each CPU, domain or thread is scaled alone, and then they are added.

*partial*
	Some time or some CPUs are missing, and nothing is made up for them, so the
	value is too low. The table shows its share and *part*, and a note says why.

*not counted*
	It opened but never ran: the run was too short for its turn, another user
	holds the counters, or the task slept throughout. A note says which.

*not supported*
	The kernel refused it, for the reason in the note. Other events still count.

An event's _.scale_ and _.unit_ in sysfs are applied. A _.snapshot_ event is a
level: it is not scaled, and each interval shows its latest value. A _.per-pkg_
event is counted on one CPU of each package and die.

On a hybrid machine an event has a row for each kind of CPU. A task's count on
one kind is scaled only over the time that it spent on that kind, and its rate
is per second of that time. Each fork copies the events once for each kind, and
a software clock for each CPU. Before Linux 6.6, Arm's generic events need a copy
for each CPU.

At *kernel.perf_event_paranoid* 2, an ordinary user's events count user space
only, and are labelled *:u*. An event that happens only in the kernel is then
not supported, unless *:u* is typed: context-switches, cpu-migrations,
cgroup-switches, and every tracepoint but system calls and uprobes. So is a
metric's *:k* event, and above level 0 an Intel AnyThread event, which
*--topdown* uses on a Skylake with SMT. The note gives the level that is needed,
and the other events still count.

While a guest has KVM's mediated PMU, the kernel counts core events only outside
guests. *stat* then asks for that, and warns of it.

The soft limit on open files is raised as needed, but not for the command. Each
event in each bucket takes one for each CPU or thread: *-a --td-level 2* on 1,920
POWER10 CPUs takes 86,400. If the hard limit is too low, *stat* says what it must
be.

## Privileged programs

The kernel takes a process's counters away when it executes a program that
changes its user or group, gives it capabilities, or that it may not read. This
holds for root too, unless *fs.suid_dumpable* is 1. When it happens to
_COMMAND_, the rows are partial, and their gap is the elapsed time since. Run
*stat* as the user and group that the program runs as, or count with *-a*.

*stat* sees the loss only if it leaves no process with counters. So it cannot
mark the rows when a script runs such a program as a child, as in
*sh -c 'sudo make; ls'*, and it does not look with *-p* or *-t*. Behind a wrapper
such as *env*, a program that ends within a few milliseconds can escape it too.

## CPUs that come and go

When an uncore domain's owner goes offline, the kernel moves the count to
another CPU. When a whole domain or an ordinary CPU goes, its counters are dead
for good: *stat* keeps what they counted, opens new ones when it returns, and
reports the gap. In either case the row is partial, and its share tells how much
time was lost. Changes are heard of through the kernel's uevents; in a container
that gets none, they are found at the next interval or at the end.

# ESTIMATES

Events that do not fit together take _turns_, and a _lap_ gives each turn once.
The kernel would rotate them in a fixed order at a fixed pace, and work that
repeats every 8 ms could then fall wholly in one event's turns. So *stat*
switches the turns itself, gives each lap a random length, and shuffles its
order. Turns last about 4 ms at first, and longer as the run goes on. An event
that is in every turn is never switched, and for a list that fits *stat* sleeps.

While it switches, *stat* has a second process, _pmu-standby_. If *stat* is
stopped or starved for some 50 ms, that hands the turns to the kernel until
*stat* is back. A warning says if that was more than a tenth of the run.

## Many CPUs, many tasks and short intervals

Each switch interrupts every counted CPU or task, one after another. *stat* makes
the turns long enough for this to take at most 2.5% of one CPU, and short enough
for each interval of *-I* to have every turn. Where it cannot do both, it leaves
the same buckets to the kernel, and warns of that. Nine buckets on more than
about 70 CPUs are such a case, unless *-I* or *--timeout* is long;
*pmutool-planner*(7) has the rule.

The kernel gives each bucket a tick at a time, so an interval has every metric if
it is longer than that many ticks. Its order is fixed, and periodic work can keep
step with it. These estimates therefore have no interval: the table shows "+-?",
and *low* and *high* are null.

The 2.5% leaves out the first lap, which is short, starting and stopping the
counters, and reading them for *-I*. These go from CPU to CPU too. On 1,920 CPUs a
reading takes some 40 ms, and the first interval can be too long by half of that;
*enabled* has the true time. *pmutool-benchmarks*(7) has the figures, which are
simulated.

## The error

Each estimate has a 95% interval, which the table shows as a percentage, as in
"50.1% est. +-3.2%". Above 10% it advises a longer run or *--exact*.

If an event's rate differs much from one lap to the next, it probably also
differed in the turns that the event missed. The interval therefore comes from
the differences between successive laps, with Student's t. Two things widen it:
the time spent in switching, and how much the estimate would change if each lap were
scaled alone and the laps then added. A metric's interval is found by carrying each lap's
differences through its formula, so errors that its events share cancel, as they
do in the metric. With fewer than 8 laps the error is unknown, and shown as "+-?".

*An interval cannot allow for a burst that no turn saw.* An event that occurs
once in a run, for a millisecond, is either missed, and then looks steady, or
seen and scaled up. Use *--exact* for such events.

Many PMUs stop altogether while the kernel changes their events, and the kernel
counts that time as running. Every value then reads low by that part of the time,
which the long turns keep small; *pmutool-benchmarks*(7) has the figure.

## Other users of the counters

A plan leaves alone the counters that pinned events hold, such as the NMI
watchdog's. If another program takes a counter that a turn needs, before or
during the run, *stat* sees that the turn does not run. From then on it opens
that turn's events one by one, so that the kernel shares the counters fairly, and
says so. A *{group}* stays whole. The kernel's pace is fixed, so beside such a
rival a task that sleeps in step with it can leave one event few turns, which
its share shows.

# METRICS

A metric is a figure computed from events, such as instructions per cycle.
*pmutool-metrics*(7) has the formulas, the top-down tree and how their events
are planned. Those events get rows too, unless *-e* has them already. A metric
has the status of its least certain event, and one that this machine cannot
measure is "not supported", with the cause.

Without asking, rows get perf's figures: CPUs utilized, GHz, instructions per
cycle, miss and stall ratios, and rates per second of task-clock or cpu-clock.
Uncore rates are per second of wall time. The Centriq L2's total-reads and
total-writes each get their percentage of the two.

# MACHINE OUTPUT

None of it depends on the locale.

## CSV

The fields are, in order: time (*-I*), CPU or other area, number of CPUs
(*--per-core* and larger), value, unit, event, cgroup (*-G*), standard error
(*-r*), nanoseconds running, percent running, derived figure, its unit. A field
that holds _SEP_ or a double quote is quoted, and one that a spreadsheet would
take for a formula, such as a thread named =1+2, gets an apostrophe before it. A
metric has no value or event.
Its figure is in the last field but one, and the last has its unit, if any, two
spaces, and its name. Regions and functions add fields at the end, and keys in
JSON: see *pmutool-regions*(7).

Warnings and reasons go to standard error. If the rows go there too, those lines
start with *#*.

## JSON

The keys and their types are perf 6.1's, so *metric-value* is a number, where
perf 6.12 has a string: *interval*; *cpu*, *core*, *cluster*, *die*, *socket*,
*node* or *thread*; *aggregate-number*, *counter-value* (a string), *unit*,
*event*, *cgroup*, *variance*, *event-runtime*, *pcnt-running*, *metric-value*
and *metric-unit*. These are added:

*raw*, *enabled*, *running*
	The kernel's count and nanoseconds, summed over the row's CPUs or threads.

*status*, *reason*
	One of the five words above, and for the last three the cause.

*low*, *high*
	The 95% interval of an estimate, in the value's unit, or null if it is unknown.

*runs*
	With *-r*, how many runs the mean is of.

*gap*
	The nanoseconds missing from a partial count, which are not in *enabled*.

*scope*
	"system-wide", if the event could not follow the command.

*metric*
	A metric's name, on a line that has no *event*. Its *metric-value* is null if
	it has none. The *metric-unit* of a *--metric* is its name.

*instance*
	Which chip, core or kind of core, if the metric has a line for each.

*over-threshold*
	Whether the metric passes its vendor's threshold, where that is known.

*assumes*
	What stands in for a retire latency, which is not measured. See
	*pmutool-metrics*(7).

*level*, *parent*
	A metric's place in the tree of *--topdown*.

*warnings*
	An array, on the next line to be printed, when the rows go to standard error,
	and always in the file of *--save*.

*failure*
	On the lines of the totals and of the last interval, if a run did not end
	by itself with status 0: what happened to the first such run.

*host*, *target*
	In the file of *--save*, on the first line of the totals and of each interval.
	The target is "command", "tasks" or "cpus".

## Prometheus

_pmutool_events_total_ is a counter, and _pmutool_event_level_ a gauge for
_.snapshot_ events. _pmutool_event_running_ratio_ is the share of the time
counted. They have the labels _event_, _unit_, _cgroup_ and the area's, such as
_cpu_. An event that was not counted has a ratio of 0 and no other sample.
_pmutool_metric_ holds each metric over the totals, and
_pmutool_elapsed_seconds_total_ the time that they cover. With *--function*,
_pmutool_function_calls_total_ counts calls, and _pmutool_function_call_seconds_
has the time of one, with the label _of_: min, median, p99 or max.

# SIGNALS

Ctrl-C goes to the command, and the counts are printed when it ends. A SIGINT,
SIGQUIT, SIGTERM or SIGHUP sent to *pmutool* is passed to the command and its
descendants.

SIGTERM, SIGHUP, *--timeout* and *--interval-count* end the count at once, as
does a closed output pipe. The command and its descendants are then sent
SIGTERM, and SIGKILL if the command is still there after 3 seconds. Any other
write error lets the command run on, and fails at the end.

SIGNALS in *pmutool*(1) covers the others, such as SIGUSR1.

# EXIT STATUS

The command's own, or with *-r* and *--exact* its last that was not 0; 128+N
after signal N; 126 if it cannot be executed; 127 if it is not found; 125 for
pmutool's own failure, a full disk included. Stopping by *--timeout* or
*--interval-count* gives 0, as in perf.

With *--vs*: 0; 1 if *--fail-above* finds growth; or 2 if a run failed, the
sides cannot be compared, or for any other error. A bad option that stands before
*--vs* on the command line still gives 125.

# DIFFERENCES FROM PERF

An event that never ran shows 0.00 percent running, not 100.00. An output file
has no "started on" line. *-p* or *-t* with *-a* or *-C* is refused. Guests'
events are not excluded unless *:H* is given, or the PMU insists.
The table has its own layout, so scripts should use *-x* or *-j*.

*--save* and *pmutool report* take the place of *perf stat record* and
*perf stat report*. An option that only perf has, such as *--bpf-counters* or
*--per-cache*, is refused with a hint. So are likwid-perfctr's *-g* _GROUP_ and *-m*,
which are *-M* and *--regions* here; *pmutool-events*(7) has likwid's event names.

# EXAMPLES

What changes from one command to another, with ten runs of each in turns:

```
$ pmutool stat -r 10 --vs './app 0.02' ./app 0.03
```

The mean of five runs, with a figure of one's own:

```
$ pmutool stat -r 5 --metric 'per-ms=page-faults/task-clock' ls /
```

Two Centriq L2 events on every cluster, for a second:

```
centriq$ pmutool stat -a -e dcache-ops,cycles sleep 1
```

A ratio from the same moments, for each cluster:

```
centriq$ pmutool stat -a --per-cluster --metric m=strex/ldrex sleep 1
```

Events that conflict, with nothing estimated:

```
centriq$ pmutool stat --exact -e dcache-ops,ldrex ./app
```

A feed for node_exporter's textfile collector:

```
centriq$ pmutool stat -a -I 15000 --quiet -e total-reads \\
    --prometheus /var/lib/prometheus/node-exporter/pmu.prom
```

# SEE ALSO

*pmutool*(1), *pmutool-conflicts*(1), *pmutool-compare*(7), *pmutool-events*(7),
*pmutool-functions*(7), *pmutool-metrics*(7), *pmutool-regions*(7), *perf-stat*(1)
