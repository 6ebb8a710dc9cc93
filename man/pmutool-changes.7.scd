pmutool-changes(7)

# NAME

pmutool-changes - what each release changes, and how to upgrade

# DESCRIPTION

Every release opens the profiles, counts and captured trees that earlier ones saved.
A script that follows an earlier manual keeps working, unless a step marked
*Upgrade* below applies to it.

# 1.2.0

## New

*pmutool-guide*(7) works through six slow programs.

*record* and *ebb-run* take *-M*, *--metric*, *--topdown* and *--td-level*, and the report
gives each metric for each function, line and thread, with a 95% interval. *report -M*
and *--metric* compute more from a saved profile, *-e* _METRIC_ ranks by one, and
*--color-by* colours a flame graph. With *--topdown*, the report opens with the largest
loss and the code that owns it, and *stat* ends with the *record* line that finds that
code. *-d* names the variables and mappings that an event touches.

*-g* shows Python's functions and lines among the native frames; see
*pmutool-python*(7). Stacks are whole up to 1 MiB. jitdump files and stripped Go are
named, and a runtime that lacks a flag is told which; see *pmutool-runtimes*(7).

*stat --function* counts inside any function of a program that is not changed, and
gives the times of its calls; see *pmutool-functions*(7). On x86-64 it needs the
library Zydis 4, with which x86 stacks are now read too.

*record --wall* says who ended each wait, and *report --waits* shows the waits by function,
with the chain of threads behind each, and the holder of Python's GIL; see *pmutool-waits*(7). *--descendants* attaches
*stat* and *record* to a whole service, and *-p* takes the output of *pidof* and *pgrep*.

With MPI, *--sort rank* and *--sort process* set the time inside MPI apart from each
rank's own work.

*stat --vs* runs two commands in turns and says what changed. With *--fail-above* it
is a gate for CI; see *pmutool-compare*(7).

*-M roofline* gives GFLOP/s, memory bandwidth and their ratio, and *-M energy* gives
joules and watts; see *pmutool-metrics*(7).

*stat --per-thread* works on a command, and *--regions* with *-I*. Programs that are
marked for likwid or PAPI work under *--regions* unchanged.

*--topdown* works on Meteor Lake, and gives the top levels on Granite Rapids and
Lunar Lake. Newer kernels' tables work with *--tables*, and so do Intel's *\_PS* names.

*report* reads _perf.data_, and names what was saved as offsets. *--sort* takes a list,
and the keys *comm*, *rank*, *cpu* and *data*. *report* also has *-e* and *--tid*.

Many more of perf's options are taken, such as *report -q*, *-n*, *--no-children*,
*--percent-limit* and *--sort dso,sym*, and *record --off-cpu*. Any other gets a hint with
pmutool's spelling. *PAPI_TOT_CYC* and likwid's _EVENT_*:PMC0* are taken too.

*record --switch-output* saves as it goes.

*top* shows a live profile, and *report --tui* browses a saved one; see *pmutool-top*(1).
They load ncurses 6, and building needs its header. libsmartcols is no longer needed.

## Programs that pause

A program that was compiled with the _pmutool.h_ of release 1.0.0 no longer pauses.
	It still runs and is profiled, and its handler still works. *Upgrade:* compile it
	again with the installed header. Its source needs no change.

## Text

Text that goes to a pipe or a file wraps at 100 columns, warnings and errors too.
	Lines could be thousands of columns long. *Upgrade:* set *PMUTOOL_WIDTH=0* where a
	script looks for a phrase in the text. CSV, JSON and folded stacks are as they were.

*conflicts* shows each contested resource once, with its events.
	*Upgrade:* a script that needs every pair should read *--json*.

With *--topdown*, each region has its largest loss and a tree of its own.
	It had a column for each cause.

A flame graph colours user, kernel, generated and Python code apart.
	Inlined functions are a paler shade, and the title names the processes.

*list metric* and *list metricgroup* show the metrics, as in perf.
	*Upgrade:* to find events with that word in their names, write *list '\*metric\*'*.

## Profiles

With *-g*, Python's frames take the place of the interpreter's.
	*Upgrade:* give *--no-python* where a script looks for functions such as
	*\_PyEval_EvalFrameDefault*, or compares with an earlier profile.

With *--wall*, the text report and the phases leave out threads that only wait for work.
	*Upgrade:* give *--idle* where a script reads their rows from the text.

With *--wall*, the time from a waking until the thread runs is *[preempted]*.
	It was part of *[blocked in* _FUNCTION_*]*. The two still add up to the same.

A thread that was blocked before *--wall* attached has the kernel's frames too.
	Its mark names the kernel's function, as those of later waits do, and no longer
	the call. One wait had two rows.

