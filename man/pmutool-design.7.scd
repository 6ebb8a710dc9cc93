pmutool-design(7)

# NAME

pmutool-design - a tour of the source, for a contributor

# LAYOUT

A measurement has three parts: _what_ (events and metrics), _where_ (a target) and
_when_ (slices of time). Data flows one way:

```
text -> events, metrics -> schedule
     -> counter sources -> observations -> results -> rows (counting)
     -> source -> collector -> profile -> query -> rows    (sampling)
```

Each folder below may include only those above it, and a test keeps it so. The
header that is named opens with the folder's concepts.

_lib/base_ (error.h)
	Errors, scope guards, vectors, CPU sets, safe text, statistics, and the movable
	root that every read of sysfs goes through. _library.h_ loads libraries on demand.
	Every file is written through _outfile.h_, and every path that a profiled program or
	a profile names is opened through _untrusted.h_.

_lib/pmu_ (pmu.h)
	The machine's CPU id, topology and PMUs; event syntax; the vendor tables.

_lib/metric_ (metric.h)
	The one expression engine. The built-in figures and groups are data in it.

_lib/plan_ (problem.h)
	Constraints in, buckets and a rotation out. It does no I/O.

_lib/python_ (capture.h)
	CPython's frames, as both the agent and pmutool read them, and their lines.

_arch_ (models.h)
	Each PMU's rules as data and a few callbacks, compiled on every host; each
	processor's registers, instructions and patches; and the agent's parts that are
	written for one processor, such as POWER's EBB handler.

_lib/perf_ (perf.h)
	One perf group: open, enable, read, map. Probing.

_lib/target_ (target.h)
	A command, tasks, CPUs or cgroups; signals, hotplug, and the one wait loop.

_lib/schedule_ (schedule.h)
	From a constant list of events to the groups that will be opened.

_lib/symbol_ (module.h)
	User code's names and frames: ELF, DWARF, JIT maps and dumps, disassembly.

_lib/kernel_ (percpu.h)
	kallsyms, kcore, vmlinux and per-CPU variables.

_lib/region_ (region.h)
	The tables in which a program's threads count its regions, and how the threads'
	calls overlap.

_lib/launch_ (rings.h)
	Getting the agent into a command, and reading its rings, for counting and
	sampling alike.

_lib/process_ (processes.h)
	Processes, threads and their mappings over time; from an address to a frame, or
	to a variable.
	_sink.h_ is the stream that every source of samples feeds.

_lib/unwind_ (unwinder.h)
	From a sample's call chain or copied stack to its frames, with Python's among them.

_lib/function_ (sites.h)
	The functions of *stat --function*: their names, the sites at which their calls
	begin and end, and the patches or probes for those.

_lib/profile_ (profile.h)
	The collector, which adds samples up in bounded memory, and the profile that it
	gives at any moment, with its names and its warnings.

_lib/sample_ (sampler.h)
	The sources: the three back ends, and _perf.data_. The kernel's rings and a
	file go through one decoder. _plan.h_ says which events a run samples, and when.

_lib/query_ (query.h)
	Questions about a profile: filters, rows by any keys, stacks, waits, comparisons.

_lib/count_ (count.h)
	The counting engine: a request goes in, and its counter sources give
	observations. It does not use _lib/sample_, and its files form no cycle.

_lib/result_ (results.h)
	From observations to rows: scaling, intervals, repeats and saved counts.

_lib/render_ (table.h)
	Tables, CSV, JSON, Prometheus, flame graphs. Text can go to a page in memory.

_lib/format_ (input.h)
	Reading and writing pprof, folded stacks and speedscope; the last few seconds of a
	live run.

_lib/browser_ (browser.h)
	The view of *top* and *report --tui*. It draws the text report's own pages.

_cmd_ (command.h)
	The subcommands: parse, call, print. Completion reads their option tables.

_lib/agent_ stands apart: it is the preloaded library, and needs only libc. Its
_pmutool.h_ is the one installed header; the rest of _lib_ is a private archive.

# GLOSSARY

*event*
	Something that a PMU counts, such as cycles.

*metric*
	A formula over events, such as instructions per cycle.

