pmutool-benchmarks(7)

# NAME

pmutool-benchmarks - pmutool's figures, and how they are measured

# METHOD

*make deps bench* measures everything here in about an hour, each figure
beside its peer, Debian's perf 6.1. *BENCH=*_NAME_ runs one of the scripts in
_tests/bench_; each section names its own. Times are medians, and two commands
that are compared take turns. *A figure that misses its target is marked with !.*

Unless a section says otherwise, the figures are from a virtual machine with two
Intel Xeon cores and no hardware PMU, under Debian 12. Those marked _emulated_ are from QEMU 7.2 with Debian's
kernels, where one instruction takes one nanosecond. *They count instructions, and
say nothing of time on silicon.*

# COUNTING

_stat_, _stat-x86_ and _list_. The first rows are *stat -e task-clock,page-faults true*.
The made-up trees have 2,000 events and 1,024 CPUs, and a tenth of that.

```
                                                       Value   Target
stat: wall time / perf's                              ! 0.34     0.30
stat: peak memory / perf's                              0.31     0.33
Ice Lake, a vendor's event: instructions / perf's       0.09     0.25
list: wall time / perf's                                0.20     0.25
list: large tree / small                                 4.3       10
cpumask: large tree / small                              7.6       10
Completing an event on the large tree                   6 ms    50 ms
Searching the largest table, of 5,777 events           22 ms    50 ms
```

The first two rows are from two cores of an AMD EPYC, and the third is _emulated_. Only
the view in the terminal loads ncurses, so *stat* does not pay for it.

All 11 named Centriq L2 events for a second (_emulated_). Six share three
columns, so half the time is the most that each can get:

```
Least share of the time                              pmutool     perf
The six contended events                               49.5%       9%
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

No group should give less than perf does, and 92 of the 95 that both tools know
do not. *The other three miss that target.* Our tables are from Linux 6.12, and
perf 6.1 counts fewer events under the same name:

```
Group                             pmutool     perf  perf's events
POWER10 dL1_Reloads                ! 8.9%      20%       4 of 36
Ice Lake FetchLat                   ! 50%      66%       8 of 12
Ice Lake tma_L3_group               ! 14%     100%       3
```

Planning all of one CPU's metrics at once takes at most 0.67 s, for Ice Lake's
288. The target is 1 s.

# ESTIMATES

_estimates_ (_emulated_). Two events that conflict are counted while the register
model makes them come in bursts, in phases, or steadily, and each estimate is
compared with the model's true count.

```
                                                       Value   Target
Bursts every 2 to 100 ms: median error                  1.3%       5%
The worst error                                          11%      20%
The worst error under perf                              101%
200 uneven loads: intervals that hold the truth          96%   90-99%
40 steady loads: the widest interval                   0.34%       2%
Their worst error                                      0.34%       1%
Slowdown by the kernel's rotation                      0.15%
Slowdown by ours, in points more                        0.47        1
```

The kernel's rotation stops a Centriq's L2 PMU for about 88 us of every 4 ms, while
its clocks run on, so 11 events that it rotates read 2.2% low. Under our rotation
they are within 1%.

Four events that need all of four counters, while another user holds one. The
target is perf's share less 5 points:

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
Cost, in a run of 60 s                      1.9%      2.0%    1.0% k
With -I 5000                                2.0%    0.1% k    0.8% k
With -I 1000                                2.0%    0.5% k  ! 4.1% k
Metrics that one of those intervals lacks      0         0         0
The first one's excess time                 0.1%      0.2%      2.1%
Descriptors                                1,440    10,800    86,400
```

*With -I 1000, 1,920 CPUs miss the target.* Nothing is switched there. Reading
nine buckets on each CPU takes 1.9%, and adding up their 86,400 counts the rest.

# PLANNING

_conflicts_. *conflicts --model power9 --json* on the events that libpfm4 publishes,
and on made-up variations of them:

```
                                                       Value   Target
958 published events: time                            0.02 s      1 s
Their 243 buckets / the lower bound                     1.00     1.02
10,000 events: time                                   0.23 s
10,000 events: peak memory                             41 MB    64 MB
Time for 40,000 / for 10,000                             3.3        5
```

# REGIONS

_regions_. Instructions for a begin and an end with four events, on POWER9
(_emulated_), and memory on the host:

```
                                                       Value   Target
Under EBB                                                156      200
The same, against the goal                             ! 156      100
With a name of 23 bytes                                ! 241      200
Two PAPI_read calls                                    6,388
PAPI / EBB                                                41       25
Through read(), with one software event                6,817
Without pmutool                                            8       10
Peak memory, a million calls / a thousand               1.03      1.1
Memory for each region                                8.6 kB
```

# FUNCTIONS

_functions_. What one call of a counted function costs: in instructions on POWER9
(_emulated_), and in time on the host, with one software event or with four.

```
                                                       Value   Target
POWER9, the agent under EBB, four events                 383      400
POWER9, the agent through read(), one event            5,513
POWER9, probes, four events                           18,584
Host, one event: the agent; probes           3.1 us; 13.7 us
  agent / probes                                        0.23     0.25
Host, four events: the agent; probes         3.9 us; 14.6 us
  agent / probes                                      ! 0.27     0.25
```

Nearly all of the agent's time on the host is its two calls of *read*(2).

The script also counts the 50 hottest functions of four programs, or as many as have
samples. Each must print what it prints alone. The calls are compared with the
kernel's count of each entry in another run, or with the C++ program's own count.

```
Functions: with the same calls, of all              Host    POWER9
xz                                              26 of 26  35 of 36
sqlite3                                         49 of 50  45 of 50
python3                                         46 of 50  47 of 50
C++ that throws                                 50 of 50  50 of 50
```

All the others but one are in libc, and differ by at most 8 calls: a program with the
agent loads one more library. One of Python's differs by 0.2%, and also varies from
one run to the next.

# THE COST OF A SAMPLE

Instructions on POWER9 (_emulated_). Each profiler runs the same work at two periods,
and the difference in CPU time is divided by that in samples. _In the program_ is
what the program itself pays. _In all_ adds the profiler's own work: pmutool's up
to a saved and named profile, and perf's through *perf record* and *perf report*.

_ebb-programs_ runs python3, which parses and compiles a module, and *xz -6*:

```
                  In the program        In all       EBB /
                    EBB     perf      EBB     perf    perf   Target
python3, flat        42    2,687    2,054   20,884    0.10      0.1
python3, stacks     452   16,172   11,686   82,154  ! 0.14      0.1
xz, flat             43    2,676       64   11,119    0.01      0.1
xz, stacks          280    7,475    1,927   28,286    0.07      0.1
```

Python is the hard case. In so short a run, nearly half of its samples are at a new
address, most have a new stack, and a stack is some 50 frames deep. Compressing the
saved file is then about a third of the cost. The flat figures in all vary by
some 300 instructions from run to run, so python3's misses its target in some runs.

Those stacks are native, as with *--no-python*. With Python's own frames a sample takes
12,137 in the program, and 41,333 in all.

*--timeline* keeps each sample's time. Its target is to add at most a fifth in the
program. In all, it adds far more:

```
With --timeline      In the program / without         In all
python3, flat                            1.12          4,378
python3, stacks                          0.99         14,078
xz, flat                                 1.04          1,669
xz, stacks                               0.99          3,295
```

_ebb-cost_ runs a small loop, which is the best case: it has few stacks, and the
launcher adds up the samples that repeat one before it looks at them. Here perf
only records.

```
Profiler                                        Instructions   Target
EBB, in the program                                       42       70
EBB, with the launcher's work                           ! 67       60
EBB with five frames, in the program                     137
EBB with five frames, with the launcher's work         ! 411      400
The same with --timeline                               1,793
EBB with {a,b}:S, with the launcher's work               325      400
EBB with a window after each sample, in the program      697
The same with the launcher's work                      1,415
The perf back end, with the launcher's work            3,933
perf record, without its report                        2,680
perf record -g, likewise                               4,778
Widest spread of EBB's figures over three rounds        ! 7%       5%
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
With -g                                   0.59%     0.36%
```

_record-x86_ (_emulated_). The same on Ice Lake, for a program that takes 2 s. perf
records the same seven events at the same rate, and the baseline counts them. The
ratios are for as many samples.

```
Growth of the program's          pmutool      perf     Ratio   Target
CPU time                           3.86%     4.04%      0.96        1
Elapsed time, on one CPU           5.13%     4.10%    ! 1.26        1
```

