pmutool-compare(7)

# NAME

pmutool-compare - compare runs, gate a change in CI, and merge ranks

# DESCRIPTION

A comparison has two sides, before and after. It says what changed between them,
and whether that is more than noise. *pmutool stat --vs* makes the runs and compares
them in one step. *pmutool report --diff* compares saved files: profiles, or the
counts that *pmutool stat* saved. Without *--diff*, *report* merges the files, such
as those of an MPI job's ranks.

# COMPARING

No two runs of a program cost quite the same, so each side needs several. They
should also take turns: if all of one side runs first, a machine that gets busier
or warmer meanwhile looks like a regression. *stat --vs* does both:

```
$ pmutool stat -r 10 --vs './app 0.02' ./app 0.03
```

To compare with runs that were made at another time, save them. Only counts that
do not depend on the machine's load, such as faults and instructions, are safe to
compare in this way:

```
$ pmutool stat -r 5 -e faults --save old.json ./app 0.02
$ pmutool stat -r 5 -e faults --save new.json ./app 0.03
$ pmutool report --diff old.json new.json --focus faults
```

For profiles, each file is one run, and *--after* parts the sides. This loop lets
the two programs take turns:

```
for i in 1 2 3 4 5; do
    pmutool record -q -o old.$i.pb.gz ./app-old
    pmutool record -q -o new.$i.pb.gz ./app-new
done
pmutool report --diff old.*.pb.gz --after new.*.pb.gz
```

Counts can be saved in turns too, with *--save* and a file for each run. So can
*stat -j --append*, which has the elapsed time only if *-e* names *duration_time*.

The sides' means are compared, so they need not have the same number of runs.
A profile's header gives the change of the total with its interval. In its
table, *Noise* is how far a row's *Self* change could be off, and a star marks a
change that is larger than that.

Each of a profile's metrics is shown before and after, from all the samples of each
side. Its star means that the two 95% intervals do not meet. Those allow for
sampling alone, and the gate does not judge metrics of profiles.

Functions are matched by name, and by the file name of their module. If _app-old_
is only on one side and _app-new_ only on the other, they are taken for the same module
when half the functions of either are in both. A warning says so.

Functions of one name, such as static ones, are matched by their source files,
wherever the two builds' folders lie. So are Python's functions. The exception is the
script on the command line, so that _old.py_ can be compared with _new.py_. If a profile
does not tell such functions apart, they share a row. That is so in one that release 1.1
made of a program without debug information.

Compilers rename the functions that they specialize or split, as *f.constprop.0*,
*f.isra.0*, *f.part.0*, *f.cold*, *f.lto_priv.0*, *f.llvm.123* or *f.1*. Where the sides
do not have the same such copies, all of them are one row, *f*. A filter that
matches any of those names then applies to all.

A name such as *f.lto_priv.0* can even stand for one file's *f* in one build and another
file's in the next, after a change in the order of an LTO link. The copies are then
joined file by file, in a comparison and also when profiles are merged.

A stripped program of Go 1.18 to 1.20 calls every instance of a generic function
*f[...]*. If one side has that name, the instances of both sides share its row.

## The noise

The noise is how far the runs of a side differ. Student's t turns it into an
interval around each change, and a change is _beyond the noise_ if its interval
leaves out 0. No interval reaches below -100%.

*stat --vs* makes its runs in pairs, one of each side, and there the noise is how
far the pairs' differences vary. If a busy spell slows both runs of a pair by 20%,
their difference hardly moves. In every two pairs, each side goes first once, and chance
decides in which of the two.

The intervals are wide enough that *all* of them hold at once in 98 of 100
comparisons. A program that takes turns with itself thus gets a star about one
time in 50, whether the table has 3 rows or 3,000. That 2% chance of a false star is
divided among the rows, so fewer rows make for narrower intervals. Rows of counts get
equal parts. In a profile the total gets half, and the rows divide the rest by their size.

A few runs can agree by luck, so the noise is never taken to be less than what
sampling and whole numbers must give. A function with 2, 2 and 2 samples before
and 5, 5 and 5 after has no star.

With one run a side the noise is unknown, and nothing is marked. Any interval is
then only that of the measurement: a profile's sampling, or a count's estimate.
A single run against several is taken to vary as they do.

## A gate for CI

