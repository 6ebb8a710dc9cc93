/*
 * power-oracle INDEX GROUPS: holds the POWER model to the running kernel, over the codes of libpfm4
 * and of the vendor table, which often differ. The planner may not ask the kernel, and the kernel
 * is asked here without the planner's help.
 */
#include "arch/models.h"
#include "base/number.h"
#include "base/text.h"
#include "pmu/libpfm.h"
#include "pmu/parse.h"
#include "pmu/published.h"
#include "tests/support/oracle.h"
#include "tests/support/random.h"

enum {
	LARGEST = 7, /* one more than there are PMCs */
	PMC_FIELD = 0xf0000,
	PMC4 = 0x40000,
};

struct oracle {
	const struct pmu *pmu;
	bool power9;
	bool per_task;
	struct event_list published, generic;
	struct random random;
	size_t accepted, refused, companions, recoded, differences;
};

static struct perf_site site_of(const struct oracle *oracle)
{
	return oracle->per_task ? (struct perf_site){.pid = 0, .cpu = -1}
				: (struct perf_site){.pid = -1, .cpu = 0};
}

/* POWER9's L2/L3 events must open first: 0 for those on PMC4, 1 for the others, 2 for the rest. */
static int rank_of(const struct oracle *oracle, const struct event *event)
{
	const uint64_t unit = event->config[0] >> 12 & 0xf;

	if (!oracle->power9 || event->type != PERF_TYPE_RAW || unit < 6 || unit > 9)
		return 2;
	return (event->config[0] & PMC_FIELD) != PMC4;
}

static bool kernel_takes(const struct oracle *oracle, const struct event_list *list, bool helped)
{
	const struct event *events[LARGEST + 1];
	struct event companion;
	size_t count = 0;

	for (int rank = 0; rank <= 2; rank++) {
		vec_each(event, list) {
			if (event->added || rank_of(oracle, event) != rank)
				continue;
			if (helped && rank == 1 && !count) {
				companion = *event;
				companion.config[0] = PMC4 | (event->config[0] & 0xf0ff);
				events[count++] = &companion;
			}
			events[count++] = event;
		}
	}
	return oracle_runs(site_of(oracle), events, count);
}

static const struct event *any_of(struct oracle *oracle, const struct event_list *list)
{
	return &list->at[random_below(&oracle->random, list->len)];
}

/* Even draws would seldom meet the events with alternatives, or two of one cache group. */
static struct event draw(struct oracle *oracle, const struct event_list *so_far)
{
	struct random *random = &oracle->random;
	const size_t way = random_below(random, 10);
	const struct event *drawn = any_of(oracle, way < 3 ? &oracle->generic : &oracle->published);

	for (size_t tries = 0; way == 3 && so_far->len && tries < 500; tries++) {
		drawn = any_of(oracle, &oracle->published);
		if ((drawn->config[0] & 0xf0ff) == (so_far->at[0].config[0] & 0xf0ff))
			break;
	}

	struct event event = event_copy(drawn);

	/* Few published events set a qualifier, sample mode or threshold, but users may. */
	if (way == 4) {
		for (int flips = 0; flips < 3; flips++)
			event.config[0] ^= UINT64_C(1) << (20 + random_below(random, 32));
		event.config[0] ^= random_below(random, 3) << 8;
		event.config[1] = random_below(random, 3) * 511 + random_below(random, 2);
	}
	event.group = 1;
	return event;
}

static void draw_group(struct oracle *oracle, struct event_list *list)
{
	const size_t size = 2 + random_below(&oracle->random, 3) + random_below(&oracle->random, 4);

	while (list->len < size)
		oracle_add_once(list, draw(oracle, list));
}

static struct error *plan(const struct oracle *oracle, const struct event_list *list,
			  struct schedule *schedule)
{
	const struct schedule_request target = {.scope = oracle->per_task ? SCOPE_TASKS
									  : SCOPE_CPUS};

	return schedule_make(list, &target, schedule);
}

static void compare_one(struct oracle *oracle)
{
	scoped(event_list_free) struct event_list list = {0};
	scoped(schedule_free) struct schedule schedule = {0};

	draw_group(oracle, &list);

	const bool accepted =
		!error_discard(plan(oracle, &list, &schedule)) && oracle_counts_all(&schedule);
	size_t recoded = 0;
	bool agreed;

	vec_each(event, &schedule.events)
		recoded += event->equivalents.len;

	const bool helped = schedule.list.len > list.len + recoded;

	/* The planner adds a companion, or changes a code, only where the kernel needs it to. */
	if (accepted)
		agreed = schedule.groups.len == 1 &&
			 oracle_group_runs(site_of(oracle), &schedule, schedule.groups.at) &&
			 (!helped || !kernel_takes(oracle, &list, false)) &&
			 (!recoded || !kernel_takes(oracle, &list, true));
	else
		agreed = !kernel_takes(oracle, &list, true);
	++*(accepted ? &oracle->accepted : &oracle->refused);
	oracle->companions += helped;
	oracle->recoded += recoded > 0;
	if (agreed)
		return;
	oracle->differences++;
	oracle_print_difference(&list, accepted);
}

