/*
 * x86-oracle INDEX SEED GROUPS: holds the Intel and AMD models to the running kernel, over the
 * events of that index of the vendor tables. The random groups are shared among the core PMUs. It
 * then plans all of the events at once, tries each bucket, and prints a line of JSON for each PMU.
 */
#include "arch/models.h"
#include "base/number.h"
#include "base/text.h"
#include "pmu/generic.h"
#include "pmu/parse.h"
#include "pmu/published.h"
#include "tests/support/oracle.h"
#include "tests/support/random.h"

enum {
	SLOTS = 0x400,
	CMASK_SHIFT = 24,
};

struct oracle {
	const struct pmu *pmu;
	struct perf_site site;
	bool has_slots;
	/* `scarce` repeats those that need a register or a pair, which even draws would seldom
	 * meet. */
	struct event_list published, common, scarce;
	struct random random;
	size_t accepted, refused, companions, differences;
};

static void oracle_free(struct oracle *oracle)
{
	event_list_free(&oracle->published);
	event_list_free(&oracle->common);
	event_list_free(&oracle->scarce);
}

/* 0 for slots, 1 for a top-down fraction, and 2 for the rest. */
static int rank_of(const struct oracle *oracle, const struct event *event)
{
	if (!oracle->has_slots || event->type != oracle->pmu->type)
		return 2;
	return event->config[0] == SLOTS ? 0 : (event->config[0] & 0xf8ff) == 0x8000 ? 1 : 2;
}

/* With slots in front if the events have it, or need it. */
static bool kernel_takes(const struct oracle *oracle, const struct event_list *list)
{
	const struct event slots = {
		.pmu = oracle->pmu, .type = oracle->pmu->type, .config = {SLOTS}};
	const struct event *events[ORACLE_MOST];
	size_t count = 0;

	for (int rank = 0; rank <= 2; rank++) {
		vec_each(event, list) {
			if (rank_of(oracle, event) != rank)
				continue;
			if (rank == 1 && !count)
				events[count++] = &slots;
			events[count++] = event;
		}
	}
	return oracle_runs(oracle->site, events, count);
}

static struct event draw(struct oracle *oracle)
{
	struct random *random = &oracle->random;
	const size_t way = random_below(random, 20);
	const struct event_list *from = way < 6    ? &oracle->common
					: way < 10 ? &oracle->scarce
						   : &oracle->published;
	const struct event *drawn = &from->at[random_below(random, from->len)];
	struct event event = {.name = xstrdup("drawn"),
			      .pmu = oracle->pmu,
			      .type = drawn->type,
			      .config = {drawn->config[0], drawn->config[1]},
			      .group = 1};

	/* Users also type codes that no table has, and filters that keep an event off a fixed
	 * counter. */
	if (way == 0 && event.type == oracle->pmu->type && rank_of(oracle, &event) == 2)
		event.config[0] |= 1 << CMASK_SHIFT;
	if (way == 10 && !event.config[1])
		event.config[0] = (event.config[0] & 0x7f00) | (1 + random_below(random, 0xfe));
	return event;
}

static void draw_group(struct oracle *oracle, struct event_list *list)
{
	const size_t size = 2 + random_below(&oracle->random, 5) + random_below(&oracle->random, 7);

	while (list->len < size)
		oracle_add_once(list, draw(oracle));
}

static struct error *plan(const struct event_list *list, struct schedule *schedule)
{
	return schedule_make(list, &(struct schedule_request){.scope = SCOPE_CPUS}, schedule);
}

static void compare_one(struct oracle *oracle)
{
	scoped(event_list_free) struct event_list list = {0};
	scoped(schedule_free) struct schedule schedule = {0};

	draw_group(oracle, &list);

	const bool accepted =
		!error_discard(plan(&list, &schedule)) && oracle_counts_all(&schedule);
	const bool agreed =
		accepted ? schedule.groups.len == 1 &&
				   oracle_group_runs(oracle->site, &schedule, schedule.groups.at)
			 : !kernel_takes(oracle, &list);

	++*(accepted ? &oracle->accepted : &oracle->refused);
	oracle->companions += schedule.list.len > list.len;
	oracle->differences += !agreed;
	if (!agreed)
		oracle_print_difference(&list, accepted);
}