*The second row misses the target.* The guest has one CPU, so the program also waits
for the recorder. pmutool decodes and adds up each sample at once, for about 1,500
instructions, where perf leaves that to its report.

# PROFILING

The figures from here on are from a virtual machine with two AMD EPYC cores.

_ebb-run_, _record_ and _footprint_, on cpu-clock. The first two rows run from launch
to report on a program that takes a quarter of a second. The redis is under load
for 5 s, beside *perf record --call-graph dwarf* and *perf report*, both at 4 kHz.

```
                                                       Value   Target
Time / perf record and report                           0.26     0.35
The same with --no-bpf-event -B -N                      0.65        1
The program's time at 4 kHz / under perf                0.99        1
xz's with -g at 1 kHz / under perf's dwarf mode         0.98        1
redis: our CPU time / perf's                            0.21     0.33
redis: file size / perf's                             0.0002     0.01
redis: its time for a request / under perf            ! 1.11        1
redis: peak memory for 50 s / for 5 s                   1.07      1.1
Attaching to 1,000 threads: time / perf's               0.57        1
dlopen and dlclose with 1,000 threads / alone           1.27        2
Address space of -g for a process                    3.3 MiB
And for each further thread                          771 KiB    1 MiB
Samples lost by 1,000 busy threads with -g                 0        0
```

In the three ratios of a program's own time, both tools have the kernel do the same
work. Redis's is the noisiest of them.

_profile_. Ten million made-up samples, and 1,000 made-up profiles of 500 stacks:

```
                                                       Value   Target
Flat samples a second                                   28 M      5 M
Samples of 16 frames a second                        ! 4.7 M      5 M
Peak memory for 10 M samples / for 1 M                  1.00      1.1
Memory for each distinct stack of 16 frames            317 B
Memory for each process with 8 addresses              1.5 kB
Peak memory for 2 M short processes / for 200,000       1.01      1.2
Merging 1,000 profiles                                0.63 s
Time for each of 1,000 / for each of 100                0.97     1.25
```

# STACKS

_stacks_ builds seeded programs that keep their own record of their calls, in 13 ways
with gcc and clang, and holds each sampled stack against that record. The guests are
_emulated_. For *fp*, only the builds with frame pointers count towards whole stacks.

```
Whole, %                 perf        fp     timer       ebb   Target
The host                  100      99.8       100                 99
Centriq                 99.98      99.5       100                 99
POWER9                  99.98      99.6       100    ! 98.7       99

Wrong with no mark, %
The host                    0         0         0                0.1
Centriq                 0.005         0         0                0.1
POWER9                      0         0         0     0.005      0.1
```

*EBB misses the target.* Its marked gaps are at signals, and in the routines with which
*gcc -Os* saves registers. Of Debian's PostgreSQL, gcc and python3 on the host, at most
0.03% of the stacks were cut off.

Under *perf* on x86-64 and arm64, each sample also has the kernel's chain of frame
pointers. That takes a sample from 9.4 to 9.6 us on the host, or to 11.7 us for a
program that has 20 frames with frame pointers.

_python_ times Debian's python3 as it parses, prints and compiles a module. It has a
row for py-spy if that is installed. The medians vary by about 3 points.

```
Slowdown                                               Value   Target
record -g at 1 kHz                                   ! 12.7%       5%
With --no-python                                        5.2%
With --backend timer, at 250 Hz                         1.6%
py-spy --native at 1 kHz                              8,700%
```

*The first row misses the target.* A sentry takes about 40 us of the program's CPU for
each sample. In this virtual machine, waking one that reads nothing costs about as
much again.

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
Requests a second with no profiler       525,000     4,335
Unwind tables: throughput / under perf    ! 0.98    ! 0.94        1
  Ours / with no profiler                   0.97      0.67
  perf's / with no profiler                 0.99      0.71
  Records that we lost                        0%        0%
  Records that perf lost                      0%      1.2%
Frame pointers: throughput / under perf   ! 0.96    ! 0.79        1
  Ours / with no profiler                   0.95      0.63
  perf's / with no profiler                 0.99      0.79
  Records that we lost                        0%        0%
  Records that perf lost                      0%        0%
Peak memory while sampling, 20 s / 2 s      0.96    ! 1.47      1.1
  In the longer run                      6.7 MiB    17 MiB
