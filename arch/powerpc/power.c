/* What Linux's drivers accept, as pmutool-planner(7) sets it out. */
#include "arch/powerpc/power.h"

#include <inttypes.h>

enum {
	FIELD_L1_QUALIFIER,
	FIELD_SAMPLE_MODE,
	FIELD_THRESHOLD,
	FIELD_FABRIC_MATCH,
	FIELD_CACHE_GROUP,
	FIELD_RADIX_SCOPE,
};

enum {
	PMC_SHIFT = 16,
	ANY_PMC = 0xf, /* PMC1-4, as counter bits */
	PMC_FIELD = 0xf << PMC_SHIFT,
	COMPANION_PMC = 4,
	CYCLES = 0x1e,
	INSTRUCTIONS = 0x2,
	RUN_INSTRUCTIONS = 0x500fa,
	RUN_CYCLES = 0x600f4,
	/* As the ISA defines them for PMC1-4. */
	ISA_CYCLES = 0x100f0,
	ISA_RUN_CYCLES = 0x200f4,
	ISA_RUN_INSTRUCTIONS = 0x400fa,
};

/* Linux's own bits, above the hardware's: a branch filter, then branch history and EBB. */
#define FILTER_BITS (UINT64_C(3) << 60)
#define EBB_BITS (UINT64_C(3) << 62)

const char *const power_pmcs[] = {"PMC1", "PMC2", "PMC3", "PMC4", "PMC5", "PMC6", NULL};

#define POWER_RULES(cache_field) \
	{ \
		.counters = power_pmcs, .fields = {"L1 qualifier", "sample mode", "threshold", \
						   "fabric match", cache_field,   "radix scope"}, \
		.companion_counter = COMPANION_PMC - 1, .companion_field = FIELD_CACHE_GROUP, \
	}

const struct rules power_rules = POWER_RULES("cache group");
const struct rules power10_rules = POWER_RULES("L2/L3 select");

static uint32_t bits(uint64_t code, unsigned int low, unsigned int high)
{
	return (uint32_t)(code >> low) & ((1U << (high - low + 1)) - 1);
}

static uint32_t pmc_of(uint64_t code)
{
	return bits(code, PMC_SHIFT, 19);
}

static bool is_l2_l3(uint64_t code)
{
	return bits(code, 12, 15) >= 6 && bits(code, 12, 15) <= 9;
}

/* On POWER8, these two events use the threshold's start and stop bits as a value to match. */
static bool is_fabric_match(const struct power_chip *chip, uint64_t code)
{
	return chip->generation == 8 &&
	       ((code & 0xff0fe) == 0x30056 || (code & 0xff0fe) == 0x4f052);
}

static bool sets_threshold(const struct power_chip *chip, uint64_t code)
{
	return chip->generation == 8 ? !is_fabric_match(chip, code) : bits(code, 29, 31) != 0;
}

/* POWER10 rounds its compare value to 8 bits times a power of 4; only what is left must agree. */
static uint32_t rounded_compare(uint64_t value)
{
	const uint64_t most = 0xff << 10;
	uint32_t exponent = 0;

	for (value = value < most ? value : most; value > 0xff; value >>= 2)
		exponent++;
	return exponent << 8 | (uint32_t)value;
}

static struct encoding encode(const struct power_chip *chip, uint64_t code, uint64_t config1)
{
	const unsigned int generation = chip->generation;
	struct encoding encoding = {.counters = pmc_of(code) ? 1U << (pmc_of(code) - 1) : ANY_PMC};
	uint32_t *fields = encoding.fields;

	if (pmc_of(code) > 4)
		return encoding;
	if (!is_l2_l3(code) && (generation > 8 || bits(code, 22, 22)))
		fields[FIELD_L1_QUALIFIER] = rules_value(bits(code, 20, 21));
	if (is_l2_l3(code) && generation == 9)
		fields[FIELD_CACHE_GROUP] = rules_value(bits(code, 0, 7));
	if (bits(code, 12, 15) == 6 && generation == 10)
		fields[FIELD_CACHE_GROUP] = rules_value(bits(code, 40, 44));
	if (generation == 10)
		fields[FIELD_RADIX_SCOPE] = rules_value(bits(code, 9, 9));
	if (bits(code, 8, 8))
		fields[FIELD_SAMPLE_MODE] = rules_value(bits(code, 24, 28));
	if (is_fabric_match(chip, code))
		fields[FIELD_FABRIC_MATCH] = rules_value(bits(code, 32, 39));
	if (sets_threshold(chip, code)) {
		const uint32_t compare =
			generation == 10 ? rounded_compare(config1) : bits(code, 40, 49);

		fields[FIELD_THRESHOLD] = rules_value(compare << 11 | bits(code, 29, 39));
	}
	return encoding;
}

