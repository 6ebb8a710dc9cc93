/* What an event takes of an Intel core's counters and registers. */
#include "arch/x86/intel.h"

#include "base/sysroot.h"
#include "base/text.h"

#include <inttypes.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
	CODE_BITS = 0xffff,
	SLOTS = 0x400,
	FIRST_FRACTION = 0x8000, /* the others follow, a unit mask apart */
	MOST_FRACTIONS = 8,
	FIELD_SLOTS_FILTER = INTEL_FRONTEND + 1,
};

/* edge, inv, cmask, in_tx and in_tx_cp, which no fixed counter has. */
#define FILTER_BITS UINT64_C(0x3ff840000)
#define IN_TX_CP (UINT64_C(1) << 33)
/* pc and any. */
#define OTHER_FLAG_BITS UINT64_C(0x280000)

const char *const intel_counters[] = {
	"fixed 0",    "fixed 1",    "fixed 2",    "fixed 3",    "top-down 0", "top-down 1",
	"top-down 2", "top-down 3", "top-down 4", "top-down 5", "top-down 6", "top-down 7",
	"counter 0",  "counter 1",  "counter 2",  "counter 3",  "counter 4",  "counter 5",
	"counter 6",  "counter 7",  NULL};

static char *list_bits(uint32_t bits)
{
	return cpuset_format(&(struct cpuset){{bits}});
}

/* "general 0-3", or "general 0-7 and fixed 0-1". */
static char *name_counters(uint32_t counters)
{
	scoped(freep) char *general = list_bits(counters / INTEL_COUNTER_0);
	scoped(freep) char *fixed = list_bits(counters % INTEL_FIRST_FRACTION);

	return xasprintf("general %s%s%s", general, *fixed ? " and fixed " : "", fixed);
}

const struct rules intel_rules = {
	.counters = intel_counters,
	.fields = {[INTEL_LOAD_LATENCY] = "the load-latency register",
		   [INTEL_FRONTEND] = "the front-end register",
		   [FIELD_SLOTS_FILTER] = "the modifiers of slots and its top-down events"},
	.companion_counter = __builtin_ctz(INTEL_FIXED_SLOTS),
	.companion_field = FIELD_SLOTS_FILTER,
	.pool = "off-core response registers",
	.pool_size = 2,
	.name_counters = name_counters,
};

static uint64_t slots_config(const struct event *dependant)
{
	(void)dependant;
	return SLOTS;
}

const struct companion intel_slots = {
	slots_config, "slots", "top-down events count only in a group that slots leads", true};

/* Sets the demand if the event is `slots` or one of that many fractions of it. */
static struct error *demand_topdown(const struct event *event, unsigned int fractions,
				    struct demand *demand)
{
	const uint64_t code = event->config[0] & CODE_BITS, fraction = (code - FIRST_FRACTION) >> 8;
	const union event_attr full = event_attr(event, -1);
	const struct perf_event_attr *attr = &full.attr;

	if (!fractions || event->type != event->pmu->type || code & 0xff ||
	    (code != SLOTS && fraction >= fractions))
		return NULL;
	if (event->config[0] & (FILTER_BITS | OTHER_FLAG_BITS) || event->config[1] ||
	    event->config[2])
		return error_hint(
			error_new(ERROR_INPUT, "slots and its top-down events take no filter"),
			"leave out every term but event and umask");
	demand->role = code == SLOTS ? ROLE_COMPANION : ROLE_DEPENDANT;
	demand->encodings[0].counters =
		code == SLOTS ? INTEL_FIXED_SLOTS : (uint32_t)INTEL_FIRST_FRACTION << fraction;
	/* The kernel would take any mixture, and count them all with their leader's. */
	demand->encodings[0].fields[FIELD_SLOTS_FILTER] =
		rules_value((unsigned int)(attr->exclude_user | attr->exclude_kernel << 1 |
					   attr->exclude_host << 2 | attr->exclude_guest << 3));
	return NULL;
}

