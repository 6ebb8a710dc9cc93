/*
 * Rates that depend on the code that is running, for x86model.c.
 *
 * Each line written to /proc/x86code describes one range of a program's addresses:
 *
 *	NAME START END SEED [topdown=PERCENT,...] [EVENT=RATE]...
 *
 * A rate is the number of events in 1,000 cycles. An event that is given none follows the top-down
 * shares if the vendor's formulas for them use it, and the seed otherwise.
 */
#ifndef MODEL_X86CODE_H
#define MODEL_X86CODE_H

#include <linux/hash.h>
#include <linux/ptrace.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/string.h>

enum {
	INSTRUCTIONS = 0xc0,
	CYCLES = 0x3c,
	AMD_CYCLES = 0x76,
	REF_CYCLES = 0x300,
	SLOTS = 0x400
};

/* What a counter counts: its select register, and the off-core or front-end register, if any. */
struct event {
	u64 config, extra;
};

static bool amd;
static unsigned int slots_per_cycle;

/* In the order of the events 0x8000, 0x8100 and so on. Each of the last four is part of another. */
enum share {
	RETIRING,
	BAD_SPECULATION,
	FRONTEND,
	BACKEND,
	HEAVY,
	MISPREDICTS,
	FETCH_LATENCY,
	MEMORY,
	SHARES,
	CAUSES = HEAVY
};

enum {
	KILOCYCLE = 1000,
	MAX_RATE = 100 * KILOCYCLE,
	MAX_GIVEN = 16,
	MAX_RANGES = 64,
	/* The first two ranges hold what lies in no other. */
	IN_KERNEL = 0,
	IN_USER,
	FIRST_RANGE
};

struct code_range {
	char name[32];
	unsigned long start, end;
	unsigned int seed, given;
	u8 percent[SHARES];
	u64 configs[MAX_GIVEN];
	unsigned int rates[MAX_GIVEN];
	/* Spent here, by all CPUs. */
	u64 cycles;
};

struct code {
	unsigned int count;
	struct code_range ranges[FIRST_RANGE + MAX_RANGES];
};

static struct code_range *range_at(struct code *code, struct pt_regs *regs)
{
	struct code_range *range;

	if (!user_mode(regs))
		return &code->ranges[IN_KERNEL];
	for (range = code->ranges + FIRST_RANGE; range < code->ranges + code->count; range++)
		if (regs->ip >= range->start && regs->ip < range->end)
			return range;
	return &code->ranges[IN_USER];
}

/*
 * A share as the hardware reports it, in percent. Intel's formulas correct these for dropped
 * operations and, on Ice Lake, for clears. Each correction is one point here.
 */
static int raw_percent(const struct code_range *range, enum share share)
{
	int dropped = slots_per_cycle >= 5, cleared = slots_per_cycle == 5;

	switch (share) {
	case FRONTEND:
	case FETCH_LATENCY:
		return range->percent[share] + dropped;
	case BACKEND:
		return range->percent[share] - cleared;
	case BAD_SPECULATION:
		return range->percent[share] - dropped + cleared;
	default:
		return range->percent[share];
	}
}

static unsigned int rate_in(const struct code_range *range, struct event event);

/* The rate at which Intel's formulas give the range's shares, or -1 if they do not use the event.
 */
static int intel_rate(const struct code_range *range, u64 config)
{
	/* One percent, of the cycles and of the slots. */
	const int cycles = KILOCYCLE / 100, slots = cycles * slots_per_cycle;
	const u8 *percent = range->percent;
	const int issued = slots * (percent[RETIRING] + percent[BAD_SPECULATION] - 1);

	switch (config) {
	case CYCLES:
		return KILOCYCLE;
	case REF_CYCLES:
	case 0x13c:
		return KILOCYCLE * 2 / 3;
	case SLOTS:
	case 0x1a4:
		return 100 * slots;
	case 0x2c2: /* uops_retired.slots */
		return slots * percent[RETIRING];
	case 0x4a4: /* topdown.bad_spec_slots */
		return slots * raw_percent(range, BAD_SPECULATION);
	case 0x19c: /* idq_uops_not_delivered.core */
		return slots * raw_percent(range, FRONTEND);
	case 0x2a4: /* topdown.backend_bound_slots */
		return slots * raw_percent(range, BACKEND);
	case 0x1c2: /* uops_retired.heavy */
		return slots * percent[HEAVY];
	case 0x8a4: /* topdown.br_mispredict_slots */
		return slots * percent[MISPREDICTS];
	case 0x10a4: /* topdown.memory_bound_slots */
		return slots * percent[MEMORY];
	case 0x400019c: /* idq_uops_not_delivered.cycles_0_uops_deliv.core, for each width */
	case 0x500019c:
	case 0x600019c:
		return cycles * raw_percent(range, FETCH_LATENCY);
	case 0x100d: /* int_misc.uop_dropping */
	case 0x10ad:
		return slots;
	case 0x10d: /* int_misc.recovery_cycles and clears_count */
	case 0x104010d:
	case 0x40a6: /* exe_activity.bound_on_stores and 1_ports_util */
	case 0x20040a6:
	case 0x2a6:
		return cycles;
	case 0x10e: /* uops_issued.any */
		return issued;
	case 0xc5: /* br_misp_retired.all_branches */
		return percent[MISPREDICTS];
	case 0x10401c3: /* machine_clears.count */
		return percent[BAD_SPECULATION] - percent[MISPREDICTS];
	case 0x140014a3: /* cycle_activity.stalls_mem_any */
		return cycles * (percent[MEMORY] - 1);
	case 0x40004a3: /* cycle_activity.stalls_total */
		return max(0, cycles * (percent[BACKEND] - 2) - percent[RETIRING]);
	case 0x4a6: /* exe_activity.2_ports_util */
	case 0x156: /* uops_decoded.dec0, without and with a counter mask */
	case 0x1000156:
		return 100;
	case 0x479: /* idq.mite_uops */
		return KILOCYCLE;
	case 0x3079: /* idq.ms_uops */
		return DIV_ROUND_CLOSEST(issued * percent[HEAVY], percent[RETIRING]);
	case 0x4c2: /* uops_retired.macro_fused */
		return max(0, (int)rate_in(range, (struct event){INSTRUCTIONS}) -
				      slots * (percent[RETIRING] - percent[HEAVY]));
	default:
		return -1;
	}
}