*group*
	Events that the kernel puts on the counters together or not at all.

*model*
	A description of a PMU's counters and of what each event needs of them.

*companion*
	An event that another cannot count without, such as Intel's _slots_. A
	schedule adds it if the user did not.

*bucket*
	Events with no conflict between them. A _plan_ puts every event in one.

*turn*, *lap*
	A turn is a bucket's time on the counters. A lap gives every turn once.

*schedule*
	The plans of all the PMUs, as groups to open.

*target*
	What is measured: a command, running tasks, CPUs or cgroups.

*place*
	One part of a target that has counters of its own: a thread, a CPU, or the
	CPUs that share an uncore PMU. Its _site_ is the same thing in the terms of
	*perf_event_open*(2): a pid and a CPU.

*run*, *round*
	*-r 5* makes five runs. A run starts the command once, or with *--exact* once
	for each bucket, and each start is a round.

*slice*
	A stretch of a round: one lap, or one interval of *-I*.

*counter source*
	One way to count: the kernel's groups, opened from outside the target, the
	agent inside it, or the kernel's probes.

*observation*
	What one event counted in one run, slice and place. A region is a place too, and
	its calls and times are observed like events.

*region*
	A part of a program that its author has named with _pmutool.h_, or a function that
	is counted.

*site*, *stub*, *hook*
	A site is an instruction at which a counted call begins or ends. The agent
	replaces it with a jump to a stub, which calls the agent's hook.

*span*
	What one call of a region covered of a counter that threads share, such as the
	clock.

*agent*, *launcher*
	The library that is preloaded into a program, and the pmutool that started it.

*source*, *sink*
	A source is a back end (_ebb_, _perf_ or _timer_) or a _perf.data_ file. It
	hands its samples, and the changes to processes between them, to a sink.

*frame*, *location*
	A frame is a place in some code, such as a byte of a library. It becomes a
	location when it gets its function and line. A stack is a list of either, and
	is known by one number.

*lead*, *basis*
	The lead is a profile's first event, which every turn samples. An event's basis is
	the lead as that event's own turns saw it, and so says how far to scale the event.

*collector*, *snapshot*
	The sink that makes profiles, and a profile of what it holds at one moment.

*waker*, *cause*, *step*
	A waker is the thread or the interrupt that ends a wait. A wait's cause is a list of
	steps: its waker, what that was doing meanwhile, that wait's waker, and so on.

*wait point*
	Where a stack waits or wakes, as a function of the program's own.

*query*
	A choice of a profile's samples, and of the event that weighs them. It never
	changes the profile, and a comparison is two of them.

# HABITS

- One job a file, and at most 600 lines. Functions are named _object_\__verb_, and
  the header says who frees what.
- The library neither prints nor exits. A call that can fail returns a
  *struct error*, with the cause and the next step. *TRY* passes it up, and
  *scoped* guards free what was held.
- Running out of memory is the exception: pending *struct undo* work reaps the
  child and removes temporary files, and the run ends. The binary checks the
  libraries' allocations too, because libdw crashes when one fails.
- No two types have one name, and no function changes its caller's input or
  reads an error's text.
- Start-up counts, since *stat* wraps short commands. sysfs is read only as far
  as the events need, the vendor tables are an index that is mapped and not
  parsed, and every library but glibc's is loaded on demand. So include
  _base/elfutils.h_, _base/json_c.h_ or _base/zlib.h_, and list there any further
  function that you call.
- Nothing slow runs where rings are read. A thread thins a full profile, and a
  child process names and saves each part of *--switch-output*. The view of *top*
  is another process than its sampler, which keeps its symbols between updates.
- The product holds no simulator and no test switch. Tests use made-up trees
  through *--sysroot*, and real drivers in guests.
- Options, exit statuses, JSON keys and the agent's header are only ever added
  to. Saved profiles and captured trees must open in every later release;
  _tests/fixtures_ keeps old ones to prove it.

# ADDING A PMU

Any PMU in sysfs works without a description, by probing. One adds the names of
the resources that events fight over, and *--model*.

