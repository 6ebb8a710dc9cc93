/* How a run's description is stored. */
#include "format/pprof_fields.h"

#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>

#define PREFIX "pmutool."

void pprof_describe(const struct profile_info *info, struct strings *comments)
{
	strings_add(comments, PREFIX "format=%d", PPROF_FORMAT);
	if (info->command)
		strings_add(comments, PREFIX "command=%s", info->command);
	if (info->backend)
		strings_add(comments, PREFIX "backend=%s", info->backend);
	if (info->reason)
		strings_add(comments, PREFIX "reason=%s", info->reason);
	if (info->filter)
		strings_add(comments, PREFIX "filter=%s", info->filter);
	if (info->filtered_by)
		strings_add(comments, PREFIX "filtered_by=%s", info->filtered_by);
	if (info->unseen)
		strings_add(comments, PREFIX "unseen=%" PRIu64, info->unseen);
	if (info->dropped)
		strings_add(comments, PREFIX "dropped=%" PRIu64, info->dropped);
	if (info->failure)
		strings_add(comments, PREFIX "failure=%s", info->failure);
	if (info->rate > 0)
		strings_add(comments, PREFIX "rate=%.17g", info->rate);
	if (profile_has_cpu(info)) {
		strings_add(comments, PREFIX "user_ns=%" PRIu64, info->cpu.user_ns);
		strings_add(comments, PREFIX "system_ns=%" PRIu64, info->cpu.system_ns);
		strings_add(comments, PREFIX "covered_ns=%" PRIu64, info->cpu.covered_ns);
	}
	if (info->user_only)
		strings_add(comments, PREFIX "user_only=1");
	if (info->sources > 1)
		strings_add(comments, PREFIX "profiles=%zu", info->sources);
	strings_add(comments, PREFIX "lost=%" PRIu64, info->lost);
	vec_each(warning, &info->warnings) {
		strings_add(comments, PREFIX "warning_kind=%" PRIu32, warning->kind);
		strings_add(comments, PREFIX "warning=%s", warning->text);
	}
	pprof_describe_metrics(info, comments);
}

static struct error *bad_comment(const char *comment)
{
	return error_new(ERROR_INPUT, "it is damaged: '%.60s' holds no valid number", comment);
}

static struct error *check_format(const char *comment, const char *value)
{
	uint64_t format = 0;

	if (!number_parse(value, &format))
		return bad_comment(comment);
	if (format <= PPROF_FORMAT)
		return NULL;
	return error_hint(error_new(ERROR_UNSUPPORTED,
				    "it is in format %" PRIu64 ", and this pmutool reads up to %d",
				    format, PPROF_FORMAT),
			  "read it with a newer pmutool");
}

static struct error *read_amount(const char *comment, const char *value, uint64_t *amount)
{
	return number_parse(value, amount) && *amount <= INT64_MAX ? NULL : bad_comment(comment);
}

/*
 * Releases up to 1.1.0 saved no kinds of warning. Two of their warnings are taken to be of one kind
 * if only numbers and paths differ.
 */
static uint32_t kind_by_words(const char *text, size_t length)
{
	scoped(freep) char *pattern = xstrndup(text, length);
	char *end = pattern;

	for (const char *word = pattern; *word;) {
		const size_t len = strcspn(word, " ");
		const size_t whole = len + (word[len] == ' ');

		if (strcspn(word, "/0123456789 ") == len)
			end = (char *)memmove(end, word, whole) + whole;
		word += whole;
	}
	*end = '\0';
	return warning_kind(pattern);
}

static void read_warning(const char *text, struct pprof_comments *comments)
{
	const char *open = text_ends_with(text, WARNING_LIKE_IT) ? strrchr(text, '(') : NULL;
	const char *number = open && open > text ? text_after(open - 1, WARNING_MORE) : NULL;
	struct warning warning = {(char *)text, number ? (size_t)(open - 1 - text) : strlen(text),
				  .more = number ? strtoull(number, NULL, 10) : 0};

	warning.kind = comments->kind ? (uint32_t)(comments->kind - 1)
				      : kind_by_words(text, warning.length);
	comments->kind = 0;
	warnings_copy(&comments->info.warnings, "", &warning);
}

static void read_text(const char *key, const char *value, struct profile_info *info)
{
	const struct {
		const char *key;
		char **text;
	} texts[] = {{"failure=", &info->failure}, {"command=", &info->command},
		     {"backend=", &info->backend}, {"reason=", &info->reason},
		     {"filter=", &info->filter},   {"filtered_by=", &info->filtered_by}};

	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		if (text_after(key, texts[i].key)) {
			free(*texts[i].text);
			*texts[i].text = xstrdup(value);
		}
	}
}

struct error *pprof_read_comment(const char *comment, struct pprof_comments *comments)
{
	const char *key = text_after(comment, PREFIX);
	const char *value = key && strchr(key, '=') ? strchr(key, '=') + 1 : NULL;
	struct profile_info *info = &comments->info;
	uint64_t number = 0;

	if (!value)
		return pprof_read_metrics_comment(comment, info);
	if (text_after(key, "format="))
		return check_format(comment, value);
	if (text_after(key, "user_ns="))
		return read_amount(comment, value, &info->cpu.user_ns);
	if (text_after(key, "system_ns="))
		return read_amount(comment, value, &info->cpu.system_ns);
	if (text_after(key, "covered_ns="))
		return read_amount(comment, value, &info->cpu.covered_ns);
	if (text_after(key, "unseen="))
		return read_amount(comment, value, &info->unseen);
	if (text_after(key, "dropped="))
		return read_amount(comment, value, &info->dropped);
	read_text(key, value, info);
	if (text_after(key, "user_only="))
		info->user_only = text_equal(value, "1");
	if (text_after(key, "warning_kind=") && number_parse(value, &number))
		comments->kind = number + 1;
	if (text_after(key, "warning="))
		read_warning(value, comments);
	if (text_after(key, "rate=") && (!number_parse_real(value, &info->rate) || info->rate < 0))
		return bad_comment(comment);
	if (text_after(key, "profiles=") && (!number_parse(value, &number) || number > UINT32_MAX))
		return bad_comment(comment);
	if (text_after(key, "profiles="))
		info->sources = number;
	if (text_after(key, "lost=") && (!number_parse(value, &number) ||
					 __builtin_add_overflow(info->lost, number, &info->lost)))
		return bad_comment(comment);
	return NULL;
}
