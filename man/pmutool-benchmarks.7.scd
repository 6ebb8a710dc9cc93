pmutool-benchmarks(7)

# NAME

pmutool-benchmarks - pmutool's figures, and how they are measured

# METHOD

*make deps bench* measures everything here in about an hour, beside Debian's
perf 6.1 where that can do the same. *BENCH=*_NAME_ runs one of the scripts in
_tests/bench_; each section names its own. Times are medians, and two commands
that are compared take turns. *A figure that misses its target is marked with !.*

The figures are from a virtual machine with two AMD EPYC cores and no hardware PMU,
under Debian 12. Its speed varies by half from day to day, so trust the ratios more
than the times. Figures marked _emulated_ are from QEMU 7.2 with Debian's
kernels, where one instruction takes one nanosecond. *They count instructions, and
say nothing of time on silicon.* A few are marked _one-off_: they were measured
separately, and *make bench* does not repeat them.

# COUNTING

_stat_, _stat-x86_ and _list_. The first rows are *stat -e task-clock,page-faults true*.
The large tree is a made-up sysfs with 2,000 events and 1,024 CPUs, and the small one
has a tenth of each.

```
                                                       Value   Target
stat: wall time / perf's                              ! 0.29     0.25
stat: peak memory / perf's                              0.29     0.33
Ice Lake, a vendor's event: instructions / perf's       0.08     0.25
list: wall time / perf's                                0.07     0.25
list: large tree / small                                 4.6       10
cpumask: large tree / small                              8.0       10
Completing an event on the large tree                   3 ms    50 ms
Searching the largest table, of 5,777 events           15 ms    50 ms
```

The third row is _emulated_. In the first, *stat* takes 1.7 ms and perf 5.9 ms. Each
includes 0.5 ms for *true* itself. *stat* loads no library but libc and libm. When the
machine is slow, perf suffers more, and the ratio falls as low as 0.22; the table gives
the highest.

All 11 named Centriq L2 events for a second (_emulated_). Six share three
columns, so half the time is the most that each can get:

```
Least share of the time                              pmutool     perf
The six contended events                                 49%       9%
The other five                                          100%      18%
```

# METRICS

_metrics_ (_emulated_). The share of the run that the least-served event gets, when
a group is counted on a task:

```
Group                             pmutool     perf     Ratio   Target
POWER9 cpi_breakdown                 4.9%     1.2%       4.1        3
POWER10 CPI                          6.1%     1.2%       5.1        3
Ice Lake TopdownL3                  14.0%     2.4%       5.8        3
```

The target for every group is at least perf's share. Of the 95 groups that both tools
know, *these three miss it.* Our tables are from Linux 6.12, and perf 6.1 has fewer
events in the group of the same name:

```
Group                             pmutool     perf  perf's events
POWER10 dL1_Reloads                ! 8.9%      20%       4 of 36
Ice Lake FetchLat                   ! 50%      66%       8 of 12
Ice Lake tma_L3_group               ! 14%     100%       3
```

Planning all of one CPU's metrics at once takes at most 0.46 s, for the 320 of
Sapphire Rapids. The target is 1 s.

# ESTIMATES

_estimates_ (_emulated_). Two events that conflict are counted while the register
model makes them come in bursts, in phases, or steadily, and each estimate is
compared with the model's true count.

```
                                                       Value   Target
Bursts every 2 to 100 ms: median error                  1.0%       5%
The worst error                                          16%      20%
The worst error under perf                              101%
200 uneven loads: intervals that hold the truth          96%   90-99%
40 steady loads: the widest interval                   0.35%       2%
Their worst error                                      0.34%       1%
Slowdown by the kernel's rotation                      0.16%
Slowdown by ours, in points more                        0.53        1
```

The kernel's rotation stops a Centriq's L2 PMU for about 88 us of every 4 ms, while
its clocks run on, so 11 events that it rotates read 2.2% low. Under our rotation
they are within 1% (_one-off_).

Here four events need all of four counters, while a rival, another user, holds one of
them. The target is perf's share less 5 points:

```
Least share of the time                              pmutool     perf
Ice Lake, a rival from before the run                    75%      74%
Ice Lake, a rival that starts during it                  81%      77%
POWER9, a rival from before the run                      75%      74%
POWER9, a rival that starts during it                    81%      76%
```

