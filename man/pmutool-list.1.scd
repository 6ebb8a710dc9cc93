pmutool-list(1)

# NAME

pmutool-list - show the PMUs and their events

# SYNOPSIS

*pmutool list* [_OPTION_]... [_GLOB_]...

*pmutool list* *--capture* _DIR_

# DESCRIPTION

Shows each PMU in sysfs with its type, CPUs, format fields and named events, and
then three sections: the generic *hardware* events, the *software* events, and
the *vendor* names that libpfm4 has for the processor. For the Centriq L2 PMU it
adds a grid of columns and codes, which shows what excludes what.

A _GLOB_ picks the PMUs, sections and events that it matches, ignoring case. A
plain word also picks each event that holds it. *hw* and *sw* stand for
*hardware* and *software*. Tracepoints are many, so the view for people shows
them only when there is a _GLOB_.

*list* opens no event, so it cannot say which generic events a core lacks;
*pmutool-stat*(1) does. A malformed sysfs file is shown as such, and hides
nothing else.

# OPTIONS

*-j*, *--json*
	Print one JSON document.

*--names*
	Print one event a line, as *-e* takes it, and nothing else.

*--model* _MODEL_
	Use a built-in PMU in place of this machine's: *centriq-l2*, *power8*,
	*power9* or *power10*.

*--sysroot* _DIR_
	Read _DIR_/sys and _DIR_/proc. Such a tree has no vendor names.

*--capture* _DIR_
	Save what describes this machine's PMUs, CPUs and tracepoints as plain files
	in _DIR_/sys and _DIR_/proc, for *--sysroot* on any machine. It refuses to
	replace an earlier capture. The tree holds _/proc/cpuinfo_ and the kernel's
	release, but no host or user name.

# JSON

*pmus* has for each PMU its name (*pmu*), *type*, *kind* (*core*, *uncore*,
*software*, *tracepoint*, *breakpoint* or *other*), *formats*, *events*, and
*cpus* if sysfs gives them. *generic* and *vendor* are further arrays of events,
each with its *type*. *notes* says by section why events are missing, and
*warnings* names the PMUs that could not be read.

An event has *name* and *config*. Where they apply it has *config1* to
*config4*, *terms*, *unit*, *scale*, *snapshot*, *per_pkg*, *parameters* (terms
that you must give), *alias*, *description*, and on the L2 PMU *column* and
*code*. A malformed one has only *name* and *error*.

# EXIT STATUS

0, even if nothing matches, or 2 for an error.

# EXAMPLES

Every event about misses:

```
$ pmutool list '*miss*'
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
