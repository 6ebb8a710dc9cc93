#include "pmu/generic.h"

#include "base/text.h"

#define HARDWARE(id, text) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, text, TOOL_NONE
#define SOFTWARE(id, text) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, text, TOOL_NONE
#define TOOL(id, text) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, text, TOOL_##id

const struct generic generics[] = {
	{"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES, "core clock cycles")},
	{"instructions", NULL, HARDWARE(INSTRUCTIONS, "instructions completed")},
	{"cache-references", NULL,
	 HARDWARE(CACHE_REFERENCES, "accesses to a cache of the driver's choice")},
	{"cache-misses", NULL, HARDWARE(CACHE_MISSES, "misses in that cache")},
	{"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS, "branches completed")},
	{"branch-misses", NULL, HARDWARE(BRANCH_MISSES, "branches mispredicted")},
	{"bus-cycles", NULL, HARDWARE(BUS_CYCLES, "bus clock cycles")},
	{"stalled-cycles-frontend", "idle-cycles-frontend",
	 HARDWARE(STALLED_CYCLES_FRONTEND, "cycles waiting to issue")},
	{"stalled-cycles-backend", "idle-cycles-backend",
	 HARDWARE(STALLED_CYCLES_BACKEND, "cycles waiting to complete")},
	{"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES, "cycles at a fixed frequency")},
	{"cpu-clock", NULL, SOFTWARE(CPU_CLOCK, "time on a CPU, by the CPU's clock")},
	{"task-clock", NULL, SOFTWARE(TASK_CLOCK, "time on a CPU, by the task's clock")},
	{"page-faults", "faults", SOFTWARE(PAGE_FAULTS, "all page faults")},
	{"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES, "switches between tasks")},
	{"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS, "moves to another CPU")},
	{"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN, "page faults served from memory")},
	{"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ, "page faults that waited for I/O")},
	{"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS, "unaligned accesses fixed up")},
	{"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS, "instructions emulated")},
	{"dummy", NULL, SOFTWARE(DUMMY, "counts nothing")},
	{"bpf-output", NULL, SOFTWARE(BPF_OUTPUT, "records written by BPF programs")},
	{"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES, "switches between cgroups")},
	{"duration_time", NULL, TOOL(ELAPSED, "wall time of the run")},
	{"user_time", NULL, TOOL(USER, "the command's user time")},
	{"system_time", NULL, TOOL(SYSTEM, "the command's system time")},
	{0},
};

/* A cache event is CACHE[-OPERATION][-RESULT]. Each row is one value's spellings, usual first. */
enum {
	SPELLINGS = 5
};
typedef const char *const spellings[SPELLINGS];

static spellings caches[PERF_COUNT_HW_CACHE_MAX] = {
	[PERF_COUNT_HW_CACHE_L1D] = {"L1-dcache", "L1-data", "l1-d", "l1d"},
	[PERF_COUNT_HW_CACHE_L1I] = {"L1-icache", "L1-instruction", "l1-i", "l1i"},
	[PERF_COUNT_HW_CACHE_LL] = {"LLC", "L2"},
	[PERF_COUNT_HW_CACHE_DTLB] = {"dTLB", "data-TLB", "d-tlb"},
	[PERF_COUNT_HW_CACHE_ITLB] = {"iTLB", "instruction-TLB", "i-tlb"},
	[PERF_COUNT_HW_CACHE_BPU] = {"branch", "branches", "bpc", "bpu", "btb"},
	[PERF_COUNT_HW_CACHE_NODE] = {"node"},
};
static spellings operations[PERF_COUNT_HW_CACHE_OP_MAX] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = {"loads", "load", "read"},
	[PERF_COUNT_HW_CACHE_OP_WRITE] = {"stores", "store", "write"},
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"prefetches", "prefetch", "speculative-load",
					     "speculative-read"},
};
static spellings results[PERF_COUNT_HW_CACHE_RESULT_MAX] = {
	[PERF_COUNT_HW_CACHE_RESULT_ACCESS] = {"access", "ops", "reference", "refs"},
	[PERF_COUNT_HW_CACHE_RESULT_MISS] = {"misses", "miss"},
};

/* Takes one of the table's words, and the dash after it, from *text. */
static bool take_word(const char **text, spellings *table, size_t rows, uint64_t *row)
{
	for (size_t i = 0; i < rows * SPELLINGS; i++) {
		const char *word = table[i / SPELLINGS][i % SPELLINGS];
		scoped(freep) char *folded = word ? text_fold(word) : NULL;
		const char *rest = word ? text_after(*text, folded) : NULL;

		if (rest && (!*rest || (*rest == '-' && rest[1]))) {
			*text = rest + (*rest == '-');
			*row = i / SPELLINGS;
			return true;
		}
	}
	return false;
}

/* Instructions are never stored, and only their cache prefetches. */
static bool cache_can(uint64_t cache, uint64_t operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

static bool find_cache(const char *name, uint64_t *config)
{
	scoped(freep) char *folded = text_fold(name);
	const char *rest = folded;
	uint64_t cache = 0;
	uint64_t operation = PERF_COUNT_HW_CACHE_OP_READ;
	uint64_t result = PERF_COUNT_HW_CACHE_RESULT_ACCESS;

	if (!take_word(&rest, caches, ARRAY_LEN(caches), &cache))
		return false;

	const bool result_first = take_word(&rest, results, ARRAY_LEN(results), &result);

	take_word(&rest, operations, ARRAY_LEN(operations), &operation);
	if (!result_first)
		take_word(&rest, results, ARRAY_LEN(results), &result);
	*config = cache | operation << 8 | result << 16;
	return !*rest && cache_can(cache, operation);
}

bool generic_find(const char *name, struct generic *found)
{
	for (const struct generic *generic = generics; generic->name; generic++) {
		if (text_equal_fold(name, generic->name) ||
		    (generic->alias && text_equal_fold(name, generic->alias))) {
			*found = *generic;
			return true;
		}
	}
	*found = (struct generic){.type = PERF_TYPE_HW_CACHE};
	return find_cache(name, &found->config);
}

static char *cache_name(uint64_t cache, uint64_t operation, uint64_t result)
{
	if (cache >= ARRAY_LEN(caches) || operation >= ARRAY_LEN(operations) ||
	    result >= ARRAY_LEN(results) || !cache_can(cache, operation))
		return NULL;
	if (result == PERF_COUNT_HW_CACHE_RESULT_MISS)
		return xasprintf("%s-%s-misses", caches[cache][0], operations[operation][1]);
	return xasprintf("%s-%s", caches[cache][0], operations[operation][0]);
}

char *generic_name(uint32_t type, uint64_t config)
{
	if (type == PERF_TYPE_HW_CACHE)
		return cache_name(config & 0xff, config >> 8 & 0xff, config >> 16);
	for (const struct generic *generic = generics; generic->name; generic++) {
		if (generic->type == type && generic->config == config)
			return xstrdup(generic->name);
	}
	return NULL;
}

void generic_cache_names(struct strings *names)
{
	for (uint64_t cache = 0; cache < ARRAY_LEN(caches); cache++) {
		for (uint64_t i = 0; i < ARRAY_LEN(operations) * ARRAY_LEN(results); i++) {
			char *name =
				cache_name(cache, i / ARRAY_LEN(results), i % ARRAY_LEN(results));

			if (name)
				vec_push(names, name);
		}
	}
}