static void report(struct oracle oracle, uint64_t groups)
{
	scoped(event_list_free) struct event_list list = {0};
	scoped(schedule_free) struct schedule schedule = {0};
	size_t ran = 0;

	for (uint64_t i = 0; i < groups; i++)
		compare_one(&oracle);
	vec_each(event, &oracle.published)
		vec_push(&list, event_copy(event));
	oracle_check(plan(&oracle, &list, &schedule));
	vec_each(group, &schedule.groups)
		ran += oracle_group_runs(site_of(&oracle), &schedule, group);
	printf("{\"per_task\":%d,\"accepted\":%zu,\"refused\":%zu,\"companions\":%zu,"
	       "\"recoded\":%zu,\"differences\":%zu,",
	       oracle.per_task, oracle.accepted, oracle.refused, oracle.companions, oracle.recoded,
	       oracle.differences);
	printf("\"events\":%zu,\"buckets\":%zu,\"bound\":%zu,\"groups\":%zu,\"ran\":%zu}\n",
	       oracle.published.len, schedule.pmus.at[0].buckets.len,
	       schedule.pmus.at[0].lower_bound, schedule.groups.len, ran);
}

/* One that the model refuses even alone stays out, provided that the kernel refuses it too. */
static void add_published(struct oracle *oracle, const struct event *event)
{
	struct demand demand;

	if (!error_discard(model_demand(model_find(oracle->pmu), event, false, &demand)))
		vec_push(&oracle->published, event_copy(event));
	else if (oracle_runs(site_of(oracle), &event, 1))
		oracle_check(error_new(ERROR_INPUT, "the kernel takes %s, and the model does not",
				       event->name));
}

static void add_table(struct oracle *oracle)
{
	const struct vendor_table *table = pmu_table(oracle->pmu);
	const struct vendor_range all =
		table ? vendor_events(table, NULL) : (struct vendor_range){0};

	for (size_t i = all.first; i < all.end; i++) {
		const struct vendor_event entry = vendor_event_at(table, i);
		struct event event = {
			.name = (char *)entry.name, .pmu = oracle->pmu, .type = PERF_TYPE_RAW};
		const char *code = text_after(entry.terms ?: "", "event=");

		if (code && number_parse(code, &event.config[0]))
			add_published(oracle, &event);
	}
}

int main(int argc, char **argv)
{
	scoped(catalog_freep) struct catalog *catalog = catalog_new(NULL, model_specs);
	scoped(libpfm_events_free) struct libpfm_events vendor = {0};
	struct oracle oracle = {.random = random_seeded(1)};
	uint64_t groups = 0;

	if (argc != 3 || !number_parse(argv[2], &groups))
		oracle_check(error_new(ERROR_INPUT, "usage: power-oracle INDEX GROUPS"));
	vendor_use(argv[1]);
	oracle_check(events_parse_text(
		catalog,
		"cycles,instructions,branches,branch-misses,cache-references,cache-"
		"misses,L1-dcache-loads,L1-dcache-load-misses,L1-icache-loads,LLC-"
		"loads,dTLB-load-misses,iTLB-load-misses,r1e,r2,r600f4,r500fa,"
		"r200f4,r400fa,r200f2,r300f2,r3e054,r400f0,r20036,r40036",
		&oracle.generic));
	oracle.pmu = oracle.generic.at[0].pmu;
	libpfm_list(NULL, &vendor);
	if (!model_find(oracle.pmu) || !vendor.len)
		oracle_check(error_new(ERROR_UNSUPPORTED, "this needs a POWER core and libpfm4"));
	oracle.power9 = model_find(oracle.pmu)->companion != NULL;
	vec_each(each, &vendor)
		add_published(&oracle,
			      &(struct event){.name = each->name,
					      .pmu = oracle.pmu,
					      .type = PERF_TYPE_RAW,
					      .config = {each->config[0], each->config[1]}});
	add_table(&oracle);
	report(oracle, groups);
	oracle.per_task = true;
	report(oracle, groups);
	event_list_free(&oracle.published);
	event_list_free(&oracle.generic);
	return 0;
}
