pmutool-waits(7)

# NAME

pmutool-waits - what a program waits for, and who keeps it waiting

# DESCRIPTION

A program that sleeps for a second and works for 20 ms spends all of its CPU
time working. *pmutool record --wall* answers the other question, where the elapsed
time went. It times every wait of every thread, and notes what ended it. Each thread
then adds up to its lifetime, so four threads that live for a second make four seconds.

*pmutool report* opens with the largest waits, and *report --waits* shows them all.

# EXAMPLE: A ROW LOCK

A client of PostgreSQL has changed a row and has not committed. Three others want
that row, and more are connected and idle. *--descendants* takes in all the processes
of the server:

```
# postmaster=$(head -1 $PGDATA/postmaster.pid)
# pmutool record --wall --descendants -p $postmaster sleep 3
# pmutool report --waits
Idle      78.0% (30.5 s), in 12 threads that waited for work, is
          left out below; --idle shows it

Blocked  Waits  Longest       At    Ready  Function
 5.57 s      9   1.46 s  0.394 s  1.74 ms  WaitEventSetWait <
                                           WaitLatch < ProcSleep <
                                           LockAcquireExtended
 3.00 s      2   1.85 s  0.000 s  57.6 us  WaitEventSetWait <
                                           secure_read < pq_getbyte

WaitEventSetWait < WaitLatch < ProcSleep < LockAcquireExtended waited
   5.57 s  100%  for ProcLockWakeup (postgres 24178)
   5.54 s  100%   which was itself in epoll_wait, called by
                  WaitEventSetWait < secure_read < pq_getbyte
   5.54 s  100%    for psql+0x255e0 (psql 24172)
```

The output is trimmed. Process 24178 held the lock. All that time it was reading
from its client, the *psql* with id 24172, which had yet to send its *COMMIT*.

A holder is known by the waking with which it lets go. If a lock is still held when
the profile ends, its waiters are shown as waiting _until the profile ended_, so
record for long enough to see it released.

# THE TABLE

A row is the innermost function of the program's own on the waiting thread's stack:
*lookup*, and not the *pthread_mutex_lock* that it called. The call follows in brackets.
A function has one row, unless it serves callers whose waits are of different kinds.
Those rows are told apart by their callers, each after a *<*. Callers that have no
name are not listed. A function that ends by making the call may have left no frame,
and its caller then stands for it. *--inline* names inlined functions.

The largest come first, with one exception. In the example, the lock's holder waits for its
client, which would be idle if others were not waiting for the holder. Such a wait is ranked
by a quarter of its time, so that it comes after the waits that it causes.

The waits are those of threads. A goroutine, or a task of an event loop, that waits
while its thread goes on is not seen.

*Blocked*
	The time from leaving the CPU until being woken, over all threads.

*Waits*, *Longest*, *At*
	How often it left the CPU, the longest of those waits, and when that began, in
	seconds from the start of the profile. A wait that began before the profile, or
	outlasted it, counts for the part within. With *--time* these are not known.

*Ready*
	The further time until it got a CPU. If that is large, the machine is short of CPUs.
	A second table has all such time, with that of threads that were preempted.

# WAKERS

Under each wait is what ended it. For a thread, that is the innermost function of its
own from which it did the waking, with its name and id. It may be in any process, also
one that is not being profiled. Otherwise it is one of these:

*[timer]*, *[disk]*, *[network]*
	An interrupt or a thread of the kernel's, known by the kernel's functions on its
	stack. A packet from this same machine is *[network]* too; a Unix socket names its peer.

*[interrupt]*, *[kernel]*
	Another interrupt, or another thread of the kernel's.

*[exit]*
	The end of the thread or process that was waited for.

*[still waiting]*, *[process ended]*
	Nothing, until the profile ended, or until another thread ended the process.

*[unknown]*
	The waking was not seen; see WHAT IT NEEDS.

A wait that lasted _until a signal came_ may not have got what it wanted. The threads
of a deadlock are shown so if you kill the program.

## Chains

If the waker is being profiled too, the wait is split by what the waker was doing at
that time: running, ready to run, or in a wait of its own, whose waker then follows.
Only the time that the two share counts. A thread that sleeps for a minute and then
holds a lock through an *fsync* is blamed for the *fsync*, and not for the sleep.

A chain has up to six threads, or two for a wait of under 1 ms. What takes less than a
sixteenth of a wait is not followed. pmutool remembers a thread's latest waits exactly,
and its earlier ones only as sums, which may have lost their own wakers. So the split of a
long wait can be off by a few percent.

## Queues and time limits

The holder of a lock wakes only the first in the queue, which later wakes the second.
So while a waker was itself waiting at the same point, the blame goes on to whoever it
was waiting for.

A wait for a lock may have a time limit and then start again, as PostgreSQL's does to
look for deadlocks. Each attempt counts as a wait. When the holder at last wakes the
thread, the attempts before are blamed on it too, and not on the timer. Of a run of more
than 64, only the last 32 to 64 are. If the holder lets go between two attempts, it wakes
nobody, and they stay with *[timer]*. So does a wait that is not for a lock, since it may be
meant to time out.

Python's GIL is such a lock, with attempts of 5 ms, and a wait for it has the call
*take_gil*. Its holder often lets go without having to wake anybody. So an attempt
that times out is blamed on the thread that the samples show to have run Python
meanwhile, with the function that it was in. That takes Python's frames, and so
*--no-python* leaves these waits to *[timer]*.

# IDLE THREADS

