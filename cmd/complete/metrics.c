#include "cmd/complete/complete.h"

#include "base/text.h"
#include "cmd/command.h"
#include "schedule/survey.h"

void complete_metrics(struct answer *answer, const char *model)
{
	scoped(catalog_freep) struct catalog *catalog =
		command_catalog(model ? command_find_model(model) : NULL);
	scoped(survey_free) struct survey survey = {0};
	const char *comma = strrchr(answer->current + answer->piece, ',');

	if (comma)
		answer->piece = (size_t)(comma + 1 - answer->current);
	puts("pieces");
	if (error_discard(survey_make(catalog, &survey)))
		return;
	vec_each(group, &survey.groups) {
		bool measurable = false;

		vec_each(member, &group->members)
			measurable |= !survey.metrics.at[*member].reason;
		if (measurable)
			answer_offer(answer, group->name, "", group->description ?: "a group");
	}
	vec_each(metric, &survey.metrics)
		if (!metric->reason)
			answer_offer(answer, metric->definition->name, "",
				     metric->definition->brief);
}
