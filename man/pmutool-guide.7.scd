pmutool-guide(7)

# NAME

pmutool-guide - six slow programs, from the symptom to the proof of the fix

# DESCRIPTION

Start with *pmutool stat* _COMMAND_. It says how busy the CPUs were, and so which
question to ask next:

```
Symptom                          Ask with          Case
Busy, few instructions a cycle   record --topdown  A HIGH CPI
Busy in a library or the kernel  record -g         A LIBRARY CALL
A parallel loop is slow          stat --regions    AN OPENMP KERNEL
Busy in an interpreter           record -g         SLOW PYTHON
Slow, and yet not busy           record --wall     A WAITING SERVER
Slower than it used to be        stat --vs         A GATE FOR CI
```

To follow along, copy the programs from _share/doc/pmutool/examples_ under the
prefix, or from _man/examples_ in the source. Each C program holds its own fix, which
*-DFIXED* turns on. A prompt of *#* means that the command needs root.

The outputs are trimmed, and come from a virtual machine with two AMD EPYC cores and no
hardware counters. Those after *icelake$* come from an emulated machine
(*pmutool-vm*(7)).

# A HIGH CPI

CPI is cycles per instruction. A modern core can finish several instructions in one
cycle, so a CPI well above 1 means that it mostly waits. _columns.c_ adds up each
column of a matrix.

```
$ cc -O2 -g -o columns columns.c
icelake$ pmutool stat -e cycles,instructions ./columns
           count  event         running
       477846232  cycles         100%
       169298108  instructions   100%    0.354 insn per cycle
```

That is a CPI of 2.8. The emulator has no caches, so for this case its counters were
told to show the stalls that such a loop has. The commands are the same on a real
Intel, AMD, Arm or POWER machine, though each vendor has its own names for the causes.

*--topdown* shares the cycles out among their causes, and *--td-level 2* goes one
level deeper. There are more events than counters, so they take turns, and each estimate
has its error beside it:

```
icelake$ pmutool stat --td-level 2 ./columns
  share    where the cycles go       running      error
  71.4%  > tma_backend_bound         49.8% est.  +-1.4%
  57.3%    > tma_memory_bound        49.8% est.  +-1.6%
  14.1%      tma_core_bound          49.8% est.  +-1.0%
  12.3%    tma_frontend_bound        49.8% est.  +-3.0%

 To find the code behind tma_memory_bound:
   pmutool record --td-level 2 ./columns
```

The core waits for memory. *record* takes the same option, and says where. _Owns_ is a
row's part of all those stalls, and _memory_ is the part of the row's own cycles that
they took:

```
icelake$ pmutool record --td-level 2 -F 4000 ./columns
Owns  memory  Function     Module
 98%  64+-7%  add_columns  columns

Owns   memory  Line          Function
 72%   63+-8%  columns.c:28  add_columns
 26%  67+-20%  columns.c:29  add_columns
```

Those lines walk down a column, and so touch a new cache line at every step. The fix
swaps the two loops. *--vs* runs the old program and the new one in turns, and a star
marks a change that is more than noise. This is on the real machine:

```
$ cc -O2 -g -DFIXED -o columns-fixed columns.c
$ pmutool stat -r 5 -e task-clock --vs ./columns ./columns-fixed
Event or metric    Before  After  Change             Interval
task-clock (msec)   485.3     78  -83.9%  *  -88.9% to -79.0%
```

More: *pmutool-metrics*(7).

# A LIBRARY CALL

_stamps.c_ puts a time on each line of a log. It does no input or output, and yet it
spends most of its time in the kernel:

```
$ cc -O2 -g -o stamps stamps.c
$ pmutool stat -e task-clock ./stamps
     0.272178180 seconds time elapsed
     0.048039000 seconds user
     0.224183000 seconds sys
```

With *-g*, each sample has its call stack. _Self_ is then the time in a line's own code,
and _Total_ adds everything that the line called:

```
$ pmutool record -g ./stamps
$ pmutool report --source format_line
 Self       Total  Function        Module
10.9%  #    19.5%  link_path_walk  [kernel]

Hottest lines of format_line, in stamps.c
Self  Total  Line  Source
0.0%  91.4%    15      const struct tm *local = localtime(&when);
0.0%   8.3%    18      return snprintf(line, size, "%02d:%02d ...
```

Is that one slow call, or many quick ones? Samples cannot tell, but *stat --function*
counts every call of any function, with no change to the program:

```
$ pmutool stat -e task-clock --function localtime ./stamps
 region        calls        time       min    median       p99
 localtime *  200000  580.444 ms  2.744 us  2.880 us  3.264 us

 * Too short to trust: the calls themselves are over 10% of its time.
```

There are many, and all alike. Their number is exact, but their times include the
cost of counting, as the star warns.

Unless *TZ* is set, glibc's *localtime*(3) looks up _/etc/localtime_ at every call,
in case the time zone has changed. *localtime_r*(3) does so only once:

```
$ cc -O2 -g -DFIXED -o stamps-fixed stamps.c
$ pmutool stat -r 5 -e task-clock --vs ./stamps ./stamps-fixed
Event or metric    Before  After  Change             Interval
task-clock (msec)   270.4  18.42  -93.2%  *  -95.3% to -91.1%
```

More: *pmutool-functions*(7), *pmutool-report*(1).

# AN OPENMP KERNEL

_particles.c_ moves ten million particles in three parallel loops. Two calls from
_pmutool.h_ mark those as the region _move_, and the OpenMP workers count as being
inside it too. If pmutool is not installed, add *-I lib/agent* from its source.

```
$ cc -O2 -g -fopenmp -o particles particles.c
$ pmutool stat --regions -e task-clock -M roofline ./particles
 region  calls        time  threads     elapsed  msec task-clock
 move       20  105.752 ms        2  105.752 ms           209.52

 region                    least    mean    most  most/mean
 move    msec task-clock  103.84  104.76  105.68       1.01
```

Both threads are busy and have equal shares, so the work is well divided. What then
limits it? A loop can go no faster than the cores can compute, and no faster than memory
can deliver. Those two limits are its _roofline_, and the loop's FLOPs per byte decide
which one it meets. Below about 1, it is memory.

On a machine with counters, *-M roofline* adds the columns _gflops_, _dram_bandwidth_
and _flops_per_byte_. This machine has none, and pmutool says so. For so simple a loop
the source gives the same figures: each particle takes 5 FLOPs, and the three loops read
or write 64 bytes for it. That is 0.08 FLOPs per byte, at 9.5 GFLOP/s and 120 GB/s.

So the way to go faster is to move fewer bytes. One loop in place of three does the same
FLOPs with 32 bytes, and should take half the time:

```
$ cc -O2 -g -fopenmp -DFIXED -o particles-fixed particles.c
$ pmutool stat -r 5 --regions -e task-clock --vs ./particles \\
      ./particles-fixed
Region  Event or metric  Before    After  Change             Interval
move    elapsed (s)       0.101  0.04477  -55.7%  *  -60.6% to -50.8%
```

More: *pmutool-regions*(7), and ROOFLINE AND ENERGY in *pmutool-metrics*(7).

# SLOW PYTHON

_words.py_ takes a fifth of a second to find the distinct words among 30,000. With *-g*, a
profile has Python's functions and lines among the native ones. The interpreter needs no
flag, and *-p* _PID_ does the same for one that is already running.

```
$ pmutool record -g python3 words.py
$ pmutool report --source distinct
 Self           Total  Function             Module
79.1%  ######   93.7%  distinct             [python]
12.1%  #        12.6%  __memcmp_evex_movbe  libc.so.6

Hottest lines of distinct, in words.py
 Self  Total  Line  Source
79.1%  93.7%    12          if word not in found:
```

_found_ is a list, so *not in* compares the word with each one before it, which is what
_memcmp_ is doing there. A dictionary finds a word in one step:

```
$ pmutool stat -r 5 -e task-clock --vs 'python3 words.py' \\
      python3 words.py --fixed
Event or metric    Before  After  Change             Interval
task-clock (msec)   200.5  12.47  -93.8%  *  -94.9% to -92.6%
```

More: *pmutool-python*(7), and *pmutool-runtimes*(7) for node and Java.

# A WAITING SERVER

_server.c_ has four workers, and a thread that saves their table to a slow disk. Most
requests take microseconds, but the slowest in a hundred take 10 ms, while the CPUs are
nearly idle:

```
$ cc -O2 -g -pthread -o server server.c
$ pmutool stat -e task-clock --function handle_request ./server
           33.33  msec task-clock   100%    0.035 CPUs utilized

 region          calls     time       min    median       p99
 handle_request   1200  2.421 s  1.922 us  3.392 us  9.699 ms
```

A profile of CPU time cannot explain time that is spent asleep. *--wall* times every
wait, and notes which thread ended it:

```
# pmutool record --wall ./server
# pmutool report --waits
Blocked  Waits  Longest  Function
 2.55 s    259  14.5 ms  handle_request (pthread_mutex_lock)
 1.27 s  1,200  3.06 ms  worker (usleep)

handle_request < worker (25% server 3738, and 3 more threads) waited
   2.54 s   99%  for saver (server 3736)
   2.43 s   95%   which was itself in usleep, called by
                  write_to_disk < checkpoint < saver
```

Read *<* as "called by". The workers waited for a lock, _saver_ held it, and _saver_
was meanwhile in _write_to_disk_. The fix copies the table, and lets go of the lock
before it writes:

```
$ cc -O2 -g -pthread -DFIXED -o server-fixed server.c
$ pmutool stat -e task-clock --function handle_request ./server-fixed
 region            calls      time       min    median        p99
 handle_request *   1200  4.147 ms  1.492 us  3.008 us  22.016 us
```

For a server that is already running, put *--descendants -p* _PID_ *sleep 10* in
place of the command, or watch it live with *pmutool top --wall -p* _PID_.

More: *pmutool-waits*(7), *pmutool-top*(1).

# A GATE FOR CI

Suppose that a later change brings *localtime* back into _stamps.c_. A job that builds
the program before and after each change can catch that. With *--fail-above*, *stat --vs* exits
1 if something grew by more than that many percent, and by more than the noise:

```
$ cc -O2 -DFIXED -o old stamps.c
$ cc -O2 -o new stamps.c
$ pmutool stat -r 10 -e task-clock --vs ./old --fail-above 5 ./new
Event or metric    Before  After  Change             Interval
task-clock (msec)   18.16  277.4  +1427%  *  +1370% to +1485%
pmutool: task-clock grew past the limit of 5%: +1427% ...
```

The two take turns, so a busy spell of the machine falls on both alike. To show the
change's author what grew, compare a profile of each:

```
$ pmutool record -g -o old.pb.gz ./old
$ pmutool record -g -o new.pb.gz ./new
$ pmutool report --diff old.pb.gz new.pb.gz -o diff.svg
```

That is a flame graph in which red code grew. Once the change is mended, the gate exits 0:

```
$ cc -O2 -DFIXED -o new stamps.c
$ pmutool stat -r 10 -e task-clock --vs ./old --fail-above 5 ./new
```

It exits 2 where it cannot judge. For example, a program that crashes early would
otherwise pass as a great gain.

More: *pmutool-compare*(7).

# COMING FROM PERF OR LIKWID

Events, targets and most options are spelled as in perf. For one that pmutool does not
take, the error says what to use instead. _APP_ is your program.

```
You would type                        With pmutool
perf stat -e cycles APP               stat -e cycles APP
perf stat -M TopdownL1 APP            stat --topdown APP
perf record --call-graph dwarf APP    record -g APP
perf record -g APP                    record --call-graph fp APP
perf record --off-cpu APP             record --wall APP
perf mem record APP                   record -d -e EVENT APP
perf report                           report, or report perf.data
perf report, with its keys            report --tui
perf annotate solve                   report --annotate solve
perf diff old new                     report --diff old new
perf script, for a flame graph        report -o app.svg
perf probe solve; perf stat           stat --function solve APP
perf sched timehist                   record --wall; report --waits
perf top -p PID                       top -p PID
likwid-perfctr -a                     list --metrics
likwid-perfctr -e                     list
likwid-perfctr -g MEM_DP APP          stat -M roofline APP
likwid-perfctr -g ENERGY APP          stat -M energy APP
likwid-perfctr -g EVENT:PMC0 APP      stat -e EVENT:PMC0 APP
likwid-perfctr -m -g MEM_DP APP       stat --regions -M roofline APP
likwid-perfctr -c 0-3 -S 2s           stat -C 0-3 -A sleep 2
likwid-perfctr -t 1s APP              stat -I 1000 APP
```

Only perf has tracing, kernel probes, Intel PT, and the analysis of memory latency,
false sharing and the kernel's locks.

likwid and PAPI count user space alone by default. For the same numbers, give
*--all-user*. pmutool does not pin threads as likwid's *-C* does, so use *taskset*(1) or
*OMP_PLACES*. A program that is marked for likwid or PAPI works under *--regions* as it is.

# SEE ALSO

*pmutool*(1), *pmutool-stat*(1), *pmutool-record*(1), *pmutool-report*(1)
