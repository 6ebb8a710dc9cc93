#include "render/profile_words.h"

#include "base/text.h"
#include "symbol/demangle.h"

#include <inttypes.h>
#include <langinfo.h>
#include <math.h>

enum {
	NARROWEST_NAME = 16,
	LONGEST_NAME = 200, /* a file has no width, but one huge name would pad every row */
};

char *words_amount(const struct profile *profile, size_t column, uint64_t amount)
{
	static const char *const times[] = {" ns", " us", " ms", " s", NULL};
	static const char *const counts[] = {"", "k", "M", "G", "T", "P", "E", NULL};
	const char *unit = profile_text(profile, profile->columns[column].unit);
	const bool is_time = text_equal(unit, "nanoseconds");
	const bool is_named = !is_time && *unit && !text_equal(unit, "count");
	const char *const *scale = is_time ? times : counts;
	double value = (double)amount;

	for (; value >= 999.5 && scale[1]; scale++)
		value /= 1000;

	const int decimals = amount < 1000 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	return xasprintf("%.*f%s%s%.20s", decimals, value, *scale, is_named ? " " : "",
			 is_named ? unit : "");
}

char *words_change(const struct profile *profile, uint64_t before, uint64_t after)
{
	scoped(freep) char *amount = words_amount(profile, profile->weight,
						  after > before ? after - before : before - after);

	return after == before ? xstrdup("0")
			       : xasprintf("%c%s", after > before ? '+' : '-', amount);
}

char *words_count(uint64_t count)
{
	if (count < 1000)
		return xasprintf("%" PRIu64, count);

	scoped(freep) char *high = words_count(count / 1000);

	return xasprintf("%s,%03" PRIu64, high, count % 1000);
}

static char *describe_sum(const struct profile *profile, struct tally_sum sum, bool counted)
{
	scoped(freep) char *amount = words_amount(profile, profile->weight, sum.weight);
	scoped(freep) char *count = words_count(sum.samples);

	return counted ? xasprintf("%s in %s sample%s", amount, count, text_plural(sum.samples))
		       : take(amount);
}

char *words_headline(const struct profile *profile, const struct tally_summary *summary)
{
	const struct profile_info *info = &profile->info;
	scoped(strings_free) struct strings parts = {0};
	scoped(freep) char *now = describe_sum(profile, summary->all, summary->counted);
	scoped(freep) char *base = describe_sum(profile, summary->base, summary->counted);
	scoped(freep) char *change =
		words_change(profile, summary->base.weight, summary->all.weight);
	scoped(freep) char *rate = words_count((uint64_t)(fmin(info->rate, 1e18) + 0.5));
	scoped(freep) char *lost = words_count(info->lost);

	strings_add(&parts,
		    "%.200s: ", profile_text(profile, profile->columns[profile->weight].name));
	if (profile->compared)
		strings_add(&parts, "%s before, %s after (%s)", base, now, change);
	else
		strings_add(&parts, "%s", now);
	if (info->rate > 0 && !profile->compared)
		strings_add(&parts, " at %s Hz", rate);
	/* Other tools do not say what they lost. */
	if (info->backend || info->lost)
		strings_add(&parts, ", %s lost", lost);
	if (profile->sources > 1)
		strings_add(&parts, ", from %zu profiles", profile->sources);
	return strings_join(&parts, "");
}

char *words_place(const struct profile *profile, uint32_t location_number)
{
	const struct profile_location *location = profile_location(profile, location_number);
	const struct profile_line *line = &location->lines[location->count - 1];
	const struct profile_function *function = profile_function(profile, line->function);
	const char *name = profile_text(profile, function->name);

	if (!line->line)
		return xasprintf("%s (0x%" PRIx64 ")", name, location->offset);
	return xasprintf("%s (%s:%" PRIu32 ")", name,
			 basename(profile_text(profile, function->file)), line->line);
}

bool words_can_draw(void)
{
	return text_equal(nl_langinfo(CODESET), "UTF-8");
}

void words_percent_cell(struct table *table, uint64_t part, uint64_t whole)
{
	table_cell(table, "%.1f%%", tally_percent(part, whole));
}

char *words_function(const struct profile *profile, uint32_t name, bool real, FILE *out,
		     size_t reserved)
{
	static const char mark[] = " (inlined)";
	const size_t width = terminal_width(out) ?: LONGEST_NAME;
	const size_t used = reserved + (real ? 0 : strlen(mark));
	const size_t room = width > used + NARROWEST_NAME ? width - used : NARROWEST_NAME;
	scoped(freep) char *text = demangle_shorten(profile_text(profile, name), room);
	const char *offset = strstr(text, "+0x");

	/* The end of "module+0x1f40" is what tells one row from the next. */
	if (strlen(text) > room && offset && strlen(offset) + strlen("...") < room)
		return xasprintf("%.*s...%s", (int)(room - strlen(offset) - strlen("...")), text,
				 offset);
	return xasprintf("%.*s%s%s", (int)LONGEST_NAME, text,
			 strlen(text) > LONGEST_NAME ? "..." : "", real ? "" : mark);
}
