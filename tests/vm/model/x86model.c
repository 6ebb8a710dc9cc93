/*
 * The core PMU registers of Intel's and AMD's processors, for a guest whose emulator has none.
 *
 * The kernel's own driver runs unchanged above this module, which takes over from x86boot.gdb.
 * Every event occurs at a known rate, and /proc/x86model publishes the truth for tests to compare.
 *
 * While /proc/x86code holds ranges of code, the counters move only at a frequent tick, at the rates
 * of the code that it interrupted, and their overflows interrupt.
 */
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include <asm/irq_regs.h>
#include <asm/trapnr.h>

#include "load.h"
#include "x86code.h"
#include "x86divert.h"

enum {
	MAX_CPUS = 16,
	GENERAL = 8,
	FIXED = 4,
	AMD_GENERAL = 6,
	TOTALS_BITS = 13,
	/* Stands for the CPU in the totals of events that were counted by code. */
	BY_CODE = MAX_CPUS,
	CYCLES_PER_MICROSECOND = 1275,
	MEAN_TICK_NS = 40000,
	/* The fewest cycles from one interrupt to the next. */
	INTERRUPT_GAP = 2500,
};

enum {
	MSR_COUNTER = 0xc1,
	MSR_SELECT = 0x186,
	MSR_OFFCORE = 0x1a6,
	MSR_FIXED = 0x309,
	MSR_TOPDOWN = 0x329,
	MSR_FIXED_CONTROL = 0x38d,
	MSR_STATUS = 0x38e,
	MSR_GLOBAL_CONTROL = 0x38f,
	MSR_CLEAR_STATUS = 0x390,
	MSR_FRONTEND = 0x3f7,
	MSR_WIDE_COUNTER = 0x4c1,
	/* Each select register is followed by its counter. */
	MSR_AMD = 0xc0010200,
};

#define COUNTER_MASK GENMASK_ULL(47, 0)
#define SELECT_USER BIT_ULL(16)
#define SELECT_KERNEL BIT_ULL(17)
#define SELECT_INTERRUPT BIT_ULL(20)
#define SELECT_ENABLE BIT_ULL(22)
/* Event, unit mask, edge, invert and counter mask; AMD has four more bits of event. */
#define SELECT_EVENT 0xff84ffffULL
#define SELECT_AMD_EVENT GENMASK_ULL(35, 32)
/* What AMD's driver puts in the upper counter of a pair. */
#define AMD_MERGE (SELECT_AMD_EVENT | 0xff)
/* Each fixed counter has four bits of control. */
#define FIXED_KERNEL BIT(0)
#define FIXED_USER BIT(1)
#define FIXED_INTERRUPT BIT(3)
#define RDPMC_FIXED BIT(30)
#define RDPMC_TOPDOWN BIT(29)

static const u64 fixed_configs[FIXED] = {INSTRUCTIONS, CYCLES, REF_CYCLES, SLOTS};

/* Shares of the slots, out of 255, in the order of the events 0x8000, 0x8100 and so on. */
static const u8 topdown[SHARES] = {102, 17, 51, 85, 34, 11, 30, 60};

struct total {
	bool used;
	unsigned int cpu;
	struct event event;
	u64 counted;
};

struct core {
	u64 select[GENERAL], counter[GENERAL], fixed[FIXED];
	u64 fixed_control, global_control, status, offcore[2], frontend;
	struct clocks seen;
	/* These serve the rates by code. The slots of each share are in hundredths. */
	struct hrtimer timer;
	struct rnd_state random;
	u64 ticked_at, slots[SHARES];
};

/* A counter that is counting. */
struct running {
	u64 *counter;
	struct event event;
	/* Its bit in the status register, or 0 if it does not interrupt. */
	u64 overflow;
};

static struct core cores[MAX_CPUS];
static struct total totals[1 << TOTALS_BITS];
static unsigned int offcore_codes[2];

/* The last ranges stay, for their truth, when the ticks have stopped. */
static struct code *code;
static bool ticking;
static int (*driver_interrupt)(unsigned int type, struct pt_regs *regs);

