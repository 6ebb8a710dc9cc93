pmutool-regions(7)

# NAME

pmutool-regions - count the parts of a program that you name

# SYNOPSIS

```
#include <pmutool.h>

pmutool_region_begin("solve");
...
pmutool_region_end("solve");
```

*pmutool stat --regions* [*-e* _EVENTS_] [*-M* _METRICS_] _COMMAND_

# DESCRIPTION

A _region_ is the code that a thread runs between the two calls. *stat --regions*
shows each region's calls, time, counts and metrics as a tree, summed over all
threads and processes, or apart with *--per-thread*. This is _matrix.c_, which is
installed with the documentation:

```
region        calls        time  page-faults
step              5  129.083 ms         8192
  fill            5   19.191 ms         8192
  by rows         5   16.006 ms            0
  by columns      5   93.868 ms            0
```

With *--topdown* or *--td-level*, the table names each region's largest loss, and each
region's own top-down tree follows it.

A region is known by its path, so *solve* inside *step* is another region than
*solve* alone. Its counts include the regions inside it. Regions may recurse, and
a name may be built at run time, since it is copied.

A slash in a name is shown doubled, so the region named "io/read" has the path
*io//read*, while *io/read* is *read* inside *io*. If a name ends in a slash, or
in a slash and backslashes, the paths of the regions inside it have one more
backslash after that name.

There is nothing to link with. pmutool preloads its agent (*pmutool-ebb*(7)),
and without pmutool each call is a load and a branch. The calls work from shared
libraries, from code that is not position-independent, in signal handlers, and
behind a wrapper such as *taskset*(1) or a script. A statically linked program
cannot load the agent. A forked child starts with no region open, and may end those
that it inherited without a warning.

Totals live in memory that pmutool shares, so a crash loses only the regions
that were open. What a thread does between *pmutool_pause*() and *pmutool_resume*()
is left out of its regions and of the whole run. Each of the two blocks signals
while it works, which takes two system calls.

For hardware events, and for all with *--per-thread*, the count of the whole run is
the sum of the threads' own counts. pmutool reads those as the threads go, so one
that is killed loses only its last 50 ms or 2% of the run. The count is then marked
as partial.

*--regions* goes with *-r*, *--exact*, *-I* and every form of output, but not with
*-a*, *-C*, *-p*, *-t*, *-i*, *-D*, *--control* or *--filter*.

With *--function*, a function is a region too, and needs no marks: see
*pmutool-functions*(7). The two kinds nest in one tree, in which a function and a
marked region with the same path are one.

# THREADS

A region that several threads ran has two times. Its _time_ is the sum of its
calls. Its _elapsed_ time is that in which any thread was inside, and is what
*duration_time* means in a region, so rates such as GFLOP/s are over it. If four
threads are inside for the same second, the time is 4 s and the elapsed time 1 s.
If they go in one after another, both are 4 s.

A second table gives the least, the mean and the most of one thread, which shows
an imbalance:

```
region  calls       time  threads   elapsed  page-faults
shared      3  11.982 ms        3  6.116 ms         6000

region                  least      mean      most  most/mean
shared  time         1.936 ms  3.994 ms  6.116 ms       1.53
        page-faults      1000      2000      3000       1.50
```

A thread is in a region only if it began it, or works in an OpenMP block inside
it. If the process's other threads used the CPU meanwhile, as those of a pool
would, a warning says that they are left out. To tell, the agent measures their CPU
time during a few of a region's calls: the first, second, third, fifth, ninth, and
so on at doubling distances.

To find the elapsed time, each thread logs when its calls began and ended, and
pmutool takes the union of the logs. The threads share no counter or lock for it.
To bound the cost, a thread logs at most 4096 calls of a region, and fewer if the
threads together log over 100,000 in 50 ms. After that it logs only those that span
a tick of a common clock, which comes every 0.13 ms. So the result is exact unless
threads make many calls that are shorter than that. It is then estimated from how
many threads were inside at each tick, and is labelled.

# INTERVALS

With *-I*, each interval has the regions that were open in it, with what they
counted in it, even if their calls go on. *calls* are those that ended in it.

pmutool reads a running thread's counters through a copy of the thread's own
descriptors, which needs Linux 5.6 and the right to trace the program. Under EBB
only the thread can read them, which it does every 10 ms of its CPU time, so an
interval's counts can lag by that much. A begin and an end cost more with *-I*.

# LANGUAGES

C++
	*pmutool_region guard("solve");* ends its region with the scope, even if an
	exception leaves it.

Fortran
	Compile _pmutool.f90_, which is installed beside the header, with the
	program. Then *use pmutool* and *call pmutool_region_begin("solve")*.

