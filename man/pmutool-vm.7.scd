pmutool-vm(7)

# NAME

pmutool-vm - try and test pmutool on emulated POWER, Arm, Intel and AMD machines

# SYNOPSIS

*tests/vm/run* _MACHINE_ [_OPTION_]... *--* _COMMAND_ [_ARG_]...++
*tests/vm/check* [*--kernel* _VERSION_] [*--jobs* _N_] [_NAME_|_FILE_|_MACHINE_]...++
*tests/vm/check-native* [_NAME_]...++
*tests/vm/capture* _MACHINE_...++
*tests/vm/fetch*++
*tests/vm/sysroot* *amd64*|*arm64*|*ppc64el*

# DESCRIPTION

These scripts, in pmutool's source tree, boot Debian 12's stock kernels under
QEMU, so that pmutool meets the real PMU drivers without the hardware:

```
tests/vm/run centriq -- pmutool stat -e dcache-ops,cycles -a sleep 1
tests/vm/run power9 -- pmutool ebb-run split
```

They need a Debian 12 host on which *make deps* has been run; on Debian 13, only
the x86 and Arm guests have been tried. They need no privilege and install nothing,
and the guests have no network.

QEMU has the PMUs of POWER and of Arm's cores, but none for the Centriq's L2 or
for x86. For those, a kernel module of ours, the _register model_, plays the
counters' registers. It knows each event's true count, so a test can compare.

# MACHINES

*centriq*
	Linux 6.1 on four arm64 CPUs in two clusters, 0-1 and 2-3. The kernel's
	own L2 driver runs over the register model described below.

*power8*, *power9*, *power10*
	Linux 6.1 on one pSeries CPU of that generation, each with its own PMU
	driver and with Event-Based Branches.

*power11*
	The POWER10, with the processor id of a POWER11. Linux 6.1 does not know that
	id, and so uses its generic ISAv3 driver; with *--kernel 6.12* it uses POWER11's.

*arm64*
	Linux 6.12 on four CPUs with watchpoints, for *pmutool-percpu*(7).

*armv9*
	The same with branch protection and SVE, for *pmutool-functions*(7).

*skylake*, *icelake*, *sapphirerapids*, *zen3*
	Linux 6.12 on one server CPU of that generation. The kernel's own Intel or
	AMD driver runs over the register model described below.

*alderlake*
	The same on a hybrid CPU: CPU 0 is a big core, and CPU 1 an Atom.

In every guest one instruction takes one nanosecond, and idle time is skipped.
Counts therefore do not depend on the host's load, and sleeping is nearly free.

QEMU runs a guest's CPUs one at a time, and the clock goes on for those that wait.
The kernel could so take an interrupt for slow, and lower its highest sampling rate
in mid-run. To prevent that, the guests set *kernel.perf_cpu_time_max_percent* to 0.

# RUNNING A COMMAND

*tests/vm/run* builds the working tree, in _build/cross_ or, for the host's own
architecture, in _build/plain_. It then boots the machine and runs _COMMAND_ as root
in _/work_. The command's standard output and standard error are pipes, passed on
separately and unchanged; its standard input is empty. Whatever it leaves running is
killed.

The guest has BusyBox, *jq* (as gojq, which starts faster), pmutool and the test
programs on its PATH. *$TEST_BIN* is the test programs' folder. proc, sysfs,
tracefs, cgroup2, _/dev_ and _/tmp_ are mounted.
*nsenter -S 1000 -G 1000* _COMMAND_ runs a command as an ordinary user.

*--file* _PATH_
	Copy a file or a folder into _/work_. May be repeated.

*--with* _PACKAGE_[,_PACKAGE_]...
	Add Debian packages of the guest's architecture, such as *linux-perf* or
	*python3*, with their dependencies. They are unpacked, not configured.

*--kernel* *6.1*|*6.12*
	Boot this kernel in place of the machine's usual one.

*--timeout* _SECONDS_
	Stop the guest after this much of the host's time. The default is 300.

*--cpus* _N_
	Give a POWER, Intel or AMD machine up to 16 CPUs. The emulator's EBB is reliable
	only while no more than one of them is busy.

*--watchdog* *on*|*off*
	Let the NMI watchdog hold an Intel or AMD counter, as it does on most real
	machines. The default is off. The guest can switch it too, through
	_/proc/sys/kernel/nmi_watchdog_.

*--l2-counters* _N_
	Give each of centriq's clusters 1 to 8 event counters. The default is 8.

