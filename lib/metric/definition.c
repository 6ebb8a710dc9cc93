#include "metric/definition.h"

#include "base/embed.h"
#include "base/nearest.h"
#include "base/text.h"
#include "metric/metric.h"
#include "pmu/advice.h"
#include "pmu/cpuid.h"
#include "pmu/dialect.h"

EMBED(own_metrics, "lib/metric/own.json");
EMBED(slots_metrics, "lib/metric/slots.json");

struct error *metric_library_add(struct metric_library *library, const char *text)
{
	const char *equals = strchr(text, '=');
	const size_t len = strcspn(text, " =");

	if (!equals || !len || text + len + strspn(text + len, " ") != equals)
		return error_hint(
			error_new(ERROR_INPUT, "--metric takes NAME=EXPR, not '%s'", text),
			"write it as ipc=instructions/cycles, or name a metric with -M");
	if (library->len == METRICS_TYPED_MAX)
		return error_hint(error_new(ERROR_LIMIT, "there may be at most %d metrics",
					    METRICS_TYPED_MAX),
				  "put them in a table, and name its folder with --tables");

	const char *name = *vec_push(&library->texts, xstrndup(text, len));
	const char *formula = *vec_push(&library->texts, xstrdup(equals + 1));

	vec_each(other, library)
		if (text_equal(other->name, name))
			return error_hint(error_new(ERROR_INPUT, "two metrics are named %s", name),
					  "rename one");
	vec_push(library, {METRIC_TYPED, name, formula, "", "", "", "", "", "", "", .level = 0});
	return NULL;
}

/*
 * POWER9's remainder of the LSU's stalls must take every named part away from the whole, but its
 * table adds two of them. A table that has been mended is left alone.
 */
static const char *formula_of(const struct vendor_metric *entry)
{
	const char *formula = entry->formula ?: "";

	if (!text_equal(entry->name, "lsu_other_stall_cpi") ||
	    !strstr(formula, "+ emq_stall_cpi -"))
		return formula;
	return "lsu_stall_cpi - dcache_miss_stall_cpi - emq_stall_cpi - load_finish_stall_cpi - "
	       "lrq_stall_cpi - lsaq_stall_cpi - lsu_fin_stall_cpi - srq_stall_cpi - "
	       "store_finish_stall_cpi";
}

static void add_entries(struct metric_library *library, enum metric_source source,
			const struct vendor_metrics *entries)
{
	vec_each(entry, entries) {
		const struct metric_definition definition = {
			.source = source,
			.name = entry->name,
			.formula = formula_of(entry),
			.groups = entry->groups ?: "",
			.brief = entry->brief ?: "",
			.description = entry->description ?: "",
			.scale_unit = entry->scale_unit ?: "",
			.threshold = entry->threshold ?: "",
			.loose_groups = entry->no_group ?: "",
			.pmu = entry->pmu ?: "",
			.problem = entry->problem,
		};

		/* Some tables define a metric twice. */
		if (entry == entries->at || !text_equal(entry[-1].name, entry->name) ||
		    !text_equal(entry[-1].pmu ?: "", definition.pmu))
			vec_push(library, definition);
	}
}

/*
 * In own.json, Compat is a regular expression for the name of the processor's table. Of the entries
 * that remain with one name and Unit, add_entries() takes the first.
 */
static void keep_compatible(struct vendor_metrics *entries, const struct catalog *catalog)
{
	size_t kept = 0;

	vec_each(entry, entries) {
		bool fits = !entry->compat;

		vec_each(table, &catalog->tables)
			fits = fits ||
			       cpuid_regex_matches(entry->compat, vendor_table_name(*table));
		if (fits)
			entries->at[kept++] = *entry;
	}
	entries->len = kept;
}

static bool has_vendor_tree(const struct metric_library *library, const struct pmu *core)
{
	vec_each(definition, library)
		if (definition->source == METRIC_VENDOR &&
		    metric_groups_have(definition->groups, "TopdownL1") &&
		    (!*definition->pmu || text_equal(definition->pmu, core->name)))
			return true;
	return false;
}

/*
 * Linux names the top-down events of Intel's cores itself, so a core that is newer than the tables'
 * metrics still has the first one or two levels.
 */
static struct error *add_slots_tree(struct metric_library *library, struct catalog *catalog)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};

	TRY(catalog_cores(catalog, &cores));
	vec_each(core, &cores) {
		struct vendor_metrics entries = {0};
		size_t kept = 0;

		if (has_vendor_tree(library, *core) || error_discard(pmu_load(*core)) ||
		    !pmu_find_sysfs_event(*core, "topdown-be-bound"))
			continue;
		library->slots = library->slots ?: vendor_table_parse("slots.json", slots_metrics);
		vendor_metrics(library->slots, &entries);
		vec_each(entry, &entries) {
			entry->pmu = cores.len > 1 ? (*core)->name : NULL;
			if (metric_groups_have(entry->groups, "TopdownL1") ||
			    pmu_find_sysfs_event(*core, "topdown-mem-bound"))
				entries.at[kept++] = *entry;
		}
		entries.len = kept;
		add_entries(library, METRIC_OWN, &entries);
		vec_free(&entries);
	}
	return NULL;
}

static void add_own(struct metric_library *library, const struct catalog *catalog)
{
	struct vendor_metrics entries = {0};

	library->own = vendor_table_parse("own.json", own_metrics);
	vendor_metrics(library->own, &entries);
	keep_compatible(&entries, catalog);
	add_entries(library, METRIC_OWN, &entries);
	vec_free(&entries);
}

