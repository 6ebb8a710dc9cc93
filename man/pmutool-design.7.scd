pmutool-design(7)

# NAME

pmutool-design - a tour of the source, for a contributor

# LAYOUT

Data flows one way: text, events, plan, counters, readings, rows; and samples,
stacks, profile, rows. Each folder below may include only those above it, and a
test keeps it so.

_lib/base_
	Errors, scope guards, vectors, CPU sets, safe text, atomic output files, and
	the movable root that every read of sysfs goes through.

_lib/pmu_
	PMUs from sysfs, event syntax, vendor names, topology.

_lib/plan_
	Constraints in, buckets and a rotation out. It does no I/O.

_arch_
	Each PMU's rules as data and a few callbacks, compiled on every host; each
	processor's registers for unwinding; and POWER's EBB handler.

_lib/count_
	*perf_event_open*(2), probing, the schedule, scaling, the measured command.

_lib/symbol_
	ELF, DWARF, call frames, JIT maps, kernel symbols.

_lib/profile_
	From samples to an aggregated profile, and pprof.

_lib/sample_
	The launcher's side of the three sampling back ends.

_lib/render_
	Tables, CSV, JSON, flame graphs.

_cmd_
	The subcommands: parse, call, render. Completion reads their option tables.

_lib/agent_ stands apart: it is the preloaded library, and needs only libc. Its
_pmutool.h_ is the one installed header; the rest of _lib_ is a private archive.

# HABITS

- One job a file, and at most 600 lines. Functions are named _object_\__verb_, and
  the header says who frees what.
- The library neither prints nor exits. A call that can fail returns a
  *struct error*, with the cause and the next step. *TRY* passes it up, and
  *scoped* guards free what was held.
- Running out of memory is the exception: pending *struct undo* work reaps the
  child and removes temporary files, and the run ends. The binary checks the
  libraries' allocations too, because libdw crashes when one fails.
- Start-up counts, since *stat* wraps short commands. sysfs is read only as far
  as the events need, and libpfm4, the demangler and debuginfod are loaded on
  demand.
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
. Add it to the table in _arch/models.c_, and its name to the help for *--model*.
. Save the machine's tree with *pmutool list --capture* under _tests/fixtures_,
  and compare *conflicts* with *conflicts --probe* on the machine.

# BUILDING

*make* builds _build/pmutool_ and its agent, which run in place. It takes *O=*,
*CROSS_COMPILE=*, *SYSROOT=*, *V=1*, *WERROR=1*, *SANITIZE=*, and the usual *CC*,
*CFLAGS*, *CPPFLAGS*, *LDFLAGS* and *LDLIBS*.

*make deps* [_GOAL_]...
	Install the Debian packages that those goals need, or that all do, and then
	make the goals. Elsewhere it lists them. Nothing else installs packages.

*make install*, *make uninstall*
	With *PREFIX*, *LIBDIR* and *DESTDIR*. Give *make* the same *PREFIX* and
	*LIBDIR*: the binary finds its agent by a path relative to itself.

*make dist*, *make deb*
	A source archive and a Debian package, in the build folder.

# TESTING

*make check-host*
	For daily use: the unit tests (_tests/unit_, cmocka) and the command tests
	(_tests/cli_, bats), under ASan and UBSan, built with warnings as errors.

*make lint*
	clang-format, clang-tidy, shellcheck and mandoc. *tests/lint* _FILE_... checks
	just those.

*make check*
	Both of those, the fuzzers' seeds, and the guests (*pmutool-vm*(7)).

*make check-hardware*
	The guests' checks, natively on a POWER or Centriq machine, with a report to
	send us.

*make check-fresh*
	The README's commands and the package, in a bare Debian 12. It needs root.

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

_tests/cli/faults.bats_ fails the commands' system calls and allocations one at a
time. *make check* tries a spread of them; *FAULT_POINTS=100000* tries all.

# SEE ALSO

*pmutool*(1), *pmutool-planner*(7), *pmutool-ebb*(7), *pmutool-vm*(7)
