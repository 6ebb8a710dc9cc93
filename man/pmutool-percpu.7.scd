pmutool-percpu(7)

# NAME

pmutool-percpu - read per-CPU kernel variables, and count accesses to them

# SYNOPSIS

*pmutool cpumask --percpu* [_VARIABLE_] [*--vmlinux* _FILE_] [*--json*]++
*pmutool stat -a -A -e percpu:*_VARIABLE_[*:r*|*:w*|*:rw*] [*--vmlinux* _FILE_] ...

_VARIABLE_ is _SYMBOL_[*.*_MEMBER_]...[*+*_OFF_][*/*_LEN_].

# DESCRIPTION

The kernel keeps one copy of each per-CPU variable for every possible CPU. CPU n's
copy is at the symbol's address plus *\_\_per\_cpu\_offset[n]*. A *mem:* event watches
one address on all CPUs, so it cannot follow such a variable. A *percpu:* event puts
a hardware watchpoint on each CPU at that CPU's own copy.

pmutool reads the symbols once, from _/proc/kallsyms_ or a vmlinux, and then only the
offsets and values that it needs from _/proc/kcore_. It writes nothing to the kernel.
It must run as root.

# EXAMPLES

The kernel counts processes in *process_counts*. A process may end on another CPU than
it began on, so only the sum means anything:

```
# pmutool cpumask --percpu process_counts/8
process_counts/8: 8 bytes on each of 4 CPUs
CPU  NODE              OFFSET             ADDRESS  DISTANCE  VALUE
0       0  0xffffa59eb6bde000  0xffff58c2ffd530f0         -     65
1       0  0xffffa59eb6c00000  0xffff58c2ffd750f0   0x22000      6
2       0  0xffffa59eb6c22000  0xffff58c2ffd970f0   0x22000      3
3       0  0xffffa59eb6c44000  0xffff58c2ffdb90f0   0x22000      0
sum                                                             74
```

OFFSET is the CPU's entry in *\_\_per\_cpu\_offset*, and DISTANCE is how far its copy lies
from the one above; on a NUMA machine the distances differ. An offline CPU is
marked with a star, and keeps its copy. With no variable, the table shows where each
CPU's area begins.

Which CPU writes to it? Each of 100 children adds one and takes it away again:

```
# taskset -c 2 pmutool stat -a -A -e percpu:process_counts:w \\
        sh -c 'for i in $(seq 99); do (:); done; :'
                 count  event                    running
 CPU0                0  percpu:process_counts:w   100%
 CPU1                0  percpu:process_counts:w   100%
 CPU2              201  percpu:process_counts:w   100%
 CPU3                0  percpu:process_counts:w   100%
```

With a vmlinux, a member can be named. This counts the context switches of each CPU:

```
# pmutool stat -a -A -e percpu:runqueues.nr_switches:w \\
        --vmlinux /usr/lib/debug/boot/vmlinux-$(uname -r) sleep 1
```

Without root, or without such a kernel, *tests/vm/run arm64* in the source tree runs
the first two; see *pmutool-vm*(7).

# NAMING A VARIABLE

_SYMBOL_
	The name given to DEFINE_PER_CPU, in its own letter case. Loaded modules'
	variables are found through kallsyms only. Where static variables share a
	name, the error gives each one's place as an offset from *\_\_per\_cpu\_start*. Memory
	from *alloc_percpu* has no symbol, and cannot be named.

*.*_MEMBER_
	A member of a structure or a union, from the vmlinux's DWARF. Pointers are
	not followed, and a bit-field has no address.

*+*_OFF_, */*_LEN_
	Bytes to skip and to take, in decimal or after *0x* in hex. They must stay
	within the variable where its size is known.

Without */*_LEN_, a vmlinux gives the size. kallsyms has no sizes, so pmutool then takes
the longest aligned 1, 2, 4 or 8 bytes that end before the next symbol, as it does
after *+*_OFF_. That can be a structure's first word, or an *int* with its padding.
*cpumask* and *stat* both say when they have guessed, and give the length.

A value is shown for 1, 2, 4 or 8 bytes: as a signed number unless DWARF says otherwise,
and in hex, with no sum, if it is a kernel address. The copies are read one after
another while the kernel runs, so the sum is not of one instant.

# SYMBOLS FROM A VMLINUX

kallsyms lists variables only in a kernel built with CONFIG_KALLSYMS_ALL. Debian's
6.12 is; its 6.1 is not. *--vmlinux* serves there, and adds sizes, types and
members anywhere. On Debian the file is in the package *linux-image-*_RELEASE_*-dbg*.

The file's build ID must equal the one in _/sys/kernel/notes_. Its addresses are moved
by the distance that KASLR moved *\_stext*, except for x86-64's per-CPU symbols where
they count from zero.

# WATCHPOINTS

|[ *CPU*
:[ *Covers*
:[ *Reads alone*
|  x86-64
:  1, 2, 4 or 8 bytes, aligned to that length
:  no
|  arm64
:  1 to 8 bytes in one aligned 8-byte word
:  yes
|  POWER
:  1 to 512 bytes in one aligned 512-byte block
:  yes

The default access is *:rw*. A CPU has few slots, four on x86-64 and commonly on arm64,
so the events are planned like any others; *stat --exact* runs the command again for
those that do not fit. On POWER9 before revision 2.3 the kernel offers no watchpoint,
because of a hardware fault, and the event is reported as not supported.

A CPU's watchpoint sees only what that CPU does. When one CPU touches another's copy,
nobody counts it.

Each access costs a debug exception, so watching a busy variable slows the machine.
Do not watch one that the exception's own path uses, such as the interrupt, RCU or
perf state: not every architecture guards against the recursion.

# JSON

```
{"version":1,"symbol":"process_counts","size":8,"size_guessed":true,
 "cpus":[{"cpu":1,"offset":"0x...","address":"0x...","value":6,
          "distance":126976,"node":0,"online":true}],"sum":71}
```

*symbol* is null for the layout. *value*, *sum*, *distance* and *node* are left out where the
table has none.

# DIAGNOSTICS

*hides the kernel's addresses*
	Run as root, with *kernel.kptr_restrict* below 2.

*lists no data symbols*
	Give *--vmlinux*.

*this kernel has no /proc/kcore*
	The kernel needs CONFIG_PROC_KCORE. A container may also mask the file.

*kernel lockdown forbids reading*
	Lockdown is at *confidentiality*. Only a reboot lowers it.

*is not the running kernel*
	The vmlinux is from another build, even if its version is the same.

*is not a per-CPU variable*
	It has one address, which *mem:*_ADDR_ can watch.

# LIMITS

The kernel must be a 64-bit SMP one. kallsyms may hold 128 MiB, and a symbol table
4,194,304 symbols. Real kernels have been tried only under emulation: reading on arm64
and POWER, and watching on arm64. x86-64 is tested on made-up files.

# SEE ALSO

*pmutool-cpumask*(1), *pmutool-stat*(1), *pmutool-events*(7), *pmutool-vm*(7)
