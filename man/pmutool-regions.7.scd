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
cannot load the agent.

Totals live in memory that pmutool shares, so a crash loses only the regions
that were open. What a thread does between *pmutool_pause*() and
*pmutool_resume*() is left out of its regions and of the whole run.

*--regions* goes with *-r*, *--exact* and every form of output, but not with
*-a*, *-C*, *-p*, *-t*, *-i*, *-I*, *-D*, *--control* or *--filter*.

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

POWER's counters have 32 bits. The agent extends them to 64 in the Event-Based
Branch that each overflow causes.

An uncore event, such as one of the Centriq L2, cannot follow a thread. It is
read for the cluster or socket that the thread is on, takes in whatever else ran
there, and is labelled as _shared_.

If another program takes the PMU, the program runs on unharmed, and the regions
that were open meanwhile are marked as partial.

## What the calls cost

Each thread measures a few empty regions when it starts, and the table gives
that cost. It is not subtracted. A region whose calls, with those of the regions
inside it, make up more than a tenth of its time is marked as too short to trust.
Put the calls around the loop in place of its body.

# OUTPUT

In JSON, a region's lines have these keys, which those of the whole run lack.

*region*, *calls*, *seconds*
	Its path, as in *step/solve*; how often it ended; and its time.

*seconds-variance*
	With *-r*, the standard error of that time, in percent.

*too-short*
	Whether the calls themselves distort it.

*method*, *pair-cost*, *pair-ns*
	How the event was read, and what a begin and an end add to it and to the time.

In CSV, four fields follow perf's: the path, the calls, the seconds, and "too
short" or nothing. Prometheus samples get the label _region_. *pmutool report*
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

A run has at most 100,000 regions, and 128 events in 32 groups.

Memory follows the number of paths, not of calls, and stays within the agent's
share of each limit. Each thread keeps a descriptor for each event that is not
read under EBB. Those lie above the program's soft limit where the hard limit
allows, so that the program loses none of its own.

*ebb*, *rdpmc* and *mrs* have run only under emulation.

# SEE ALSO

*pmutool-stat*(1), *pmutool-metrics*(7), *pmutool-ebb*(7),
*pmutool-benchmarks*(7)
