/*
 * The core PMU registers of Intel's and AMD's processors, for a guest whose emulator has none.
 *
 * The kernel's own driver runs unchanged above this module, which takes over from x86boot.gdb.
 * Every event occurs at a known rate, and /proc/x86model publishes the truth for tests to compare.
 */
#include <linux/hash.h>
#include <linux/kdebug.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/stop_machine.h>
#include <linux/uaccess.h>

#include <asm/text-patching.h>
#include <asm/trapnr.h>

#include "load.h"

enum {
	MAX_CPUS = 16,
	GENERAL = 8,
	FIXED = 4,
	AMD_GENERAL = 6,
	TOTALS_BITS = 13,
};

enum {
	MSR_COUNTER = 0xc1,
	MSR_SELECT = 0x186,
	MSR_OFFCORE = 0x1a6,
	MSR_FIXED = 0x309,
	MSR_FIXED_CONTROL = 0x38d,
	MSR_GLOBAL_CONTROL = 0x38f,
	MSR_FRONTEND = 0x3f7,
	MSR_WIDE_COUNTER = 0x4c1,
	/* Each select register is followed by its counter. */
	MSR_AMD = 0xc0010200,
};

#define COUNTER_MASK GENMASK_ULL(47, 0)
#define SELECT_PRIVILEGE GENMASK_ULL(17, 16)
#define SELECT_ENABLE BIT_ULL(22)
/* Event, unit mask, edge, invert and counter mask; AMD has four more bits of event. */
#define SELECT_EVENT 0xff84ffffULL
#define SELECT_AMD_EVENT GENMASK_ULL(35, 32)
/* What AMD's driver puts in the upper counter of a pair. */
#define AMD_MERGE (SELECT_AMD_EVENT | 0xff)
#define RDPMC_FIXED BIT(30)
#define RDPMC_TOPDOWN BIT(29)

enum {
	INSTRUCTIONS = 0xc0,
	CYCLES = 0x3c,
	AMD_CYCLES = 0x76,
	REF_CYCLES = 0x300,
	SLOTS = 0x400
};

static const u64 fixed_configs[FIXED] = {INSTRUCTIONS, CYCLES, REF_CYCLES, SLOTS};

/* Shares of the slots, out of 255, in the order of the events 0x8000, 0x8100 and so on. */
static const u8 topdown[8] = {102, 17, 51, 85, 34, 11, 30, 60};

/* What a counter counts: its select register, and the off-core or front-end register, if any. */
struct event {
	u64 config, extra;
};

struct total {
	bool used;
	unsigned int cpu;
	struct event event;
	u64 counted;
};

struct core {
	u64 select[GENERAL], counter[GENERAL], fixed[FIXED];
	u64 fixed_control, global_control, offcore[2], frontend;
	struct clocks seen;
};

static struct core cores[MAX_CPUS];
static struct total totals[1 << TOTALS_BITS];
static bool amd;
static unsigned int slots_per_cycle, offcore_codes[2];

/* Returns 0 for an event that follows the load. The emulator runs one instruction a nanosecond. */
static u64 steady_per_microsecond(u64 config)
{
	const u64 cycles = 1275;

	if (config == INSTRUCTIONS)
		return 1000;
	if (config == (amd ? AMD_CYCLES : CYCLES))
		return cycles;
	if (!amd && (config == REF_CYCLES || config == 0x13c))
		return 850;
	if (!amd && (config == SLOTS || config == 0x1a4))
		return slots_per_cycle * cycles;
	return 0;
}

static u64 per_microsecond(struct event event)
{
	return steady_per_microsecond(event.config)
		       ?: 10 + (event.config + event.extra % 241) % 241;
}

static u64 occurred(struct event event, struct clocks at)
{
	u64 ns = steady_per_microsecond(event.config) ? at.time : at.work;

	return per_microsecond(event) * ns / NSEC_PER_USEC;
}

/* When the table is crowded, an older event gives way. */
static struct total *total_of(unsigned int cpu, struct event event)
{
	u32 place = hash_64(event.config + 31 * event.extra + ((u64)cpu << 56), TOTALS_BITS);
	struct total *total;
	unsigned int i;

	for (i = 0; i < 8; i++) {
		total = &totals[(place + i) % ARRAY_SIZE(totals)];
		if (!total->used)
			break;
		if (total->cpu == cpu && total->event.config == event.config &&
		    total->event.extra == event.extra)
			return total;
	}
	*total = (struct total){.used = true, .cpu = cpu, .event = event};
	return total;
}