Others
	Under pmutool, the four calls are also symbols of the process. In Python,
	*ctypes.CDLL(None).pmutool_region_begin(b"solve")* begins a region. Without
	pmutool the symbol is missing, so look it up once and allow for that.

# OPENMP

The workers of a parallel block are in all the regions that were open around it.
That adds their counts, but no calls and no _time_. A region that a worker begins
nests inside those, under the same path as the first thread's. Samples carry these regions
too.

```
pmutool_region_begin("solve");
#pragma omp parallel for
for (int i = 0; i < n; i++)
	relax(i);
pmutool_region_end("solve");
```

This works with gcc's runtime, libgomp, and with LLVM's, libomp, whichever
compiler built the code. It covers nested blocks, *teams* on the host and tasks.
A runtime may come in by *dlopen*(3), under any name, as in a Python wheel. Up to
eight copies of libgomp and four of libomp are followed.

- A worker is inside until its share of the block is done, and while it runs the
  block's tasks. Its wait for the next block is left out. Its wait at the end of the
  block is counted only with libgomp, in a program that has tasks. The first thread's
  wait is always counted, which raises the mean. So judge an imbalance by comparing
  the least time with the most.
- If the first thread is paused as a block starts, its regions get nothing from the
  workers. They are not paused themselves, so their own regions and the whole run
  count. A pause inside a block stops only the thread that asks for it.
- A region is marked as partial if the first thread resumes inside such a block, or
  never ends a call in which it had workers.
- A worker may begin a region in one block and end it in a later one. Inside a
  region of the first thread's, it is counted only during the blocks.

Only the first thread is counted if the runtime is linked statically, or under EBB
if it is loaded with *RTLD_DEEPBIND*. The same goes for libomp with
*OMP_TOOL=disabled*, or if it has another OMPT tool, since it takes only one. That
may be a tool that the program loads, one in *OMP_TOOL_LIBRARIES*, or
ThreadSanitizer's.

# PROGRAMS MARKED FOR LIKWID OR PAPI

Under *stat --regions*, the marker calls of a dynamically linked likwid or PAPI
begin and end regions, from C and from Fortran. The program needs no change, and
*-e* and *-M* choose the events. The library does not see those calls, so it
opens no counter and writes no report. Without *--regions* it gets them all.

*likwid_markerStartRegion*, *likwid_markerStopRegion*
	Begin and end a region, and return 0. A start of a region that is open does
	nothing. A stop of one that the thread has not started returns -EFAULT.

*likwid_markerGetRegion*
	Gives the calling thread's calls and seconds under that name, and no events.

*likwid_markerResetRegion*
	Clears the totals of the thread and its OpenMP workers under that name, or
	returns -EFAULT if the region is open. If several threads started it, its
	elapsed time is then an estimate. Under *-I* it clears only what the program is
	given.

*PAPI_hl_region_begin*, *PAPI_hl_region_end*, *PAPI_hl_read*
	Begin a region, end it, and do nothing. They return PAPI_OK, or PAPI_EMISC if
	the region should be open and is not.

*PAPI_hl_stop*
	Returns PAPI_OK, or PAPI_ENOEVNT if the thread has begun no region since its
	last stop.

likwid's calls to initialize, register, switch groups, write a file and close do
nothing. The
low-level interfaces of both libraries are left alone, and compete for the PMU.

These regions may overlap. If *b* begins inside *a* and ends after it, all of *b*
is shown beside *a*. Under *-I* it is in two parts, *a/b* and then *b*.

Each thread's start and stop is a call, as in likwid, even if they are in
different parallel blocks.

# HOW THE COUNTERS ARE READ

pmutool takes the cheapest way that works, and names it below the table.

