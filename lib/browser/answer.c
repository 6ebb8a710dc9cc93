/* From the profile to the query of the place's question, keeping each for as long as it holds. */
#include "browser/sheet.h"

#include "base/text.h"
#include "query/unnamed.h"

#include <string.h>

static void forget_query(struct browser *browser)
{
	idle_rest_free(&browser->rest);
	query_freep(&browser->query);
	browser->stacks_weighed = false;
	browser->serial = 0;
}

static void forget_rows(struct kept_rows *kept)
{
	free(take(kept->place));
	breakdown_free(&kept->rows);
}

void browser_forget(struct browser *browser)
{
	forget_query(browser);
	query_freep(&browser->whole);
	stacks_free(&browser->stacks);
	free(take(browser->verdicts));
	for (size_t i = 0; i < ARRAY_LEN(browser->kept); i++)
		forget_rows(&browser->kept[i]);
	browser->profile = NULL;
}

static struct error *fetch(struct browser *browser, bool with_lines)
{
	const struct browser_request *request = browser->request;
	struct query_request whole = request->query;

	browser_forget(browser);
	if (with_lines && !browser->has_lines && browser->width)
		browser_busy("Reading source lines...");
	TRY(request->fetch(request->arg, with_lines, &browser->profile));
	browser->is_current = true;
	browser->has_lines = with_lines || !request->live;
	whole.event = NULL;
	if (!browser->profile)
		return NULL;
	TRY(query_new(browser->profile, &whole, &browser->whole));
	unnamed_warn(browser->whole);
	return NULL;
}

static struct error *ask(struct browser *browser, struct place *place)
{
	const struct profile_style *style = browser->request->style;
	struct query_request request = browser->request->query;

	forget_query(browser);
	request.event = place->event;
	request.verdicts = &browser->verdicts;
	TRY(query_new(browser->profile, &request, &browser->query));
	warnings_free(&browser->query->info.warnings);
	vec_each(warning, &browser->whole->info.warnings)
		warnings_copy(&browser->query->info.warnings, "", warning);
	vec_each(focus, &place->focus)
		mark_narrow(&focus->mark, focus->drops, style->inlined, browser->query);
	browser->question = place->question;
	browser->rest = idle_fold(browser->query, place->with_idle);
	browser->report = (struct text_report){
		&browser->rest.query, style, .summary = breakdown_summarize(&browser->rest.query)};
	return NULL;
}

static bool wants_lines(const struct browser *browser, const struct place *place)
{
	bool wanted = browser->request->style->inlined || place->kind == PLACE_SOURCE ||
		      place->kind == PLACE_CODE || sort_set(&place->keys) & BY_LINE ||
		      place->subject.of_line;

	vec_each(focus, &place->focus)
		wanted |= (focus->mark.by & BY_LINE) != 0;
	return wanted;
}

struct error *browser_answer(struct browser *browser, bool with_lines)
{
	struct place *place = browser_place(browser);

	with_lines |= wants_lines(browser, place);
	if (!browser->is_current || (with_lines && !browser->has_lines))
		TRY(fetch(browser, with_lines));
	if (browser->profile && (!browser->query || browser->question != place->question))
		TRY(ask(browser, place));
	return NULL;
}

static char *describe(const struct browser *browser, const struct place *place)
{
	scoped(strings_free) struct strings parts = {0};

	strings_add(&parts, "%u %u %d %d %s", place->kind == PLACE_CALLS ? place->serial : 0,
		    sort_set(&place->keys), place->by_total, place->with_idle,
		    browser->query->ranking ? place->event : query_event(browser->query));
	vec_each(focus, &place->focus)
		strings_add(&parts, "%u", focus->serial);
	return strings_join(&parts, "\n");
}

struct breakdown *browser_rows(struct browser *browser)
{
	struct kept_rows *kept = browser->kept;
	scoped(freep) char *place = describe(browser, browser_place(browser));
	size_t index = 0;

	while (index + 1 < ARRAY_LEN(browser->kept) && !text_equal(kept[index].place ?: "", place))
		index++;

	const struct kept_rows found = kept[index];

	memmove(kept + 1, kept, index * sizeof(*kept));
	*kept = found;
	if (!text_equal(kept->place ?: "", place)) {
		forget_rows(kept);
		kept->place = take(place);
	}
	return &kept->rows;
}

const struct stacks *browser_stacks(struct browser *browser)
{
	if (!browser->stacks.values)
		browser->stacks = stacks_build(
			browser->whole,
			(struct stacks_form){browser->request->style->inlined, .measured = true});
	if (!browser->stacks_weighed)
		stacks_weigh(&browser->stacks, browser->report.query);
	browser->stacks_weighed = true;
	return &browser->stacks;
}