With *--fail-above* _PERCENT_, *stat --vs* and *report --diff* exit 1 if something
grew by more than _PERCENT_ and that change is beyond the noise. They write the
report as usual, and name what grew on standard error.

```
pmutool stat -r 10 --vs ./app-old --fail-above 5 ./app-new
pmutool: cycles grew past the limit of 5%: +10.0% (+9.6% to +10.4%)
```

For counts the gate judges the elapsed time, which is the row *duration_time*, and
every event and metric, in every region. With several runs it also judges a region's
*time*, and its *elapsed* time if threads share it. It never judges *calls*. The gate
does not know that a higher IPC is
good, so leave such rows out with *--ignore* _REGEX_, or choose rows with *--focus*
_REGEX_. Both look at a row's name and at its region.

For profiles it judges the total and the elapsed time. With a filter it judges only
the total that is left: with *--focus solve* that is the time in and under *solve*,
or without call stacks the time in *solve* itself.

If the noise hides the answer, the gate passes, and says about how many runs would
tell. That is the number that would show such a change four times in five:

```
pmutool: warning: task-clock changed by +10.0% (-10.5% to +30.5%),
         but that is within the noise; about 29 runs a side would
         tell
```

With one run a side, the gate warns and goes by the limit. It then allows only for
the error of the measurement, and for chance in small counts: 1 context switch and
then 3 does not fail it.

## When the gate cannot judge

In each of these cases the status is 2, and the message gives the cause. Without
*--fail-above*, the report shows a warning for it, beside those that were saved with
the runs.

A run failed
	A program that crashes early would look like a gain. A run has failed unless
	its command ended by itself with status 0. That includes a run that *--timeout* or a
	signal cut short. Where another status is normal, as with *grep*, wrap the
	command in a script that accepts it. Folded stacks, and files from other tools
	and from releases 1.0.0 and 1.1.0, do not say whether a run failed.

Counts that cannot be compared
	The sides have different kinds of target, as when only one had *-a*. Or none of
	the events was counted at all. Or a row is partial, was counted on only one side,
	or was counted system-wide on only one side; *--ignore* can leave such a row out.
	A new region is no obstacle, and neither is an earlier side with no elapsed time.

Profiles that cannot be compared
	The sides differ in their back end, or in their modifiers, as when *cpu-clock*
	includes the kernel and *cpu-clock:u* does not. Or one side's sampling period is over
	1.5 times the other's, or only one has call stacks. Or the files were merged from
	different numbers of profiles, or saved under different filters. Or a side has no
	samples, as when *--focus* names a function that was renamed. Profiles of different
	events are refused even without the gate.

Samples that it could not see
	A side has lost too many of its samples, or too many of its stacks are cut off
	for *--focus* or *--ignore* to tell where they belong. Too many is more than
	_PERCENT_ of the samples, since that many could hide the growth. For this, a
	_PERCENT_ below 1 counts as 1, and one above 5 as 5.

Work that moved out of sight
	The later side has more CPU time that was not sampled, as when the work has moved
	into a static program, which the timer cannot sample. That would look like a gain.
	The difference must be over 10 ms, and over 10% of the earlier side's CPU time, or
	over _PERCENT_ of it if that is more.

Three differences get only a warning: another host, since each job of a CI system
has a name of its own; a row that is exact on one side and estimated on the other;
and folded stacks, which do not say how often they were sampled.

# MERGING RANKS

Without *--diff*, each file of counts is one rank or host, and each row gives
the least, mean and most of the files that have it. *Most/mean* is the
imbalance: at 1.60, the job waits 60% longer for its slowest rank than it would
if the work were even.

```
mpirun -n 4 pmutool stat --regions --save c.%r.json ./app
pmutool report c.*.json
```

For the functions of *stat --function*, a second table has the least, median, 99th
percentile and longest time of a call, over the calls of all the files. A
comparison shows them for each side, and the gate does not judge them.

Profiles are added up instead, and *--sort rank* shows each rank's own work apart
from its time in MPI; see MPI in *pmutool-report*(1). The counts of a whole rank
include its spinning there, so mark the work as a region to see an imbalance. To
compare jobs, first merge each job's profiles into one file with *-o*: *--diff*
takes every file for a run, and would count the ranks' imbalance as noise.

# FILES