[[ *Method*
:[ *Where*
|  ebb
:  POWER: the thread reads its own counters, never entering the kernel
|  rdpmc
:  x86
|  mrs
:  arm64, if *kernel.perf_user_access* is 1
|  read
:  anywhere, with one system call for each group

The first three need all of the core's events to fit on the PMU at once. If they
do not, the kernel rotates them, *read* is used, and the counts are labelled as
estimates. Those have no interval, and suit only regions that last many turns.
*--exact* runs the command once for each bucket instead. Software events always
use *read*.

POWER's counters have 32 bits. The agent empties them every 10 ms of user time,
and in the Event-Based Branch that an overflow causes. An overflow stops them all
until that branch, which must wait for user code. So where the kernel is counted,
a system call of over 2^31 cycles loses the rest, and its regions and the whole
run are marked as partial, with the share that was counted. If *cycles* is among the
events, that share is as exact as the kernel's account of CPU time. Otherwise it may
be far too low.
*--all-user* loses nothing.

Under *ebb* the whole run is the sum of the threads' own counts, and those that
are alive at an exit or an exec save theirs first (*pmutool-ebb*(7)). If one
cannot, as when a signal kills the process, the whole run is partial, and its
share is that of the command's CPU time.

An uncore event, such as one of the Centriq L2, cannot follow a thread. It is
read for the cluster or socket that the thread is on, takes in whatever else ran
there, and is labelled as _shared_. Each cluster is counted once, for the time in
which any of its threads was inside.

If another program takes the PMU, the program runs on unharmed, and the regions
that were open meanwhile are marked as partial.

## What the calls cost

Each thread measures a few empty regions when it starts, and the table gives
that cost. It is not subtracted. A region whose calls, with those of the regions
inside it, make up more than a tenth of its time is marked as too short to trust.
Put the calls around the loop in place of its body. In a program with threads,
logging a call (see *THREADS*) adds a little to the region around it.

# OUTPUT

With *--topdown* or *--td-level*, the table has one column for all the metrics of the
top-down tree: _largest loss_, which names the region's main cause of lost time and
its share, as in "45.0% memory". It names two causes if they are too close to tell
apart. Each region's whole tree follows the table, with *>* marking the way to the
largest part. *pmutool-metrics*(7) explains the tree.

In JSON, a region's lines have these keys, which those of the whole run lack.

*region*, *calls*, *threads*
	Its path, as in *step/solve*; how often it ended; and how many threads ran it.

*seconds*, *elapsed*
	Its time and its elapsed time. *elapsed-estimated* is there if the second is an
	estimate.

*seconds-variance*, *elapsed-variance*
	With *-r*, the standard errors of those, in percent.

*least*, *mean*, *most*, *seconds-least*, *seconds-mean*, *seconds-most*
	The event's value and the time in one thread, if there were several. An uncore
	event has no such figures.

*too-short*
	Whether the calls themselves distort it.

*method*, *pair-cost*, *pair-ns*
	How the event was read, and what a begin and an end add to it and to the time.
	The second is null if the event was off its counter while that was measured.

A function's lines have more. With *--function*, the pair is one call of a function.

*ns-min*, *ns-median*, *ns-p99*, *ns-max*
	The time of one call, over all threads and runs; null if none was seen to end.
	A recursive call is among the *calls*, but its time is part of the outermost.
	The least and the longest are exact. The other two come from buckets, and are
	within about 3%, as are all four in an interval of *-I*.

*ns-buckets*
	On its first line, those buckets: pairs of nanoseconds and a number of calls.

*way*
	"agent" or "probe".

In CSV, four fields follow perf's: the path, the calls, the seconds, and "too
short" or nothing. *--function* adds the threads, the four times, the way, and the
nanoseconds that a call costs. Prometheus samples get the label _region_. *pmutool report*
merges and compares the files of *--save*, as from the ranks of an MPI job; see
*pmutool-compare*(7).

# PROFILES

Under the *ebb* and *timer* back ends of *pmutool-ebb-run*(1), each sample
carries its region, and *--sort region* shows where each spent its time.

# MISTAKES AND LIMITS

Each of these gets one warning that names the region. None harms the program or
another region.

- An end with no begin is ignored.
- An end whose name is not that of the innermost region leaves that call out.
- If *longjmp*(3) or an exception leaves a region, the end of an outer one finds
  it still open, and drops that call.
- A name has 1 to 255 bytes, regions nest 128 deep, and a thread has at most
  4000 paths. A region past a limit is skipped with all inside it.

The agent does not see some threads start: those that glibc makes for
*SIGEV_THREAD*, and those of a library that was loaded with *RTLD_DEEPBIND*. Such a
thread is counted from its first region on. Under EBB it is never counted, and a
warning names its region. A whole run that is the sum of the threads lacks what
was not counted. A warning says so, and the count is marked as partial, if that is
over 1% of a process's CPU time, plus a millisecond or two for each thread that ended.

Of a call that is left out, the part before a pause stays in its region's totals,
and so does the part that an interval has shown.

A run has at most 100,000 regions, and 128 events in 32 groups.

Memory follows the number of paths, not of calls, and stays within the agent's
share of each limit. Each thread keeps a descriptor for each event that is not
read under EBB. Those lie above the program's soft limit where the hard limit
allows, so that the program loses none of its own. To put one there, the agent
raises the soft limit for a moment. A child that another thread starts just then
inherits the higher limit.

*ebb*, *rdpmc* and *mrs* have run only under emulation.

# SEE ALSO

*pmutool-stat*(1), *pmutool-metrics*(7), *pmutool-ebb*(7),
*pmutool-benchmarks*(7)
