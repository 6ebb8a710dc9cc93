pmutool(1)

# NAME

pmutool - count and sample hardware events, with their conflicts planned for

# SYNOPSIS

*pmutool* _COMMAND_ [_OPTION_]... [_ARG_]...

*pmutool* *--help* | *--version*

# COMMANDS

*list*
	Show the PMUs and their events. See *pmutool-list*(1).

*stat*
	Count events for a command, a process or the system. See *pmutool-stat*(1).

*conflicts*
	Say which events cannot count at once, and why. See *pmutool-conflicts*(1).

*cpumask*
	Show which CPU owns each PMU, or a per-CPU kernel variable's copies. See
	*pmutool-cpumask*(1).

*record*
	Profile a command, running processes or the whole system, and save the
	profile. See *pmutool-record*(1).

*ebb-run*
	Profile a program, on POWER through Event-Based Branches. See
	*pmutool-ebb-run*(1).

*report*
	Show, merge or compare saved profiles and counts. See *pmutool-report*(1)
	and *pmutool-compare*(7).

Each takes *--help*; *pmutool help* _COMMAND_ is the same.

# OUTPUT

*stat* and *ebb-run* write their results to standard error unless *-o* is given,
so the measured command keeps its standard output. The others write to standard
output.

*-j* gives JSON, whatever the locale. A document has *"version": 1*, and gives
encodings and addresses as hex strings. Later releases add keys and options, but
rename or drop none.

A number that was not measured in full is marked as an estimate. Control
characters in names are shown as *\\x*_NN_, and in JSON a byte that is not UTF-8
becomes U+FFFD.

# EXIT STATUS

*list*, *cpumask*, *conflicts* and *report* give 0, or 2 for an error.
*report --fail-above* gives 1 for a regression.
*conflicts* also gives 1 if the events cannot all count at once, and 3 if it
cannot tell.

*stat*, *record* and *ebb-run* give the command's own status, 128+_N_ if signal
_N_ ended it, 126 if it could not be run, 127 if it was not found, and 125
for a failure of pmutool's own.

# ENVIRONMENT

*PMUTOOL_SYSROOT*
	The default for *--sysroot* _DIR_, which reads _DIR_/sys and _DIR_/proc in
	place of the machine's. *stat* still opens events on the running kernel.

*NO_COLOR*
	If not empty, turns colour off. Colour and progress appear only on a
	terminal.

# COMPLETION

*make install* puts completion for bash, zsh and fish where those shells look.
To use it from a build tree, source _completion/pmutool.bash_ or
_completion/pmutool.fish_, or copy _completion/pmutool.zsh_ to a file named
*\_pmutool* on zsh's *fpath*. It offers this machine's events, or those of a
*--model* or *--sysroot* earlier on the line. A name with a character that a
shell could act on is not offered.

# EXAMPLES

```
$ pmutool conflicts --model centriq-l2 -e dcache-ops,tlbi
$ pmutool stat -e task-clock,page-faults ls
$ pmutool ebb-run -g -o ls.svg ls -R /usr/include
```

# SEE ALSO

*pmutool-events*(7), *pmutool-metrics*(7), *pmutool-regions*(7),
*pmutool-planner*(7), *pmutool-ebb*(7),
*pmutool-percpu*(7), *pmutool-vm*(7), *pmutool-design*(7),
*pmutool-benchmarks*(7), *perf*(1), *perf_event_open*(2)