# ROTATION

_rotation_ (_simulated_). *stat -a --td-level 2* for a POWER10, which has nine
buckets. *No large machine was used.* A preloaded library stands in for the kernel:
it keeps each CPU's queue of groups and rotates it every 4 ms. It charges 5 us for
a call that must interrupt another CPU, and 0.5 us for any other; both prices are
assumed. pmutool's own CPU time is real, and is added to them.

The cost is the part of the time that pmutool is awake, from its first sleep to
its last, as the median of three runs of 20 or 60 s. The target is 2.5%. A _k_
means that the kernel rotated the buckets.

```
Simulated CPUs                                32       240     1,920
Cost, in a run of 60 s                      1.9%      2.0%    0.9% k
With -I 5000                                1.9%    0.1% k    0.7% k
With -I 1000                                2.0%    0.4% k  ! 3.5% k
Metrics that one of those intervals lacks      0         0         0
The first one's excess time                 0.1%      0.2%      1.7%
Descriptors                                1,440    10,800    86,400
```

*With -I 1000, 1,920 CPUs miss the target.* pmutool switches no bucket there. All of
the cost is in reading nine buckets on each CPU, and adding up their 86,400 counts.

# PLANNING

_conflicts_. *conflicts --model power9 --json* on the events that libpfm4 publishes,
and on made-up variations of them:

```
                                                       Value   Target
958 published events: time                            0.01 s      1 s
Their 243 buckets / the lower bound                     1.00     1.02
10,000 events: time                                   0.13 s
10,000 events: peak memory                             42 MB    64 MB
Time for 40,000 / for 10,000                             3.5        5
```

# REGIONS

_regions_. Instructions for a begin and an end with four events, on POWER9
(_emulated_), and memory on the host. The first figure has a second, harder target:

```
                                                       Value   Target
Under EBB                                                156      200
The same                                               ! 156      100
With a name of 23 bytes                                ! 241      200
Two PAPI_read calls                                    6,388
PAPI / EBB                                                41       25
Through read(), with one software event                6,853
Without pmutool                                            8       10
Peak memory, a million calls / a thousand               0.93      1.1
Memory for each region                               8.8 KiB
```

# FUNCTIONS

_functions_. What one call of a counted function costs: in instructions on POWER9
(_emulated_), and in time on the host, with one software event or with four.

```
                                                       Value   Target
POWER9, the agent under EBB, four events                 384      400
POWER9, the agent through read(), one event            5,533
POWER9, probes, four events                           18,615
Host, one event: the agent; probes           1.3 us; 20.6 us
  agent / probes                                        0.06     0.25
Host, four events: the agent; probes         1.8 us; 20.2 us
  agent / probes                                        0.09     0.25
```

Nearly all of the agent's time on the host is its two calls of *read*(2).

The script also counts the 50 hottest functions of four programs, or as many as have
samples. Each must print what it prints alone. The calls are compared with the
kernel's count of each entry in another run, or with the C++ program's own count.

```
Functions whose calls agree exactly                 Host    POWER9
xz                                              25 of 25  42 of 45
sqlite3                                         50 of 50  46 of 50
python3                                         47 of 50  47 of 50
C++ that throws                                 50 of 50  50 of 50
```

The others are all in libc, and differ by at most 8 calls. A program with the agent loads
one more library, and what libc calls before the first constructor is not seen.

# THE COST OF A SAMPLE

Instructions on POWER9 (_emulated_). Each profiler runs the same work at two periods,
and the difference in CPU time is divided by that in samples. _In the program_ is
what the program itself pays. _In all_ adds the profiler's own work: pmutool's up
to a saved and named profile, and perf's through *perf record* and *perf report*.

_ebb-programs_ runs python3, which parses and compiles a module, and *xz -6*:

```
                  In the program        In all       EBB /
                    EBB     perf      EBB     perf    perf   Target
python3, flat        37    2,691    2,712   20,546  ! 0.13      0.1
python3, stacks     447   16,155   12,345   82,193  ! 0.15      0.1
xz, flat             43    2,681      146   11,123    0.01      0.1
xz, stacks          281    7,473    2,031   28,298    0.07      0.1
```