/* Returns 0 for an event that follows the load. The emulator runs one instruction a nanosecond. */
static u64 steady_per_microsecond(u64 config)
{
	if (config == INSTRUCTIONS)
		return 1000;
	if (config == (amd ? AMD_CYCLES : CYCLES))
		return CYCLES_PER_MICROSECOND;
	if (!amd && (config == REF_CYCLES || config == 0x13c))
		return 850;
	if (!amd && (config == SLOTS || config == 0x1a4))
		return slots_per_cycle * CYCLES_PER_MICROSECOND;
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
	u16 low = event.config;

	if (amd)
		return event;
	/* The two off-core codes are one event, and differ in the register that they read. */
	if (low == offcore_codes[0] || low == offcore_codes[1]) {
		event.extra = core->offcore[low == offcore_codes[1]];
		event.config += (int)offcore_codes[0] - low;
	} else if (low == 0x1c6) {
		event.extra = core->frontend;
	}
	return event;
}

/* Lists the counters that count in either of those modes, and returns their number. */
static unsigned int find_running(struct core *core, bool user, bool kernel, struct running *list)
{
	u64 modes = (user ? SELECT_USER : 0) | (kernel ? SELECT_KERNEL : 0);
	u64 fixed_modes = (user ? FIXED_USER : 0) | (kernel ? FIXED_KERNEL : 0);
	unsigned int i, n = 0;

	for (i = 0; i < GENERAL; i++) {
		u64 select = core->select[i];

		if (core->global_control & BIT(i) && select & SELECT_ENABLE && select & modes &&
		    (select & AMD_MERGE) != AMD_MERGE)
			list[n++] = (struct running){&core->counter[i], selected_event(core, i),
						     select & SELECT_INTERRUPT ? BIT(i) : 0};
	}
	for (i = 0; i < FIXED; i++) {
		u64 control = core->fixed_control >> 4 * i, bit = BIT_ULL(32 + i);

		if (core->global_control & bit && control & fixed_modes)
			list[n++] = (struct running){&core->fixed[i],
						     {fixed_configs[i]},
						     control & FIXED_INTERRUPT ? bit : 0};
	}
	return n;
}

/* Brings the counters up to the present. Called with the lock held, before any access. */
static void advance(struct core *core)
{
	struct running list[GENERAL + FIXED], *one, *end;
	struct clocks now;

	if (ticking)
		return;
	now = read_clocks();
	end = list + find_running(core, true, true, list);
	for (one = list; one < end; one++) {
		u64 n = occurred(one->event, now) - occurred(one->event, core->seen);

		*one->counter = (*one->counter + n) & COUNTER_MASK;
		total_of(core - cores, one->event)->counted += n;
	}
	core->seen = now;
}

/* Spends those cycles in the interrupted code, or fewer if a counter overflows: returns if one did.
 */
static bool spend(struct core *core, struct pt_regs *regs, u64 *cycles)
{
	struct code_range *range = range_at(code, regs);
	struct running list[GENERAL + FIXED];
	unsigned int rates[GENERAL + FIXED], i, share;
	unsigned int n = find_running(core, user_mode(regs), !user_mode(regs), list);
	u64 step = *cycles, overflows = 0;

	for (i = 0; i < n; i++) {
		u64 room = (COUNTER_MASK + 1 - *list[i].counter) * KILOCYCLE;

		rates[i] = rate_in(range, list[i].event);
		if (list[i].overflow && room < step * rates[i])
			step = DIV_ROUND_UP(room, rates[i]);
	}
	step = min(*cycles, max_t(u64, step, INTERRUPT_GAP));
	for (i = 0; i < n; i++) {
		u64 events = rates[i] * (range->cycles + step) / KILOCYCLE -
			     rates[i] * range->cycles / KILOCYCLE;
		u64 sum = *list[i].counter + events;

		if (sum > COUNTER_MASK)
			overflows |= list[i].overflow;
		*list[i].counter = sum & COUNTER_MASK;
		total_of(BY_CODE, list[i].event);
		for (share = 0; list[i].event.config == SLOTS && share < SHARES; share++)
			core->slots[share] += events * raw_percent(range, share);
	}
	range->cycles += step;
	*cycles -= step;
	core->status |= overflows;
	return overflows;
}

/* The ticks must not depend on the counters, or the samples would favour some code. */
static ktime_t next_tick(struct core *core)
{
	return ktime_get() + MEAN_TICK_NS / 2 + prandom_u32_state(&core->random) % MEAN_TICK_NS;
}

