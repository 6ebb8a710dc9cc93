pmutool-events(7)

# NAME

pmutool-events - how to name events

# SYNTAX

pmutool takes perf's syntax. A list is events with commas between them, and *-e*
may be repeated. Names ignore case.

_name_
	A generic event (*cycles*, *page-faults*, *L1-dcache-load-misses*), an event
	of any PMU in sysfs (*dcache-ops*), or a vendor's name (*PM_LD_REF_L1*,
	*cpu_clk_unhalted.thread*), looked up in that order.
	*duration_time*, *user_time* and *system_time* are
	measured by *stat* itself.

*r*_HEX_
	A raw code for the core PMU, such as *r1001e*.

_pmu_*/*_term_*,*...*/*
	An event of one PMU. See *TERMS*. The PMU *software* takes the generic
	names, and gives its clocks in nanoseconds.

_subsystem_*:*_tracepoint_
	Either part may be a glob. tracefs must be mounted and readable.

*mem:*_ADDRESS_[*/*_LENGTH_][*:rwx*]
	A hardware breakpoint. The default is 4 bytes, read or written.

*percpu:*_SYMBOL_[*+*_OFFSET_][*/*_LENGTH_][*:rw*]
	A watchpoint on each CPU's own copy of a kernel variable. See
	*pmutool-percpu*(7).

*{*_event_*,*...*}*
	A group, whose events count at the same moments. The planner keeps it
	together, and refuses one that cannot fit.

*@*_FILE_
	A list from a file, or from standard input if _FILE_ is *-*. It is a whole
	argument. See *FILES OF EVENTS*.

# TERMS

A term is a named event of the PMU, or _field_*=*_NUMBER_ for one of its format
fields, in decimal or with *0x*. A one-bit field alone means 1. Every PMU takes
*config=*, and *config1=* to *config4=*, for a whole word. *name=*_LABEL_
renames the event in the output; put a label with commas in single quotes.
*period=* and *freq=* matter only to sampling.

perf's *metric-id*, *time* and *no-overwrite* are accepted and do nothing. So are *percore*,
*call-graph*, *stack-size*, *max-stack*, *inherit* and *no-inherit*, with a
warning, since pmutool takes those settings as options for the whole run.

