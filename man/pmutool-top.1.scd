pmutool-top(1)

# NAME

pmutool-top - a live profile, and the browser that shows it or a saved one

# SYNOPSIS

*pmutool top* [_OPTION_]... [[*--*] _COMMAND_ [_ARG_]...]

*pmutool report --tui* [_OPTION_]... [_FILE_]...

# DESCRIPTION

*top* samples a target as *pmutool-record*(1) does, and shows its last five seconds
in the terminal, with an update every second. With no target it samples the whole
system. *report --tui* shows saved profiles in the same view, and with *--diff* it
compares them.

The view starts with the hottest functions. Enter goes into a row, Esc comes back,
*?* lists the keys and *q* quits. Every table and listing is that of
*pmutool-report*(1), so that page explains the columns.

This is a busy redis, frozen after Enter on _dictFind_. Debian's _redis-server_ is a link
to the file _redis-check-rdb_.

```
Event     cpu-clock: 3.09 s in 3,246 samples at 1,044 Hz, 0 lost
Time      5.00 s wall, 1.23 s user, 1.88 s system; 100% covered
Callers and callees of dictFind
        Self        Total  Function           Module
caller  0.1%  ±0.2   1.0%  dictFetchValue     redis-check-rdb
caller  4.5%  ±0.8   6.4%  lookupKey          redis-check-rdb
======  4.7%  ±0.8   8.4%  dictFind           redis-check-rdb
callee  1.7%  ±0.5   2.0%  dictSdsKeyCompare  redis-check-rdb
callee  0.6%  ±0.3   0.6%  siphash            redis-check-rdb
```

The header gives the event, the samples, the losses and the coverage of what is shown,
and then its warnings. A warning that starts with "in one update" gives the figures of
a single update, and not of all the seconds shown. If the header does not fit, *i* shows all of it.

Where the output is no terminal, *top* prints a plain table for each update, and
*report --tui* prints the usual report.

# THE SCREENS

*Functions*, *Threads*, *Processes*, *Lines*, *Modules*
	A table, as from *report --sort*. Tab also leads to commands, CPUs, regions, ranks
	and data, where the profile has those. The figure after a share is its 95% interval
	from sampling: *14.9% ±1.7* is 13.2% to 16.6%. The line below the table has the
	row's name in full.

	Enter on a thread or a process focuses on it, and lists its functions. Enter on a
	module lists its functions too. On a function it shows the callers and callees, and
	on a line the source.

*Callers and callees*
	The function is in the middle, with its callers above it and its callees below. The
	heaviest of each are nearest to it. A row counts only that one call: a caller's Total is
	what the function took when that caller called it. Enter on a caller or a callee
	makes it the middle. Enter on the function itself shows its source.

*Source*, *Instructions*
	As from *report --source* and *--annotate*, with the cursor on the hottest line. Enter
	on a line of source leads to its instructions.

*Flame*
	A flame graph that hangs from its root. The arrows move between boxes, and Enter
	makes one fill the width. A box that is narrower than a column shows only once you
	zoom in above it. The kernel is green. In a comparison, red has grown and blue has
	shrunk. When rows are sorted by a metric, a box is red if its figure is surely higher
	than the whole profile's, and blue if it is surely lower.

*Waits*
	For *--wall*, as from *report --waits*; see *pmutool-waits*(7). Enter on a wait shows
	the calls of its function.

# KEYS

Arrows, *h* *j* *k* *l*, PgUp, PgDn, Space, Home, End, *g*, *G*
	Move. In a table, left and right bring in the columns that do not fit.

Enter, Esc
	Go into a row, and go back a step. Any change of screen, search, focus or order is a
	step. Backspace is the same as Esc.

*1* to *9*, Tab, Shift-Tab
	Show a tab.

*c*, *s*, *a*
	Show the callers and callees, the source, or the instructions of the function at the
	cursor.

