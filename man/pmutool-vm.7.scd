pmutool-vm(7)

# NAME

pmutool-vm - try and test pmutool on emulated POWER and Centriq machines

# SYNOPSIS

*tests/vm/run* _MACHINE_ [_OPTION_]... *--* _COMMAND_ [_ARG_]...++
*tests/vm/check* [*--kernel* _VERSION_] [*--jobs* _N_] [_NAME_|_MACHINE_]...++
*tests/vm/check-native* [_NAME_]...++
*tests/vm/capture* _MACHINE_...++
*tests/vm/fetch*++
*tests/vm/sysroot* *arm64*|*ppc64el*

# DESCRIPTION

These scripts, in pmutool's source tree, boot Debian 12's stock kernels under
QEMU, so that pmutool meets the real PMU drivers without the hardware:

```
tests/vm/run centriq -- pmutool stat -e dcache-ops,cycles -a sleep 1
tests/vm/run power9 -- pmutool ebb-run split
```

They need a Debian 12 host on which *make deps* has been run. They need no
privilege and install nothing, and the guests have no network.

# MACHINES

*centriq*
	Linux 6.1 on four arm64 CPUs in two clusters, 0-1 and 2-3. The kernel's
	own L2 driver runs over the register model described below.

*power8*, *power9*, *power10*
	Linux 6.1 on one pSeries CPU of that generation, each with its own PMU
	driver and with Event-Based Branches.

*arm64*
	Linux 6.12 on four CPUs with watchpoints, for *pmutool-percpu*(7).

In every guest one instruction takes one nanosecond, and idle time is skipped.
Counts therefore do not depend on the host's load, and sleeping is nearly free.
The CPUs of one guest take turns on that one clock.

# RUNNING A COMMAND

*tests/vm/run* cross-builds the working tree in _build/cross_, boots the machine
and runs _COMMAND_ as root in _/work_. The command's standard output and
standard error are pipes, passed on separately and unchanged; its standard input
is empty. Whatever it leaves running is killed.

The guest has BusyBox, *jq*, pmutool and the test programs on its PATH; the last
are in *$TEST_BIN*. proc, sysfs, tracefs, cgroup2, _/dev_ and _/tmp_ are mounted.
*nsenter -S 1000 -G 1000* _COMMAND_ runs a command as an ordinary user.

*--file* _PATH_
	Copy a file or a folder into _/work_. May be repeated.

*--with* _PACKAGE_[,_PACKAGE_]...
	Add Debian packages of the guest's architecture, such as *linux-perf* or
	*python3*, with their dependencies. They are unpacked, not configured.

*--kernel* *6.1*|*6.12*
	Boot the other kernel.

*--timeout* _SECONDS_
	Stop the guest after this much of the host's time. The default is 300.

*--cpus* _N_
	Give a POWER machine up to 16 CPUs. EBB is reliable only while one is busy.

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

Packages come from the host's own apt sources, through an apt state of the
scripts' own, and are kept in _$XDG_CACHE_HOME/pmutool_ (by default
_~/.cache/pmutool_). Any number of runs may share it. Remove it to move to Debian's
latest kernels.

*tests/vm/fetch* fills it for every machine and check, after which they run
offline. *tests/vm/sysroot* prints the folder of libraries that a cross build
links with, and fetches it first if need be.

# THE CENTRIQ REGISTER MODEL

QEMU has no Centriq. A kernel module, _tests/vm/model_, diverts the two functions
through which the unmodified driver reaches the L2 registers, and supplies
counters, column selection and overflow interrupts. It shows what the driver and
the kernel's scheduler do; it knows nothing of a real cache.

While a cluster has a CPU online, every event occurs in it at a fixed rate. In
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

# WHAT THE EMULATOR CANNOT SHOW

- On POWER only cycle and instruction events count, and only cycle events branch.
  Other events open, are scheduled, and read 0.
- SIAR, SIER and SDAR read 0, there is no branch history, and the *u* and *k*
  modifiers are ignored. The kernel can sample on *cpu-clock* alone.
- QEMU 10 also interrupts the kernel on each overflow, which breaks EBB. From that
  version on the EBB checks skip and say so. Debian 12's QEMU 7.2 works.
- Costs are counts of instructions, not times on hardware.

# CHECKS

*tests/vm/check* boots one guest for each file in _tests/vm/checks_ and each machine
that the file names, two at a time, and prints TAP. Names of files and machines
narrow the choice. A guest that crashes or stops early is a failure; so is a skip,
if *CI* is *true* in the environment.

A check file is POSIX shell. Its opening comment names the machines, and any
options for *tests/vm/run*, with paths from the top of the tree:

```
# machines: centriq
# options: --l2-counters 4
agrees() {
	requires model
	run pmutool stat -x, -e tlbi -a sleep 1
	near "${err%%,*}" "$(l2_truth rate tlbi)" 2%
}
check "stat agrees with the model" agrees
```

*check* _DESCRIPTION_ _FUNCTION_ [_ARG_]...
	Call the function in an empty folder, under *set -e*. Its output is shown
	if it fails. *$FILES* holds each *--file*, and *$VM_MACHINE* is the machine.

*requires* _NEED_...
	Skip unless each is met: *root*, *ebb*, a program's name, or one of
	*model*, *emulator*, *hotplug* and *sysctl*, which only a guest meets.

*run* _COMMAND_...
	Set *$status*, *$out* and *$err*.

*equal*, *at_least*, *at_most* _GOT_ _WANTED_ [_WHAT_]++
*near* _GOT_ _WANTED_ _TOLERANCE_[*%*] [_WHAT_]++
*match*, *no_match* _TEXT_ _REGEX_
	Fail unless it holds. What is not a number is never near or within a bound.

*fail*, *skip*, *note* _TEXT_
	End the check with that reason, or add a line to the report.

*calc* _EXPRESSION_
	Print its value, as awk gives it.

*l2_truth* *rate*|*occurred*|*counted* _EVENT_ [_CLUSTER_]
	Print the model's figure for one cluster, or for both together.

*as_user* _COMMAND_...
	Run it without privilege.

*cpu_offline*, *cpu_online* _CPU_...++
*set_sysctl* _NAME_ _VALUE_
	Change the guest until the check ends. On hardware they skip the check.

# REAL HARDWARE

On a POWER8, POWER9, POWER10, Centriq or other arm64 machine, run

```
sudo make check-hardware >report.txt
```

It builds pmutool and calls *tests/vm/check-native*, which runs that machine's
check files in place. It takes no CPU offline, changes no sysctl and loads no
module: checks that would, or that rest on the model or on the emulator's clock,
are skipped with the reason. Some take the PMU for a moment, so stop other
profilers first. The report opens with the CPU, the kernel and the PMUs, and is
meant to be sent to pmutool's maintainers. So far this has itself run only inside
the guests.

# SEE ALSO

*pmutool*(1), *pmutool-design*(7), *pmutool-ebb*(7), *pmutool-percpu*(7)