```

A tool's losses are a share of its samples and lost records together. A record that
is lost costs the server less than one that is kept, so losses flatter a tool's
throughput. Memory is with unwind tables, and is read before the profile is named
and saved.

pgbench keeps both cores busy and waits some 20,000 times a second, so the server pays for
all the work of either tool. perf only writes its samples down, while pmutool also samples
running time and unwinds as it goes. Redis's ratios vary by a tenth from run to run. The
memory that pgbench adds is mostly for new addresses at which a thread was preempted or
sampled, and stops at the collector's bound.

# THE VIEW IN THE TERMINAL

_view_, on two cores of an AMD EPYC. A key's time runs until the last byte of its answer,
on a screen of 160 by 50, and is the median of five fresh starts of *report --tui*. The
first profile is of clang compiling C++, with 102,000 stacks that differ in their
functions. The second is made up: it has 142,000 stacks of wall-clock time, and nearly
every wait is at a place of its own.

```
Milliseconds to answer a key                           Value   Target
clang: the median of 45 keys, of every kind                6       50
  The slowest, which leaves a function out              ! 55       50
  The instructions of _int_malloc                       ! 63       50
Wall-clock: the slowest key for functions and threads     17       50
  The table of waits                                   ! 306       50
```

Two of the 45 keys miss the target. A new focus adds up every stack that is left, and the
table of waits is made whole before its first rows are shown.

*top* and *perf top* each watch redis under the load of WAITS for 30 s, with the same
event, rate and kind of stacks, and an update every second. Each one's children are
counted. The figures are medians of three rounds.

```
CPU time / perf top's                                  Value   Target
Unwind tables, 1000 Hz                                  0.36      0.5
  Without the first 10 s, in which symbols are read   ! 0.52      0.5
Frame pointers, 4000 Hz                                 0.33      0.5
  Without the first 10 s                                0.38      0.5
```

*top -g* holds 25 MB, and after 100 s that is 1.01 times what it was after 10 s.

# LARGE FILES, MACHINES AND RUNS

_stream_. The _perf.data_ is of python3 with four threads, and has 217 MB of copied
stacks. The peer is *perf report --stdio --no-inline*. The run of ever new stacks
has 100 frames in each, at 25 kHz, and reaches its bound within 8 s.

```
                                                       Value   Target
report of the perf.data: time / perf's                  0.04      0.2
Its peak memory / perf's                                0.03
Ever new stacks: peak memory for 80 s / for 8 s         1.11      1.2
Its peak memory                                        71 MB   256 MB
```

The large machine is _simulated_. Each CPU has a ring and a thread of its own, and is
sampled at the default rate. The records are copies of real ones.

```
                       ns a record   1,920 CPUs   Of one CPU, to
                      with 16 CPUs    / 16 CPUs   keep up with 1,920
Ordering and decoding           54          1.7
Into a flat profile            181        ! 6.7         49%
With copied stacks           1,071        ! 3.2         22%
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
Flagged against itself                         0%       0%       3%
The same, with one side after the other       36%      32%
More work fails the gate                      99%    ! 52%      95%
It passes, and says how many runs would tell   1%      48%
```

md5sum runs steadily, since it waits for its own arithmetic. On this machine gzip is
often a quarter slower for a few runs at a time, even with no load of ours, and ten
runs a side are then too few. The gate said so each time that it missed the growth.

_compare_ makes 100 comparisons of five real runs a side. _merge_ merges 1,000 ranks
that are made from a profile of *clang -g*, with 5,300 samples each.

```
                                                       Value   Target
Counts: a program is flagged against itself               1%       5%
Counts: 10% more work fails --fail-above 5               98%      95%
Profiles: a program is flagged against itself             0%       5%
Profiles: 10% more work fails --fail-above 5             95%      95%
1,000 ranks: CPU time                                   45 s
1,000 ranks: peak memory                              771 MB     1 GB
Time for each of 1,000 ranks / for each of 100          1.22     1.25
```

The comparisons of _compare_ ran while the machine's other core was idle.

# THE TEST SUITE

*make check* keeps both cores busy, so its time follows the host's speed. The target
is 20 minutes. *On two virtual cores of an AMD EPYC, whose speed varies by half, it
often misses that:* it took 16 to 26, of which lint had 1 or 2 and the guests 8 to 14.
Preparing the guests for the first time takes about 3 more.

# SEE ALSO

*pmutool*(1), *pmutool-design*(7), *pmutool-vm*(7)
