pmutool(1)

# NAME

pmutool - count and sample hardware events, with their conflicts planned for

# SYNOPSIS

*pmutool* _COMMAND_ [_OPTION_]... [_ARG_]...

*pmutool* *--help* | *--version*

# DESCRIPTION

pmutool says why a program is slow, and where. If you are new to it, start with the
worked cases in *pmutool-guide*(7). This page has what all the commands share.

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

*top*
	Show such a profile live, and browse it. See *pmutool-top*(1).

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

# FILES

These rules hold for every file that a command writes.

Names
	In the name of *-o* and of *--save*, *%h* is the host, *%p* the process, *%r*
	the MPI or Slurm rank and *%%* a percent sign. The rank is the first that is set
	of *OMPI_COMM_WORLD_RANK*, *PMIX_RANK*, *PMI_RANK* and *SLURM_PROCID*. With none,
	*%r* is the process, with a warning.

Who may read it
	Profiles, counts and reports can hold a command line, and so a password. A new
	one has mode 0600, and a file that is replaced keeps its mode, and as far as you
	may give them, its owner and group. The files of *stat --prometheus* and
	*list --capture* follow the umask.

Earlier data
	A file is replaced only when the new one is whole, so a command that does not
	start costs nothing. With *stat -I* it is written as the run goes, from when the
	command has started. A file that cannot be replaced, as in a read-only folder
	or at a mount point, is overwritten at the end.

Other users
	A symbolic link is followed only if it is yours or root's, in every part of a
	path. Nothing is written into a file that another user may have planted:
	theirs in a folder like _/tmp_, or a hard link in a folder that they can write.
	It is replaced by a new file, or else refused. In a user namespace, the users
	who have no id there cannot be told from root, and their links are followed.

A full disk
	It is refused before the command runs. If the file fails later, what did not
	reach it is saved in the first of *$TMPDIR*, _/var/tmp_, _/tmp_, *$HOME* and
	_/dev/shm_ that takes it. The error names that file, and the status is still
	that of a failure.

WHICH FILES ARE READ in *pmutool-report*(1) has the rule for the files that a
profiled program names, such as its source.

# SIGNALS

No signal that can be caught costs a run its results. SIGINT, SIGQUIT, SIGTERM and
SIGHUP ask for the end of the run, as each command's page describes.

Any other signal that would end a process is passed to the command, and not to its
children. For example, a batch system may send SIGUSR1 before a job's time is up.
If the command handles it, the run goes on. If the command dies of it, or there is
no command, the run ends and its results are saved. A signal that is sent to the whole
process group may reach the command twice.

After SIGTERM, pmutool gives up on a pipe whose reader takes nothing for a second,
and saves the results elsewhere, as for a full disk. Nothing that was meant for
standard error is saved elsewhere, since there is no way left to say where.

# EXIT STATUS

*list*, *cpumask*, *conflicts* and *report* give 0, or 2 for an error.
With *--fail-above*, *report* gives 1 for a regression and 2 if it cannot judge,
and so does *stat --vs*.
*conflicts* also gives 1 if the events cannot all count at once, and 3 if it
cannot tell.

*stat*, *record*, *top* and *ebb-run* give the command's own status, 128+_N_ if signal
_N_ ended it, 126 if it could not be run, 127 if it was not found, and 125
for a failure of pmutool's own.

# ENVIRONMENT

*PMUTOOL_SYSROOT*
	The default for *--sysroot* _DIR_, which reads _DIR_/sys and _DIR_/proc in
	place of the machine's. *stat* still opens events on the running kernel.

*PMUTOOL_WIDTH*, or else *COLUMNS*
	The width of text that goes to a pipe or a file. The default is 100, and the least
	is 40. With 0, each paragraph stays on one line, which suits *grep*(1), and a
	report's names are not shortened. A terminal has its own width. CSV, JSON and folded
	stacks are never wrapped.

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

Whether one command costs more than another, and by how much:

```
$ pmutool stat -r 10 --vs './app 0.02' ./app 0.03
```

Which events conflict, what a command counts, and where its time goes:

```
$ pmutool conflicts --model centriq-l2 -e dcache-ops,tlbi
$ pmutool stat -e task-clock,page-faults ls
$ pmutool ebb-run -g -o ls.svg ls -R /usr/include
```

# SEE ALSO

*pmutool-guide*(7), *pmutool-events*(7), *pmutool-metrics*(7), *pmutool-regions*(7),
*pmutool-functions*(7), *pmutool-waits*(7), *pmutool-stacks*(7), *pmutool-python*(7),
*pmutool-runtimes*(7), *pmutool-planner*(7), *pmutool-ebb*(7),
*pmutool-percpu*(7), *pmutool-vm*(7), *pmutool-design*(7),
*pmutool-benchmarks*(7), *pmutool-changes*(7), *perf*(1), *perf_event_open*(2)
