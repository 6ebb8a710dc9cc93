pmutool-cpumask(1)

# NAME

pmutool-cpumask - show which CPU owns each PMU, or a per-CPU variable's copies

# SYNOPSIS

*pmutool cpumask* [_OPTION_]... [_PMU_]...

*pmutool cpumask* *--percpu* [_SYMBOL_] [*--vmlinux* _FILE_]

# DESCRIPTION

An uncore PMU is one piece of hardware for each cluster, chip or socket, and the
kernel counts each piece through one _owner_ CPU. This shows the owners, and the
CPUs that each stands for. On other PMUs *each* CPU counts for itself. A _PMU_
may be a glob, or a name without its instance number, as *l2cache* is for *l2cache_0*.

sysfs names only the owners. pmutool takes the smallest level of the topology
(core, L2, cluster, L3, die, node, socket) that has exactly one owner in each
part. If none fits, each CPU goes to the owner numbered before it, and the row
says that it was guessed.

Offline CPUs are marked. The kernel usually forgets where an offline CPU
belongs, and it then gets a row with no owner.

# OPTIONS

*-j*, *--json*
	Print JSON. *pmus* has for each PMU its name (*pmu*), *kind*, *domains* (each
	an *owner*, its *cpus*, and those *offline* if any), *skipped* (in its mask but
	offline) and *guessed*. *offline* has all the offline CPUs.

*-w*, *--watch*
	Go on to print each change, until SIGINT or SIGTERM. With *-j*, each change
	is a whole document on one line, with *time* and *changes*. sysfs gives no
	notice, so it is read every 50 ms, and a state shorter than 0.1 s may be
	missed.

*--percpu* [_SYMBOL_]
	Show, for every possible CPU, the offset, address, spacing, NUMA node and
	value of its copy of a per-CPU kernel variable, and the sum. With no _SYMBOL_,
	show the layout alone. This needs root; see *pmutool-percpu*(7).

*--vmlinux* _FILE_
	Take symbols and their types from this image of the running kernel.

*--sysroot* _DIR_
	Read _DIR_/sys and _DIR_/proc.

# EXIT STATUS

0, or 2 for an error.

# EXAMPLES

This machine's PMUs:

```
$ pmutool cpumask
```

On a Centriq with two clusters:

```
centriq$ pmutool cpumask l2cache_0
PMU        KIND    OWNER  CPUS
l2cache_0  uncore      0  0-1
l2cache_0  uncore      2  2-3
```

How many processes each CPU has made, less those that it has reaped:

```
# pmutool cpumask --percpu process_counts
```

# SEE ALSO

*pmutool*(1), *pmutool-stat*(1), *pmutool-percpu*(7)