. Copy _arch/arm64/centriq.c_. Fill in the *struct pmu_spec* with the PMU's name,
  formats and events as sysfs has them.
. Write *demand*, which says what one event takes: counters, exclusive keys, and
  keys that must agree. _lib/plan/rules.h_ has the kinds of constraint.
. Add it to the table in _arch/models.c_.
. Save the machine's tree with *pmutool list --capture* under _tests/fixtures_,
  and compare *conflicts* with *conflicts --probe* on the machine.

# BUILDING

*make* builds _build/pmutool_ and its agent, which run in place. It takes *O=*,
*CROSS_COMPILE=*, *SYSROOT=*, *V=1*, *WERROR=1*, *SANITIZE=*, and the usual *CC*,
*CFLAGS*, *CPPFLAGS*, *LDFLAGS* and *LDLIBS*.

The oldest that it has been built with are gcc 9, glibc 2.28, Linux 4.18's headers,
elfutils 0.176, json-c 0.13 and ncurses 6.1, which is about the age of RHEL 8.
The tests are run on Debian 12. On Debian 11 it has only been built. On Debian 13
the x86 and Arm guests have run, but not the POWER ones. RHEL, SLES and Ubuntu
themselves, and so the *dnf* and *zypper* lines, have not been tried. The test
programs need Linux 5.6's headers.

x86 code is read with Zydis 4, which Debian has from release 12 on. pmutool builds
and runs without it. Then *stat --function* is refused on x86-64, and x86 stacks
are unwound by tables and frame pointers alone, so a caller may be missed where a
function has no tables or has not yet made its frame.

*make deps* [_GOAL_]...
	On Debian or a derivative, install the packages that those goals need, or that
	all do, fetch the vendor tables, and then make the goals. Elsewhere it prints
	the *dnf* or *zypper* line. Nothing else installs packages.

*make install*, *make uninstall*
	With *PREFIX*, *LIBDIR* and *DESTDIR*. Give *make* the same *PREFIX* and
	*LIBDIR*: the binary finds its agent by a path relative to itself.

*make dist*, *make deb*
	A source archive and a Debian package, in the build folder.

# TESTING

*make check-host*
	For daily use: the unit tests (_tests/unit_, cmocka), the command tests
	(_tests/cli_, bats) and the fuzzers' seeds, under ASan and UBSan, built with warnings as errors.

*make lint*
	clang-format, clang-tidy, shellcheck and mandoc. *tests/lint* _FILE_... checks
	just those.

*make check*
	Both of those, and the guests (*pmutool-vm*(7)).

*make demo*
	Finds the slowdown in the first program of *pmutool-guide*(7).

*make check-hardware*
	The guests' checks, natively on a POWER, Arm, Intel or AMD machine, with a
	report to send us.

*make check-fresh*
	The README's commands and the package, in a bare Debian 12, or in the release
	that *SUITE=* names. It needs root.

*make check-flame*
	The flame graph's zoom and search, in headless Chromium, which you install.

*make fuzz*
	libFuzzer on each parser, for *FUZZ_SECONDS* (300) each. *FUZZ=*_NAME_ picks
	one.

*make coverage*
	The lines that the host tests run.

*make bench*
	The figures of *pmutool-benchmarks*(7). *BENCH=*_NAME_ picks one. No test is
	timed.

With *CI=true*, which _.ci/run_ sets, a host test may skip only for a cause in
_tests/skips_: something that a machine can lack, such as root or a second CPU. Any other
skip, such as for a missing program, is a failure. So is a report from ASan, even in a
test that passed.

_tests/cli/release.bats_ holds every release's promises: its options, keys, exit
statuses, headers and files. Each release has a folder in
_tests/fixtures/release_, with the files that it saved and what its own build
answered to those tests. A later build must give every line of those answers, and
may give more. The test's opening comment has the two commands that add a release.

_tests/cli/faults.bats_ fails the commands' system calls and allocations one at a
time, after one run with no fault. *make check* tries a spread of them; *FAULT_POINTS=100000* tries all.

# SEE ALSO

*pmutool*(1), *pmutool-planner*(7), *pmutool-ebb*(7), *pmutool-vm*(7)
