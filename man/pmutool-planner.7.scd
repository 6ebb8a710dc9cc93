pmutool-planner(7)

# NAME

pmutool-planner - what may share a PMU, and how pmutool plans around it

# DESCRIPTION

*pmutool-conflicts*(1) shows a plan and *pmutool-stat*(1) opens it. Each PMU is
planned apart. A _bucket_ is a set of events that can count at once.

A _model_ is pmutool's description of one PMU's rules. The models follow the
drivers of Linux 6.1 and 6.12. They are tested against those drivers under
emulation, and have not been run on hardware. A PMU with no model is probed.

# AN EXAMPLE

```
$ pmutool conflicts --model centriq-l2 \\
    -e dcache-ops,ldrex,icache-ops,tlbi
```

The L2 has eight columns, and each counts one event at a time. *dcache-ops* and
*ldrex* are both in column 0, so they _conflict_. *icache-ops* is in column 1 and
*tlbi* in column 2.

. The planner packs the events. *dcache-ops* starts the first bucket. *ldrex*
  does not fit there, and starts a second. The other two join the first.
. It looks for a lower bound. Column 0 has two events, so no plan has fewer than
  two buckets, and this one is _optimal_.
. It makes a rotation. Columns 1 and 2 are idle in the second bucket, so it
  repeats *icache-ops* and *tlbi* there. Each filled bucket is a _turn_.
. *stat* opens the plan. The two events that are in every turn count all the
  time. The other two are switched, get half of the time each, and are estimates.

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

# CENTRIQ L3

Each slice is a PMU with 8 counters, any of which takes any event. An event with
the term *lc* counts to 64 bits, on a pair of them. Like the L2, it cannot
sample, follow a task or filter.

# ARM PMUV3

Any event counter takes any event, and cycles have one more counter to
themselves. Before Armv8.5, an event with the term *long* takes a pair of
counters. The driver does not publish the number of counters, so it goes by the
core's id:

[[ *Model*
:[ *Counters*
:[ *Cores*
|  pmuv3
:  6
:  Cortex-A34 to A78, X1; Neoverse E1, N1, N2, V1, V2; ThunderX2
|  pmuv3-8
:  8
:  A64FX
|  pmuv3-12
:  12
:  Kunpeng 920

Any other core is probed, Centriq's own included. A virtual machine may have
fewer counters than its core, and a core may lack a generic event; the trial run
finds both.

# INTEL

The models are of the server cores from Skylake to Granite Rapids and Sierra
Forest, and of both kinds of core in Alder Lake and Meteor Lake. The CPU's id
chooses one. Later cores are probed.

- Instructions, cycles and ref-cycles have a fixed counter each, which takes no
  *cmask*, *edge* or *inv*. The first two may use a general counter too.
- There are eight general counters, or four on a Skylake with SMT. Many events,
  such as the *mem_load_retired* ones, may use only counters 0 to 3.
- Off-core events share two response registers, so a bucket holds two values.
  Front-end events share one register, and so do load-latency events.
- From Ice Lake on, the *topdown-* events count only in a group that *slots*
  leads. The planner puts it first, and adds it if it is missing, to a probed
  plan too.

# AMD ZEN

Any of six counters takes any event, except that retired floating-point
operations (event 0x03) take a pair of them.

On both Intel and AMD, a plan leaves one counter to the NMI watchdog if that is
on, and *conflicts* says so.

# POWER8 TO POWER11

POWER11's PMU is POWER10's. A kernel that does not know its processor, such as
Linux 6.1 on a POWER11, uses a generic driver that names only the events of the
Power ISA. Its model is *isav3*, which has POWER10's rules, and EBB works there.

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

*Equivalents.* Other events have several codes that the kernel does not know to
be the same. On POWER10, for example, *PM_CYC* (0x100f0) and *PM_INST_CMPL*
(0x100fe) both name PMC1, but 0x1e and 0x2 count the same on any PMC. Where the
codes as typed do not fit, the planner opens the event with another, and
*conflicts* and *stat -v* say so. "Optimal" allows for these:

- cycles and instructions by any of their codes. For a task, that includes the
  codes that count only while the CPU is not idle;
- POWER10's data source events, such as *PM_DATA_FROM_L2*, on any of PMC1-4;
- the kernel's alternatives, beside a companion too;
- the other pairs that IBM publishes with one description, listed in
  _arch/powerpc_. On POWER9, that leaves out the L2/L3 pairs that would change an
  event's cache group or make it a companion.

The tables put *PM_RUN_CYC* on PMC2, and POWER9's puts *PM_RUN_INST_CMPL* on
PMC4. The planner opens them on PMC6 and PMC5 wherever it can, since those can
count nothing else. It leaves a raw code as typed. On POWER10 it does so only
for a task, as PMC6 there also counts while the CPU idles.

A pinned event keeps its code, since it is opened once for all the turns.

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

An event that is asked for twice takes one counter. A *{group}* is never split, unless it is weak
(*:W*) and does not fit. Its software members count when it does, except beside
uncore events, which open on other CPUs. Pinned events (*:D*) are in every
bucket, and an exclusive one (*:e*) has a bucket to itself.

. First fit places the most constrained events first.
. A lower bound says how many buckets any plan must have. Three events in one
  column need three. So do nine events that may use only four counters. Events
  that disagree on a field can never share a bucket, so the bounds for each of
  its values add up. Five events that all conflict in pairs need five. The
  largest of these is the bound.
. If the plan misses the bound and has over 12 events or groups, up to 24
  passes repack it bucket by bucket.
. If it still does and has at most 200, an exact search follows.
  One that runs to its end proves the plan optimal.

Each step may ask only so many times whether some events fit together. No budget is
in seconds, so a list always gets the same plan, however busy the machine is. A long
list takes time in proportion to its length. A bucket holds at
most 256 events.

## Metrics

A metric is packed like a weak group, so that its events count at the same
moments. Two metrics with an event in common share its counter when they are in
one bucket. A metric that no bucket can hold is cut into as few pieces as
possible.

## Rotation

Left to itself, the kernel schedules groups in order, stops at the first that
does not fit, and moves the queue on by one at each tick. Events opened singly
therefore get uneven shares, and plain buckets leave counters idle.

pmutool makes each turn one group, and repeats events wherever there is room,
least served first. It may use more turns than buckets, up to 12, and picks the
rotation whose smallest share is largest. On Centriq's L2, an event thus gets a third
of the time if its column has three events, and half if it has two. Having both kinds
of column takes six turns. Where such shares would take more than 12, and
on any other PMU, every event gets at least 1/(the number of buckets). There
are no repeats past 64 buckets, or 12 when probing.

*stat* pins nothing of its own accord, since a pinned event would starve other
programs' events. It switches the turns itself; see ESTIMATES in
*pmutool-stat*(1). It combines an event's copies as (sum of counts) x enabled /
(sum of running).

Switching has a budget. A _lap_ gives every turn once, and has a least and a
greatest length:

- It lasts at least 50 times as long as the switching and reading in it, and gives
  each turn at least 1 ms. In a run's first second, 40 times is enough: a short run
  ends in the middle of a lap, and shorter laps keep the turns' shares even.
- It lasts at most a quarter of the interval of *-I*. Without *-I* the most is a
  sixteenth of *--timeout*, and without that half a second.

If the least is above the greatest, *stat* lets the kernel rotate the turns. It does so
only where that helps: the kernel's lap must fit in the interval, or be less than half
of the least length.

*stat* first guesses the cost, at 10 us for a switch and 1 us for a read on each
thread or CPU. If that is too much, it leaves the rotation to the kernel from the start.
Each turn is then opened as one group, with the events that are in every turn, since
the kernel would rotate those too if they were opened apart. Each CPU's queue starts at
another turn, so that work which is periodic on all CPUs at once is seen by every
event.

If the guess fits the budget, *stat* switches the turns and times each lap. It hands
over to the kernel after three laps in a row that cost too much, as when a command starts thousands of tasks. The shares are then
less even, but each group comes to the head of the queue. A turn that has not run
for four laps of that queue has lost a counter to another user, and is opened
event by event.

Breakpoints take a slot when they are opened, so they cannot rotate.
*stat --exact* gives each bucket a run of its own.

## Probing

A trial opens a group on one CPU, enables it and checks that it ran: the NMI
watchdog, another program's pinned event or a missing counter lets a group open
and never run. The trial is not pinned, just as the real group will not be, so
it also finds the counters that other programs are using. A list that fits needs one
trial. Software events need none, and under *stat* neither does the only event of a
PMU. A PMU that runs 256 events in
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

# SEE ALSO

*pmutool-conflicts*(1), *pmutool-stat*(1), *pmutool-events*(7),
*pmutool-design*(7), *pmutool-benchmarks*(7), *perf_event_open*(2)
