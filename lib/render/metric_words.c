#include "render/metric_words.h"

#include "base/text.h"
#include "render/profile_words.h"

#include <math.h>

/* How a figure and its interval are all written. */
struct number_form {
	double unit;
	int decimals;
	char suffix[16];
};

static bool is_percentage(const struct query_metric *metric)
{
	return text_equal(metric->stored->unit ?: "", "%");
}

/* The last digit is the margin's first, but there are at most four, and without a margin three. */
static struct number_form choose_form(double size, double margin)
{
	const int first = size > 0 ? (int)floor(log10(size)) : 0;
	const int thousands = first >= 4 || first < -3 ? (int)floor(first / 3.0) : 0;
	const int last = margin > 0 ? (int)fmax(floor(log10(margin)), first - 3) : first - 2;
	struct number_form form = {pow(1000, thousands), (int)fmax(3 * thousands - last, 0), ""};

	if (thousands > 0 && thousands <= 4)
		form.suffix[0] = "kMGT"[thousands - 1];
	else if (thousands)
		snprintf(form.suffix, sizeof(form.suffix), "e%d", 3 * thousands);
	return form;
}

/* A margin never rounds to 0, and nor does a value to -0. */
static char *spell(const struct number_form *form, double number, bool is_margin)
{
	const double step = pow(10, -form->decimals);
	const double steps = round(number / form->unit / step);

	return xasprintf("%.*f%s", form->decimals,
			 (is_margin ? fmax(steps, 1) : steps) * step + 0.0, form->suffix);
}

char *estimate_words(struct estimate estimate)
{
	const double margin = estimate_margin(estimate);
	const struct number_form form = choose_form(fmax(estimate.value, margin), margin);
	scoped(freep) char *value = spell(&form, estimate.value, false);
	scoped(freep) char *reach = spell(&form, margin, true);

	return xasprintf("%s%s%s", value, words_plus_minus(), reach);
}

char *metric_words(const struct query_metric *metric, struct estimate estimate,
		   enum metric_wording wording)
{
	if (isnan(estimate.value))
		return xstrdup("-");

	const double margin = estimate_margin(estimate);
	const char *percent = is_percentage(metric) ? "%" : "";
	const struct number_form form =
		metric_is_share(metric->stored) && fabs(estimate.value) < 1000
			? (struct number_form){1, wording >= WORDS_FULL, ""}
			: choose_form(fmax(fabs(estimate.value), margin), margin);
	scoped(freep) char *value = spell(&form, estimate.value, false);

	if (wording == WORDS_VALUE || isnan(margin))
		return xasprintf("%s%s", value, percent);

	scoped(freep) char *reach = spell(&form, margin, true);
	scoped(freep) char *low = spell(&form, estimate.low, false);
	scoped(freep) char *high = spell(&form, estimate.high, false);

	if (wording == WORDS_RANGE)
		return xasprintf("%s%s (%s to %s)", value, percent, low, high);
	if (estimate.value == 0 && estimate.low == 0)
		return xasprintf("<%s%s", reach, percent);
	return xasprintf("%s%s%s%s", value, words_plus_minus(), reach, percent);
}

const char *metric_words_unit(const struct query_metric *metric)
{
	return is_percentage(metric) ? "" : metric->stored->unit ?: "";
}
