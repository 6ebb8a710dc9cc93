#include "count/refusal.h"

struct error *count_refusal(int errnum, const struct event *event, const union event_attr *attr,
			    struct perf_site site, struct count_log *log, const char **reason)
{
	scoped(error_freep) struct error *error = perf_explain(errnum, event, attr, site);
	scoped(freep) char *cause = perf_cause(errnum, event, attr, site);
	scoped(freep) char *text = xasprintf("%s (%s)", cause, error->hint);

	*reason = count_log_reason(log, text);
	return error->kind == ERROR_UNSUPPORTED || perf_denies_only(errnum, event, site)
		       ? NULL
		       : take(error);
}
