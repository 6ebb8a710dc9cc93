#include "render/change_words.h"

static char *signed_percent(double percent)
{
	const double size = fabs(percent);

	if (size == 0)
		return xstrdup("0%");
	if (size >= 1e6 || size < 0.005)
		return xasprintf("%+.1g%%", percent);
	return xasprintf("%+.*f%%", size >= 99.95 ? 0 : size >= 0.995 ? 1 : 2, percent);
}

char *change_words_percent(const struct change *change)
{
	const double percent = change_percent(change, change_amount(change));

	return isfinite(percent) ? signed_percent(percent) : xstrdup("from 0");
}

char *change_words_interval(const struct change *change)
{
	const double amount = change_amount(change);
	scoped(freep) char *low = signed_percent(change_percent(change, change_low(change)));
	scoped(freep) char *high = signed_percent(change_percent(change, amount + change->margin));

	return change->before == 0 || !change->has_interval ? xstrdup("")
							    : xasprintf("%s to %s", low, high);
}

char *change_words(const struct change *change)
{
	scoped(freep) char *percent = change_words_percent(change);
	scoped(freep) char *interval = change_words_interval(change);

	return *interval ? xasprintf("%s (%s)", percent, interval) : take(percent);
}

enum style change_style(const struct change *change)
{
	if (change->noise_known ? !change_exceeds_margin(change) : change_amount(change) == 0)
		return STYLE_DIM;
	return change_amount(change) > 0 ? STYLE_RED : STYLE_GREEN;
}

void change_add_json(const struct change *change, json *object)
{
	const double amount = change_amount(change);
	const double margin = change->has_interval ? change->margin : NAN;

	json_add_real(object, "change_percent", change_percent(change, amount), 4);
	json_add_real(object, "change_low", change->has_interval ? change_low(change) : NAN, -1);
	json_add_real(object, "change_high", amount + margin, -1);
	if (change->noise_known)
		json_add_bool(object, "beyond_noise", change_exceeds_margin(change));
	else
		json_add_text(object, "beyond_noise", NULL);
}