/* One that the model refuses even alone stays out, provided that the kernel refuses it too. */
static void add_event(struct oracle *oracle, struct catalog *catalog, const char *name,
		      struct event_list *list)
{
	scoped(freep) char *text = xasprintf("%s/%s/", oracle->pmu->name, name);
	scoped(event_list_free) struct event_list parsed = {0};
	struct demand demand;

	oracle_check(events_parse_text(catalog, text, &parsed));

	const struct event *event = parsed.at;

	if (error_discard(model_demand(model_find(oracle->pmu), event, false, &demand))) {
		if (kernel_takes(oracle, &parsed))
			oracle_check(error_new(ERROR_INPUT, "only the kernel takes %s", text));
		return;
	}
	vec_push(list, event_copy(event));
	if (demand.pooled || demand.extra_counters || event->config[1])
		vec_push(&oracle->scarce, event_copy(event));
}

static void gather(struct oracle *oracle, struct catalog *catalog)
{
	const struct vendor_table *table = pmu_table(oracle->pmu);
	scoped(strings_free) struct strings names = {0};

	if (!table || !model_find(oracle->pmu))
		oracle_check(error_new(ERROR_UNSUPPORTED, "this needs a model and a vendor table"));
	oracle_check(pmu_load((struct pmu *)oracle->pmu));
	oracle->has_slots = pmu_find_sysfs_event(oracle->pmu, "slots");
	generic_cache_names(&names);
	for (const struct generic *each = generics; each->type == PERF_TYPE_HARDWARE; each++)
		strings_add(&names, "%s", each->name);
	vec_each(event, &oracle->pmu->events)
		strings_add(&names, "%s", event->name);
	vec_each(name, &names)
		add_event(oracle, catalog, *name, &oracle->common);

	const struct vendor_range all = vendor_events(table, NULL);

	for (size_t i = all.first; i < all.end; i++) {
		const struct vendor_event entry = vendor_event_at(table, i);

		if (pmu_is_unit(oracle->pmu, table, entry.pmu, entry.compat))
			add_event(oracle, catalog, entry.name, &oracle->published);
	}
}

static void try_whole_plan(struct oracle *oracle)
{
	scoped(schedule_free) struct schedule schedule = {0};
	size_t ran = 0;

	vec_each(event, &oracle->common)
		vec_push(&oracle->published, event_copy(event));
	oracle_check(plan(&oracle->published, &schedule));
	vec_each(group, &schedule.groups)
		ran += oracle_group_runs(oracle->site, &schedule, group);
	printf(",\"buckets\":%zu,\"bound\":%zu,\"groups\":%zu,\"ran\":%zu",
	       schedule.pmus.at[0].buckets.len, schedule.pmus.at[0].lower_bound,
	       schedule.groups.len, ran);
}

static void report(struct oracle *oracle, uint64_t groups)
{
	scoped(perf_group_close) struct perf_group anchor = {0};
	union event_attr idle = event_attr(oracle->published.at, 0);

	/* While one event stays open, the driver need not set itself up again for each group. */
	idle.attr.disabled = true;
	perf_group_add(&anchor, &idle, oracle->site);
	for (uint64_t i = 0; i < groups; i++)
		compare_one(oracle);
	printf("{\"pmu\":\"%s\",\"events\":%zu,\"accepted\":%zu,\"refused\":%zu,\"companions\":%zu,"
	       "\"differences\":%zu",
	       oracle->pmu->name, oracle->published.len, oracle->accepted, oracle->refused,
	       oracle->companions, oracle->differences);
	try_whole_plan(oracle);
	puts("}");
}

int main(int argc, char **argv)
{
	scoped(catalog_freep) struct catalog *catalog = catalog_new(NULL, model_specs);
	scoped(pmu_list_free) struct pmu_list cores = {0};
	uint64_t seed = 0, groups = 0;

	if (argc != 4 || !number_parse(argv[2], &seed) || !number_parse(argv[3], &groups))
		oracle_check(error_new(ERROR_INPUT, "usage: x86-oracle INDEX SEED GROUPS"));
	vendor_use(argv[1]);
	oracle_check(catalog_cores(catalog, &cores));
	vec_each(pmu, &cores) {
		scoped(oracle_free) struct oracle oracle = {
			.pmu = *pmu,
			.site = {.pid = -1,
				 .cpu = (*pmu)->has_cpus ? cpuset_next(&(*pmu)->cpus, 0) : 0},
			.random = random_seeded((uint32_t)seed),
		};

		gather(&oracle, catalog);
		report(&oracle, groups / cores.len);
	}
	return 0;
}