*/*
	Search for plain text, in any letter case. A table keeps the rows that have it, and
	their figures do not change. Elsewhere the matches are marked, and *n* and *N* go from
	one to the next. A flame graph also says what share of the profile they have.

*f*, *x*, *u*
	*f* focuses on the row: every screen then has only the samples in its Total, and
	shares are of those. *x* leaves those samples out instead. Each narrows what the ones
	before it left, and *u* undoes the last.

*<*, *>*, *e*
	Sort by the previous or the next event or metric, or choose one from a list. That is the same
	as *report -e*: an event becomes the one that Self and Total are of, and sizes the flame
	graph, and a metric ranks rows by how much of it they own.

*t*
	Sort by Total, or by Self again. The columns of metrics and further events then include
	what each row calls, as they always do among callers and callees.

*I*
	In a wall-clock profile, show the threads that only waited for work, or hide them again.

*i*
	Show the whole header, the whole profile's metrics, and its largest top-down loss.

*p*
	Freeze the live view, or let it go on. All other keys work on the frozen seconds.

*w*
	Save the samples that are shown, with their focus. The name's ending chooses the form, as
	for *record -o*. An earlier file of that name is kept, with _.old_ after its name.
	The name *-* is refused, since standard output is the screen.

*o*
	Show the end of what _COMMAND_ has printed.

Ctrl-L, Ctrl-Z, *q*
	Draw the screen again; suspend the view, with any _COMMAND_; quit. A running target is
	still sampled while the view is suspended.

# OPTIONS

*-I*, *--interval* _MS_
	Update every _MS_ milliseconds: 1000 by default, and at least 100. If updates are so
	large that they would take more than a quarter of a CPU to show, they come less often.
	No sample is dropped for that.

*--window* _MS_
	Show the last _MS_ milliseconds, in whole updates. The default is 5000, and the most
	is 1,000 updates. Rare functions
	and metrics need more samples, and so a longer window.

*-n*, *--updates* _N_
	Stop after _N_ updates.

*--stdio*, *--tui*
	Print plain tables, even on a terminal; or browse there, which is the default.

*-E*, *--entries* _N_
	perf's spelling of *--top*.

*-o*, *--output* _FILE_
	At the end, save what was last shown, before any focus.

*--format* _FORMAT_, *-j*, *--json*, *--color-by* _METRIC_, *--timeline*
	Choose the form of that file. With *-j* and no *-o*, each update is printed as a JSON
	document.

*-s*, *--sort*, *--source*, *--annotate*, *--waits*, *--tree*
	Choose the first screen, or what the plain tables show. For the view, *--tree callees*
	is the flame graph.

*--top*, *--idle*, *--inline*, *--no-inline*, *--symfs*, *--objdump*
	As in *pmutool-report*(1).

The targets, and what is sampled, are as in *pmutool-record*(1):

*-p*, *--pid*, *--descendants*, *-t*, *--tid*, *-i*, *--no-inherit*
	Running processes or threads.

*-a*, *--all-cpus*, *-C*, *--cpu*, *-G*, *--cgroup*, *--timeout*
	CPUs or a cgroup, and the length of the run.

*-e*, *--event*, *-M*, *--metrics*, *--metric*, *--topdown*, *--td-level*
	Events and metrics. Each is a column, and can rank the rows.

*-c*, *--count*, *-F*, *--freq*, *-D*, *--delay*, *--all-user*, *-d*, *--data*
	The rate, the start, and what a sample holds. *--delay* puts off the start, as it does
	for *record*. The time between updates, which perf top gives that name, is *-I*.

*-g*, *--call-graph*, *--stack-size*, *--no-python*, *--wall*
	Stacks and waits. Callers, totals and the flame graph need stacks.

*-b*, *--branches*, *--backend*, *--handler*, *--sysroot*
	The back end.

# A COMMAND'S OUTPUT

While the view has the terminal, _COMMAND_ writes to a terminal of its own, and its standard
input is empty. Whatever you have redirected stays as it is. For a command that asks
for a password on _/dev/tty_, give *--stdio*, or start it first and use *-p*.

All that it prints is kept in a file _pmutool-output.XXXXXX_, in *TMPDIR* or _/var/tmp_, and
is printed when you quit. Of more than 64 KiB only the end is printed, and the file stays,
with a line that names it. The file also stays if the terminal has gone.

When the target ends, its last seconds stay on the screen until you quit, unless *-n* or
*--timeout* was given. If you quit first, _COMMAND_ is sent SIGTERM, and SIGKILL three
seconds later. Signals are treated as in *record*.

# THE TERMINAL

The view needs _libncursesw.so.6_, and a terminal that *TERM* describes. Without those,
*top* warns and prints plain tables. It follows the window's size, draws in ASCII unless
the locale is UTF-8, and uses no colour if *NO_COLOR* is set. On a slow line that splits
an arrow key's bytes, set *ESCDELAY* to some hundreds of milliseconds.

The terminal is put back after any signal that can be caught, and after a crash.

# HOW IT DIFFERS FROM RECORD

*top* names code from the files on this machine. To keep updates quick, it reads source
lines, and asks debuginfod, only when a screen or a saved file needs them. A program that
was deleted, or is in a container, can be read only through its process, so it has lines
only while that runs. *top* reads the kernel's symbols
again when a module comes or goes. Before Linux 5.1, or without the right to watch whole
CPUs, a new BPF program may lack its name, or have an earlier one's, for a second.

A wait that spans several updates is shown as one wait, as far as it lies in the window.
What its waker was doing is known only for its part in the last of those updates.

# EXIT STATUS

That of *pmutool-record*(1). A command that ends because you quit gives 0.
*report --tui* gives 0, 2 after an error, or 128+_N_ if signal _N_ ended it.

# EXAMPLES

A server and its workers, with call stacks:

```
# pmutool top -g --descendants -p "$(pgrep -o nginx)"
```

Each function's stalls, as they happen:

```
power$ pmutool top --topdown ./app
```

What a database is waiting for:

```
# pmutool top --waits --descendants -p "$(pgrep -o postgres)"
```

Two plain tables, for a log:

```
$ pmutool top --stdio -n 2 -I 200 ./app 1
```

A saved profile, and two of them compared:

```
$ pmutool record -g -o new.pb.gz ./app
$ pmutool report --tui new.pb.gz
power$ pmutool report --tui --diff old.pb.gz new.pb.gz
```

# SEE ALSO

*pmutool*(1), *pmutool-record*(1), *pmutool-report*(1), *pmutool-metrics*(7),
*pmutool-waits*(7), *pmutool-benchmarks*(7)
