pmutool-planner(7)

# NAME

pmutool-planner - what may share a PMU, and how pmutool plans around it

# DESCRIPTION

*pmutool-conflicts*(1) shows a plan and *pmutool-stat*(1) opens it. Each PMU is
planned apart. A _bucket_ is a set of events that can count at once.

The models follow the drivers of Linux 6.1. They are tested against those
drivers under emulation, and have not been run on Centriq or POWER hardware.

# CENTRIQ L2

An event is 0xCCG: code CC in column G, from 0 to 7. A column counts one event
at a time. *cycles* (0xfe) has a counter of its own.

[[ *Column*
:[ *Named events*
|  0
:  dcache-ops 0x400, ldrex 0x420
|  1
:  icache-ops 0x401, strex 0x421
|  2
:  tlbi 0x402, clrex 0x422
|  3
:  barriers 0x403
|  5, 6, 7
:  total-reads 0x405, total-writes 0x406, total-requests 0x407

There are at most 8 event counters. The driver neither publishes the number nor
checks it at open, so only a trial run finds that there are fewer.

The PMU cannot sample, follow a task or filter by privilege level. In column 7
a code's top bit falls on the enable bit, so 0xc07 counts the same as 0x407;
pmutool warns of it.

# POWER8, POWER9 AND POWER10

Bits 16-19 of a code name its PMC, and 0 means any of PMC1-4. PMC5 takes only
0x500fa and PMC6 only 0x600f4. Generic and cache events stand for fixed codes.

Events on PMC1-4 must also agree on these fields, where both set them. An L2/L3
event is one of unit 6 to 9 (bits 12-15).

[[ *Field*
:[ *Bits*
:[ *Set by*
|  L1 qualifier
:  20-21
:  all but L2/L3 events; on POWER8, if bit 22 is set
|  sample mode
:  24-28
:  marked events (bit 8)
|  threshold
:  29-49
:  POWER8: all but fabric matches; POWER9: those with a thresh_sel
|  threshold
:  29-39
:  POWER10: those with a thresh_sel; config1 too, rounded to 8 bits
|  fabric match
:  32-39
:  POWER8: 0x30056 and 0x4f052
|  cache group
:  0-7
:  POWER9: L2/L3 events
|  L2/L3 select
:  40-44
:  POWER10: unit 6
|  radix scope
:  9
:  POWER10: all

*Alternatives.* Some events have a second code on another PMC, which the kernel
uses when it must. Per task, cycles (0x1e) may also use PMC6 and instructions
(0x2) PMC5; on POWER10 they always may.

*Companions.* On POWER9 an L2/L3 event on PMC1-3 is refused unless one of its
cache group is already on PMC4. If the bucket has none, the planner adds one.
The companion opens first, then the events that depend on it, and after those
the kernel tries no alternatives. Plans and their bounds keep to that order.

*Refusals.* Bits outside every field, a PMC above 6, a reserved sample mode or
threshold, and the EBB bits are errors. A generic event that the core lacks is
left out, as is a POWER8 L2/L3 event whose cache_sel needs the hypervisor. So
is an event that the kernel refuses for the errata of POWER9 DD2.1 or DD2.2,
which only the trial run finds.

# METHOD

## Packing

Like events share one counter. A *{group}* is never split, unless it is weak
(*:W*) and does not fit. Its software members count when it does, except beside
uncore events, which open on other CPUs. Pinned events (*:D*) are in every
bucket, and an exclusive one (*:e*) has a bucket to itself.

. First fit places the most constrained events first.
. The lower bound is the largest of: the depth of a column; the events confined
  to some counters, with the companions that they lack, over the number of those
  counters; the sum of such bounds over the values of a field; and a set of
  events that all conflict in pairs.
. If the plan misses the bound and has over 12 events or groups, up to 24
  passes repack it bucket by bucket.
. If it still does and has at most 200, an exact search follows.
  One that runs to its end proves the plan optimal.

Each step has a budget, counted in questions and not in time, so a list always
gets the same plan and a long one takes time in proportion. A bucket holds at
most 256 events.

## Rotation

The kernel schedules groups in order, stops at the first that does not fit, and
moves the queue on by one at each tick. Events opened singly therefore get
uneven shares, and plain buckets leave counters idle.

pmutool makes each turn one group, and repeats events wherever there is room,
least served first. It may use more turns than buckets, up to 12, and picks the
rotation whose smallest share is largest. An L2 event thus gets 1/(its column's
depth): depths 3 and 2 take six turns. Where that would take more than 12, and
on any other PMU, every event gets at least 1/(the number of buckets). There
are no repeats past 64 buckets, or 12 when probing.

*stat* pins nothing of its own accord, since a pinned event would starve other
programs' events. It combines an event's copies as (sum of counts) x enabled /
(sum of running).

Breakpoints take a slot when they are opened, so they cannot rotate.
*stat --exact* gives each bucket a run of its own.

## Probing

A trial opens a group on one CPU, enables it and checks that it ran: the NMI
watchdog, another program's pinned event or a missing counter lets a group open
and never run. A list that fits costs one question. Software events cost none,
nor does a single event on its PMU under *stat*. A PMU that runs 256 events in
one group is taken to have no limit.

Every group of a model's plan gets a trial too. If one fails, the events are
tried alone; if that does not account for it, the plan is made again by
probing, with a warning.

An event that the kernel refuses alone is left out of the plan, for *stat* to
report as not supported. One that opens but never runs is not opened at all,
since it would hold up the queue, and is reported as not counted.

An ordinary user's probe falls back to its own task, and then to user space. If
nothing can be opened, a model's plan stands unchecked; with no model, the
method is _unknown_ and *stat* opens the events as they were written.

A probe changes no setting. It pins no CPU-wide event on a core PMU, which
would evict other tasks' pinned events for good, and it rereads an uncore PMU's
_cpumask_ before each trial. On a hybrid machine it moves to each kind of core
in turn.

# ADDING A PMU

A model is one file under _arch/_ and one entry in _arch/models.c_. It gives
the sysfs formats and names, and turns an event into a _struct demand_
(_lib/plan/rules.h_): the counters that it may use, keys that it holds alone,
fields that must agree, its need of a companion, and its other encodings. A PMU
is matched by its name and the model's first two formats.

# SEE ALSO

*pmutool-conflicts*(1), *pmutool-stat*(1), *pmutool-events*(7),
*pmutool-benchmarks*(7), *perf_event_open*(2)
