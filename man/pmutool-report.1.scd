pmutool-report(1)

# NAME

pmutool-report - show, merge and compare saved profiles and counts

# SYNOPSIS

*pmutool report* [_OPTION_]... [_FILE_]...

*pmutool report* [_OPTION_]... *--diff* _BEFORE_ _AFTER_

*pmutool report* [_OPTION_]... *--diff* _BEFORE_... *--after* _AFTER_...

# DESCRIPTION

Reads profiles, merges them, and prints the result to standard output. They are
pprof files, folded stacks or perf's own _perf.data_, from *pmutool-record*(1),
*pmutool-ebb-run*(1) or another profiler. With no _FILE_ it reads _pmutool.pb.gz_,
or under MPI or Slurm its own rank's profile if there is one. A _FILE_ of *-* is
standard input. A pprof file holds its names and lines, so the programs need not
be at hand.

It also reads the counts that *pmutool stat --save* wrote, with their regions and
the times of their functions' calls. *pmutool-compare*(7) explains how to merge
those, how to compare two sets of runs, and how to fail a CI job on a regression.

*pmutool ebb-run* gives the same forms, and takes the options here that neither
read, compare nor filter files.

# OPTIONS

*-o*, *--output* _FILE_
	Write to _FILE_, which appears only when it is whole. *%h* in the name is
	the host, *%p* the process and *%r* the rank; see FILES in *pmutool*(1). A
	_FILE_ of *-* is standard output. It may replace one of the input files only if
	the form stays the same, and is pprof or folded stacks.

*--format* text|json|folded|pprof|svg|speedscope
	The default follows the output's ending: _.json_, _.folded_, _.pb.gz_ or
	_.pprof_, _.svg_, _.speedscope.json_, and otherwise text.

*-j*, *--json*
	The same as *--format json*.

*-s*, *--sort* _KEY_[,_KEY_]...
	What each row of the table is; see *KEYS*.

*-e*, *--event* _NAME_
	In a profile of several events, rank the rows and size the flame graph by
	this one. By default that is the first event that has samples. With a
	metric's name, rank the rows by how much of it they cause; see *METRICS*.

*-M*, *--metrics* _NAME_[,_NAME_]...
	Also show those metrics or groups, computed from the profile's events.

*--metric* _NAME_*=*_EXPR_
	Also show a metric of your own.

*--topdown*, *--td-level* _N_
	Show the top-down tree to level 1 or _N_, if its events were recorded. By
	default it is shown as deep as it was recorded.

*--color-by* _METRIC_
	Colour the flame graph by this metric.

*--top* _N_
	Show _N_ rows of each table. In text, the default is 20.

*--tree* callers|callees
	In text, show who calls each function that has samples of its own, or the
	calls from the top down. Branches below 0.5% are left out.

*--source* _FUNCTION_
	In text, show the function's hottest lines beside their source.

	Give the name as a report shows it, or any plainer form: *std::sort* and
	*sort* both find *void std::sort<int\*>(int\*, int\*)*. If several functions
	fit equally well, the hottest is shown, with a note. It may be an inlined
	one. A file may follow the name, as in *step@grid.c*.

*--annotate* _FUNCTION_
	In text and JSON, show the function's instructions with their shares. The
	name is taken as for *--source*. See *Instructions* below.

*--waits*
	For a profile that was taken with *--wall*, show only the waits: each function's,
	and the chain of threads that kept it waiting. See *pmutool-waits*(7).

*--idle*
	In such a profile, also show the threads that only waited for work.

*--symfs* _DIR_
	Look in _DIR_ first for each file that ran: under its whole path, and then by
	its name alone. _DIR_ may also hold debug files, under _usr/lib/debug_. See
	*NAMES THAT COME LATER*.

*--objdump* _FILE_
	For *--annotate*, run this objdump.

*--timeline*
	While profiling, keep when each sample was taken. A report shows the
	timeline of any profile that has one, and with this option fails if it has
	none. See *Timeline* below.

*--inline*, *--no-inline*
	Show inlined functions as frames of their own, or count them in the
	function that they were inlined in. The first is the default for folded
	stacks, flame graphs and speedscope. The second, which is how *perf report*
	counts, is the default for text and JSON.

