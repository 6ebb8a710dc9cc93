pmutool-report(1)

# NAME

pmutool-report - show, merge and compare saved profiles

# SYNOPSIS

*pmutool report* [_OPTION_]... _FILE_...

*pmutool report* [_OPTION_]... *--diff* _BEFORE_ _AFTER_

# DESCRIPTION

Reads pprof files, with or without gzip, merges them, and prints the result to
standard output. They may come from *pmutool-ebb-run*(1) or from another
profiler, such as Go's. A _FILE_ of *-* is standard input. Names and lines are
stored in the file, so the programs need not be at hand.

*pmutool ebb-run* takes the same options, but for *--diff*, and gives the same
forms.

# OPTIONS

*-o*, *--output* _FILE_
	Write to _FILE_, which appears only when it is whole. *%h* in the name is
	the host, *%p* the process, *%%* a percent sign, and *%r* the rank: the
	first that is set of *OMPI_COMM_WORLD_RANK*, *PMIX_RANK*, *PMI_RANK* and
	*SLURM_PROCID*, or else the process, with a warning. A _FILE_ of *-* is
	standard output.

*--format* text|json|folded|pprof|svg
	The default follows the output's ending: _.json_, _.folded_, _.pb.gz_ or
	_.pprof_, _.svg_, and otherwise text.

*-j*, *--json*
	The same as *--format json*.

*-s*, *--sort* function|line|module|thread|process
	What each row of the table is. In JSON, *line* adds the list of lines.

*--top* _N_
	Show _N_ rows of each table. In text, the default is 20.

*--tree* callers|callees
	In text, show who calls each function that has samples of its own, or the
	calls from the top down. Branches below 0.5% are left out.

*--source* _FUNCTION_
	In text, show the function's hottest lines beside their source. It may be
	an inlined one, and a C++ name needs no parameters.

*--inline*, *--no-inline*
	Show inlined functions as frames of their own, or count them in the
	function that they were inlined in. The first is the default for folded
	stacks and flame graphs. The second, which is how *perf report* counts, is
	the default for text and JSON.

*--diff*
	Compare two files. Rows are matched by function name and by the module's
	file name, so the two may be different builds in different folders.

*--sysroot* _DIR_
	Accepted as by every command. A report reads nothing from it.

# FORMS

## Text

The header gives the event, the samples, their measured rate, the losses, the
back end and any warnings. Without *--sort*, *--tree* or *--source*, the table
is followed by the callers of the three hottest functions and by the hottest
function's hottest lines.

*Self* is the share of the event that fell in the function itself, the solid
part of its bar. *Total* adds what it called, and counts a recursive function
once. Further events get a column each, with *IPC* if they include cycles and
instructions. Each sample gives its function all that those counters gained since
the thread's previous sample, so the figures are estimates that hold for
functions which run for longer than a period. Data addresses and branches get
tables of their own where they were recorded.

In a tree, a line that is directly below another, with no fork, is its one caller
or callee that is large enough to show. A function that calls itself appears once,
marked as recursive.

With *--diff*, *Before* and *After* are the self shares, and *Self* and *Total*
are the changes in the event's own unit. The largest change comes first.

## Flame graph