static struct event selected_event(const struct core *core, unsigned int i)
{
	struct event event = {core->select[i] & (SELECT_EVENT | (amd ? SELECT_AMD_EVENT : 0))};
	u16 code = event.config;

	if (amd)
		return event;
	/* The two off-core codes are one event, and differ in the register that they read. */
	if (code == offcore_codes[0] || code == offcore_codes[1]) {
		event.extra = core->offcore[code == offcore_codes[1]];
		event.config += (int)offcore_codes[0] - code;
	} else if (code == 0x1c6) {
		event.extra = core->frontend;
	}
	return event;
}

static void count(struct core *core, u64 *counter, struct event event, struct clocks now)
{
	u64 n = occurred(event, now) - occurred(event, core->seen);

	*counter = (*counter + n) & COUNTER_MASK;
	total_of(core - cores, event)->counted += n;
}

/* Brings the counters up to the present. Called with the lock held, before any access. */
static void advance(struct core *core)
{
	struct clocks now = read_clocks();
	unsigned int i;

	for (i = 0; i < GENERAL; i++) {
		u64 select = core->select[i];

		if (core->global_control & BIT(i) && select & SELECT_ENABLE &&
		    select & SELECT_PRIVILEGE && (select & AMD_MERGE) != AMD_MERGE)
			count(core, &core->counter[i], selected_event(core, i), now);
	}
	for (i = 0; i < FIXED; i++)
		if (core->global_control & BIT_ULL(32 + i) && core->fixed_control >> 4 * i & 3)
			count(core, &core->fixed[i], (struct event){fixed_configs[i]}, now);
	core->seen = now;
}

/* Returns NULL for an MSR that is no part of the model. */
static u64 *find_register(struct core *core, u32 msr)
{
	if (amd)
		return msr - MSR_AMD >= 2 * AMD_GENERAL
			       ? NULL
			       : &(msr & 1 ? core->counter : core->select)[(msr - MSR_AMD) / 2];
	switch (msr) {
	case MSR_COUNTER ... MSR_COUNTER + GENERAL - 1:
		return &core->counter[msr - MSR_COUNTER];
	case MSR_WIDE_COUNTER ... MSR_WIDE_COUNTER + GENERAL - 1:
		return &core->counter[msr - MSR_WIDE_COUNTER];
	case MSR_SELECT ... MSR_SELECT + GENERAL - 1:
		return &core->select[msr - MSR_SELECT];
	case MSR_FIXED ... MSR_FIXED + FIXED - 1:
		return &core->fixed[msr - MSR_FIXED];
	case MSR_OFFCORE ... MSR_OFFCORE + 1:
		return &core->offcore[msr - MSR_OFFCORE];
	case MSR_FRONTEND:
		return &core->frontend;
	case MSR_FIXED_CONTROL:
		return &core->fixed_control;
	case MSR_GLOBAL_CONTROL:
		return &core->global_control;
	default:
		return NULL;
	}
}

/* Reads a register, and replaces it if there is a new value. */
static u64 access_register(u32 msr, const u64 *value)
{
	unsigned long flags;
	struct core *core;
	u64 *reg, old;

	raw_spin_lock_irqsave(&model_lock, flags);
	core = &cores[smp_processor_id()];
	reg = find_register(core, msr);
	/* Intel's driver does most of its work with every counter stopped. */
	if (core->global_control || reg == &core->global_control)
		advance(core);
	old = *reg;
	if (value)
		*reg = *value;
	raw_spin_unlock_irqrestore(&model_lock, flags);
	return old;
}

static u64 read_msr(u32 msr)
{
	return find_register(cores, msr) ? access_register(msr, NULL) : __rdmsr(msr);
}

static void write_msr(u32 msr, u32 low, u32 high)
{
	/* A counter's older address takes 32 bits, with their sign. */
	u64 value = msr - MSR_COUNTER < GENERAL ? (s32)low & COUNTER_MASK : (u64)high << 32 | low;

	if (find_register(cores, msr))
		access_register(msr, &value);
	else
		__wrmsr(msr, low, high);
}

static u64 read_pmc(u32 index)
{
	if (amd)
		return read_msr(MSR_AMD + 2 * (index % AMD_GENERAL) + 1);
	if (index & RDPMC_TOPDOWN)
		return le64_to_cpup((const __le64 *)topdown);
	return read_msr(index & RDPMC_FIXED ? MSR_FIXED + index % FIXED
					    : MSR_COUNTER + index % GENERAL);
}

