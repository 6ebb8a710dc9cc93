pmutool-conflicts(1)

# NAME

pmutool-conflicts - say which events conflict, and pack them into the fewest buckets

# SYNOPSIS

*pmutool conflicts* [_OPTION_]... [*-e* _EVENTS_]... [_EVENTS_]...

# DESCRIPTION

A PMU counts only some events at once. *conflicts* sorts a list into buckets
whose events can, names the resource behind each conflict, and gives the share
of time for which *pmutool-stat*(1) will count each event.

Centriq's L2 and L3, POWER8 to POWER11, and many Arm, Intel and AMD cores have
models, which need no privilege and, with *--model*, no hardware. Any other PMU
is probed: groups are opened on the running kernel and run for a moment.
*pmutool-planner*(7) has the rules and the method, and *pmutool-events*(7) the
syntax of _EVENTS_.

```
$ pmutool conflicts --model centriq-l2 -e dcache-ops,ldrex,tlbi
l2cache_0: 3 events, 2 buckets (optimal)
  by the model of the Qualcomm Centriq L2 PMU, CPU-wide

  Conflict over  Events
  column 0       dcache-ops, ldrex

            Bucket 1    Bucket 2
  column 0  dcache-ops  ldrex
  column 2  tlbi        -

  Share  Events
   100%  tlbi
    50%  dcache-ops, ldrex
  note: stat repeats events in other buckets that have room
```

Each resource that events compete for is given once, with those events. Where it
takes more than two events to run out, the row says how many, as in
*5 events, 4 counters*: any four of that set would fit. *--json* lists each pair
or set by itself.

"Optimal" means proved. Otherwise the heading says how many buckets are needed
at the least. Where a POWER event has several codes, the plan may use any of
them, and a note says when it does.

# OPTIONS

*-e*, *--event* _EVENTS_
	Events, or *@*_FILE_. May be repeated; plain arguments mean the same.

*-M*, *--metrics* _METRICS_
	Plan the events of these metrics or groups, exactly as *stat* would. See
	*pmutool-metrics*(7).

*--metric* _NAME_=_EXPR_
	The same for a metric of your own.

*--topdown*, *--td-level* _N_
	The same for the tree of *stat --topdown*, _N_ levels deep.

*-j*, *--json*
	Print the plan as one line of JSON.

*--emit* *perf*
	Print the plan as one argument for *perf stat -e*. An event that is in
	every group of the rotation is pinned instead, where that is possible. An event
	that is in several groups gets a line from perf for each. Do not add up those
	values: each is an estimate of the whole count.

*--per-task*
	Plan for counting a task. The default is CPU-wide, as under *stat -a*.

*--probe*
	Ask the kernel even where there is a model. The kernel names no resource,
	and no companion is added.

*--model* _MODEL_
	Plan for a processor such as *power9*, *icelakex* or *centriq-l2*, whatever
	this machine is. *pmutool list --models* shows them. No kernel is asked.

*--tables* _DIR_
	Read the vendor tables from _DIR_; see *pmutool-events*(7).

*--sysroot* _DIR_
	Plan for the machine that *pmutool list --capture* saved in _DIR_. No kernel
	is asked. *PMUTOOL_SYSROOT* does the same.

*--vmlinux* _FILE_
	The kernel's symbols, for *percpu:* events.

# JSON

The document has *version* (1), *warnings*, *pmus* and *metrics*. Each PMU has:

*pmu*, *model*, *per_task*
	Its name; its model, or null; and what was planned for.

*method*
	*model* (also where nothing can conflict), *probe* or *unknown*. An unknown
	PMU has a *reason*, no buckets, and null shares.

*events*
	For each: *event*, *type*, *config*, *config1*, *config2* and *share*, from
	0 to 1. One that will not count has a *reason*. One that the planner added
	has *companion*. *equivalents* lists any other codes that it is opened with.

*buckets*
	Each distinct event once, in the order to open them. Only an added
	companion, or an event that two *{groups}* or metrics have, can be in
	several.

*lower_bound*, *optimal*
	No plan has fewer buckets than this; and whether this plan has that many.

*rotation*
	The groups that take turns under *stat*, repeats included.

*needs_exact*
	True if the buckets cannot take turns, as with breakpoints: use *stat --exact*.

*conflicts*
	Each is *events* that do not fit together, though any fewer of them do, and
	the *resource*.

*all_pairs*
	Whether every conflicting pair is listed. That holds for up to 128 events
	by a model and 48 by probing. Longer lists get a conflict for each event
	that was kept out of the previous bucket, up to 2,000 or 256 of them.

Each metric has:

*name*, *instance*, *events*
	Its name; its chip, core or kind of core, if it has several; and its events.

*together*, *pieces*
	Whether its events on each PMU count at the same moments, and if not, in how
	many sets they do.

*share*, *reason*
	The share of its least served event, or why it will not count.

# EXIT STATUS

*0*
	The events can all count at once.

*1*
	They cannot, or an event or a metric cannot count at all.

*2*
	An error, such as an invalid event or a *{group}* that does not fit.

*3*
	Nothing is known to conflict, but some PMU has no model and could not be
	probed.

# EXAMPLES

Give perf the plan:

```
perf stat -a -e "$(pmutool conflicts --emit perf @events)" sleep 10
```

See how a group of metrics will share the counters:

```
$ pmutool conflicts --model centriq-l2 -M centriq_l2
power$ pmutool conflicts --per-task -M cpi_breakdown
```

Find how many breakpoints this machine has:

```
pmutool conflicts mem:0x{1,2,3,4,5,6,7}000:w
```

Plan for POWER9 on a laptop.

```
pmutool conflicts --model power9 cycles branches branch-misses r16880
```

# SEE ALSO

*pmutool*(1), *pmutool-stat*(1), *pmutool-events*(7), *pmutool-planner*(7)