One SVG file that needs no other. Callers lie above what they call, and width is
the share of the event. Inlined functions are blue-green. Click a frame to zoom,
press */* to search by text or regular expression, and *Esc* to reset. With
*--diff*, widths are those of _AFTER_; red grew and blue shrank. Frames below
0.01%, and the deepest past 100,000, are left out.

## Folded stacks

One line for each stack, with its number of samples, or with *--diff* the numbers
before and after. A semicolon or a control character in a name becomes *\\x3b*
and the like.

```
main;step;solve 1619
```

## JSON

One document, with these keys. What a file does not say is null.

*version*, *backend*, *reason*, *command*, *warnings*
	As in the text's header.

*event*, *unit*, *weight*, *samples*, *lost*, *cut_stacks*
	*weight* is the amount of the event that all the samples stand for.

*period*, *rate*, *duration_ns*, *profiles*
	*rate* is in samples for each second of CPU time. The durations of merged
	profiles are summed.

*functions*, *modules*, *processes*, *threads*, *lines*, *data*
	Each row has a *name*, and those of *module*, *path*, *build_id*, *host*,
	*pid*, *tid*, *file*, *line*, *address* and *inlined* that apply. *self* and
	*total* count samples. Beside them are *self_weight*, *total_weight*,
	*self_percent* and *total_percent*, and with further events *counters* and
	*ipc*. With *--diff*, *before* has the earlier figures and *change* the
	difference in *self_weight*.

*branches*
	Each has *from*, *to*, *count* and *mispredicted*.

*data* and *branches* appear only when they have rows. Unless *--top* says
otherwise, they and *lines* stop at 1,000 rows, and the other lists but
*functions* at 50,000. A key such as *lines_omitted* then says how many more there
are.

# NAMES AND STACKS

*pmutool ebb-run* names the code when the program has ended. Symbols and DWARF
come from the module itself, or from a debug file that is found by build ID
under _/usr/lib/debug_ or by debuglink. If *DEBUGINFOD_URLS* is set, those servers
are asked too. C++ names are demangled if libstdc++ is installed, and so are
Rust's, except those that start with *\_R*.

*libz.so.1+0x3c50*
	Code with no symbol. The number is the file offset at which its function
	starts, if the unwind tables say, and otherwise of the sample. All the code
	of a file that has changed since it ran is shown so, with a warning. That
	is judged by build ID, or without one by inode, size and times.

*[cut off]*
	The root of a stack whose outer frames are missing: it was deeper than the
	copy of the stack or than 511 frames, or it could not be unwound further.
	Code with no call frame information is unwound by its frame pointers.

*[jit]*
	Generated code, named from _/tmp/perf-PID.map_ as perf does. That must be a
	regular file of at most 64 MiB, not a link, owned by the user or root, and
	written since the run began. Where lines overlap, the last one wins. The
	program must be asked to write it, as by *node --perf-basic-prof* or by
	*java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit*.

*[kernel]*
	Its functions are named from _/proc/kallsyms_ if that shows addresses and
	the kernel has at least 100 samples and 5% of them all. No kernel address is
	saved.

*[plt]*
	The linker's stubs for calls to other modules.

Source text is read when the report is made, and is not shown if the file is
newer than the run.

# THE FILE

A saved profile is pprof's _profile.proto_ under gzip. This is format 1, which
every later release reads.

Sample types
	*samples*, then the event that triggered, which is the default type, then
	each further event. With branch history, *recorded_branches* and
	*recorded_mispredicts* follow. They belong to samples whose stack is the
	branch's target and source, and whose other values are 0.

Labels
	*host*, *process* and *thread* as text; *pid*, *tid* and *data_address* as
	numbers. Those that are not known are left out.

Mappings
	One for each path and build ID, starting at address 0 and offset 0. A
	location's address is thus an offset in that file, whichever process ran
	it. A caller's is the last byte of its call.

Comments
	*pmutool.*_KEY_*=*_VALUE_, for the keys *format*, *command*, *backend*,
	*reason*, *rate*, *profiles*, *lost*, and *warning*, which may repeat.
	Unknown keys are ignored. A higher *format* is refused.

In another tool's file, percentages are of the default sample type, or else of
the last. Files are merged or compared only if all their sample types and units
are the same.

# LIMITS

A file may have 128 MiB before and after gzip, and 2,097,152 entries in each table.
It may have 32 sample types, 64 labels and 4,096 locations in a sample, and 256
lines in a location. A string is cut at 64 KiB. All the files together may have
262,144 functions, 1,048,576 lines in their distinct locations, 33,554,432 frames
in their distinct stacks, and 256 MiB of distinct stacks and names.
No count may be negative, and no sum may pass 2^63 - 1.

A run keeps 65,536 distinct combinations of data address, stack and thread.

# EXIT STATUS

0, or 2 for an error.

# EXAMPLES

Save a profile, and look at it in several ways:

```
$ pmutool ebb-run -g -o app.pb.gz ./app
$ pmutool report app.pb.gz --tree callees
$ pmutool report app.pb.gz --source main
$ pmutool report app.pb.gz -o app.svg
```

Profile every rank of an MPI job, and see which did the work:

```
mpirun pmutool ebb-run -o prof.%r.pb.gz ./app
pmutool report prof.*.pb.gz --sort process
```

See what a change did:

```
$ pmutool ebb-run -g -o new.pb.gz ./app
$ pmutool report --diff app.pb.gz new.pb.gz
```

# SEE ALSO

*pmutool*(1), *pmutool-ebb-run*(1), *perf-report*(1)