A file is known by its contents, not by its name, and may be under gzip. Text
is UTF-8 with or without a byte order mark, or UTF-16 with one. It may have LF,
CRLF or CR line ends, blank lines, and comments that start with "# ".

pprof
	From pmutool or another profiler, such as Go's. A file with negative values,
	such as Go's heap over some seconds, is itself a difference. It is shown as
	one, with what went down as "before" and what went up as "after".

Folded stacks
	Lines such as *main;solve 12*, whose count is taken for a number of samples.
	If every line has two counts, the file is a difference. A frame may have any
	name.

Counts
	The JSON lines of *stat --save*, *stat -j* or *perf stat -j*, also as *jq*
	rewrites them. A row is known by its region, its CPU or other place, its
	name and its unit. The figure beside an event, such as "CPUs utilized", is
	not read, and that is where perf puts a metric. Other lines are passed over,
	with a warning.

	The intervals of *stat -I* are added up, unless there is a *--summary*. A
	metric needs that summary. A file with a spread but no number of runs, as
	from *perf stat -r* or from release 1.0.0, is taken to hold three.

Any other file is refused with the cause. If it looks like the work of a
well-known profiler, the message names the format and the command that converts
or shows it. Those formats include *perf script*, Java Flight
Recorder, V8, cProfile, gprof, gperftools, Callgrind and heaptrack.

# JSON

In a comparison, a profile's document gains *runs* and *before.runs*. It and
each of its rows have these keys, as does each row of counts that was judged:

*change*, *change_percent*
	The mean after less the mean before, in the figure's unit and as a
	percentage of before. The percentage is null for growth from 0.

*change_low*, *change_high*
	The interval of *change*, or null.

*beyond_noise*
	true or false, or null with one run a side.

*metrics_changed*
	In a profile with metrics: the names of those whose intervals do not meet.
	*before.metrics* has the earlier figures.

A profile's other figures, such as *weight*, are sums over a side's runs.

A report on counts has *version*, *files*, *warnings* and *rows*. A row has
*kind* (event, metric or region), *name* and *unit*, and *region*, *where* and
*scope* if they apply. Its figures are *status*, *files*, *runs*, *least*,
*mean*, *most*, *least_file* and *most_file*. In a comparison those are the later
side's, *before* has the same of the earlier, and *mean* is over the runs. For
*stat --vs*, each run counts as a file that is named after its command. A function's
*time* also has *ns-min*, *ns-median*, *ns-p99* and *ns-max*.

# LIMITS

Any file
	192 MiB, before and after gzip. A side of a comparison has up to 65,535.

perf.data
	Any size, unless it is under gzip. 4,096 events.

pprof
	2,097,152 entries in each table, of which 1,048,576 functions and 65,536
	comments. 256 sample types, 64 labels and 65,536 locations in a sample, 256
	lines in a location, and 1,048,576 in a stack. A string is cut at 64 KiB. No
	sum may pass 2^63 - 1. 2,048 metrics, each of up to 2,000 operations.

Folded stacks
	65,536 frames in a line. Names and sums are limited as in pprof.

Functions of one name
	Some thousands are told apart. Past that, the rest share a row.

Counts
	1 MiB in a line, 4,096 bytes in a row's names besides its region, and 4,194,304
	lines in a file besides those of intervals. A function's times may fill 4,096
	buckets in a file. All the files together may have 131,072 rows.

Regular expressions
	The C library copies whatever an expression repeats, so the limits apply with
	the repeats written out: *a{3}* counts as *aaa*. An expression may have 4,096
	bytes and 512 choices, where each *|*, *?* or *\** is a choice. If it repeats
	something that can be empty, as *(a\*)\** does, it may have 16 choices. One
	match may pass 8 anchors such as *^* and *$*, and *\\b* counts as two.
	Back-references are refused. For a longer list of names, give *--focus* or
	*--ignore* several times.

All the profiles together may have 1,048,576 functions, and 4,194,304 lines in
their distinct locations. If merging them would take over 1 GB of memory, the result is
thinned instead of refused, and so is a profile whose pprof file would be too large to
open. Rare stacks that end at the same address are then merged, so self figures
stay exact while callers become estimates. If that is not enough, processes and
threads are no longer kept apart. A warning says which was done.

# SEE ALSO

*pmutool-report*(1), *pmutool-stat*(1), *pmutool-record*(1),
*pmutool-benchmarks*(7)
