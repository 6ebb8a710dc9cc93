pmutool-runtimes(7)

# NAME

pmutool-runtimes - profile node, Java and other runtimes that generate code

# DESCRIPTION

A just-in-time compiler makes code that is in no file. pmutool shows it in the
module *[jit]*, and names it from what the runtime writes for perf: a map or a
jitdump. That works under every back end, for a command or with *-p*, and for
a perf.data file.

```
pmutool record -g -o app.svg node --perf-basic-prof app.js
```

Most runtimes write names only when asked. If over 5% of the samples lack them,
a warning says what to give that runtime:

[[ *Runtime*
:[ *What it needs*
|  node
:  *--perf-basic-prof*, or *--perf-prof* for lines too
|  Deno
:  *--v8-flags=--perf-basic-prof*
|  Java
:  *-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit*
|  .NET
:  *DOTNET_PerfMapEnabled=1*
|  Mono
:  *--jitmap*
|  Julia
:  *ENABLE_JITPROFILING=1*
|  Erlang
:  *+JPperf true*
|  LuaJIT
:  a build with *-DLUAJIT_USE_PERFTOOLS*
|  PostgreSQL
:  *jit_profiling_support = on*
|  Ruby
:  *--yjit-perf*
|  Wasmtime
:  *--profile=perfmap*
|  QEMU
:  *-perfmap*

For a JVM that outlives the recording, run *jcmd* _PID_ *Compiler.perfmap* before
the recording ends. Generated code is unwound by its frame pointers, so except on
POWER, Java's stacks also need *-XX:+PreserveFramePointer*.

# MAPS

A map is _/tmp/perf-PID.map_, with a line of _START SIZE NAME_ for each function.
It is read when the profile is saved, so it must still be there, and may have up
to 64 MiB.

A runtime may put new code where old code was. pmutool notes how the map grows,
and gives each sample the latest line that was there when it was taken. If there
was none, it is the first that came later. The map is looked at every 20 ms, and
every 4 ms while code that has run is being replaced. A sample that was taken
within that time of a change may get the old name for the new code, or the reverse.

A runtime that buffers its map cannot be followed so closely. Java writes its map
all at once, with only the code that is left at that moment. So a method that was
dropped earlier has no name, or has that of the method that took its place.

# JITDUMP

A jitdump is a file _jit-PID.dump_, in any folder, which the runtime maps so that
a profiler notices it. It needs no *perf inject*. It gives names, moves and source
lines, and is preferred to a map. Its unwind tables and its copy of the code are
not used. A function whose record of lines is damaged, as some of node 20's are,
has its name but no lines.

Its records have times, on CLOCK_MONOTONIC or the CPU's counter, so the names are
right even if the runtime writes them late. To bound its memory, pmutool divides the
run into slices, and gives one name to all the samples at one address in a slice. A
slice is a millisecond at first, and grows to about a 256th of the time that has
passed, or more: some 10 seconds after an hour.

node and Python write the end of their dumps only at exit, so use a map with *-p*
or *--switch-output*.

Under the *ebb* and *timer* back ends, the dump is noticed when the first samples
of generated code are read. That may take 100 ms, and the process must live so
long.

# FORKS AND SHARED MEMORY

A forked child also has the names in its parent's files, as they were at the fork.
Code counts as generated if it is in anonymous memory, or in a memory file or a
shared file that is not ELF.

# PERF.DATA

The map or dump must be where the runtime left it, or under *--symfs*. What
*perf inject --jit* made is read too.

A recording does not say how a map grew, so the last line for an address wins. A
jitdump's times can be used only if perf was on the same clock: that is with *-k
mono*, or for a dump on the CPU's counter, without *-k*. Otherwise its last record
for an address wins too. A warning says when over 5% of the samples may have a
wrong name for that reason.

# WHICH FILES ARE TRUSTED

Anyone can make a file in _/tmp_. So a map or a dump must be a regular file and
not a link, and belong to the process's user, to you or to root. Any process of
theirs may have written it. It must have been written to since the process started,
which may be long before the recording. The files of a perf.data may have any age.

In a container, they are sought under the process's own root, and by the id that
it has there.

# SEE ALSO

*pmutool*(1), *pmutool-record*(1), *pmutool-report*(1), *perf-inject*(1)