*--console* _FILE_
	Keep the kernel's warnings and errors.

*--prepare*
	Fill the cache for these options, and boot nothing.

The exit status is the command's, 124 after a time-out, or 125 if the guest could
not start, or its kernel oopsed or panicked.

*tests/vm/capture* saves a guest's PMUs and topology as _tests/fixtures/MACHINE_,
for *--sysroot*.

# THE CACHE

The scripts download packages from the host's apt sources, and leave the host's own
package lists alone. They keep them in _$XDG_CACHE_HOME/pmutool_ (by default
_~/.cache/pmutool_). Any number of runs may share this cache. Remove it to move to
Debian's latest kernels. An Intel or AMD guest is booted only once: the cache keeps
it, in about 90 MB, and each run resumes it.

*tests/vm/fetch* fills the cache for every machine and check, after which they run
offline. *tests/vm/sysroot* prints the folder of libraries that a cross build
links with, and fetches it first if need be.

# THE CENTRIQ REGISTER MODEL

QEMU has no Centriq. A kernel module, _tests/vm/model_, diverts the two functions
through which the unmodified driver reaches the L2 registers, and supplies
counters, column selection and overflow interrupts. It shows what the driver and
the kernel's scheduler do; it knows nothing of a real cache.

While a cluster has a CPU online, every event occurs in it at a known rate. In
cluster 0 that is 1,000 million a second for *cycles*, and for any other event
100 x (column + 1) + 25 x (code mod 4) million. Cluster 1 runs three times as
fast. _/proc/l2model_ has a heading, then a line for each cluster and each event
that has a name or has been counted:

```
cluster config name rate occurred counted
0 0x400 dcache-ops 100000000 1623009 0
```

_rate_ is per second, _occurred_ is the true total so far, and _counted_ is the
part of it that fell on a running counter.

Writing 1 to _/sys/module/l2model/parameters/l3_ adds two slices of L3. Their
driver takes and refuses groups as on a Centriq, but their counts mean nothing.

# THE INTEL AND AMD REGISTER MODEL

QEMU has no x86 PMU either. As it starts, the kernel's driver asks the processor
what counters it has, and *gdb*(1) supplies the answers through QEMU's debugging
socket. A kernel module then takes over the counters' registers and the *rdpmc*
instruction, in the kernel and in programs.

Every event code counts, on every CPU, whether that CPU is busy or idle:

[[ *Event*
:[ *Millions a second*
|  instructions
:  1,000, which is the true number while the CPU is busy
|  cycles
:  1,275
|  ref-cycles
:  850
|  slots
:  5 for each cycle on icelake, and 6 on later cores
|  any other
:  10 + (config + config1) mod 241

Of every 255 slots, 102 are retiring, 17 bad speculation, 51 front-end bound and
85 back-end bound. At the second level, 34 are heavy operations, 11 branch
mispredictions, 30 fetch latency and 60 memory bound.

_/proc/x86model_ is like _/proc/l2model_, with a line for each CPU and each event
that has been counted on it. An off-core or front-end event is shown as
_config_:_config1_.

# RATES BY CODE, AND OVERFLOW INTERRUPTS

At the steady rates above, the x86 counters never interrupt, so nothing can be
sampled. To test a profiler, describe some ranges of code in _/proc/x86code_. Each
event then counts at the rate of the range that is running, and a counter
interrupts when it overflows. Write *off* to return to the steady rates. Here
*turns*, a test program that is described below, prints its own ranges:

```
turns -m >/proc/x86code
perf record -o perf.data -e cycles,instructions turns 500
echo off >/proc/x86code
cat /proc/x86code
```

One write gives all the ranges, up to 64, a line each:

	_NAME_ _START_ _END_ _SEED_ [*topdown=*_PERCENT_,...] [_EVENT_*=*_RATE_]...

_START_ and _END_ are hexadecimal addresses, in any process. _EVENT_ is
*instructions* or a hexadecimal config, and _RATE_ is its count in 1,000 cycles.
*topdown* gives eight shares of the slots, each at least 1: retiring, bad
speculation, front-end bound and back-end bound, which sum to 100, and then the
part of each that is heavy operations, branch mispredictions, fetch latency and
memory bound.

The model sets the events that Intel's formulas use for those two levels, so that
the formulas give these shares. The *topdown-\** events agree with them, and so do
the general-purpose events that count the same slots. On zen3, only
*stalled-cycles-frontend* follows a share. Cycles stay steady. Every other event has
a rate from 50 to 200, which depends on _SEED_. The ranges *[kernel]* and *[user]*
hold all other code, with an IPC of 0.8. The *u* and *k* modifiers work, and
_/proc/model_load_ has no effect.

Read the file to get the true counts of the ranges that were written last, even
after *off*. Each range has a line for each event that has been counted by ranges,
and one for each top-down share. A share is given in cycles: below, memory-bound
slots are 64% of all, which is as if 640 of 1,000 cycles had nothing else.

```
code config name rate occurred
stalled 0xc0 instructions 300 242210607
stalled - tma_memory_bound 640 516715962
```

A timer ticks every 20 to 60 us, at random, and charges the time since the last tick
to the instruction that it interrupted. At each overflow in that time it calls the
driver's interrupt handler, whose own time counts for no event. So a sample has no
skid, but a count is only as fresh as the last tick. The ticks take 4 to 8% of the
guest's time and go on while it is idle, so sleeping is no longer free.

The test program *turns* has up to twelve functions for this. The IPC of *stalled* is
0.3, and that of *flowing* 1.5. The others, *f2* to *f11*, have seeded rates.

*turns* [*-n* _FUNCTIONS_] [*-s* _SEED_] [*-j* _THREADS_] [*-t*] [*-p*|*-c* _MICROSECONDS_|*-m*] [_MILLISECONDS_]
	The functions take turns of about 0.1 ms, in a seeded order. With *-p* each runs
	once, for 20 to 100 ms. With *-c* they share a cycle of that length, by the
	clock. *-m* only prints their ranges, and *-t* prints the nanoseconds taken.

# UNEVEN LOADS

Both register models can vary the rates over time. Write a list of phases to
_/proc/model_load_, each as _MICROSECONDS_:_PERCENT_ of the full rates. The list
starts at once and repeats. It may have 512 phases.

```
# Bursts of 4 ms, every 40 ms:
echo 4000:100 36000:0 >/proc/model_load
# A busy phase, then a quiet one:
echo 500000:100 1500000:10 >/proc/model_load
# Steady, as at boot:
echo 1:100 >/proc/model_load
```

_occurred_ and _counted_ follow the load, and _rate_ stays the full rate. Cycles,
and on x86 instructions, ref-cycles and slots, are always steady.

# WHAT HAS RUN ONLY HERE

No hardware counter has been read on silicon, because the machines that we test on have
no PMU. These parts have run only in the guests:

- All hardware events and metrics, their rotation, *rdpmc*, hybrid CPUs and EBB.
- Each function's metrics, saved or live. On x86 they are checked against the model's
  known answer. On POWER only IPC can be, and no stall ever shows.
- Stacks, waits and counted functions on POWER and arm64, and Python on POWER.

These have met only made-up data: POWER's SIAR, SDAR and branch history, Intel's PEBS,
AMD's IBS, and the uncore PMUs of x86 and POWER. Machines with many CPUs are simulated.
The decoder of the kernel's samples has also read recordings from real Intel and Arm
processors.

# WHAT THE EMULATOR CANNOT SHOW

- On POWER only cycle and instruction events count, and only cycle events can
  cause an Event-Based Branch. Other events open, are scheduled, and read 0. So
  does *PM_RUN_CYC* when it is on the counter PMC2.
- On POWER, a loop that runs over the end of a 4 KiB page has most of its instructions
  left out of the count.
- POWER's registers that describe a sample (SIAR, SIER and SDAR) read 0, there is
  no branch history, and the *u* and *k* modifiers are ignored. The kernel can
  sample *cpu-clock* there, but no event of the PMU.
- QEMU 10 also interrupts the kernel on each overflow, which breaks EBB. From that
  version on the EBB checks skip and say so. Debian 12's QEMU 7.2 works.
- The x86 model has no PEBS, IBS or uncore PMUs. At its steady rates it ignores the
  *u* and *k* modifiers, and its events are unrelated to each other, so a metric
  made from them can be checked, but means nothing.
- Its overflow interrupts are not NMIs: they have no skid, disturb no cache, and never
  land in code that has interrupts off.
- On Arm, the core PMU also counts the instructions of other CPUs that are busy at
  the time. Checks of those counts keep the program on one CPU.
- A program stands still while another CPU has its turn, but its clock runs on, so
  its samples pile up on one instruction. Checks of a profile's shares keep pmutool
  and the program on the same CPU.
- Costs are counts of instructions, not times on hardware.

# CHECKS

*tests/vm/check* runs each file in _tests/vm/checks_ on each machine that the file
names, and prints the results as TAP. Give it the names of files or machines to run
only those, as in *tests/vm/check ebb power9*, or the path of a _.sh_ file of your
own. A machine's files share one guest, unless their options ask for a different
one. Two guests run at a time, or *--jobs* of them. The _.bats_ files in that folder
run on the host, and boot guests of their own.

A guest that crashes or stops early is a failure. So is any skip, if *CI* is *true*
in the environment, since a guest lacks nothing that its checks need. The host's
tests may then skip only for the causes in _tests/skips_.

A check file is POSIX shell. Its opening comment names the machines, and any
options for *tests/vm/run*, with paths from the top of the tree:

```
# machines: centriq
# options: --l2-counters 4
agrees() {
	requires model
	run pmutool stat -x, -e tlbi -a sleep 1
	near "${err%%,*}" "$(truth rate tlbi)" 2%
}
check "stat agrees with the model" agrees
```

*check* _DESCRIPTION_ _FUNCTION_ [_ARG_]...
	Call the function in an empty folder, under *set -e*. Its output is shown
	if it fails. *$FILES* is the folder that holds each *--file*, and
	*$VM_MACHINE* is the machine. *$VM_QEMU* is QEMU's version, and is empty on
	real hardware.

*requires* _NEED_...
	Skip unless each need is met. A need is *root*, a program's name, or *ebb*,
	which POWER meets unless its QEMU breaks EBB. Four more are met only in a
	guest: *model* for the register model, *emulator* for its exact timing,
	*hotplug* to take CPUs offline, and *sysctl* to change a setting.

*run* _COMMAND_...
	Run it, and put its exit status and its two outputs in *$status*, *$out* and
	*$err*.

*equal*, *at_least*, *at_most* _GOT_ _WANTED_ [_WHAT_]++
*near* _GOT_ _WANTED_ _TOLERANCE_[*%*] [_WHAT_]++
*match*, *no_match* _TEXT_ _REGEX_
	Fail unless it holds. _WHAT_ names the value in the message. *near*,
	*at_least* and *at_most* fail for what is not a number, such as *null*.

*fail*, *skip*, *note* _TEXT_
	*fail* and *skip* end the check with that reason. *note* adds a line to the
	report.

*calc* _EXPRESSION_
	Print its value, as awk gives it.

*truth* *rate*|*occurred*|*counted* _EVENT_ [_CLUSTER_|_CPU_]
	Print the model's figure for one cluster or CPU, or for all together.

*set_load* _MICROSECONDS_:_PERCENT_...
	Give the model an uneven load until the check ends.

*set_code* _COMMAND_...++
*unset_code*
	Give the x86 model the ranges that the command prints, until *unset_code* or
	the end of the check.

*code_truth* *rate*|*occurred* _EVENT_ _RANGE_
	Print the model's figure for one range of code.

*as_user* _COMMAND_...
	Run it without privilege.

*cpu_offline*, *cpu_online* _CPU_...++
*set_sysctl* _NAME_ _VALUE_
	Change the guest until the check ends. On hardware they skip the check.

# REAL HARDWARE

On a POWER, Arm, Intel or AMD machine that has a PMU, run

```
sudo make check-hardware >report.txt
```

It builds pmutool and calls *tests/vm/check-native*, which runs that machine's check
files in place. It takes no CPU offline, changes no sysctl and loads no module:
checks that would, or that rest on the model or on the emulator's clock, are skipped
with the reason. Some take the PMU for a moment, so stop other profilers first. The
report opens with the CPU, the kernel and the PMUs, and is meant to be sent to
pmutool's maintainers.

A machine runs the files of the guest that has the same kind of PMU, if there is
one. It also runs those that name its family, with *# hardware:* and any of *x86*,
*arm64* and *power* in their opening comment.

_known.sh_ checks what no emulator can, on work whose answer is known: each function's
metrics, the data addresses from PEBS, IBS and SDAR, FLOPs, memory traffic and energy. It
needs 2 GiB of memory and an otherwise idle machine. Those checks have never met a real
PMU, so a failure may be the check's own. *check-native* has itself run only inside the
guests, and on a host with no PMU.

# SEE ALSO

*pmutool*(1), *pmutool-design*(7), *pmutool-ebb*(7), *pmutool-percpu*(7)
