pmutool-python(7)

# NAME

pmutool-python - Python's functions and lines in a profile

# DESCRIPTION

With *-g*, a profile of CPython 3.8 to 3.14 shows Python's functions in their
places among the native and kernel frames. The interpreter needs no flag, no
module and no symbols. It works for a command and with *-p*, for threads and forked
workers, under *--wall*, and under every back end, so events and metrics reach
Python's lines as they do any others.

```
# pmutool record -g python3 app.py
# pmutool report --sort line
```

A Python frame is a function of the module *[python]*, with its file and line. From
3.11 it has its qualified name, such as *Parser.feed*. Where that is not enough, a
report adds the file and the first line: *<lambda>@app.py#40*. Here Python sorts through C,
which calls Python back, which calls zlib:

```
Py_RunMain;...;<module>;sort;ffi_call;qsort;compare;crc32_z
```

Python's frames take the place of the interpreter's own. So the self time of a Python
function includes what the interpreter did for it, such as adding numbers, looking up
names, collecting garbage and running built-in functions. Time in any other file,
such as an extension module, libc or the kernel, stays with the native function, and
is part of the Python function's total. *record --no-python* shows the interpreter's
own frames in place of Python's. A program with the interpreter linked in, and no
"python" in its name, keeps all its frames but those of the interpreter's loop.

# HOW THE FRAMES ARE READ

Python keeps its frames on the heap, where no copy of the stack has them, and they
may change within a microsecond. The target is never stopped for them.

Under *ebb* and *timer*, the agent reads them in the program, at the sample itself.

Under *perf*, pmutool reads them from outside, by the sentries that
*pmutool-stacks*(7) describes. That needs the right to trace the process, which a user
has for a command that pmutool starts. A sample whose frames could only be read
after the thread had run on is marked: its Python frames stand under *[inexact]*.
They are a stack that the thread really had a moment later, but the native frames
that they call may belong to another Python line. Such samples come in the first
milliseconds of a run, and more often if pmutool may not run a real-time thread. If
they are over 5% of Python's samples, a warning says so.

Either way, every pointer is checked before it is followed. Where a frame makes no
sense, the stack is cut off there.

# LIMITS

Any other version shows only its native frames, and a warning says so. The same
holds for alphas and betas, whose layout still changes. PyPy and 32-bit builds are not recognized, and a
perf.data file has no Python frames.

A stack has the frames that are running, so a coroutine that awaits is in none. A
greenlet's stack has its own Python frames only. A subinterpreter's frames stand on
those of the interpreter that called it, if that is the older of the two.

Python on POWER has run only under emulation, and on arm64 not at all.

# SEE ALSO

*pmutool-record*(1), *pmutool-report*(1), *pmutool-stacks*(7), *pmutool-benchmarks*(7)
