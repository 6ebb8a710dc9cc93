pmutool-stat(1)

# NAME

pmutool-stat - count events in a command, in running tasks or on whole CPUs

# SYNOPSIS

*pmutool stat* [_OPTION_]... [_COMMAND_ [_ARG_]...]

# DESCRIPTION

*pmutool stat* takes the options of *perf stat* and prints its CSV and JSON
lines. It plans which events share the hardware at a time
(*pmutool-planner*(7)), opens an uncore event once for each of its domains, and
says of every value how it was obtained.

It counts _COMMAND_ and its children. With *-a*, *-C*, *-p* or *-t* it counts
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

*--metric* _NAME_=_EXPR_
	Show a figure computed from events; see *METRICS*. May be repeated.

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
	Every thread of these processes, or these threads. With no command, the run
	ends within 50 ms of their end. A thread that starts while the counters are
	being opened may be missed.

*-G*, *--cgroup* _NAMES_
	With *-a* or *-C*, count only while a cgroup runs. One name applies to every
	event. Several go with the events in order, and an empty one means no cgroup.
	A name is a path from the top of the hierarchy, or a full path.

*--for-each-cgroup* _NAMES_
	Count every event in each of these cgroups. The names are not patterns.

*-i*, *--no-inherit*
	Leave out processes and threads that start during the run.

*--sysroot* _DIR_
	Read _DIR_/sys and _DIR_/proc for PMUs and CPUs. Events are still opened on
	the running kernel.

## When

*--exact*
	Run the command once for each bucket of the plan, so that no event takes
	turns. This also serves breakpoints past the number of slots, which the
	kernel cannot rotate. The command should do the same work each time, and
	only the first run gets any piped input. Times are means over the runs.

*-r*, *--repeat* _N_
	Run _N_ times, or with 0 until a signal, and show each mean with its standard
	error in percent. A run that a signal cuts short is left out, unless it is
	the first.

*-I*, *--interval-print* _MS_
	Show the counts of each _MS_ milliseconds.

*--interval-count* _N_
	Stop after _N_ intervals.

*-D*, *--delay* _MS_
	Start counting after _MS_ milliseconds.

*--timeout* _MS_
	Stop after counting for _MS_ milliseconds.

*--pre* _SCRIPT_, *--post* _SCRIPT_
	Run a shell command, uncounted, before or after each run. If it fails, so
	does *stat*.

*-S*, *--sync*
	Call *sync*(2) before each run.

## Rows

*-A*, *--no-aggr*
	A row for each CPU. An uncore domain appears under its first owner CPU.

*--per-core*, *--per-cluster*, *--per-die*, *--per-socket*, *--per-node*
	A row for each of those. An uncore domain goes with its owner CPU. Where the
	kernel numbers cores anew in each cluster, a core whose name is taken gets
	its cluster's too, as in S0-D0-CLS1-C0. Where it numbers no clusters, each is
	the CPUs that share an L2 cache, and is named after the first.

*--per-thread*
	With *-p* or *-t*, a row for each thread, in order of id.

*--no-merge*
	A row for each PMU that a glob or a short name stands for, not their sum.

*--summary*
	With *-I*, show the totals at the end too.

## Output

*-x*, *--field-separator* _SEP_
	Print CSV. *\\t* is a tab.

*-j*, *--json*, *--json-output*
	Print a JSON object on each line.

*-o*, *--output* _FILE_
	Write to _FILE_. It is replaced only when the results are whole; with *-I* it
	is written as the run goes. A file that cannot be replaced, as in a read-only
	folder or at a mount point, is overwritten at the end.

*--append*
	Add to the end of that file.

*--log-fd* _N_
	Write to descriptor _N_.

*--prometheus* _FILE_
	Replace _FILE_ atomically with the totals so far, after each interval and at
	the end.

*--quiet*
	Print no counts. Warnings are still given.

*-B*, *--big-num*; *--no-big-num*
	Group the table's digits with commas always, or never. By default they are
	grouped on a terminal.

*-v*, *--verbose*
	Show the plan, and the attributes and result of each *perf_event_open*(2).

# HOW A VALUE WAS OBTAINED

*counted*
	It was on a counter all the time.

*estimated*
	It took turns, and is scaled by time enabled over time running. The table
	shows its share and *est.* Copies of an event in several buckets are pooled
	first. Each CPU, domain or thread is scaled alone, and then they are added.

*partial*
	Some time or some CPUs are missing, and nothing is made up for them, so the
	value is too low. The table shows its share and *part*, and a note says why.

*not counted*
	It opened but never ran: the run was too short for its turn, another user
	holds the counters, or the task slept throughout. A note says which.