*--tui*
	Browse the profile in the terminal, from its functions down to their instructions.
	*pmutool-top*(1) describes the view and its keys. Filters, *-e*, metrics and *--diff*
	apply to it, and *--sort*, *--source*, *--annotate* and *--waits* say where it starts.

*--stdio*
	Print the report, which is the default.

*-i*, *--input* _FILE_
	Read _FILE_, as if it were named without *-i*.

*-q*, *--quiet*
	Print no header and no warnings.

*-n*, *--show-nr-samples*
	In text, add a column with the number of each row's own samples.

*--no-children*
	In text, leave out the column Total, and the rows that have no samples of their own.

*--percent-limit* _PERCENT_
	In text, show every row and every branch of a tree with at least that share, and
	no other. As in perf, a row goes by its Total where that is shown, and otherwise by
	its Self.

*-f*, *--force*
	Read a file whoever owns it, which is the default.

*--diff*
	Compare two files, which may be of different builds.

*--after*
	With *--diff*, compare several runs a side, and mark the changes that are
	beyond the noise. The files that follow *--after* are the later side.

*--fail-above* _PERCENT_
	With *--diff*, exit 1 if the elapsed time, a profile's total or any row of
	counts grew by more than _PERCENT_ and beyond the noise. Exit 2 if that cannot
	be judged.

*--sysroot* _DIR_
	Accepted as by every command. A report reads nothing from it.

Any other option of *perf report* is refused, with a hint that gives the nearest
thing here. Three options mean something else than in perf: *--source* takes a
function's name, *-M* names metrics, and *--time* counts seconds from the start of
the run.

# KEYS

*--sort* takes one key or a list. A list gives a row for each combination that has
samples, so *--sort comm,module* shows which libraries each program spent its time
in:

```
 Self  Total  Command  Module
86.6%  89.1%  xz       liblzma.so.5.4.1
10.0%  10.1%  gzip     gzip
 3.1%   3.1%  xz       [kernel]
```

*function*, *line*, *module*
	The code. In flame graphs and folded stacks, *line* and *module* make each
	frame a line or a module.

*thread*, *process*
	One thread or one process. A process is shown with any rank, and with its
	command line if it was still running when pmutool read its first sample. A
	command line that is too long is shown from where it differs from the others.
	A forked server's child has
	the title that it had when pmutool last looked, such as *postgres: walwriter*.
	Where there are many processes of a few names, a table by *comm* follows.

*comm*
	All the processes of one name, and how many of them had samples. Use it for a
	build. Unlike in perf, a thread that has named itself stays with its process;
	*thread* shows its own name.

*rank*
	The MPI or Slurm rank, from the process's environment; see *MPI*.

*cpu*
	The CPU that took the sample. A flat EBB profile, which is one with no stacks
	and one event, has it only if it was made with *--sort cpu* or *--timeline*.

*region*
	The part of the program that was marked with _pmutool.h_; see *pmutool-regions*(7).

*data*
	The variable or mapping that the event touched, in a profile from *record -d* or
	*perf record -d*; see WHICH DATA in *pmutool-record*(1). Without *-e*, the rows are
	of the first event that has any. Without *-d*, POWER's marked events still give
	addresses, but no names.

perf's names for the same keys are taken too: *symbol* or *sym* for *function*,
*dso* for *module*, *srcline* for *line*, and *pid* for *thread*, since perf's
rows by *pid* are threads.

In flame graphs, folded stacks and *--tree callees*, the keys from *thread* to
*region* become the roots of the stacks, such as *worker-412/415* or *rank 3*.

# MPI

A rank that waits for another spins, so all ranks look equally busy. With
*--sort rank* or *--sort process*, the time inside MPI is therefore set apart, and
the rank with the most work of its own comes first:

```
Own work   In MPI   Unsure            Rank
  1.73 s  38.0 ms  1.90 ms  ███████▉     1
  578 ms   1.15 s  1.90 ms  ███░░░░░     0

The 2 ranks spend 34% in MPI. Their own work goes from 578 ms
(rank 0) to 1.73 s (rank 1), which is 1.50 times the mean.
```

*In MPI*
	MPI's libraries, components and transports, such as UCX, libfabric and PAMI,
	and with *-g* all that they call. Open MPI, Spectrum MPI, and MPICH with its
	derivatives are known by their libraries' names, and a static MPI by its
	functions' names. Waiting and communicating are not told apart.