A server's threads spend most of their time waiting for work. The text report, the
summary of *record* and the phases of a timeline leave that time out, and say how much it
was. Percentages are then of the rest. *--idle* shows it. The header's totals, JSON, flame
graphs, saved profiles and comparisons always have it.

Only the program knows what it waits for, so pmutool judges by the stacks and the
wakers. A thread is taken to get its work in its _outermost_ wait, which is the one with the
fewest callers. These waits are idle:

- The outermost wait of an event loop, in *epoll_wait*, *accept* or *io_uring_enter*,
  unless the program's own threads usually end it.
- The outermost wait that several threads share, as a pool does. It must take half of
  a thread's life if other threads hand out the work, and otherwise nine tenths.
- An outermost wait that takes nine tenths of a thread's life, if its waker was itself idle,
  or if it has no more callers than the wait of such an event loop. That is a server's helper.
- If the program has such an event loop, or is busy elsewhere for half of the run: a wait
  that takes nine tenths of a thread's life and that none of the program's threads ends,
  and a pool's wait for the network or for another program. A wait for other threads or
  processes to end is such a wait.
- A single wait that takes three quarters of a thread's life and that another thread ends, if
  three or more threads have one. Those are a runtime's spare helpers.
- A worker's last wait, which lasts until another thread ends the process. It must be
  the outermost, and one that is shared by a pool or that another thread has ended before.
- The waits of Go's scheduler.

These never are:

- A wait for the disk or for a lock. A lock is known by a word such as *lock* or *mutex* in the
  name of the call, or of one of the six functions above it.
- A wait during most of which other threads were waiting for this one.
- A pool's wait that its own members usually end, as at a barrier.
- Repeated waits whose stacks were lost.
- The waits of a profile that has nothing else.

The whole profile is judged, whatever *--focus*, *--tid* or *--time* keep of it.

# STACKS

In flame graphs and the other tables, time off the CPU lies on the stack with which the
thread left it, under one of these marks:

*[blocked in* _FUNCTION_*]*
	It waited in that function of the kernel, until it was woken.

*[preempted]*
	It was ready to run and had no CPU, since another thread had taken it or it had
	only just been woken. A thread that has yet to run at all has no stack.

Waits are timed, not sampled. In counts of samples, any time stands as the number that
would have fallen in it. A thread that is already blocked when *record* attaches has its
stack read from _/proc_, which needs the right to trace it.

# JSON

A wall-clock profile has *idle_ns*, and the lists *waits* and *ready*. Idle rows come last.

A row
	*name*, *module*, *count*, *total_ns*, *max_ns* and *max_at_ns*, and its *threads*.
	In *waits* it also has *idle*, *ready_ns* and *wakers*.

A waker
	*name*, *total_ns*, and the *thread*, *pid*, *tid* and *command*, which are null for an
	interrupt. *signal* says whether it woke the thread with a signal. What it did
	meanwhile is in *running_ns*, *ready_ns* and the list *waits*, whose entries have *name*,
	*total_ns* and *wakers* again.

Each of those also has *stacks*, with the *call*, the *functions* from its own outwards and
*total_ns*; and the *callers* that all its stacks share. Lists stop at 10,000 rows, 100 wakers
of a row and 10 of all else, and a key such as *wakers_omitted* then says how many more
there are.

# WHAT IT NEEDS

To time the waits, *kernel.perf_event_paranoid* must be 1 or less, unless you are root.

To name the wakers takes the tracepoint *sched:sched_waking* on every CPU. Root has that,
and so has a user with *CAP_PERFMON* who may read _/sys/kernel/tracing_. Without it, a
warning says so, and each wait includes its ready time. The kernel passes on only the wakings
of the target's threads, so other programs are sampled only when they wake one of those.
That takes two open files on each CPU for every 40 to 80 threads.

Some wakers are unknown even so:

- For some 20 ms after a thread's birth, pmutool is sure to see only the wakings that come
  from the target's own threads, and not those from a thread that is exiting. After half a
  second and a thousand wakings with no birth, it stops watching for those, so the next new
  thread may have no waker at all for that time.
- A process outside the target is looked up within 20 ms of its first waking. If it has ended by
  then it has only an id, and if it has run another program, it gets that one's name.
- Inside a PID namespace, only the target's own threads are seen. Record from the host.
- Some kernels write no sample for about one in a hundred of a timer's wakings, and report no loss.

*--wall* cannot be used with *-C*.

# COST

Each wait costs a copy of the waiter's stack and one of the waker's. While the target's
threads switch more than 2,000 times a second, pmutool records less, and says so in a
warning. It never does so for Python. Every wait is still timed and given its waker, but:

- Running time is sampled a tenth as often, unless you gave *-F* or *-c*. Threads that
  were born during the recording keep the rate with which they started.
- A waker's stack lacks the kernel's frames, so there is no *[exit]*. A thread of the
  kernel's is *[disk]* if it ends a wait in a file system, and otherwise *[kernel]*.
- Unless you gave *--stack-size*, 4 KiB of a waker's stack is copied, and 8 KiB of a
  waiter's. A deeper one is marked as cut off. If over 1% of the waiters' are, the whole
  size is used again.

Memory follows the distinct stacks and threads, within the usual bound, and not the number
of waits. *pmutool-benchmarks*(7) has figures.

On POWER and arm64 this has run only under emulation.

# SEE ALSO

*pmutool-record*(1), *pmutool-report*(1), *pmutool-stacks*(7)