/* The time since the last tick goes to the interrupted code. The driver's own goes to none. */
static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct core *core = container_of(timer, struct core, timer);
	struct pt_regs *regs = get_irq_regs();
	u64 now = ktime_get_ns();
	u64 cycles = (now - core->ticked_at) * CYCLES_PER_MICROSECOND / NSEC_PER_USEC;

	/* The timer of a CPU that went offline has moved to another. */
	if (core != &cores[smp_processor_id()])
		return HRTIMER_NORESTART;
	core->ticked_at = now;
	while (cycles && regs) {
		bool overflowed;

		raw_spin_lock(&model_lock);
		overflowed = spend(core, regs, &cycles);
		raw_spin_unlock(&model_lock);
		if (overflowed) {
			driver_interrupt(0, regs);
			core->ticked_at = ktime_get_ns();
		}
	}
	hrtimer_set_expires(timer, next_tick(core));
	return HRTIMER_RESTART;
}

static void start_ticks(void *unused)
{
	struct core *core = &cores[smp_processor_id()];

	core->ticked_at = ktime_get_ns();
	prandom_seed_state(&core->random, core->ticked_at);
	hrtimer_start(&core->timer, next_tick(core), HRTIMER_MODE_ABS_PINNED_HARD);
}

/* Takes the ranges over, or returns to the steady rates if there are none. */
static void set_code(struct code *next)
{
	static DEFINE_MUTEX(one_writer);
	unsigned long flags;
	unsigned int cpu;

	mutex_lock(&one_writer);
	for_each_possible_cpu(cpu) hrtimer_cancel(&cores[cpu].timer);
	raw_spin_lock_irqsave(&model_lock, flags);
	for_each_possible_cpu(cpu)
	{
		advance(&cores[cpu]);
		cores[cpu].seen = read_clocks();
	}
	ticking = next;
	if (next)
		swap(code, next);
	raw_spin_unlock_irqrestore(&model_lock, flags);
	if (ticking)
		on_each_cpu(start_ticks, NULL, true);
	mutex_unlock(&one_writer);
	kfree(next);
}

/* A byte for each share of the slots, out of 255. */
static u64 read_topdown(const struct core *core)
{
	u64 all = 0, value = 0;
	unsigned int i;

	for (i = 0; i < CAUSES; i++)
		all += core->slots[i];
	if (!ticking || !all)
		return le64_to_cpup((const __le64 *)topdown);
	for (i = 0; i < SHARES; i++)
		value |= DIV_ROUND_CLOSEST(255 * core->slots[i], all) << 8 * i;
	return value;
}

/* The driver has just written the slots that these are shares of. */
static void write_topdown(struct core *core, u64 value)
{
	unsigned int i;

	for (i = 0; i < SHARES; i++)
		core->slots[i] = 100 * core->fixed[3] * (u8)(value >> 8 * i) / 255;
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
	case MSR_STATUS:
		return &core->status;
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
	else if (msr == MSR_CLEAR_STATUS)
		cores[raw_smp_processor_id()].status &= ~value;
	else if (msr == MSR_TOPDOWN)
		write_topdown(&cores[raw_smp_processor_id()], value);
	else
		__wrmsr(msr, low, high);
}

static u64 read_pmc(u32 index)
{
	if (amd)
		return read_msr(MSR_AMD + 2 * (index % AMD_GENERAL) + 1);
	if (index & RDPMC_TOPDOWN)
		return read_topdown(&cores[raw_smp_processor_id()]);
	return read_msr(index & RDPMC_FIXED ? MSR_FIXED + index % FIXED
					    : MSR_COUNTER + index % GENERAL);
}

/* QEMU checks that a program may use rdpmc, and then treats it as an invalid instruction. */
static int answer_user_rdpmc(struct notifier_block *block, unsigned long reason, void *data)
{
	const struct die_args *trap = data;
	struct pt_regs *regs = trap->regs;
	u8 bytes[2];
	u64 value;

	if (reason != DIE_TRAP || trap->trapnr != X86_TRAP_UD || !user_mode(regs) ||
	    copy_from_user_nofault(bytes, (void __user *)regs->ip, sizeof(bytes)) ||
	    bytes[0] != 0x0f || bytes[1] != 0x33)
		return NOTIFY_DONE;
	value = read_pmc(regs->cx);
	regs->ax = lower_32_bits(value);
	regs->dx = upper_32_bits(value);
	regs->ip += sizeof(bytes);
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

static void show_event(struct seq_file *out, struct event event)
{
	seq_printf(out, " 0x%llx", event.config);
	if (event.extra)
		seq_printf(out, ":0x%llx", event.extra);
	seq_printf(out, " %s", name_of(event.config));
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
		if (!total->used || total->cpu == BY_CODE)
			continue;
		seq_printf(out, "%u", total->cpu);
		show_event(out, total->event);
		seq_printf(out, " %llu %llu %llu\n", per_microsecond(total->event) * USEC_PER_SEC,
			   occurred(total->event, cores[total->cpu].seen), total->counted);
	}
	raw_spin_unlock_irqrestore(&model_lock, flags);
	return 0;
}