*Unsure*
	The kernel and the C library, where no caller is known. Without *-g*, that
	has both MPI's *sched_yield* and the program's *memcpy*.

*Own work*
	The rest. The bar is solid for this part.

A rank's threads are added up, and *--sort rank,thread* shows them apart. That helps
in two cases. An OpenMP thread that spins counts as own work. With *--wall*, the sleep
of MPI's helper threads counts as time in MPI, unless it is left out as idle.

A comparison does not set MPI apart.

# FILTERS

Filters apply to every form, to a saved file, and to both sides of a comparison.
A sample must pass each kind of filter that is given. All but *--time* may be
repeated, to name several things. Percentages are then of the samples that are
left, and the header says how much of the profile that is. Where a stack is cut
off, *--focus* and *--ignore* cannot see its outer functions, and a warning says
how much of the profile such stacks are.

*--focus* _REGEX_
	Keep only the stacks in which some function matches, be it an inlined one.
	_REGEX_ is a POSIX extended regular expression, and matches any part of a
	name: *solve* also finds *resolve*, and *^solve$* does not. Without *-g*, a
	stack is only the function that was running. An expression with an *@* is
	matched against the name and its file, as in *step@grid.c*.
	*pmutool-compare*(7) has the limits of an expression.

*--ignore* _REGEX_
	Drop the stacks in which some function matches.

*--comm* _NAME_
	Keep only the processes and the threads of that name.

*--pid* _PID_[,_PID_]...
	Keep only those processes.

*--tid* _TID_[,_TID_]...
	Keep only those threads.

*--time* _FROM_,_TO_
	Keep only those seconds, counted from the start of the run. Either end may
	be left out, as in *--time 2.5,*. It needs a timeline, and is rounded to
	that timeline's slices.

# COVERAGE

A profile's header gives the wall, user and system time of the run, and the share
of that CPU time that was under sampling:

```
Time      1.21 s wall, 201 ms user, 998 ms system; 16% covered
          (user space only)
```

The table's percentages are of the covered part alone. If more than a tenth is
missing, a warning says where it went: into the kernel, a pause, lost samples,
a program that could not be sampled, or the agent's own work. "Probably"
marks a cause whose time nobody measured, and if no cause is known it says that.

The CPU time is the kernel's account of the target. For a command it leaves out
any child that outlives the command.

# METRICS

A profile that was recorded with *-M*, *--metric* or *--topdown* holds those
metrics, and every view shows them. One with cycles and instructions also has
*ipc*. Each figure has a 95% interval, and a row with too few samples has a dash.
*pmutool-metrics*(7) explains both.

## The answer

With a top-down tree, the text report opens with the largest loss, the functions
and lines that own most of it, and the next step:

```
Largest: tma_backend_bound, at 47.8%.
This category represents fraction of slots where no uops are being
delivered due to a lack of required resources ...

Owns  backend  Function  Module
 79%   79+-4%  stalled   app
 21%   20+-2%  flowing   app

Next: 'pmutool record --td-level 2' breaks it down
```

A cause is named only if its interval lies above those of its rivals. Useful work,
such as *tma_retiring*, is never named: if it is the largest share, the line says
"Largest loss".

## What a row owns

A function that stalls all the time but hardly runs has a high figure, and is not
worth fixing. So rows are ranked by how much of a metric they _own_. A metric is an
amount for each unit of a base, such as misses for each instruction. A row owns its
figure times its base, here its misses, as a percentage of what all the functions own.