*not supported*
	The kernel refused it, for the reason in the note. Other events still count.

Some PMUs stop while the kernel rotates them, and that time still counts as
running. With many rotating events, all of the PMU's values can read a little
low; *--exact* avoids that.

An event's _.scale_ and _.unit_ in sysfs are applied. A _.snapshot_ event is a
level: it is not scaled, and each interval shows its latest value. A _.per-pkg_
event is counted on one CPU of each package and die.

On a hybrid machine an event has a row for each kind of CPU. A task's count on
one kind is scaled only over the time that it spent on that kind, and its rate
is per second of that time.

At *kernel.perf_event_paranoid* 2, an ordinary user's events count user space
only, and are labelled *:u*. The soft limit on open files is raised as needed,
but not for the command.

## CPUs that come and go

When an uncore domain's owner goes offline, the kernel moves the count to
another CPU. When a whole domain or an ordinary CPU goes, its counters are dead
for good: *stat* keeps what they counted, opens new ones when it returns, and
reports the gap. In either case the row is partial, and its share tells how much
time was lost. Changes are heard of through the kernel's uevents; in a container
that gets none, they are found at the next interval or at the end.

# METRICS

_EXPR_ is made of events, numbers, *+ - \* /*, brackets and *duration_time*, the
elapsed time in seconds. An event stands for its value in its unit. A hyphen
before a letter or digit belongs to the name, so put spaces around a minus. A
name with other characters goes in quotes, as in 'mem:0x1000/8:w'.

The planner keeps a metric's events on one PMU in one bucket, so that they cover
the same moments, and warns if they do not fit. They get rows too, unless *-e*
has them already. A metric has the status of its least certain event. The limits
are 256 metrics, 4096 bytes each and 32 levels of nesting.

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
that holds _SEP_ or a double quote is quoted. A *--metric* has no value or
event, and has its figure and name in the last two fields.

Warnings and reasons go to standard error. If the rows go there too, those lines
start with *#*.

## JSON

The keys are perf's: *interval*; *cpu*, *core*, *cluster*, *die*, *socket*,
*node* or *thread*; *aggregate-number*, *counter-value* (a string), *unit*,
*event*, *cgroup*, *variance*, *event-runtime*, *pcnt-running*, *metric-value*
and *metric-unit*. These are added:

*raw*, *enabled*, *running*
	The kernel's count and nanoseconds, summed over the row's CPUs or threads.

*status*, *reason*
	One of the five words above, and for the last three the cause.

*gap*
	The nanoseconds missing from a partial count, which are not in *enabled*.

*scope*
	"system-wide", if the event could not follow the command.

*metric*
	The name of a *--metric*, on a line that has no *event*. Its *metric-value*
	is null if it has none.

*warnings*
	An array, on the next line to be printed, when the rows go to standard error.

## Prometheus

_pmutool_events_total_ is a counter, and _pmutool_event_level_ a gauge for
_.snapshot_ events. _pmutool_event_running_ratio_ is the share of the time
counted. They have the labels _event_, _unit_, _cgroup_ and the area's, such as
_cpu_. An event that was not counted has a ratio of 0 and no other sample.
_pmutool_metric_ holds each *--metric* over the totals, and
_pmutool_elapsed_seconds_total_ the time that they cover.

# SIGNALS

Ctrl-C goes to the command, and the counts are printed when it ends. A SIGINT,
SIGQUIT, SIGTERM or SIGHUP sent to *pmutool* is passed to the command and its
descendants.

SIGTERM, SIGHUP, *--timeout* and *--interval-count* end the count at once, as
does a closed output pipe. The command and its descendants are then sent
SIGTERM, and SIGKILL if the command is still there after 3 seconds. Any other
write error lets the command run on, and fails at the end.

# EXIT STATUS

The command's own, or with *-r* and *--exact* its last that was not 0; 128+N
after signal N; 126 if it cannot be executed; 127 if it is not found; 125 for
pmutool's own failure, a full disk included. Stopping by *--timeout* or
*--interval-count* gives 0, as in perf.

# DIFFERENCES FROM PERF

An event that never ran shows 0.00 percent running, not 100.00. An output file
has no "started on" line. *-p* or *-t* with *-a* or *-C* is refused. Guests'
events are not excluded unless *:H* is given, or the PMU insists. The table has its own layout, so
scripts should use *-x* or *-j*. *-M*, *--topdown*, *--control* and *--filter*
are not offered.

# EXAMPLES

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

*pmutool*(1), *pmutool-conflicts*(1), *pmutool-events*(7), *perf-stat*(1)
