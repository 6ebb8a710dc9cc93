#include "cmd/complete/complete.h"

#include "base/text.h"
#include "cmd/command.h"
#include "pmu/listing.h"
#include "pmu/published.h"

static void offer_listed(const struct answer *answer, struct catalog *catalog)
{
	const char *piece = answer->current + answer->piece;
	struct listing_request request = {.names_only = true};
	scoped(listing_free) struct listing listing = {0};
	scoped(freep) char *subsystem = NULL;

	strings_add(&request.globs, "%s*", piece);
	error_discard(listing_make(catalog, &request, &listing));
	strings_free(&request.globs);
	vec_each(section, &listing) {
		const bool by_subsystem =
			section->pmu && section->pmu->kind == PMU_TRACEPOINT && !strchr(piece, ':');

		vec_each(entry, section) {
			if (!by_subsystem) {
				answer_offer(answer, entry->name, "",
					     entry->description ?: section_name(section));
			} else if (!subsystem || !text_after(entry->name, subsystem)) {
				free(subsystem);
				subsystem = xstrndup(entry->name, strcspn(entry->name, ":") + 1);
				answer_offer(answer, subsystem, "", "tracepoints");
			}
		}
	}
}

static void offer_published(const struct answer *answer, const struct pmu *pmu,
			    const struct vendor_table *table)
{
	const struct vendor_range all =
		table ? vendor_events(table, NULL) : (struct vendor_range){0};

	for (size_t i = all.first; i < all.end; i++) {
		const struct vendor_event event = vendor_event_at(table, i);

		if (!event.problem && pmu_is_unit(pmu, table, event.pmu, event.compat) &&
		    !pmu_find_sysfs_event(pmu, event.name))
			answer_offer(answer, event.name, "/", event.brief);
	}
}

static void offer_terms(const struct answer *answer, struct catalog *catalog, const char *name)
{
	scoped(pmu_list_free) struct pmu_list pmus = {0};

	if (error_discard(catalog_match(catalog, name, &pmus)) ||
	    error_discard(pmu_load(pmus.at[0])))
		return;
	vec_each(event, &pmus.at[0]->events)
		answer_offer(answer, event->name, "/", NULL);
	offer_published(answer, pmus.at[0], pmu_table(pmus.at[0]));
	offer_published(answer, pmus.at[0], pmu_system_table(pmus.at[0]));
	vec_each(format, &pmus.at[0]->formats)
		answer_offer(answer, format->name, "=", format->text);
	if (!pmu_find_format(pmus.at[0], "config"))
		answer_offer(answer, "config", "=", "the whole encoding");
	answer_offer(answer, "name", "=", "a label for the output");
}

void complete_events(struct answer *answer, const char *model)
{
	scoped(catalog_freep) struct catalog *catalog =
		command_catalog(model ? command_find_model(model) : NULL);
	const char *text = answer->current;
	size_t event = answer->piece;
	size_t slash = 0; /* of terms that are still open */

	if (text[event] == '@') {
		printf("files %zu\n", event + 1);
		return;
	}
	for (size_t i = event; text[i]; i++) {
		/* The slash of mem:ADDR/LEN opens nothing. */
		if (text[i] == '/' && (slash || !memchr(text + event, ':', i - event)))
			slash = slash ? 0 : i;
		if (strchr(",{", text[i]) || (slash && slash == i))
			answer->piece = i + 1;
		if (!slash && strchr(",{", text[i]))
			event = i + 1;
	}
	puts("pieces");
	if (slash) {
		scoped(freep) char *name = xstrndup(text + event, slash - event);

		offer_terms(answer, catalog, name);
		return;
	}
	offer_listed(answer, catalog);
	vec_each(pmu, &catalog->pmus) {
		if ((*pmu)->kind >= PMU_CORE)
			answer_offer(answer, (*pmu)->name, "/", "PMU");
	}
	answer_offer(answer, "mem", ":", "a breakpoint at an address");
	answer_offer(answer, "percpu", ":", "a watchpoint on a per-CPU variable");
}

void complete_names(const struct answer *answer, const char *model, bool events)
{
	scoped(catalog_freep) struct catalog *catalog =
		command_catalog(model ? command_find_model(model) : NULL);

	puts("words");
	if (error_discard(catalog_load(catalog)))
		return;
	vec_each(pmu, &catalog->pmus)
		answer_offer(answer, (*pmu)->name, "", "PMU");
	if (events && answer->current[0])
		offer_listed(answer, catalog);
}