static uint32_t counters_of(const struct intel_core *core, uint64_t config)
{
	for (const struct intel_code *each = core->fixed; each->code; each++)
		if ((config & (CODE_BITS | FILTER_BITS)) == each->code)
			return each->counters;
	for (const struct intel_code *each = core->codes; each->code; each++)
		if ((config & CODE_BITS) == each->code)
			return each->counters;
	for (const struct intel_range *range = core->ranges; range->first; range++)
		if ((uint8_t)config >= range->first && (uint8_t)config <= range->last)
			return range->counters;
	return INTEL_GENERAL;
}

static struct error *demand_register(const struct intel_core *core, const uint64_t config[2],
				     struct demand *demand)
{
	const struct intel_register *used = core->registers;

	while (used->code && used->code != (config[0] & CODE_BITS))
		used++;
	if (!used->code)
		return NULL;
	if (config[1] & ~used->bits)
		return error_hint(error_new(ERROR_UNSUPPORTED,
					    "its config1 sets 0x%" PRIx64 ", which Linux reserves",
					    config[1] & ~used->bits),
				  "keep within 0x%" PRIx64, used->bits);
	/* Under the two off-core codes, one value may take both registers. */
	if (used->kind == INTEL_OFFCORE)
		demand->pooled = (uint64_t)(used - core->registers + 1) << 56 | config[1];
	else
		demand->encodings[0].fields[used->kind] = rules_value(config[1]);
	return NULL;
}

struct error *intel_demand(const struct model *model, const struct event *event, bool per_task,
			   struct demand *demand)
{
	const struct intel_core *core = ((const struct x86_processor *)model->data)->core;
	uint32_t *counters = &demand->encodings[0].counters;
	uint64_t config[2];

	(void)per_task;
	demand->count = 1;
	TRY(demand_topdown(event, core->fractions, demand));
	if (*counters)
		return NULL;
	TRY(x86_encode(model, event, config));
	*counters = counters_of(core, config[0]);
	if (config[0] & IN_TX_CP)
		*counters &= INTEL_COUNTER_0 << 2;
	if (!*counters)
		return error_hint(
			error_new(ERROR_UNSUPPORTED,
				  "in_tx_cp needs counter 2, which this event cannot use"),
			"leave that term out");
	return demand_register(core, config, demand);
}

/* sysfs does not say how many general counters there are, so only the processor itself can. */
static bool has_eight_counters(const struct pmu *pmu)
{
	unsigned int eax = 0;
#ifdef __x86_64__
	unsigned int unused;

	__get_cpuid(10, &eax, &unused, &unused, &unused);
#endif
	return !pmu->spec && sysroot_is_live() && (eax >> 8 & 0xff) >= 8;
}

/* The watchdog could use any counter that an event of cycles could, so it may as well have theirs.
 */
uint32_t intel_unavailable(const struct model *model, const struct pmu *pmu, const char **note)
{
	const struct intel_core *core = ((const struct x86_processor *)model->data)->core;
	const bool halved = core->halved_by_smt && !has_eight_counters(pmu);

	return (halved ? INTEL_GENERAL - INTEL_LOW_FOUR : core->lacking) |
	       (x86_has_watchdog(pmu, note) ? INTEL_FIXED_CYCLES : 0);
}

static bool has_slots(const struct model *model, const struct pmu *pmu)
{
	(void)model;
	return pmu->kind == PMU_CORE && !error_discard(pmu_load((struct pmu *)pmu)) &&
	       pmu_find_sysfs_event(pmu, "slots") && pmu_find_sysfs_event(pmu, "topdown-retiring");
}

/* Any other event may have more counters than a core does, which leaves the limit to the kernel. */
static struct error *demand_slots_only(const struct model *model, const struct event *event,
				       bool per_task, struct demand *demand)
{
	(void)model, (void)per_task;
	demand->count = 1;
	demand->encodings[0].counters = ~(INTEL_COUNTER_0 - 1U);
	return demand_topdown(event, MOST_FRACTIONS, demand);
}

const struct model intel_slots_model = {
	.rules = &intel_rules,
	.matches = has_slots,
	.demand = demand_slots_only,
	.companion = &intel_slots,
};