*-p* warns if it leaves out children that a process already has.
	Among the rows of *stat*, that is a line that starts with *#* in CSV, and
	*warnings* in JSON. *-p* no longer misses a thread that is born while it attaches.

A stack is right, or is marked; see *pmutool-stacks*(7).
	Stubs, the vDSO, assembly, Go's system stack, POWER's interrupts and threads that
	were already blocked lost callers, or had false ones. The agent's frames are left
	out. A stack may now have 65,536 frames, and release 1.1 refuses a profile that
	has one of over 4,096.

Functions of one name have a row each, such as *step@grid.c*.
	They were added up. Options take either spelling, and a diff matches a function
	that the compiler renamed. Fortran's names are demangled, and options still take
	the linker's. Call stubs are *[plt]*.

Generated code has the name that it had when it ran.
	Where an address was reused, its last name got all the samples.

Each event of *-e* takes its own samples.
	The later ones were read at the first one's samples, which gave short functions
	each other's counts: IPCs of 0.3 and 1.5 were shown as 0.88 and 0.92. *-c* and *-F*
	now apply to each event, and a profile has a column *samples:*_EVENT_ for each
	further one. *Upgrade:* write *-e '{a,b}:S'* for the earlier reading. With
	*--handler*, nothing changes. The two kinds of profile cannot be merged or
	compared, so record again any baseline that has several events.

A row with fewer than 10 samples of cycles has no IPC.
	*Upgrade:* let a script accept null for *ipc*.

*--annotate* tells a fault, an interrupt or a system call from a call.
	*called_weight* now counts only calls. *Upgrade:* for the earlier sum, add
	*fault_weight* and the other keys that *pmutool-report*(1) lists beside it.

Coverage follows the time for which an event had a counter.
	Beside another user of the PMU it was given as 100%.

A rate is moved by up to 5%, where a clock's period was made 1% longer.
	That made *-F 101* keep step with a 10 ms cycle. The key *period* has the true one.

A run's memory is bounded.
	Past the bound, callers are estimates, and a warning says so; see LONG RUNS in
	*pmutool-record*(1).

The default rate is lower on more than 100 CPUs, or 64 with copied stacks.
	*Upgrade:* give *-F 4000* or *-F 1000* for the earlier rate.

Folded stacks count the event itself where samples do not weigh alike.
	That is for an event such as *page-faults* at a frequency, whose flame graph was
	out of proportion. *Upgrade:* give *-c* if a script needs numbers of samples.

A saved profile holds each process's command line.
	*Upgrade:* if those may hold secrets, share folded stacks or a flame graph instead.

*report* refuses to replace a file that it reads with one of another form.
	*Upgrade:* give *-o* another name.

## Regions and threads

A region's rates are over the time in which any thread was inside.
	They were over the sum of the threads' times, so four threads showed a quarter of
	their rate. That is also what *duration_time* counts in a region. *seconds* is
	still the sum of the calls, and the new key *elapsed* has the other time.
	*Upgrade:* if a script divides a count by *seconds*, use *elapsed*. Save again any
	baseline with metrics in such a region: the gate will not compare the two kinds.

The workers of an OpenMP block are in the regions that were open around it.
	Such a region's counts grow, and its calls and time do not. A region that is begun
	inside the block has the same path in every thread. *Upgrade:* save the baselines
	of such programs again.

A region shows the least, mean and most of its threads.
	An uncore event is counted once in each cluster or socket, and not once for each
	thread. A warning names a region beside which other threads were busy.

## Large machines

Where *stat* cannot switch buckets often enough within 2.5% of a CPU, the kernel does.
	A warning says so. Those estimates have no interval, so *low* and *high* are null.
	Nine buckets on more than about 70 CPUs are such a case.

On a hybrid CPU, a fork copies the events once for each kind of core.
	It was once for each CPU.

## Files

New profiles, counts and reports have mode 0600, since they can hold a command line.
	*Upgrade:* if another user reads them, as after *sudo pmutool record*, run
	*chmod* or *chown* on them. A file that is replaced keeps its mode.

Output never follows a symbolic link that belongs to another user than you or root.
	*Upgrade:* name the path that the link leads to.

*record* keeps the earlier profile as _pmutool.pb.gz.old_.
	Under MPI or Slurm its default name is _pmutool.RANK.pb.gz_, and *report* finds
	that in the same job. *Upgrade:* if a job's script names _pmutool.pb.gz_, give
	*record* that name with *-o*.

*stat -o* expands *%h*, *%p* and *%r*, as every other *-o* does.
	*Upgrade:* write a percent sign in the name as *%%*.

