pmutool-metrics(7)

# NAME

pmutool-metrics - figures computed from events, and where the cycles go

# DESCRIPTION

A count seldom answers a question by itself. A _metric_ is a formula over
events that does: the share of branches that were mispredicted, or the cycles
that each instruction spent waiting for memory. Metrics come from three places.

- The processor's maker publishes some hundreds, in *perf*(1)'s tables
  (*pmutool-events*(7)), sorted into _groups_.
- pmutool brings a few of its own, such as GFLOP/s.
- You can write one with *--metric*.

*pmutool list --metrics* shows those that this machine can measure. *-M* names
metrics or groups, in any letter case, for *stat* to count, *record* to sample or
*conflicts* to plan. *all* names every one.

```
$ pmutool stat -M ipc,branch ./app
$ pmutool stat --metric 'per-ms = page-faults / task-clock' ./app
```

A metric that needs a PMU or an event that is missing, or an uncore event beside
*-p*, *-t* or *-G*, is reported with the cause, and the others still count.

If a file or an entry of the machine's table cannot be read, pmutool cannot know
which metrics are missing. A group, *all* and *--topdown* are then refused with
the file and the cause, and so is any name that the rest of the table lacks. A
metric that the rest of the table defines can still be counted by its name.

Some metrics have a row for each chip or core, as in _NAME[chip=0]_, and on a
hybrid machine for each kind of core, as in _NAME[cpu_atom]_.

A vendor may give a metric a _threshold_, above which it deserves attention. Its
row then says "high". A threshold often depends on other metrics as well, such
as the parent in the tree. pmutool counts no events for the sake of a threshold,
so one that depends on an uncounted event is not judged.

# WHERE THE CYCLES GO

*stat --topdown* divides the cycles among their causes, sorted by size.
*--td-level* divides those further. A *>* marks the largest cause, its largest
part and so on, and the last of these is explained below the tree. The marks
stop, with the reason, where a part that was not measured could be the largest,
or where the two largest are equal or their intervals overlap. If the largest is
useful work, such as retiring, the largest loss is named as well. The output ends
with the *record* line that finds the code behind that loss, and with a second for
the vendor's precise event, where the table names one.

```
power$ pmutool stat --td-level 3 ./app
```

