#include "cmd/stat/format.h"

#include <math.h>

char *format_value(const struct row *row, int decimals)
{
	if (count_has_value(row->status))
		return xasprintf("%.*f", decimals, row->value);
	return xasprintf("<%s>", count_status_name(row->status));
}

double format_percent(const struct row *row, int decimals)
{
	const double step = pow(10, -decimals);

	if (row->status == COUNT_EXACT)
		return 100;
	return count_has_value(row->status) ? fmin(fmax(100 * row->share, step), 100 - step) : 0;
}

const char *format_aggregate_id(const struct row *row, enum aggregation aggregation)
{
	return aggregation == AGGREGATE_CPU ? row->aggregate->name + sizeof("CPU") - 1
					    : row->aggregate->name;
}
