pmutool-list(1)

# NAME

pmutool-list - show the PMUs and their events

# SYNOPSIS

*pmutool list* [_OPTION_]... [_GLOB_]...

*pmutool list* *--metrics* [_OPTION_]... [_GLOB_]...

*pmutool list* *--models*

*pmutool list* *--capture* _DIR_

# DESCRIPTION

Shows each PMU in sysfs with its type, CPUs, format fields and named events, and
then three sections: the generic *hardware* events, the *software* events, and
the *vendor*'s names for the processor, by topic and with their descriptions.
For the Centriq L2 PMU it adds a grid of columns and codes, which shows what
excludes what.

A _GLOB_ picks the PMUs, sections, topics and events that it matches, ignoring
case. A plain word also picks each event whose name holds it, and a raw code such
as *r300fc* picks the core events that have that code. *hw* and *sw* stand for
*hardware* and *software*, and perf's *metric* and *metricgroup*, with or without
an s, for *--metrics*. Tracepoints are many, so the view for people shows
them only when you pick or search.

*list* opens no event. Where pmutool has a model of the core, it marks the events
that the core cannot count; elsewhere only *pmutool-stat*(1) can tell. A
malformed sysfs file or table entry is shown as such, and hides nothing else.

# OPTIONS

*-j*, *--json*
	Print one JSON document.

*--names*
	Print one event a line, as *-e* takes it, and nothing else.

*--search* _WORD_
	Show only the events that have _WORD_ in their name or description, ignoring
	case. Give several words, or the option again, and an event must have all.

*-v*, *--long-desc*, *--details*
	Add each vendor event's terms, long description, counters and errata, or each
	metric's formula and threshold.

*--metrics*
	Show the metrics that this machine can measure, and then their groups; see
	*pmutool-metrics*(7). A _GLOB_ picks metrics and groups. Those that you pick or
	search for are shown even if they cannot be measured, with the cause.

*--model* _MODEL_
	Show a processor such as *power9* or *icelakex* in place of this machine.
	Its uncore events have terms but no code, since only the machine's sysfs says
	how those are encoded.

*--models*
	Show the names that *--model* takes, and whether *pmutool-conflicts*(1) can
	plan for each on any machine.

*--tables* _DIR_
	Read the vendor tables from _DIR_; see *pmutool-events*(7).

*--sysroot* _DIR_
	Read _DIR_/sys and _DIR_/proc. Its _/proc/cpuinfo_ picks the vendor table.

*--capture* _DIR_
	Save what describes this machine's PMUs, CPUs and tracepoints as plain files
	in _DIR_/sys and _DIR_/proc, for *--sysroot* on any machine. It refuses to
	replace an earlier capture. The tree holds _/proc/cpuinfo_ and the kernel's
	release, but no host or user name, and not the *Serial* line that some boards
	have in that file.

# JSON

*pmus* has for each PMU its name (*pmu*), *type*, *kind* (*core*, *uncore*,
*software*, *tracepoint*, *breakpoint* or *other*), *formats*, *events*, and
*cpus* if sysfs gives them. *generic* and *vendor* are further arrays of events,
each with its *type*. *notes* says by section why events are missing, and
*warnings* names the PMUs and tables that could not be read.

An event has *name* and *config*. Where they apply it has *config1* to
*config4*, *terms*, *unit*, *scale*, *snapshot*, *per_pkg*, *parameters* (terms
that you must give), *alias*, *description*, and on the L2 PMU *column* and
*code*. *supported* is false for one that the core cannot count. A malformed one
has only *name* and *error*.

A vendor's event also has *topic*, and may have *pmu*, *long_description*,
*counters*, *errata*, *deprecated* and *warning*. If its PMU is not here, it has
no *type* or *config*.

With *--metrics*, *metrics* has each one's *name*, *groups*, *formula*, *scale* and
*unit*. It may have *instance*, *threshold*, *description*, *long_description*,
what it *assumes*, and the *reason* why it cannot be measured. *groups* has each group's *name*, its
measurable *metrics*, and perhaps a *description*.

With *--models*, *models* has each one's *name*, *description*, *plans* (true if
it needs no machine), and its table's number of *events* and *metrics*.

# EXIT STATUS

0, even if nothing matches, or 2 for an error.

# EXAMPLES

Every event about misses:

```
$ pmutool list '*miss*'
```

POWER9's events about TLB misses, and the name of a raw code:

```
$ pmutool list --model power9 --search 'tlb miss'
$ pmutool list --model power9 r300fc
```

The formulas of POWER10's CPI stack:

```
$ pmutool list --model power10 --metrics -v CPI
```

The Centriq's L2 events, on any machine:

```
$ pmutool list --model centriq-l2 l2cache
```

Take a machine's PMUs along, and look at them elsewhere:

```
$ pmutool list --capture server
$ pmutool list --sysroot server --names
```

# SEE ALSO

*pmutool*(1), *pmutool-events*(7)