[[ *Processor*
:[ *The tree*
:[ *Levels*
|  Intel
:  top-down analysis (TopdownL1...)
:  up to 6
|  Intel, with no such metrics
:  from the kernel's *topdown-* events
:  1 or 2
|  AMD, from Zen 4
:  pipeline utilization (PipelineL1, L2)
:  2
|  Arm, with slot events
:  top-down analysis (TopdownL1)
:  1
|  POWER8, 9 and 10
:  the CPI stack
:  5 or 6
|  any other
:  the group *stalls*, below
:  1

Intel's, AMD's and Arm's shares are of _slots_: a core that can start five
operations in a cycle has five slots in each. From level 3 on, most of Intel's
are estimates in cycles, which may overlap and need not add up to their parent.

Linux 6.12's tables have no metrics for Granite Rapids or Lunar Lake. There, and
with no tables at all, pmutool divides the slots as the kernel's events do,
under Intel's names and without Intel's small corrections. A newer kernel's
tables, given with *--tables*, add the deeper levels.

POWER's parts are cycles per instruction (CPI). The tree shows each as a share
of the whole, with its CPI after the bar. POWER's tables name no parents, so
pmutool supplies them. POWER9's *lsu_other_stall_cpi* is what remains of
*lsu_stall_cpi* after its eight named parts. The vendor's formula adds two of
them, so pmutool uses its own, in the tree and with *-M*.

A deeper tree needs more events, which then take turns on the counters. Its rows
are estimates, so give it a run of some seconds, or use *--exact*.

# METRICS IN A PROFILE

*record* and *ebb-run* take the same options, and *pmutool-report*(1) then computes
each metric for each function, line, thread or other row. A row's amount of an
event is the weight of its samples there, scaled up by the turns that the event
missed, by any time for which another program had the PMU, and by lost samples.

*duration_time* is CPU time, for a row and for the whole profile. It is shared out
by cycles or by a clock, so one of those must be among the events. A rate such as
*gflops* is thus for each second that a thread runs. *user_time* and *system_time*
take no samples, so a metric with them has no figure.

An event is measured in one of four ways:

*overflow*
	It takes its own samples, and so is charged to the code that caused it.

*read*
	It is read at another event's samples, as with *{a,b}:S*. That is right only for
	code that runs longer than a period, so its metrics have no interval.

*windows*
	It is counted in short windows that lie within one function. Lines, instructions
	and inlined functions have no figure.

*none*
	It could not be measured, and the report says why.

## The interval

The 95% interval allows for sampling alone. It does not cover a sample's skid, an
error in the vendor's formula, or the noise between runs.

An event with _n_ samples in a row has a relative variance of about 1/_n_, so 100
samples give about +-20%. The variance is smaller if the row has most of the event,
because the event's total is known. It is larger if the samples have unequal weights.
The error is never taken as less than one sample. An event that took turns has a
further error, in how much of the row its turns saw; the events of one turn share
that error.

What a thread counts after its last sample belongs to no row. The whole program's
figure includes this remainder. A row's does not, since most of it may come from short
threads that ran other code. Instead the upper end of a row's interval is raised: by
the row's share of the remainder, or by all of the remainder if that is over a tenth of
the event. If the samples' weights add up to more than the counter counted, all rows
are scaled down, and both ends of their intervals move out in the same way.

These errors are carried through the formula by the delta method. The ends of the
interval are values of the formula itself. So a ratio's interval is symmetric on a log
scale, as 2 is between 1 and 4, and a formula with *min* or *max* stops at that limit. A share that is the remainder of others
has all their errors, and may come out a little below 0.

A row has no figure if a divisor has fewer than 10 samples there, or if the turns
of an event saw fewer than 10 of the first event's. An event with no samples in a
dividend is 0, with an upper bound of 3.84 samples.

# PMUTOOL'S OWN GROUPS

Where a vendor's metric or group has the same name, the vendor's is meant.

[[ *Group*
:[ *Metrics*
|  ipc
:  instructions per cycle, and its inverse
|  branch
:  mispredictions, and the share of branches
|  cache, tlb
:  miss rates, and misses per 1000 instructions
|  stalls
:  cycles stalled in the front end and the back end
|  roofline, energy
:  GFLOP/s, memory bandwidth and watts; see below
|  centriq_l2
:  l2_traffic, l2_mix, l2_exclusives, l2_maintenance
|  centriq_l3
:  l3_traffic, l3_mix

The first five are made of generic events. All are written in the tables' format,
in _lib/metric/own.json_, which can serve as a pattern for *--tables*. In that
file alone, _Compat_ is a regular expression for the name of the processor's
table, and the first entry of a name that fits is taken.

# ROOFLINE AND ENERGY

```
$ pmutool stat -M roofline,energy ./app
```

*roofline* has *gflops*, *dram_bandwidth* (reads and writes, in 10^9 bytes a
second) and their ratio, *flops_per_byte*. *energy* has *package_energy* and
*dram_energy* in joules, and *package_power* and *dram_power* in watts. Rates
are over the elapsed time. A metric that the machine cannot give is reported
with the reason, and *pmutool list --metrics -v roofline* shows the formulas.

The formulas follow the vendors' descriptions of their events. They have been
tested on simulated counts, and on no hardware: before you publish a figure,
check it on a loop whose operations you know.

## What counts as a FLOP

Each element of a vector counts, and a multiply-add counts twice. Single and
double precision are added together.

[[ *Processor*
:[ *Also counted*
:[ *Not counted*
|  Intel, from Broadwell
:  min, max, masked-off elements
:  x87, FP16, BF16, AMX
|  AMD, from Zen 3
:  BF16, from Zen 4
:  x87
|  POWER9 and 10
:  compare, select, negate, abs
:  MMA
|  Neoverse V1, N2, V2
:  FP16, inactive elements, wrong paths
:  -

*Intel*
	Skylake-SP and Cascade Lake have five vector widths and four counters, so
	each counter takes several widths, weighted to give the exact sum.
	Atom cores count FLOPs from Meteor Lake and Sierra Forest on, with weights
	that Intel's tables do not spell out. A hybrid machine has a row for each
	kind of core that counts, and a total if all of them do.
	On Alder Lake and Raptor Lake, keep the program on the big cores and
	read *gflops[cpu_core]*. On Sapphire Rapids, Intel's own
	*tma_info_system_gflops* includes FP16.

*POWER*
	The four events need the same counter, so *gflops* is an estimate unless
	*--exact* is given. Everywhere else its events count at once. IBM's tables
	do not say how a divide or a root is weighed. No event gives the FLOPs of
	POWER10's matrix instructions, which BLAS libraries use: if the row
	*mma_rate* is not 0, *gflops* is too low.

*Neoverse*
	The count is speculative, and so an upper bound; the unit says so. SVE
	operations are scaled to the system's default vector length, which is wrong
	for a program that sets another. A64FX is counted likewise. N1 has no event
	for FLOPs. Later cores, such as V3, need a newer kernel's *--tables*.

## Memory and energy

These are measured outside the cores, so they take in every program on the
machine, and need the privilege of *-a*. A virtual machine seldom has the PMUs.
pmutool makes no estimate from cache misses in their place.

[[ *Processor*
:[ *PMU for memory*
:[ *Energy*
|  Intel
:  uncore_imc\*
:  package, often DRAM
|  Zen 3 (EPYC only)
:  amd_df, in two buckets
:  package
|  Zen 4 and later
:  amd_umc, from Linux 6.7
:  package
|  POWER9 and 10
:  nest_mcs\*_imc, or hv_24x7
:  none
|  Neoverse
:  nvidia_scf_pmu, ali_drw, or arm_cmn
:  none

All controllers and chips are added up; high-bandwidth memory is not among them.
Under PowerVM, the figure includes other partitions. Arm's mesh counts requests,
and each is taken as 64 bytes. Energy is RAPL's own figure, which some
processors model rather than measure. Its other domains are events, such as
*power/energy-cores/* and *power/energy-psys/*.

# FORMULAS

The language is that of *perf*'s tables. From the loosest binding to the
tightest:

_A_ *if* _CONDITION_ *else* _B_
	Any value but 0 is true. If the condition depends on no count, the events of
	the other branch are not counted, and need not exist.

*|*, then *^*, then *&*
	Or, exclusive or, and. Each gives 1 or 0.

*<* *>*, then *+* *-*, then *\** */* *%*
	Comparison and arithmetic. *%* is the remainder of whole numbers.

*min(*_A_, _B_*)*, *max(*_A_, _B_*)*, *d_ratio(*_A_, _B_*)*
	The last is _A_ / _B_, but 0 where _B_ is 0.

*has_event(*_EVENT_*)*, *source_count(*_EVENT_*)*
	Whether the machine has the event, and on how many PMUs.

*strcmp_cpuid_str(*_ID_*)*
	Whether the processor's id matches, as in the tables' _mapfile.csv_.

*unavailable('*_REASON_*')*
	No value. A metric that depends on it is reported with that reason.

_EVENT_*:R*
	The event's retire latency, in cycles. See *RETIRE LATENCY*.

*duration_time*
	The elapsed time in seconds.

*#num_cpus*, *#num_cpus_online*, *#num_cores*, *#num_dies*, *#num_packages*
	The size of the machine.

*#smt_on*, *#core_wide*
	Whether a core runs several threads, and whether each counted core has all
	of its threads counted.

*#target_cpu*
	Whether whole CPUs are counted, as with *-a* or *-C*, and not tasks.

*#slots*, *#system_tsc_freq*, *#has_pmem*
	An Arm core's slots in a cycle; x86's time-stamp frequency, which pmutool
	measures over 2 ms; and whether there is persistent memory.

*#sve_bits*
	The length of an SVE vector when a program starts, or 0 without SVE.

An event stands for its value in its unit, summed over its PMUs. Another metric
stands for its value before its _ScaleUnit_, so one shown as 25% is 0.25. Where a
name is both, *--metric* means the event, and a table means the metric.

In *--metric*, a hyphen before a letter or digit belongs to the name, so put
spaces around a minus. A name with other characters goes in quotes, as in
'mem:0x1000/8:w'. The tables' spelling works too, with *@* for a slash and a
backslash before a hyphen, comma or equals sign, which is optional between
two *@*.

Division by zero gives no number, and nor does anything computed from it. The
row is then "not counted", with the cause.

The limits are 256 of *--metric*, 4096 bytes in a formula, 32 levels of brackets
and 32 levels of metrics that name other metrics. A formula past them, or in a
cycle of references, is refused with its name and the position. If it was only
part of a group, the rest of the group still counts.

# RETIRE LATENCY

From Meteor Lake and Granite Rapids on, some of Intel's deeper metrics multiply
a count by the time for which one such event holds up retirement. Only precise
sampling can measure that, and pmutool does not. It takes the first of these:

. the event's _RetirementLatencyMean_ in the table, which describes Intel's
  workloads and not yours;
. the formula's own fall-back: the limit in *min(*_EVENT_*:R*, _LIMIT_*)*, or
  the other branch of *if 0 <* _EVENT_*:R*. The metric may then be too high.

A warning names each such metric, the tree marks it "latency assumed", and JSON
gives it *assumes*. A metric with neither is not supported.

# PLANNING

A ratio is right only if both of its counts cover the same moments. pmutool
therefore keeps each metric's events on one PMU in one bucket, and computes the
metric from the counts of that bucket. Metrics that have an event in common
share its counter. A metric that no bucket can hold is cut into as few pieces as
possible, and a warning names it. *pmutool-planner*(7) has the method.

An event's own row covers every bucket that holds the event, so while events
take turns, a metric can differ a little from what those rows would give.

# SEE ALSO

*pmutool-stat*(1), *pmutool-report*(1), *pmutool-conflicts*(1), *pmutool-list*(1),
*pmutool-planner*(7), *pmutool-benchmarks*(7)