/* Makes one of the kernel's accessors jump to ours. A kprobe's trap would slow each rotation. */
struct diversion {
	struct kprobe from; /* only a module's way to look the accessor up */
	void *to;
};

/* The other CPUs are stopped, and rodata=off has left the kernel's code writable. */
static int write_jump(void *data)
{
	const struct diversion *diversion = data;
	u8 *at = (u8 *)diversion->from.addr;

	at[0] = JMP32_INSN_OPCODE;
	*(s32 *)(at + 1) = (u8 *)diversion->to - at - JMP32_INSN_SIZE;
	return 0;
}

static int divert(const char *name, void *to)
{
	struct diversion diversion = {{.symbol_name = name, .flags = KPROBE_FLAG_DISABLED}, to};
	int err = register_kprobe(&diversion.from);

	if (err)
		return err;
	unregister_kprobe(&diversion.from);
	return stop_machine(write_jump, &diversion, NULL);
}

/* QEMU checks that a program may use rdpmc, and then treats it as an invalid instruction. */
static int answer_user_rdpmc(struct notifier_block *block, unsigned long reason, void *data)
{
	const struct die_args *trap = data;
	struct pt_regs *regs = trap->regs;
	u8 code[2];
	u64 value;

	if (reason != DIE_TRAP || trap->trapnr != X86_TRAP_UD || !user_mode(regs) ||
	    copy_from_user_nofault(code, (void __user *)regs->ip, sizeof(code)) ||
	    code[0] != 0x0f || code[1] != 0x33)
		return NOTIFY_DONE;
	value = read_pmc(regs->cx);
	regs->ax = lower_32_bits(value);
	regs->dx = upper_32_bits(value);
	regs->ip += sizeof(code);
	return NOTIFY_STOP;
}

static const char *name_of(u64 config)
{
	if (config == (amd ? AMD_CYCLES : CYCLES))
		return "cycles";
	if (config == INSTRUCTIONS)
		return "instructions";
	return amd ? "-" : config == REF_CYCLES ? "ref-cycles" : config == SLOTS ? "slots" : "-";
}

static int show_truth(struct seq_file *out, void *unused)
{
	const struct total *total;
	unsigned long flags;
	unsigned int cpu;

	seq_puts(out, "cpu config name rate occurred counted\n");
	raw_spin_lock_irqsave(&model_lock, flags);
	for_each_possible_cpu(cpu) advance(&cores[cpu]);
	for (total = totals; total < totals + ARRAY_SIZE(totals); total++) {
		if (!total->used)
			continue;
		seq_printf(out, "%u 0x%llx", total->cpu, total->event.config);
		if (total->event.extra)
			seq_printf(out, ":0x%llx", total->event.extra);
		seq_printf(out, " %s %llu %llu %llu\n", name_of(total->event.config),
			   per_microsecond(total->event) * USEC_PER_SEC,
			   occurred(total->event, cores[total->cpu].seen), total->counted);
	}
	raw_spin_unlock_irqrestore(&model_lock, flags);
	return 0;
}

/* A failure here ends the guest, whose counters would otherwise all read 0. */
static int __init x86model_init(void)
{
	static struct notifier_block traps = {.notifier_call = answer_user_rdpmc};
	bool golden_cove = boot_cpu_data.x86_model == 143 || boot_cpu_data.x86_model == 151;
	unsigned int cpu;
	int err;

	amd = boot_cpu_data.x86_vendor == X86_VENDOR_AMD;
	slots_per_cycle = golden_cove ? 6 : 5;
	offcore_codes[0] = golden_cove ? 0x12a : 0x1b7;
	offcore_codes[1] = golden_cove ? 0x12b : 0x1bb;
	for (cpu = 0; cpu < MAX_CPUS; cpu++)
		cores[cpu].global_control = GENMASK(GENERAL - 1, 0);
	err = divert("native_read_msr", read_msr) ?: divert("native_write_msr", write_msr) ?: divert("native_read_pmc", read_pmc) ?: register_die_notifier(&traps);
	if (!err)
		err = load_publish();
	if (!err && !proc_create_single("x86model", 0444, NULL, show_truth))
		err = -ENOMEM;
	if (err)
		panic("x86model: cannot start: error %d", err);
	return 0;
}
module_init(x86model_init);

MODULE_DESCRIPTION("A model of Intel's and AMD's core PMU registers");
/* The kernel offers kprobes only to a module that declares a compatible licence. */
MODULE_LICENSE("Dual MIT/GPL");