/* Why the kernel would refuse the code even by itself, or NULL. */
static const char *fault_in(const struct power_chip *chip, uint64_t code)
{
	const uint64_t bare = code & ~FILTER_BITS;

	if (code & EBB_BITS)
		return "sets bit 62 or 63, which only 'pmutool ebb-run' may do";
	if (bare & ~chip->code_bits)
		return "sets a bit that belongs to no field";
	if (pmc_of(code) > 6)
		return "names a PMC above 6 in bits 16-19";
	if (pmc_of(code) > 4 && bare != RUN_INSTRUCTIONS && bare != RUN_CYCLES)
		return "is on PMC5 or PMC6, which take only 0x500fa and 0x600f4";
	if (chip->reserved_sample_modes >> bits(code, 24, 28) & 1)
		return "has a reserved sample_mode";
	if (chip->generation > 8 && !chip->architected &&
	    (bits(code, 32, 35) == 0xf || bits(code, 36, 39) == 0xf))
		return "has a thresh_start or thresh_stop of 15, which is reserved";
	if (chip->generation < 10 && sets_threshold(chip, code) && bits(code, 47, 49) &&
	    !bits(code, 45, 46))
		return "has a thresh_cmp with an exponent but neither top bit of the mantissa";
	return NULL;
}

static struct error *find_code(const struct model *model, const struct event *event, uint64_t *code)
{
	const struct power_chip *chip = model->data;

	*code = event->config[0];
	if (event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE) {
		const struct power_generic *generic = chip->generics;

		while (generic->code && (generic->type != event->type || generic->config != *code))
			generic++;
		*code = generic->code;
		if (!generic->code)
			return error_hint(error_new(ERROR_UNSUPPORTED, "%s has no such event",
						    model->spec.title),
					  "'pmutool list --model %s' shows those that it has",
					  model->spec.model);
	}

	/* A tenth of the published events, so it is no mistake of the user's. */
	if (chip->generation == 8 && is_l2_l3(*code) && bits(*code, 20, 22))
		return error_hint(error_new(ERROR_UNSUPPORTED,
					    "only a hypervisor can set an L2/L3 event's cache_sel"),
				  "choose one whose cache_sel is 0");

	const char *fault = fault_in(chip, *code);

	if (!fault)
		return NULL;
	return error_hint(error_new(ERROR_INPUT, "%s refuses 0x%" PRIx64 ", which %s",
				    model->spec.title, *code, fault),
			  "check the code against the fields in 'pmutool list --model %s'",
			  model->spec.model);
}

/* The other of a pair that holds the code, or 0. */
static uint64_t synonym_of(const uint64_t (*pairs)[2], uint64_t code)
{
	for (; (*pairs)[0]; pairs++)
		if ((*pairs)[0] == code || (*pairs)[1] == code)
			return (*pairs)[(*pairs)[0] == code];
	return 0;
}

/* The codes that count one thing, with the one that was asked for first. */
struct power_codes {
	uint64_t at[RULES_ENCODINGS];
	uint32_t len;
	uint32_t automatic; /* the kernel tries this many by itself */
};

static void add_code(struct power_codes *codes, uint64_t code)
{
	for (size_t i = 0; i < codes->len; i++)
		if (codes->at[i] == code)
			return;
	if (codes->len < RULES_ENCODINGS)
		codes->at[codes->len++] = code;
}

/* The code, then those that the kernel may use in its place. */
static void add_alternatives(const struct power_chip *chip, uint64_t code, bool per_task,
			     struct power_codes *codes)
{
	/* A task is counted only while it runs, so for it these are the same. */
	static const uint64_t while_running[][2] = {
		{CYCLES, RUN_CYCLES}, {INSTRUCTIONS, RUN_INSTRUCTIONS}, {0}};
	const uint64_t synonym = synonym_of(chip->synonyms, code);
	const uint64_t running =
		synonym_of(while_running, code) ?: synonym_of(while_running, synonym);

	add_code(codes, code);
	if (synonym)
		add_code(codes, synonym);
	if (per_task && running)
		add_code(codes, running);
}

/* Cycles, instructions, and POWER10's data source events mean the same on each of PMC1-4. */
static bool suits_any_pmc(const struct power_chip *chip, uint64_t code)
{
	const uint32_t selector = bits(code, 0, 15);

	if (chip->architected)
		return false;
	return code == CYCLES || code == INSTRUCTIONS ||
	       (chip->generation == 10 &&
		(selector == 0xc040 || selector == 0xc142 || selector == 0xc144));
}

/* A code that the kernel would not think of, and that can go where this one cannot; or 0. */
static uint64_t equivalent_of(const struct power_chip *chip, uint64_t code, bool per_task)
{
	const uint64_t anywhere = code & ~(uint64_t)PMC_FIELD;

	if (!pmc_of(code) || pmc_of(code) > 4)
		return 0;
	if (suits_any_pmc(chip, anywhere))
		return anywhere;
	/* From POWER10 on, PMC5 and PMC6 also count while the CPU idles, and these two do not. */
	if (per_task && (code == ISA_RUN_CYCLES || code == ISA_RUN_INSTRUCTIONS))
		return code == ISA_RUN_CYCLES ? RUN_CYCLES : RUN_INSTRUCTIONS;
	return synonym_of(chip->equivalents, code);
}

