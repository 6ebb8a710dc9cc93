# Plays an x86 PMU to the kernel's driver while it starts, which is before x86model.c can be loaded.
# The kernel is paravirtualised, so it reaches CPUID and the MSRs through functions, at which this
# script stops. host/x86.sh sets their addresses, $version, $general, $fixed and $hybrid.

set architecture i386:x86-64
set breakpoint always-inserted on
target remote gdb

define return_now
	set $rip = *(unsigned long *)$rsp
	set $rsp = $rsp + 8
end

# set_feature POINTER BIT: lets the real CPUID answer, and then adds one bit.
define set_feature
	set $word = (unsigned int *)$arg0
	thbreak **(unsigned long *)$rsp
	continue
	set *$word |= 1 << $arg1
end

# The four arguments point to EAX, EBX, ECX and EDX.
define answer_cpuid
	set $leaf = *(unsigned int *)$rdi
	if $version && $leaf == 10
		# The counters have 48 bits, and all 8 architectural events exist.
		set *(unsigned int *)$rdi = $version | $general << 8 | 48 << 16 | 8 << 24
		set *(unsigned int *)$rsi = 0
		set *(unsigned int *)$rdx = (1 << $fixed) - 1
		set *(unsigned int *)$rcx = $fixed | 48 << 5
		return_now
	end
	if $version && $leaf == 1
		# There is a capabilities register.
		set_feature $rdx 15
	end
	if !$version && $leaf == 0x80000001
		# AMD's six core counters.
		set_feature $rdx 23
	end
	if $hybrid && $leaf == 7 && *(unsigned int *)$rdx == 0
		set_feature $rcx 15
	end
	if $hybrid && $leaf == 0x1a
		# gdb numbers the CPUs from 1. Even CPUs are big cores, and odd ones are Atoms.
		set *(unsigned int *)$rdi = ($_thread % 2 ? 0x40 : 0x20) << 24
		return_now
	end
end

# The driver tests one counter by writing to it and reading it back.
set $written_msr = 0

thbreak *$arch_cpu_finalize_init
continue
hbreak *$native_cpuid
thbreak *$init_hw_perf_events
hbreak *$sched_init_smp
while $rip != $sched_init_smp
	continue
	if $rip == $native_cpuid
		answer_cpuid
	end
	if $rip == $init_hw_perf_events
		hbreak *$native_read_msr if $edi == 0x345
		hbreak *$native_read_msr_safe
		hbreak *$native_write_msr_safe
	end
	if $rip == $native_read_msr
		# The capabilities: counters can be written in full, and from version 5 there is top-down.
		set $rax = 1 << 13 | ($version >= 5) << 15
		return_now
	end
	if $rip == $native_write_msr_safe
		set $written_msr = $edi
		set $written = (unsigned long)$edx << 32 | (unsigned int)$esi
	end
	if $rip == $native_read_msr_safe && $edi == $written_msr
		set $rax = $written
		set *(int *)$rsi = 0
		return_now
	end
end
delete

# Return when the guest is waiting for its files.
thbreak *$port_fops_read
continue
detach