void metric_library_load_portable(struct metric_library *library)
{
	add_own(library, &(struct catalog){0});
}

struct error *metric_library_load(struct metric_library *library, struct catalog *catalog)
{
	struct vendor_metrics entries = {0};
	struct error *error = catalog_metrics(catalog, &entries);

	catalog_table_problems(catalog, &library->problems);
	if (!error && !catalog->tables.len)
		library->no_table = advice_on_tables(catalog);
	add_entries(library, METRIC_VENDOR, &entries);
	vec_free(&entries);
	add_own(library, catalog);
	return error ?: add_slots_tree(library, catalog);
}

void metric_library_free(struct metric_library *library)
{
	vec_free(library);
	strings_free(&library->texts);
	strings_free(&library->problems);
	free(library->no_table);
	vendor_table_freep(&library->own);
	vendor_table_freep(&library->slots);
}

/* A table's formula sees that table alone, and on a hybrid machine its own kind of core. */
const struct metric_definition *metric_library_find(const struct metric_library *library,
						    const struct metric_definition *user,
						    const char *name)
{
	const struct metric_definition *found = NULL;

	vec_each(other, library) {
		if ((user->source != METRIC_TYPED && other->source != user->source) ||
		    (found && found->source != other->source) ||
		    (*user->pmu && *other->pmu && !text_equal(user->pmu, other->pmu)))
			continue;
		if (text_equal(other->name, name))
			return other;
		if (!found && text_equal_fold(other->name, name))
			found = other;
	}
	return found;
}

double metric_definition_scale(const struct metric_definition *definition, const char **unit)
{
	char *rest = NULL;
	const double scale = strtod(definition->scale_unit, &rest);

	*unit = rest + strspn(rest, " ");
	return rest == definition->scale_unit ? 1 : scale;
}

char *metric_definition_precise(const struct metric_definition *definition)
{
	static const char mark[] = "Sample with: ";
	const char *found =
		strstr(definition->description, mark) ?: strstr(definition->brief, mark);
	const char *name = found ? found + strlen(mark) : "";
	size_t len = strcspn(name, ";, \n");

	len -= len && name[len - 1] == '.';
	return len ? xstrndup(name, len) : NULL;
}

/* Moves to the next name in a list of groups. It gives its length, or 0 at the end. */
static size_t next_group(const char **at)
{
	size_t len = strcspn(*at += strspn(*at, ";, \t"), ";,");

	while (len && strchr(" \t", (*at)[len - 1]))
		len--;
	return len;
}

void metric_groups_split(const char *groups, struct strings *names)
{
	for (size_t len = 0; (len = next_group(&groups)); groups += len)
		vec_push(names, xstrndup(groups, len));
}

bool metric_groups_have(const char *groups, const char *name)
{
	for (size_t len = 0; (len = next_group(&groups)); groups += len) {
		size_t same = 0;

		while (same < len && text_lower(name[same]) == text_lower(groups[same]))
			same++;
		if (same == len && !name[len])
			return true;
	}
	return false;
}

struct error *metric_library_check_whole(const struct metric_library *library, const char *wanted)
{
	if (!library->problems.len)
		return NULL;
	return error_hint(
		error_new(ERROR_INPUT,
			  "%s may be in a part of the tables that is "
			  "unreadable: %s",
			  wanted, library->problems.at[0]),
		"correct or remove that; 'pmutool list --metrics' shows every such fault");
}

static struct error *unknown_metric(const struct metric_library *library, const char *name)
{
	scoped(strings_free) struct strings names = {0};
	struct nearest nearest = {.wanted = name};

	vec_each(definition, library) {
		if (definition->source == METRIC_TYPED)
			continue;
		strings_add(&names, "%s", definition->name);
		metric_groups_split(definition->groups, &names);
	}
	strings_sort(&names);
	for (size_t i = 0; i < names.len; i++)
		if (!i || !text_equal(names.at[i], names.at[i - 1]))
			nearest_offer(&nearest, names.at[i], names.at[i]);

	scoped(freep) char *hint = nearest_finish(
		&nearest,
		library->no_table ?: "'pmutool list --metrics' shows those of this machine");

	return error_hint(error_new(ERROR_NOT_FOUND, "unknown metric or group '%s'", name), "%s",
			  dialect_hint(name) ?: hint);
}

struct error *metric_library_select(const struct metric_library *library, const char *name,
				    struct indexes *chosen)
{
	const bool all = text_equal_fold(name, "all");
	const size_t before = chosen->len;

	for (enum metric_source source = METRIC_VENDOR; source <= METRIC_OWN; source++) {
		vec_each(definition, library)
			if (definition->source == source &&
			    (all || text_equal_fold(definition->name, name) ||
			     metric_groups_have(definition->groups, name)))
				vec_push(chosen, (size_t)(definition - library->at));
		if (chosen->len > before && !all)
			break;
	}

	/* Only a metric that the tables have by this very name is sure to be all that was meant. */
	const struct metric_definition *first =
		chosen->len > before ? &library->at[chosen->at[before]] : NULL;

	if (!first || first->source != METRIC_VENDOR || !text_equal_fold(first->name, name)) {
		scoped(freep) char *wanted = xasprintf("some or all of '%s'", name);

		TRY(metric_library_check_whole(library, wanted));
	}
	return first ? NULL : unknown_metric(library, name);
}
