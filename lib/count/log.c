#include "count/log.h"

void count_log_warn(struct count_log *log, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *text = xvasprintf(format, args);
	va_end(args);
	intern_add_text(&log->warnings, text);
}

void count_log_warn_all(struct count_log *log, const struct strings *warnings)
{
	vec_each(warning, warnings)
		intern_add_text(&log->warnings, *warning);
}

const char *count_log_reason(struct count_log *log, const char *text)
{
	const uint32_t number = intern_add_text(&log->reasons, text);

	return log->reasons.keys.at[number].bytes;
}

void count_log_fail(struct count_log *log, const char *failure)
{
	log->failure = log->failure ?: count_log_reason(log, failure);
}

void count_log_free(struct count_log *log)
{
	intern_free(&log->warnings);
	intern_free(&log->reasons);
}