static int show_code(struct seq_file *out, void *unused)
{
	const struct code_range *range, *end;
	const struct total *total;
	unsigned long flags;

	seq_puts(out, "code config name rate occurred\n");
	if (!code)
		return 0;
	raw_spin_lock_irqsave(&model_lock, flags);
	end = code->ranges + code->count;
	total_of(BY_CODE, (struct event){amd ? AMD_CYCLES : CYCLES});
	total_of(BY_CODE, (struct event){INSTRUCTIONS});
	for (total = totals; total < totals + ARRAY_SIZE(totals); total++) {
		if (!total->used || total->cpu != BY_CODE)
			continue;
		for (range = code->ranges; range < end; range++) {
			seq_puts(out, range->name);
			show_event(out, total->event);
			show_rate(out, range, rate_in(range, total->event));
		}
	}
	for (range = code->ranges; range < end; range++)
		show_shares(out, range);
	raw_spin_unlock_irqrestore(&model_lock, flags);
	return 0;
}

static int open_code(struct inode *inode, struct file *file)
{
	return single_open(file, show_code, NULL);
}

/* No kprobe may be put on the driver's handler, but the kernel can be asked where it is. */
static bool find_driver(void)
{
	unsigned long (*look_up)(const char *name);

	if (driver_interrupt)
		return true;
	look_up = find_function("kallsyms_lookup_name");
	if (look_up)
		driver_interrupt = (void *)look_up("perf_event_nmi_handler");
	return driver_interrupt;
}

static ssize_t write_code(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	struct code *next;
	char *text;
	bool off;

	if (!find_driver())
		return -ENOENT;
	text = memdup_user_nul(from, size);
	if (IS_ERR(text))
		return PTR_ERR(text);
	off = sysfs_streq(text, "off");
	next = off ? NULL : code_parse(text);
	kfree(text);
	if (!off && !next)
		return -EINVAL;
	set_code(next);
	return size;
}

static const struct proc_ops code_operations = {.proc_open = open_code,
						.proc_read = seq_read,
						.proc_write = write_code,
						.proc_release = single_release};

/* A failure here ends the guest, whose counters would otherwise all read 0. */
static int __init x86model_init(void)
{
	static struct notifier_block traps = {.notifier_call = answer_user_rdpmc};
	bool golden_cove = boot_cpu_data.x86_model == 143 || boot_cpu_data.x86_model == 151;
	unsigned int cpu;
	int err;

	amd = boot_cpu_data.x86_vendor == X86_VENDOR_AMD;
	slots_per_cycle = golden_cove ? 6 : boot_cpu_data.x86_model == 85 ? 4 : 5;
	offcore_codes[0] = golden_cove ? 0x12a : 0x1b7;
	offcore_codes[1] = golden_cove ? 0x12b : 0x1bb;
	for (cpu = 0; cpu < MAX_CPUS; cpu++) {
		cores[cpu].global_control = GENMASK(GENERAL - 1, 0);
		hrtimer_init(&cores[cpu].timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
		cores[cpu].timer.function = tick;
	}
	err = divert("native_read_msr", read_msr) ?: divert("native_write_msr", write_msr) ?: divert("native_read_pmc", read_pmc) ?: register_die_notifier(&traps);
	if (!err)
		err = load_publish();
	if (!err && !(proc_create_single("x86model", 0444, NULL, show_truth) &&
		      proc_create("x86code", 0644, NULL, &code_operations)))
		err = -ENOMEM;
	if (err)
		panic("x86model: cannot start: error %d", err);
	return 0;
}
module_init(x86model_init);

MODULE_DESCRIPTION("A model of Intel's and AMD's core PMU registers");
/* The kernel offers kprobes only to a module that declares a compatible licence. */
MODULE_LICENSE("Dual MIT/GPL");