static int amd_rate(const struct code_range *range, u64 config)
{
	if (config == 0xa9) /* stalled-cycles-frontend */
		return KILOCYCLE / 100 * range->percent[FRONTEND];
	return config == AMD_CYCLES ? KILOCYCLE : -1;
}

static unsigned int rate_in(const struct code_range *range, struct event event)
{
	u64 mixed = (event.config + 31 * event.extra + ((u64)range->seed << 40)) * GOLDEN_RATIO_64;
	unsigned int i;
	int rate;

	for (i = 0; i < range->given; i++)
		if (range->configs[i] == event.config)
			return range->rates[i];
	rate = amd ? amd_rate(range, event.config) : intel_rate(range, event.config);
	return rate >= 0 ? rate : 50 + hash_64(mixed ^ mixed >> 32, 32) % 151;
}

static bool parse_shares(u8 *percent, const char *text)
{
	int values[1 + SHARES], sum = 0, i;

	if (*get_options(text, ARRAY_SIZE(values), values) || values[0] != SHARES)
		return false;
	for (i = 0; i < SHARES; i++) {
		if (values[1 + i] < 1 || values[1 + i] > (i < CAUSES ? 100 : percent[i - CAUSES]))
			return false;
		percent[i] = values[1 + i];
		sum += i < CAUSES ? percent[i] : 0;
	}
	return sum == 100;
}

static bool parse_setting(struct code_range *range, char *value)
{
	const char *name = strsep(&value, "=");
	unsigned int i = range->given;

	if (value && !strcmp(name, "topdown"))
		return parse_shares(range->percent, value);
	if (!value || i == MAX_GIVEN)
		return false;
	range->given++;
	range->configs[i] = INSTRUCTIONS;
	return (!strcmp(name, "instructions") || !kstrtou64(name, 16, &range->configs[i])) &&
	       !kstrtouint(value, 10, &range->rates[i]) && range->rates[i] <= MAX_RATE;
}

static bool parse_range(struct code *code, char *line)
{
	struct code_range *range = &code->ranges[code->count];
	char *word;
	int length;

	if (code->count == ARRAY_SIZE(code->ranges))
		return false;
	*range = (struct code_range){.percent = {40, 7, 20, 33, 13, 4, 12, 24}};
	if (sscanf(line, "%31s %lx %lx %u%n", range->name, &range->start, &range->end, &range->seed,
		   &length) != 4)
		return false;
	for (line += length; (word = strsep(&line, " "));)
		if (*word && !parse_setting(range, word))
			return false;
	code->count++;
	return true;
}

/* Returns ranges for the caller to free, or NULL if a line is wrong. */
static struct code *code_parse(char *text)
{
	struct code *code = kzalloc(sizeof(*code), GFP_KERNEL);
	char kernel[] = "[kernel] 0 0 0 instructions=800", user[] = "[user] 0 0 0 instructions=800";
	bool right = code && parse_range(code, kernel) && parse_range(code, user);
	char *line;

	while (right && (line = strsep(&text, "\n")))
		right = !*line || parse_range(code, line);
	if (right)
		return code;
	kfree(code);
	return NULL;
}

static void show_rate(struct seq_file *out, const struct code_range *range, unsigned int rate)
{
	seq_printf(out, " %u %llu\n", rate, rate * range->cycles / KILOCYCLE);
}

/* A share is shown as the cycles that its slots would fill. */
static void show_shares(struct seq_file *out, const struct code_range *range)
{
	static const char *const names[CAUSES][3] = {
		{"retiring", "heavy_operations", "light_operations"},
		{"bad_speculation", "branch_mispredicts", "machine_clears"},
		{"frontend_bound", "fetch_latency", "fetch_bandwidth"},
		{"backend_bound", "memory_bound", "core_bound"}};
	unsigned int cause, i;

	for (cause = 0; cause < CAUSES; cause++) {
		unsigned int whole = range->percent[cause], part = range->percent[CAUSES + cause];
		const unsigned int percent[] = {whole, part, whole - part};

		for (i = 0; i < ARRAY_SIZE(percent); i++) {
			seq_printf(out, "%s - tma_%s", range->name, names[cause][i]);
			show_rate(out, range, KILOCYCLE / 100 * percent[i]);
		}
	}
}

#endif