[[ *Metric*
:[ *Its base*
:[ *A row owns its*
|  a top-down share
:  cycles
:  lost cycles
|  a part of POWER's CPI
:  instructions
:  stalled cycles
|  misses per instruction
:  instructions
:  misses
|  any other ratio
:  the last divisor
:  dividend
|  a plain amount
:  1
:  amount

*-e* _METRIC_ ranks tables, trees and source lines by this, and adds the column
*Owns*. With *--diff* it ranks by the change. Where more is better, as with *ipc*,
the first rows are only those that do the most work: rank by *cpi* instead.

## Further metrics

*-M* and *--metric* need neither the machine nor its tables. A profile that was
recorded with metrics, or with several hardware events, holds the formulas of all its
machine's metrics. *-M all* shows each one whose events were recorded. pmutool's own groups of
generic events work on any profile, such as a _perf.data_. For a metric that
lacks an event, the error gives the *record* line that would get it.

A formula may name the profile's events, its metrics and, if it was recorded with
several events, its machine's constants. An event may go without its modifiers,
or by another usual name: *cycles* finds *cycles:u* and *PM_RUN_CYC*. With *-o*
_NAME.pb.gz_, the new metrics are saved too.

```
pmutool report --metric 'mpi=cache-misses/instructions' -e mpi
```

If merged or compared profiles define a metric differently, or measured an event
in different ways, it has no figure, and a note says so.

# FORMS

## Text

The header gives the event, the samples, their measured rate, the losses, the
back end and any warnings. Without *--sort*, *--tree* or *--source*, the table
is followed by the callers of the three hottest functions and by the hottest
function's hottest lines.

This overview leaves out what says nothing. The table has no row for start-up
code such as *\_start* unless it has samples of its own, or *--top* is given. Each
chain of callers is meant to reach the program's own code. So where it leads a long way
through the kernel, a system library, a language's standard library or an installed
Python package, only the two ends of that way are shown, with *...* between them.
*--tree callers* shows every step.

*Self* is the share of the event that fell in the function itself, the solid
part of its bar. *Total* adds what it called, and counts a recursive function
once. Metrics get a column each, or else the further events do, with a *~* before
a count that is estimated from part of the time. Columns that do not fit the width
follow in further tables. Data and branches get tables of their own where they were
recorded.

A C++ or Rust name that is too long for its line loses its parameters, and then its
template arguments, as in *std::map<>::find()*. On a terminal it may lose its outer
scopes too. In a pipe or a file it keeps those, up to 160 columns, and pushes the rest
of its own row to the right. JSON and folded stacks have every name in full, and so
does text with *PMUTOOL_WIDTH=0*; see *pmutool*(1).

A table's metrics are of each row's own samples. In a tree and beside the source
they include what the row calls, and only the first few that fit are shown: *-M*
puts others first. Of a top-down tree with over 12 parts, rows show level 1 and
the way to the largest loss. In a figure such as *79+-4%*, the margin is the wider
side of the interval, and *<4%* is a figure of 0 with its upper bound.

In a tree, a line that is directly below another, with no fork, is its one caller
or callee that is large enough to show. A function that calls itself appears once,
marked as recursive.

With *--diff*, *Before* and *After* are the self shares, and *Self* and *Total*
are the changes in the event's own unit. The largest change comes first. A metric
is shown as *0.31 -> 0.92*, with a star if the two intervals do not meet.

## Instructions

*--annotate* lists a function's instructions, each below its source line if the
file has debug information. *Share* is of the function's own samples. A rail
marks each loop, a call says how much of the profile lies inside it, and long
stretches with almost no samples are folded into one line. Where a fault,
an interrupt, a system call or a signal handler took 0.5% or more, the instruction
says so; *--source* does the same for lines, from 1%. Metrics are shown for
instructions and for whole loops.

```
Share  Address     Source and instructions
                       ... 9 instructions
                ,  loop with 99.7%
                |  solver.c:17  sum += 1.0 / v[i];
 2.0%     1c86  |      divsd   %xmm2,%xmm1
83.1%     1c8a  |      addsd   %xmm1,%xmm0
14.6%     1c8e  |      cmp     %rsi,%rax
          1c91  `      jb      1c86
```

A sample is usually taken a little after its cause, so the slow instruction is
often the one before the hottest, as the division is here.

A profile holds no code, so the file that ran must be at hand: at its old path,
in the current folder or under *--symfs*. A file with another build ID is
refused. The instructions come from binutils' *objdump*. For a profile from
another kind of processor, install that one's binutils: pmutool also tries
*powerpc64le-linux-gnu-objdump*, *aarch64-linux-gnu-objdump* and
*x86_64-linux-gnu-objdump*. The kernel, generated code and Python functions
cannot be annotated.

## Timeline

A profile with a timeline gets a strip for each busy thread, which is tallest
where the thread ran all the time, and a list of phases. A phase is a stretch in
which one function has the most samples of its own. Two functions that take the lead
from each other only by the luck of sampling stay in one phase. To look into a phase, give its times to *--time*.

```
Share  Thread    TID  0.00 s                   1.50 s
71.0%  app     41200  ################        #######
29.0%  loader  41201       *####%
       Phase          AAAAABBBBBBBBBBBCCCCCCCCDDDDDDD

Phase    From      To    Self  Leading function
A      0.00 s  0.24 s   99.6%  fill
B      0.24 s  0.77 s   58.1%  sort
C      0.77 s  1.16 s       -  (idle)
D      1.16 s  1.50 s  100.0%  solve
```

Times are kept in slices, which start at 1 ms. They are made longer whenever
there would be over 10,000 of them, or they would take over 16 MiB, so a long run
needs no more memory than a short one. Merged profiles are lined up at their
starts.

## speedscope

A file for the viewer of that name (https://www.speedscope.app), with one profile
for each thread. Its "Time Order" view shows the stacks from left to right as they
ran, to within a slice, with gaps where the thread did not run. A profile with
no timeline suits its other two views.

## Flame graph

One SVG file that needs no other. Callers lie above what they call, and width is
the share of the event. Click a frame to zoom, press */* to search by text or regular
expression, and *Esc* to reset. Frames below 0.01%, and the deepest past 100,000, are
left out.

The title is the command. For a profile of *-p* or *-t* it is the processes' names,
such as *nginx (9 processes)*. The first ten warnings follow it.

User code is orange, the kernel blue, generated (JIT) code green and Python yellow.
An inlined function is a paler shade. Grey is for what is not code, such as a thread's
name or *[blocked]*. Folded stacks name no modules, so there a frame whose name ends in
*\_[k]* is taken for the kernel's, and in *\_[j]* for generated code.

With *--diff*, the widths are those of _AFTER_, and the colours show the change: red
grew and blue shrank.

A metric colours the frames instead if *--color-by* or *-e* names one, or else if the
profile has a top-down tree, whose largest loss is then taken. The colours run from
pale to red, or to green where more is better, and grey means too few samples. The
legend has the scale, and each frame's tooltip its figure and interval, including
what it calls. Widths are always those of an event.

## Folded stacks

One line for each stack, with its number of samples. With *--diff* a line has two
numbers, before and after. Each is a sum over that side's runs. If the sides have 5 and
10 runs, the first number is doubled, so that the two can be compared.

In two cases the samples stand for very different amounts, and the number is then the
event's own count: with *-e* on a further event, and for an event other than a clock
or cycles that was sampled at a frequency.

A semicolon or a control character in a name becomes *\\x3b* and the like. Functions
of one name are not told apart.

```
main;step;solve 1619
```

## JSON

One document, with these keys. What a file does not say is null.

*version*, *backend*, *reason*, *command*, *filter*, *warnings*
	As in the text's header.

*failure*
	What happened to the command, if it did not end by itself with status 0.

*event*, *unit*, *weight*, *samples*, *lost*, *cut_stacks*
	*weight* is the amount of the event that all the samples stand for.

*period*, *rate*, *duration_ns*, *profiles*
	*rate* is in samples for each second of CPU time. The durations of merged
	profiles are summed.

*wall_ns*, *user_ns*, *system_ns*, *covered*
	See *COVERAGE*. *covered* is from 0 to 1.

*functions*, *modules*, *commands*, *processes*, *threads*, *ranks*, *regions*, *data*
	Each row has a *name*, and those of *module*, *path*, *build_id*, *host*,
	*pid*, *tid*, *command*, *rank*, *cpu*, *file*, *line*, *address*,
	*inlined* and a count of *processes* that apply. *self* and
	*total* count samples. Beside them are *self_weight*, *total_weight*,
	*self_percent* and *total_percent*. With *--diff*, *before* has the earlier
	figures and *change* the difference in *self_weight* for each run.
	*pmutool-compare*(7) has the keys of the verdict. A Python function always
	has its *file*, and no *@* in its *name*.

*own_weight*, *mpi_weight*, *unsure_weight*
	In a profile with MPI, the parts of a rank's or a process's *self_weight*. The
	object *mpi* has their sums over its *ranks*, and the *imbalance*: the most
	own work of a rank, over the mean.

*counters*, *ipc*, *metrics*
	For the whole profile and each row, with further events or metrics. A metric is
	*{"value":1.5,"low":1.4,"high":1.6}*, or null if the samples are too few. Its
	*low* and *high* are null if no interval can be given. A counter is null where
	it was not measured. It is what the samples saw, and nothing is added for the part
	of the run that its event's *covered* says they missed. With stacks,
	rows of code also have *total_metrics*, which include what they call.

*events*
	Each has *name*, *samples*, *covered*, the *share* of the time that it had a
	counter, and whether its counts are *estimated*. Its *method* is *overflow*,
	*read*, *windows*, or *none* with a *reason*; see *pmutool-metrics*(7).

*metric_info*
	For each metric: *unit*, *description*, whether an event of it was *read* at
	another's samples, any *reason* why it has no figure, and in the top-down tree
	*level* and *parent*.

*causes*
	With a top-down tree: the name of its largest loss, if one is surely so.

*ranked_by*
	The metric of *-e*. Each row then has *owns_percent*.

*lines*, *cpus*, *rows*
	The same, with *--sort line*, *--sort cpu* or a list of keys. In *rows*, *name*
	is that of the code, and the other keys are beside it as *comm*, *process*,
	*thread* and so on.

*branches*
	Each has *from*, *to*, *count* and *mispredicted*.

*waits*, *ready*, *idle_ns*
	With *--wall*; see *pmutool-waits*(7).

*timeline*
	If the profile has one. Each of its *threads* has *weights*, one for each
	*step_ns* from *from_ns* on. Each of its *phases* has *from_ns*, *to_ns*,
	*weight*, and the leading function's *name* and *self_weight*.

*annotation*
	With *--annotate*: *name*, *path*, *notes*, *loops* and all *instructions*.
	Each of those has *address*, *text*, *file*, *line*, *self*, *self_weight*,
	*self_percent*, and for a call *called_weight*. One that led elsewhere has
	*fault_weight*, *interrupt_weight*, *system_call_weight*, *signal_weight* or
	*wait_weight*, or *kernel_weight* if the kernel's names do not tell. Instructions
	and loops have *counters* and *metrics* as rows do.

A row of *data* is a variable or a mapping, with the *module* and *path* of its file.
In *rows*, its name is the key *data*. In a profile of plain addresses, a row of *data*
is an *address* in one function. Its samples and weight are of the event *data_event*.

*data* and *branches* appear only when they have rows. Unless *--top* says
otherwise, they and *lines* stop at 1,000 rows, *functions* at 262,144, and the
other lists at 50,000. A key such as *lines_omitted* then says how many more there
are.

# NAMES AND STACKS

Code is named when a profile is saved. Symbols and DWARF
come from the module itself, or from a debug file that is found by build ID
under _/usr/lib/debug_ or by debuglink. If *DEBUGINFOD_URLS* is set, those servers
are asked too. A stripped program of Go 1.16 or later has its names, lines and
inlined calls from Go's own table. A symbol with no size, as is common in
assembly, names the code up to the next function.

C++, Rust and Fortran names are demangled: *\_\_kern\_MOD\_daxpy* is shown as
*kern::daxpy*, and options take either. A name that would take over 64 KiB is shown
as the linker spells it. If some debug information is
there but cannot be read, a warning says why: libdw needs version 0.189 for
sections that are compressed with zstd, and 0.191 for a _.dwp_ package.

*step@grid.c*
	One of several functions of that name, such as static ones, with the source
	file that tells it apart. The file is shown only if another of them has
	samples too. If two of the files have the same name, their folders are added.
	Without debug information the folders are not known, so the functions are
	numbered in the order of their addresses, as in *step@util.c#2*. Where not even
	the file is known, it is *step@static* or *step@global*. With debug
	information, the copies of a function from one header are one function.

*libz.so.1+0x3c50*
	Code with no symbol. The number is the file offset at which its function
	starts, if the unwind tables say, and otherwise of the sample. All the code
	of a file that has changed since it ran is shown so, with a warning. A change
	shows in the build ID, or for a file with none in its inode, size or times. If a
	stripped file has a tenth of the samples, a warning says how to get its
	names, or that the debuginfod server failed.

*[cut off]*
	The root of a stack whose outer frames are missing: it was deeper than the
	part that could be read or than 65,535 frames, or could not be unwound further.
	Code with no call frame information is unwound by its frame pointers.

*[jit]*
	Generated code, named from the map or the jitdump that its runtime must be
	asked to write; see *pmutool-runtimes*(7).

*[kernel]*
	Its functions are named from _/proc/kallsyms_; see THE KERNEL in
	*pmutool-record*(1). No kernel address is saved.

*[later addresses]*
	Code that first had a sample after the run's table of addresses was full; see
	LONG RUNS in *pmutool-record*(1).

*[plt]*
	The linker's stubs, for calls to other modules and for far ones.

Source text is read when the report is made, and is not shown if the file is
newer than the run.

# NAMES THAT COME LATER

A profile of a stripped program holds offsets and build IDs. *report* looks for
the names again: at the program's old path, under *--symfs*, in the current folder,
in perf's cache _~/.debug_, under _/usr/lib/debug_, and on the servers in
*DEBUGINFOD_URLS*. A debug file is enough, without the program. *-o* saves the
result, which then needs none of those:

```
pmutool report server.pb.gz --symfs build/debug -o named.pb.gz
```

A file with another build ID is never used. A program that has no build ID is
named only from *--symfs*, with a warning that nothing proves it to be the same.

# PERF.DATA

*report* reads what *perf record* wrote on x86-64, arm64 or little-endian POWER,
whichever of those it runs on itself. That may be a file, the stream of
*perf record -o -*, or either under gzip. *perf record -z* needs _libzstd.so.1_.

```
perf record -g -e cycles,instructions ./app
pmutool report perf.data --sort comm,function
pmutool report perf.data -o app.pb.gz
```

Events
	Each is a column, with the samples and the weight that *perf script* gives it.
	A profile holds 127. Of a recording with more, *-e* shows any one.

Stacks and more
	Call chains, copied stacks, branch records, data addresses and CPUs are read.
	With *--timeline* or *--time*, so are the times. A hardware trace, such as
	Intel PT, is named in a warning and skipped.

Names
	A recording holds none, so the programs and libraries must be at hand, in one
	of the places above. A copied stack is cut off at a file that is missing. For
	another kernel than the running one, put a copy of its _/proc/kallsyms_ in the
	*--symfs* folder, as _kallsyms_. A recording has no command lines or ranks.

Damage
	A file that is cut short or damaged gives the samples before that place, with
	a warning. So does one that a killed perf left.

The folders of *perf record --threads*, the counts of *perf stat record* and
big-endian files are refused. A large recording is thinned as a long run is; see
LONG RUNS in *pmutool-record*(1).

# WHICH FILES ARE READ

A program can name any path as its source or as one of its debug files. pmutool
therefore reads such a file only if it is a regular file, and if the user who ran
the program may read it and may search every folder above it. Otherwise the
report says which file was left out, and why. The same holds for a JIT map, and
for the program that *--annotate* looks for at the path that a profile gives.
A copy under *--symfs*, or one in the current folder with the right build ID, is
read with your own rights.

For each module, pmutool notes the user and the groups of the process when it first
sees a sample there. Under *setpriv* or *sudo -u*, that is the new user. A saved
profile keeps this. There are some special cases:

Several users ran the module
	Only files that everyone may read are read. Root does not count as one of
	the several.

The user is not known
	The process may have ended within moments, or the profile may be from release
	1.1.0 or from another tool. If everyone may read the module, or it is gone,
	root reads only files that everyone may read. Otherwise root reads with the
	rights of the module's owner, so root's own programs under _/root_ keep their
	source. Any other user reads such a profile with their own rights.

The profile's file belongs to another user than you or root
	What it says of users is not believed, and the rights of the file's owner
	count. If everyone may write the file, or root reads it from a pipe, only
	files that everyone may read are read. A copy that you make belongs to you, so
	it would be believed. Do not copy another user's profile before you read it, or as
	root keep its owner with *cp -p*. In case that is forgotten, root's report on any
	saved profile leaves out a source file whose mode does not let everyone read it.

Only root can ask the kernel what another user may read. When anyone else looks
at another user's program, pmutool reads only that user's own files and those
that everyone may read.

# THE FILE

A saved profile is pprof's _profile.proto_ under gzip. This is format 1, which
every later release reads.

Sample types
	*samples*, then the event that triggered, which is the default type, then
	each further event. One that took samples of its own, as in a _perf.data_, is
	followed by their count, *samples:*_EVENT_. Where events took turns on the
	counters, a type that starts with *basis:* holds the first event's count during
	some of those turns, from which the others are scaled up. With branch history,
	*recorded_branches* and
	*recorded_mispredicts* follow. They belong to samples whose stack is the
	branch's target and source, and whose other values are 0.

Labels
	*host*, *process*, *thread*, *command*, *region*, *data* and *data_file* as text;
	*pid*, *tid*, *rank*, *cpu* and *data_address* as numbers. Those that are not known
	are left out.

Mappings
	One for each path and build ID, starting at address 0 and offset 0. A
	location's address is thus an offset in that file, whichever process ran
	it. A caller's is the last byte of its call. Field 1000, which other readers
	skip, is the index of a string _UID_*:*_GID_*:*_GROUP_*,*_GROUP_... that says
	who ran it. A user other than root leaves it out for their own programs.

Functions
	Field 1000, which other readers skip, is a message that tells namesakes apart.
	Its field 1 is the index of the file that defines a function that is not
	global. 2 is that of the file that its symbol is from, or of *global* or
	*static*. 3 numbers the namesakes from files of one name, and 4 is set if the
	module has another function of that name.

Timeline
	Field 1000 of each sample, which other readers skip. It is a packed list:
	the length of a slice in ms, and then for each slice in which the sample
	occurs, its distance from the one before and a value for each sample type.

Waits
	Field 1001 of each sample of time off the CPU, which other readers skip. Its fields
	1 to 3 are the number of waits, and the length and the start of the longest in
	nanoseconds. A number of 2^64-1 is unknown. Field 4 repeats, and gives the steps of
	the waits' cause: the waker, what that was doing, its waker, and so on. A step is
	field 1000 of the profile, which repeats and counts from 1. It has the form of a
	sample with no values.

Comments
	*pmutool.*_KEY_*=*_VALUE_, for the keys *format*, *command*, *backend*,
	*reason*, *filter*, *rate*, *profiles*, *lost*, *user_ns*, *system_ns*,
	*covered_ns*, *user_only*, *failure*, and *warning*, which may repeat. A
	*warning_kind* is a number that warnings of one kind share, so that those of
	merged files fold into one. After a filter, *filtered_by* is its options,
	*dropped* the samples that it took out, and *unseen* the weight of the stacks that
	were cut off, so that the filter could not see all their frames. Unknown keys are ignored. A higher *format* is refused.

Events and metrics
	The comment *#pmutool.event=*_NAME_ starts an event, and each
	*#pmutool.event.*_FIELD_*=*_VALUE_ after it sets a field. *#pmutool.metric* is
	alike. _lib/format/pprof_metrics.c_ lists the fields. A formula is stored
	compiled, with the machine's constants folded in.

In another tool's file, percentages are of the default sample type, or else of
the last. Files are merged or compared only if all their sample types and units
are the same.

# LIMITS

*pmutool-compare*(7) lists the limits of the files that are read.

Without *-d*, a run keeps 65,536 distinct combinations of data address, thread and CPU.

# EXIT STATUS

0; 1 if *--fail-above* finds growth; or 2 if it cannot judge, or for any other
error.

# EXAMPLES

Save a profile, and look at it in several ways:

```
$ pmutool ebb-run -g -o app.pb.gz ./app
$ pmutool report app.pb.gz --tree callees
$ pmutool report app.pb.gz --source main
$ pmutool report app.pb.gz --annotate main
$ pmutool report app.pb.gz --focus '^main$' --sort thread -o app.svg
```

See what happened when:

```
$ pmutool ebb-run -g --timeline -o timed.pb.gz ./app
$ pmutool report timed.pb.gz --time 0.05,
$ pmutool report timed.pb.gz -o app.speedscope.json
```

Profile every rank of an MPI job, and see which did the work, and where:

```
mpirun pmutool record -g -o prof.%r.pb.gz ./app
pmutool report prof.*.pb.gz --sort rank
pmutool report prof.*.pb.gz --sort rank,function
```

See what a change did:

```
$ pmutool ebb-run -g -o new.pb.gz ./app
$ pmutool report --diff app.pb.gz new.pb.gz
```

# SEE ALSO

*pmutool*(1), *pmutool-compare*(7), *pmutool-record*(1), *pmutool-top*(1),
*pmutool-ebb-run*(1), *perf-report*(1)