*cpu=* counts the event only on some CPUs: a number, a range, or a PMU that
stands for its CPUs, as in *msr/tsc,cpu=cpu_core/*. It may be repeated. If one member
of a group has it, all must have the same PMU and CPUs. Uncore events, breakpoints, sampling and
*--regions* refuse it.

Any other value may be a range: *hv_24x7/PM_PB_CYC,chip=0-3/* is four events, each with a
row of its own. *chip=?* means every chip that POWER's hypervisor reports, and
*core=?* means as many cores as one chip has, as in perf.

Terms apply from left to right, and a later one overrides an earlier one on the
same bits. (perf 6.1 ORs them.) A value too wide for its field is an error. An
event that sysfs defines with _field_*=?* needs that field from you.

_pmu_ may be a glob, and may leave off an *uncore\_* prefix or an instance
number. The event is then opened on every instance, and *stat* adds them up.

# MODIFIERS

They follow a colon, or the closing slash: *cycles:u*, *cpu/event=2/u*,
*{a,b}:u*.

*u*, *k*, *h*
	Count only in user space, the kernel or the hypervisor.

*G*, *H*, *I*
	Count only in guests, only on the host, or only when not idle.

*D*, *e*
	Pin the event to the PMU; take the PMU for it alone.

*W*
	Let a group be split if it cannot fit.

*p*, *pp*, *ppp*
	Ask for less skid when sampling.

*S*
	When sampling, read the rest of the group at each sample of its first event.

perf's *P* and *b* are accepted and do nothing. Unlike perf, pmutool does
not exclude guests unless asked, since many uncore drivers refuse that.

# WHICH EVENT A BARE NAME MEANS

A name that is both generic and in a PMU's own events goes with its company. If
every other hardware event in the list is on one PMU that has the name, or on
instances of one such as the slices of an L3 cache, it means that PMU's event;
otherwise it is the generic one. On a Centriq,
*-e dcache-ops,cycles* counts two L2 events, and *-e cycles* counts core cycles.

Output gives a bare name that was found in a PMU other than the core's in full,
as *l2cache_0/cycles/*. Where there are several kinds of core, a generic event
becomes one event for each, such as *cpu_atom/cycles/*, and a group becomes one
group for each, and one more for any software events. Other events keep the
spelling that you typed.

# VENDOR TABLES

The processors' makers publish their event names and metrics in the Linux
source, as JSON files under _tools/perf/pmu-events/arch_. pmutool reads those for
x86, POWER and arm64, so a name means what it means to perf. The CPU's id in
_/proc/cpuinfo_ picks the table, and *--model* takes a table's folder name, such
as *skylakex* or *neoverse-n1*. An uncore event is opened on every instance of
its PMU, and *stat* adds them up.

The tables are not part of pmutool's source, and have the kernel's licence.
*make deps install* fetches them from Debian's *linux-source-6.12*, and
*make TABLES=*_DIR_ takes a kernel tree's. The build compiles them to one file,
_pmu-events.index_, which Debian systems get from the package *pmutool-tables*.
Without it, all but these names and the vendors' metrics still work.

*--tables* _DIR_, or *PMUTOOL_TABLES*, reads a folder laid out like
_pmu-events/arch_ in place of the index: a newer kernel's, or your own. This is
the least that it needs:

```
$ cat x86/mapfile.csv
GenuineIntel-6-55,v1,mine,core
$ cat x86/mine/cache.json
[{"EventName": "my.misses", "EventCode": "0xd1", "UMask": "0x8"}]
```

The fields of _mapfile.csv_ may stand in double quotes. The first is a regular
expression, within the limits of *pmutool-compare*(7), or on arm64 a MIDR.

A bad entry is reported with its file, its number and the cause, and hides no
other. A file that is not valid JSON is reported with the line of the fault. None
of its entries is read, but the other files are. *pmutool-metrics*(7) says what
either means for *-M*.

A numeric field that pmutool does not know may be part of a newer encoding, so
an event that has one gets a warning.

Intel's descriptions say "Sample with: _NAME_*\_PS*". That is _NAME_ in its
precise form: it is sampled as _NAME_*:pp*, and counted as _NAME_.

A test encodes every event and compiles every formula of Linux 6.12's tables,
except those with names that only a running kernel defines. For uncore PMUs it checks
the terms' names and not their widths. Linux 7.3's tables pass that test too. The
metrics in their _common_ folder are not read, and *aggr_nr()*, in metrics that
*perf*'s build generates, is refused.

A name that the tables lack is tried in libpfm4, if that is installed, so
spellings such as *INST_RETIRED:ANY_P* work too. Each build of libpfm4 knows
only its own architecture. *list* shows its names where there is no table.

# PAPI'S AND LIKWID'S NAMES

These are the same event on every processor, so they are taken, in *-e* and in
formulas. A row keeps the name that you typed.

[[ *Event*
:[ *PAPI*
:[ *likwid*
|  cycles
:  PAPI_TOT_CYC
:  CPU_CLK_UNHALTED_CORE, CPU_CLOCKS_UNHALTED
|  instructions
:  PAPI_TOT_INS
:  INSTR_RETIRED_ANY, RETIRED_INSTRUCTIONS
|  ref-cycles
:  PAPI_REF_CYC
:  CPU_CLK_UNHALTED_REF

Both tools count only user space by default, and pmutool counts the kernel too. To
get their figure, add *:u* or give *--all-user*.

PAPI's other presets mean different events on different processors. *PAPI_BR_MSP*,
for example, leaves out indirect branches on some. Each is refused, with the nearest
of our events as a hint.

likwid's core counter may follow any name, as in *PM_L2_LD_MISS:PMC1* or
*INSTR_RETIRED_ANY:FIXC0*. It is dropped, since the planner picks the counters. An
uncore counter such as *MBOX0C0* is refused, because it also says which unit to
count: name that PMU instead. Options such as *EDGEDETECT* are written as terms.

likwid has an underscore where Intel has a dot, and for a few such names another
encoding. So *L2_RQSTS_MISS* is refused, and the hint is *L2_RQSTS.MISS*.

likwid's group files are not read. *-e @*_FILE_ answers one with its events as a
list for *-e*, and its formulas can be given with *--metric*. For the usual groups,
such as *-M FLOPS_DP*, the hint names the nearest of ours.

# FILES OF EVENTS

Events may be parted by line ends, commas, semicolons, spaces or tabs, and may
stand in double quotes. A *#* starts a comment. The file may be UTF-8 or UTF-16,
with or without a byte order mark, and with any kind of line end. UTF-16 needs
the C library's *iconv*(3) modules, which a minimal system may lack.

```
# L2 traffic
dcache-ops, icache-ops
{total-reads,total-writes}    # for their ratio
```

# EACH PMU'S RULES

*Centriq L2*
	An event is 0x_CCG_: code _CC_ in column _G_, from 0 to 7. A column counts one
	event at a time, and *cycles* has its own counter. It counts whole clusters
	only: no task, no sampling, and no *u* or *k*.

*POWER8, POWER9, POWER10*
	Bits 16-19 of a code name its counter, PMC1 to PMC6; 0 means any of the first
	four. Events that count together must also agree on shared settings such as
	the threshold.

*Intel, AMD Zen, Arm PMUv3*
	Some events may use only certain counters, take a pair of them, or share a
	register. The CPU's id chooses the rules.

*Any other*
	pmutool asks the running kernel what fits.

The planner packs events into the fewest _buckets_ that break no rule, and those
take turns. *pmutool-planner*(7) has the rules in full, and the method.

# LIMITS

A list has at most 65,536 events, an event 4,096 bytes, and a file 4 MiB. Groups
do not nest. A sysfs file has at most 64 KiB, and CPU numbers end at 8191. A
vendor table has at most 200 files, each of 16 MiB and 500,000 values.
A mistake in a
list is reported with its line and character.

# EXAMPLES

```
$ pmutool conflicts --model centriq-l2 'l2cache/ldrex,l2_group=1/'
$ pmutool stat -e '{faults,major-faults}:u,cs/name=switches/' ls
```

# SEE ALSO

*pmutool*(1), *pmutool-list*(1), *pmutool-planner*(7), *perf-list*(1)