Python is the hard case. In so short a run, nearly half of its samples are at a new
address, most have a new stack, and a stack is some 50 frames deep. Compressing the
saved file is then about a third of the cost. The flat figures _in all_ vary by
some hundreds of instructions from run to run. The target _in the program_ is to cost no
more than release 1.1, and *xz's flat figure misses it,* with 42.6 against 42.3.

Those stacks are native, as with *--no-python*. With Python's own frames a sample takes
12,155 in the program, and 41,878 in all.

*--timeline* keeps each sample's time. Its target is to add at most a fifth in the
program. In all, it adds far more:

```
With --timeline      In the program / without         In all
python3, flat                          ! 1.26          5,142
python3, stacks                          1.02         14,452
xz, flat                                 1.10          1,829
xz, stacks                               0.99          3,387
```

_ebb-cost_ runs a small loop, which is the best case: it has few stacks, and the
launcher (pmutool's own process) adds up the samples of each before it decodes any. Here
perf only records.

```
Profiler                                        Instructions   Target
EBB, in the program                                       41       70
EBB, with the launcher's work                           ! 61       60
EBB with five frames, in the program                     137
EBB with five frames, with the launcher's work         ! 417      400
The same with --timeline                               2,075
EBB with {a,b}:S, with the launcher's work               331      400
EBB with a window after each sample, in the program      710
The same with the launcher's work                      1,518
The perf back end, with the launcher's work            4,304
perf record, without its report                        2,695
perf record -g, likewise                               4,793
Widest spread of EBB's figures over three rounds       ! 21%       5%
```

# METRICS FOR EACH FUNCTION

The guests' check _record-metrics-x86_ (_emulated_) compares each function's figures
with the register model's true rates. There are three times as many events as
counters, and the functions take turns every 0.1 ms:

```
                                        Ice Lake    Zen 3    Target
The worst error of a metric                 3.6%     4.1%       15%
Of a top-down share, in points               0.7      0.3         5
Intervals that hold, of 475 and 325          95%      95%    90-99%
```

_ebb-topdown_ (_emulated_). How much *record --topdown*, at the default rate under EBB,
adds to the CPU time of a loop that takes a second. In the emulator only cycles take
samples, and instructions are measured in windows. On silicon each event would take
its own, at a cost that has not been measured.

```
                                         POWER9   POWER10    Target
record --topdown                          0.48%     0.26%      0.5%
With -g                                   0.58%     0.36%
```

_record-x86_ (_emulated_). The same on Ice Lake, for a program that takes 2 s. perf
records the same seven events at the same rate, and the baseline counts them. The
ratios are for as many samples.

```
Growth of the program's          pmutool      perf     Ratio   Target
CPU time                           3.91%     4.05%      0.97        1
Elapsed time, on one CPU           5.37%     4.11%    ! 1.31        1
```

*The second row misses the target.* The guest has one CPU, so the program also waits
for the recorder. pmutool decodes and adds up each sample at once, for about 1,500
instructions, where perf leaves that to its report.

# PROFILING

_ebb-run_, _record_ and _footprint_, on cpu-clock. The first two rows run from launch
to report on a program that takes a quarter of a second. redis is profiled under load
for 5 s, beside *perf record --call-graph dwarf* and *perf report*. Both tools sample it at
4 kHz, except in the one row that says otherwise.

```
                                                       Value   Target
Time / perf record and report                           0.26     0.35
The same with --no-bpf-event -B -N                      0.69        1
The program's time at 4 kHz / under perf                1.00        1
xz's with -g at 1 kHz / under perf's dwarf mode      ! 1.005        1
redis: our CPU time / perf's                            0.21     0.33
redis: file size / perf's                             0.0002     0.01
redis: its time for a request / under perf              1.00        1
The same, at each tool's default rate                 ! 1.02        1
redis: peak memory for 50 s / for 5 s                   1.07      1.1
Attaching to 1,000 threads: time / perf's               0.74        1
dlopen and dlclose with 1,000 threads / alone           1.12        2
Address space of -g for a process                    4.5 MiB
And for each further thread                       ! 1.27 MiB    1 MiB
Samples lost by 1,000 busy threads with -g                 0        0
```

In the ratios of a program's own time, both tools have the kernel do the same work, so
expect 1 within the noise. The address space is that of the *timer* back end, which gives
each thread a ring of 1 MiB for deep stacks. Only the pages in use take memory.

_profile_. Ten million made-up samples, and 1,000 made-up profiles of 500 stacks:

```
                                                       Value   Target
Flat samples a second                                   56 M      5 M
Samples of 16 frames a second                          9.2 M      5 M
Peak memory for 10 M samples / for 1 M                  1.00      1.1
Memory for each distinct stack of 16 frames            304 B
Memory for each process with 8 addresses              1.6 kB
Peak memory for 2 M short processes / for 200,000       0.96      1.2
Merging 1,000 profiles                                0.29 s
Time for each of 1,000 / for each of 100                0.93     1.25
```

# STACKS

_stacks_ builds seeded programs that keep their own record of their calls, in 13 ways
with gcc and clang, and holds each sampled stack against that record. The guests are
_emulated_. For *fp*, only the builds with frame pointers count towards whole stacks.

```
Whole, %                 perf        fp     timer       ebb   Target
The host                  100      99.9       100                 99
Centriq                 99.97      99.6       100                 99
POWER9                  99.96      99.6       100    ! 98.7       99

Wrong with no mark, %
The host                    0         0         0                0.1
Centriq                 0.008         0         0                0.1
POWER9                      0         0         0         0      0.1
```

*EBB misses the target.* Its marked gaps are at signals, and in the routines with which
*gcc -Os* saves registers. Of Debian's PostgreSQL, gcc and python3 on the host, at most
0.03% of the stacks were cut off (_one-off_).

Under *perf* on x86-64 and arm64, each sample also has the kernel's chain of frame
pointers. That takes a sample from 9.4 to 9.6 us on the host, or to 11.7 us for a
program that has 20 frames with frame pointers (_one-off_).

_python_ times Debian's python3 as it parses, prints and compiles a module. It has a
row for py-spy if that is installed. The medians vary by about 3 points.

```
Slowdown                                               Value   Target
record -g at 1 kHz                                    ! 7.8%       5%
With --no-python                                        2.1%
With --backend timer, at 250 Hz                         0.4%
py-spy --native at 1 kHz (one-off)                    8,700%
```

*The first row misses the target.* A sentry, the thread that reads Python's frames
(*pmutool-stacks*(7)), takes some 40 us of the program's CPU for each sample. In this
virtual machine, waking it costs about as much again (both _one-off_).

# WAITS

_waits_. A loaded server under *record --wall*, beside *perf record -e
sched:sched_switch -e sched:sched_waking*. Both get the same list of pids, and the
same kind of stacks: our default against *--call-graph dwarf*, and *--call-graph fp*
against *-g*. redis has 20 clients that each send 8 SETs at a time. PostgreSQL runs
pgbench's default transaction for 8 clients that are already connected, at scale 8,
with *fsync* and autovacuum off. The clients share the cores with the server.

Throughput is read from the server's own count, over 2 s in which the profiler is
already sampling, so attaching and saving are left out. A round has a run of each
kind and one with no profiler, and each figure is the median of six rounds.

```
                                           redis   pgbench   Target
Requests a second with no profiler       982,000    10,370
Unwind tables: throughput / under perf    ! 0.94    ! 0.84        1
  Ours / with no profiler                   0.90      0.53
  perf's / with no profiler                 0.96      0.63
  Records that we lost                        0%        0%
  Records that perf lost                      0%      4.5%
Frame pointers: throughput / under perf   ! 0.99    ! 0.59        1
  Ours / with no profiler                   0.99      0.46
  perf's / with no profiler                 0.99      0.77
  Records that we lost                        0%        0%
  Records that perf lost                      0%        0%
Peak memory while sampling, 20 s / 2 s    ! 1.16    ! 1.23      1.1
  In the longer run                      7.9 MiB    14 MiB
```

A tool's losses are a share of its samples and lost records together. A record that
is lost costs the server less than one that is kept, so losses flatter a tool's
throughput. Memory is with unwind tables, and is read before the profile is named
and saved.

pgbench keeps both cores busy and waits several times in each transaction, so the server pays for
all the work of either tool. perf only writes its samples down, while pmutool also samples
running time and unwinds as it goes. Redis's ratios vary by a tenth from run to run. The
memory that pgbench adds is mostly for new addresses at which a thread was preempted or
sampled, and stops at the collector's bound.

# THE VIEW IN THE TERMINAL

_view_. A key's time runs until the last byte of its answer,
on a screen of 160 by 50, and is the median of five fresh starts of *report --tui*. The
first profile is of clang compiling C++, with 102,000 stacks that differ in their
functions. The second is made up: it has 142,000 stacks of wall-clock time, and nearly
every wait is at a place of its own.

```
Milliseconds to answer a key                           Value   Target
clang: the median of 45 keys, of every kind                6       50
  The slowest, which leaves a function out              ! 53       50
  The instructions of _int_malloc                       ! 65       50
Wall-clock: the slowest key for functions and threads     20       50
  The table of waits                                   ! 299       50
```

Two of the 45 keys miss the target. A new focus adds up every stack that is left, and the
table of waits is made whole before its first rows are shown.

*top* and *perf top* each watch redis under the load of WAITS for 30 s, with the same
event, rate and kind of stacks, and an update every second. Each one's children are
counted. The figures are medians of three rounds.

```
CPU time / perf top's                                  Value   Target
Unwind tables, 1000 Hz                                  0.34      0.5
  Without the first 10 s, in which symbols are read     0.45      0.5
Frame pointers, 4000 Hz                                 0.33      0.5
  Without the first 10 s                                0.38      0.5
```

*top -g* holds 25 MB, and after 100 s that is 1.03 times what it was after 10 s.

# LARGE FILES, MACHINES AND RUNS

_stream_. The _perf.data_ is of python3 with four threads, and has 217 MB of copied
stacks. The peer is *perf report --stdio --no-inline*. The run of ever new stacks
has 100 frames in each, at 25 kHz, and reaches its bound within 8 s.

```
                                                       Value   Target
report of the perf.data: time / perf's                  0.03      0.2
Its peak memory / perf's                                0.03
Ever new stacks: peak memory for 80 s / for 8 s         1.03      1.2
Its peak memory                                        72 MB   256 MB
```

The large machine is _simulated_. Each CPU has a ring and a thread of its own, and is
sampled at the default rate. The records are copies of real ones.

```
                       ns a record   1,920 CPUs   Of one CPU, to
                      with 16 CPUs    / 16 CPUs   keep up with 1,920
Ordering and decoding           39          1.6
Into a flat profile             73        ! 8.3         24%
With copied stacks             741        ! 2.5         12%
Target                                        2        100%
```

The rings themselves scale. What misses the target is the profile: it keeps each
thread's samples apart, so with 1,920 threads it outgrows the processor's caches,
and is thinned again and again. No ring gets more than a tenth full.

# COMPARING AND MERGING

_versus_ makes 100 comparisons with *stat -r 10 --vs* for each row, on runs of about
50 ms. Meanwhile the other core is busy and idle by turns, each for 0.1 to 2 s. More
work is 10% more input, and the gate is *--fail-above 5*.

```
                                           md5sum     gzip   Target
Flagged against itself                         0%       1%       3%
The same, with one side after the other       31%      34%
More work fails the gate                      98%      97%      95%
It passes, and says how many runs would tell   2%       3%
```

The second row shows why *--vs* takes turns: it runs all of one side first, as two runs of
*perf stat -r* would. Each time that the gate missed the growth, it said that ten runs
were too few. Expect more of that on a noisier machine.

_compare_ makes 100 comparisons of five real runs a side. _merge_ merges 1,000 ranks
that are made from a profile of *clang -g*, with 3,300 samples each.

```
                                                       Value   Target
Counts: a program is flagged against itself               0%       5%
Counts: 10% more work fails --fail-above 5              100%      95%
Profiles: a program is flagged against itself             0%       5%
Profiles: 10% more work fails --fail-above 5            100%      95%
1,000 ranks: CPU time                                   20 s
1,000 ranks: peak memory                              660 MB     1 GB
Time for each of 1,000 ranks / for each of 100        ! 1.63     1.25
```

The comparisons of _compare_ ran while the machine's other core was idle.

# THE TEST SUITE

*make check* keeps both cores busy, so its time follows the host's speed. It takes about
17 minutes: 1 for lint, 7 for the host's tests and 9 for the guests. The target is 20, and
*on a day when this machine is slow it can miss that,* with up to 26. Preparing the guests
for the first time takes about 3 more.

# SEE ALSO

*pmutool*(1), *pmutool-design*(7), *pmutool-vm*(7)