static struct error *find_codes(const struct model *model, const struct event *event, bool per_task,
				struct power_codes *codes)
{
	const struct power_chip *chip = model->data;
	uint64_t code;

	TRY(find_code(model, event, &code));
	*codes = (struct power_codes){0};
	add_alternatives(chip, code, per_task, codes);
	codes->automatic = codes->len;
	code = equivalent_of(chip, code, per_task);
	if (code)
		add_alternatives(chip, code, per_task, codes);
	return NULL;
}

struct error *power_demand(const struct model *model, const struct event *event, bool per_task,
			   struct demand *demand)
{
	const struct power_chip *chip = model->data;
	struct power_codes codes;

	TRY(find_codes(model, event, per_task, &codes));
	demand->count = codes.len;
	demand->automatic = codes.automatic;
	for (size_t i = 0; i < codes.len; i++)
		demand->encodings[i] = encode(chip, codes.at[i], event->config[1]);
	/*
	 * PMC5 and PMC6 can count nothing else, so using them leaves PMC2 and PMC4 to other groups.
	 * The tables name the latter. Whoever types a raw code has chosen the PMC.
	 */
	if (event->vendor && (codes.at[0] == ISA_RUN_CYCLES || codes.at[0] == ISA_RUN_INSTRUCTIONS))
		demand->preferred = codes.len > 1 && pmc_of(codes.at[1]) > 4;
	if (chip->generation == 9 && is_l2_l3(codes.at[0]))
		demand->role =
			pmc_of(codes.at[0]) == COMPANION_PMC ? ROLE_COMPANION : ROLE_DEPENDANT;
	return NULL;
}

uint64_t power_recode(const struct model *model, const struct event *event, bool per_task,
		      size_t encoding)
{
	struct power_codes codes = {0};

	error_discard(find_codes(model, event, per_task, &codes));
	return codes.at[encoding];
}

bool power_is_cycles(uint64_t code)
{
	return (code & ~(uint64_t)PMC_FIELD) == CYCLES || code == ISA_CYCLES ||
	       code == ISA_RUN_CYCLES || code == RUN_CYCLES;
}

/* The same unit and selector on PMC4, without the mark or anything else that must agree. */
uint64_t power_companion(const struct event *event)
{
	return COMPANION_PMC << PMC_SHIFT | (event->config[0] & 0xfcff);
}

/* An EBB event has no alternatives once it is open, so the choice among them is made here. */
static struct error *ebb_demand(const struct model *model, const struct event *event, bool low,
				struct demand *demand)
{
	if (model_find(event->pmu) != model || !model || model->demand != power_demand)
		return error_hint(error_new(ERROR_UNSUPPORTED,
					    "%s is not an event of a POWER core from POWER8 on",
					    event->name),
				  "choose a core event, or another back end");

	struct error *error = model_demand(model, event, true, demand);

	if (error)
		return error_context(error, "%s", event->name);
	for (size_t i = 0; i < demand->count; i++) {
		const struct power_chip *chip = model->data;

		if (low)
			demand->encodings[i].counters &= ANY_PMC;
		/* The kernel would try 0x1e and 0x2, whose meaning the ISA does not promise. */
		if (i && chip->architected && !pmc_of(power_recode(model, event, true, i)))
			demand->encodings[i].counters = 0;
	}
	return NULL;
}

static struct error *assign_pmcs(const struct event *events, size_t count, bool low_lead,
				 uint64_t *codes)
{
	const struct model *model = count ? model_find(events[0].pmu) : NULL;
	struct demand demands[ARRAY_LEN(power_pmcs)];
	const struct demand *pointers[ARRAY_LEN(demands)];
	struct seating seating;

	/* One at a time, as the kernel takes them. The seventh at the latest does not fit. */
	for (size_t i = 0; i < count; i++) {
		TRY(ebb_demand(model, &events[i], i == 0 && low_lead, &demands[i]));
		pointers[i] = &demands[i];
		if (!rules_seat(model->rules, pointers, i + 1, &seating)) {
			scoped(freep) char *resource = rules_blame(model->rules, pointers, i + 1);

			return error_hint(
				error_new(ERROR_INPUT,
					  "%s cannot count beside the events before it: %s",
					  events[i].name, resource),
				"'pmutool conflicts --per-task' shows which fit together");
		}
		if (seating.adds_companion)
			return error_hint(
				error_new(ERROR_INPUT,
					  "%s counts only beside a matching event on PMC4",
					  events[i].name),
				"put r%" PRIx64 " before it", power_companion(&events[i]));
	}
	rules_prefer(model ? model->rules : NULL, pointers, count, &seating);
	for (size_t i = 0; i < count; i++)
		codes[i] = power_recode(model, &events[i], true, seating.encoding[i]) |
			   (seating.counter[i] + UINT64_C(1)) << PMC_SHIFT;
	return NULL;
}

struct error *model_assign_pmcs(const struct event *events, size_t count, uint64_t *codes)
{
	return error_discard(assign_pmcs(events, count, true, codes))
		       ? assign_pmcs(events, count, false, codes)
		       : NULL;
}
