pmutool-benchmarks(7)

# NAME

pmutool-benchmarks - pmutool's figures, and how they are measured

# METHOD

*make deps bench* measures everything here in about four minutes, each figure
beside its peer, Debian's perf 6.1. The scripts are in _tests/bench_. Times are
medians, and two commands that are compared take turns.

These figures are from an otherwise idle virtual machine with two AMD EPYC cores
and no hardware PMU, under Debian 12. Those marked _emulated_ are from QEMU 7.2
with Debian's kernel 6.1, where one instruction takes one nanosecond. *They count
instructions, and say nothing of time on POWER or Centriq silicon.*

# COUNTING

*stat -e task-clock,page-faults true*, *list* on this machine, and *list* and
*cpumask* on made-up trees of 2,000 events and 1,024 CPUs, and a tenth of that:

```
                                                       Value   Target
stat: wall time / perf's                                0.25     0.30
stat: peak memory / perf's                              0.25     0.33
list: wall time / perf's                                0.05     0.25
list: large tree / small                                 4.4       10
cpumask: large tree / small                              8.3       10
Completing an event on the large tree                   9 ms    50 ms
```

All 11 named Centriq L2 events for a second (_emulated_). Six share three
columns, so half the time is the most that each can get:

```
Least share of the time                              pmutool     perf
The six contended events                                 50%       9%
The other five                                          100%      18%
```

# PLANNING

*conflicts --model power9 --json* on the events that libpfm4 publishes, and on
made-up variations of them:

```
                                                       Value   Target
958 published events: time                            0.03 s      1 s
Their 243 buckets / the lower bound                     1.00     1.02
10,000 events: time                                   0.44 s
10,000 events: peak memory                             36 MB    64 MB
Time for 40,000 / for 10,000                             3.2        5
```

# THE COST OF A SAMPLE

Instructions on POWER9 (_emulated_). Each profiler runs the same work at two
periods, and the difference in CPU time is divided by that in samples.

```
Profiler                                        Instructions   Target
EBB, in the program                                       39       70
EBB, with the launcher's work                             85
EBB with -g, likewise                                  1,817
The perf back end, likewise                            3,268
perf record, without its report                        2,684
```

EBB is 38 times cheaper than the perf back end, and 32 times cheaper than *perf
record*. That meets the target of 15, and *misses the goal of 40*. The second row
varies from about 80 to 100 between runs: it includes reading a library's symbols
once, whenever only the run with more samples has one in that library.

# PROFILING

The *perf* back end on cpu-clock. The first two rows run from launch to report on
a program that takes a quarter of a second.

```
                                                       Value   Target
Time / perf record and report                           0.19     0.35
The same with --no-bpf-event -B -N                      0.42        1
The program's time at 4 kHz / under perf                0.98        1
xz's with -g at 1 kHz / under perf's dwarf mode         0.97        1
```

The last two are within their noise of the target, and a run can miss it: both
tools have the kernel do the same work.

Ten million made-up samples, and 1,000 made-up profiles of 500 stacks:

```
                                                       Value   Target
Flat samples a second                                   29 M      5 M
Samples of 16 frames a second                          5.8 M      5 M
Peak memory for 10 M samples / for 1 M                  1.01      1.1
Memory for each distinct stack of 16 frames            258 B
Memory for each process with 8 addresses              1.8 kB
Merging 1,000 profiles                                0.51 s
Time for each of 1,000 / for each of 100                0.97     1.25
```

# SEE ALSO

*pmutool*(1), *pmutool-design*(7), *pmutool-vm*(7)