A run survives more.
	Signals such as SIGUSR1 go to the command, and no longer end pmutool. A full disk
	is refused before the run, and if it fills later the results are saved elsewhere.
	A command that does not start leaves the files of *stat -I* alone. A FIFO, as
	output or as a debug file, no longer holds pmutool past SIGTERM.

Sources, debug files and JIT maps are read with the rights of the program's user.
	A report says which file it left out, and why; see *pmutool-report*(1).

## The gate

*--fail-above* exits 2 where it cannot judge.
	That is after a run that failed, for sides that cannot be compared, and where too
	many samples were lost or out of a filter's sight. *Upgrade:* make the measured
	command end by itself with status 0, measure both sides in the same way, and leave
	out with *--ignore* any event that only one side has.

It judges the elapsed time, and the time of each region.
	Saved counts have a new row, *duration_time*, and the new keys *failure*, *host*,
	*target* and *seconds-variance*. *Upgrade:* to judge only events, as when a baseline comes
	from another machine, give *--ignore '^(duration_)?time$'*. Save baselines again,
	so that they have an elapsed time.

Its reports say more.
	They show the warnings that were saved with counts, and about how many runs would
	see through the noise. An interval no longer reaches below -100%.

## Corrected results

- For an ordinary user, *context-switches*, *cpu-migrations* and the kernel's
  tracepoints are "not supported", with the reason. They used to read 0. *Upgrade:*
  their names no longer end in *:u*.
- An event that alone needs more privilege, such as Intel's AnyThread ones, no longer
  ends the run. Beside a guest with KVM's mediated PMU, core events are counted.
- *--topdown* names no largest cause where one that was not measured, or that is too
  close, could be larger. *PM_RUN_CYC* and *PM_RUN_INST_CMPL* prefer PMC6 and PMC5.
- On POWER, *stat --regions* counts the threads that are alive at an exit or an exec,
  and the whole run's *running* is CPU time. A system call of over 2^31 cycles makes
  its regions and the run partial; they were shown as exact.
- A region's *pair-cost* is null where it could not be measured. It used to be 0.
- With *stat -r* and *--exact*, every run reads a file on standard input from the
  same place. Only the first run used to get it.
- *stat* marks its counts as partial where the kernel stops them because the command
  is setuid or unreadable. It warns of a process that outlives the command, and of a
  *percpu:* length that it guessed.
- *record* on running processes or whole CPUs no longer spoils a *perf record* of
  the same processes; see BESIDE PERF in *pmutool-record*(1).
- On whole CPUs, *record* gives the right counts for the further events of a group.
  A new thread or process has the name of the thread that made it.
- A function that the linker discarded no longer lends its lines or its unwind rules to
  real code. Inlined C++ functions have their whole names in DWARF 2 and 3. A name that
  would take over 64 KiB is shown as the linker spells it.
- A BPF program keeps its name after it is unloaded. Inside a PID namespace, the time of
  processes outside it is *[outside or idle]*; it went to the wrong process.
- A signal handler may fork or jump away inside a region. That could crash the child, or
  lose the later counts. Regions are counted in the destructors of thread keys and, except
  under EBB, in threads that glibc or a library opened with RTLD_DEEPBIND starts.
- A whole run that is summed from its threads is marked as partial if it lacks some that
  the agent did not see start.
- A jump out of a signal handler during *pmutool_pause*() no longer freezes the thread's
  counts. For that, a pause and a resume take two more system calls each when counting.
- *--filter* no longer applies to a metric that uses the same tracepoint.
- pprof finds the program, and not the kernel, as a saved profile's main binary.
- With *--call-graph fp* on POWER, a function that is about to return no longer seems
  to call itself. The kernel does not give its caller, which is shown as *[unknown]*.
- POWER9's *lsu_other_stall_cpi* has the right formula, and is in the top-down tree.
- *list --capture* leaves out the board's serial number.
- A region named *io/read* is no longer confused with *read* inside *io*: its path is
  *io//read*. *Upgrade:* save any baseline that has such a name again.
- Folded stacks are read with CR line ends, and whatever their frames are called.
  *report* also reads UTF-16.
- *-o /dev/stdout* no longer lets the shell's next line overwrite the results.
- Control characters in Prometheus labels are escaped.
- A table of metrics that cannot be read in full gives an error or a warning that
  names the file. A syntax error now costs the whole of its file. *Upgrade:* correct
  the line that the message names.
- A regular expression that would fill the memory is refused, and so are
  back-references; *pmutool-compare*(7) has the limits. *Upgrade:* give *--focus* or
  *--ignore* several times.

# 1.1.0

It added metrics and *--topdown*, regions, *record*, saved counts, and comparisons
of several runs a side. There is no step to take from 1.0.0.

# SEE ALSO

*pmutool*(1), *pmutool-compare*(7)
