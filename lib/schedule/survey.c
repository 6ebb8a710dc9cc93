#include "schedule/survey.h"

#include "arch/models.h"
#include "base/text.h"

#include <strings.h>

static struct error *ask_model(const struct event *event)
{
	const struct model *model = model_find(event->pmu);

	return model ? model_demand(model, event, false, &(struct demand){0}) : NULL;
}

static int by_name(const void *left, const void *right)
{
	const char *a = *(char *const *)left, *b = *(char *const *)right;

	return strcasecmp(a, b) ?: strcmp(a, b);
}

static struct error *add_group(struct survey *survey, const struct catalog_tables *tables,
			       const char *name)
{
	const struct metrics *metrics = &survey->metrics;
	struct survey_group *group = vec_push(&survey->groups, {.name = name});
	scoped(indexes_free) struct indexes chosen = {0};

	TRY(metric_library_select(&metrics->library, name, &chosen));
	for (size_t i = 0; i < metrics->len; i++)
		if (indexes_have(&chosen,
				 (size_t)(metrics->at[i].definition - metrics->library.at)))
			vec_push(&group->members, i);
	vec_each(table, tables)
		group->description = group->description ?: vendor_group_description(*table, name);
	return NULL;
}

struct error *survey_make(struct catalog *catalog, struct survey *survey)
{
	const struct metric_target target = {.whole_cpus = true, .refusal = ask_model};
	const struct catalog_tables *tables = NULL;
	struct strings *names = &survey->names;

	TRY(metrics_describe(catalog, &target, NULL, &survey->metrics));
	TRY(catalog_tables(catalog, &tables));
	vec_each(metric, &survey->metrics)
		metric_groups_split(metric->definition->groups, names);
	vec_sort(names, by_name);
	for (size_t i = 0; i < names->len; i++)
		if (!i || !text_equal_fold(names->at[i], names->at[i - 1]))
			TRY(add_group(survey, tables, names->at[i]));
	return NULL;
}

void survey_free(struct survey *survey)
{
	vec_each(group, &survey->groups)
		vec_free(&group->members);
	vec_free(&survey->groups);
	strings_free(&survey->names);
	metrics_free(&survey->metrics);
}
