#include "cmd/complete/complete.h"

#include "base/number.h"
#include "function/names.h"
#include "function/names_pattern.h"

#include <limits.h>

void complete_functions(struct answer *answer, char **command, const char *tasks)
{
	const char *typed = name_patterns_last(answer->current + answer->piece);
	scoped(target_request_free) struct target_request target = {.command = command};
	scoped(strings_free) struct strings ids = {0};
	uint64_t id = 0;

	strings_split(&ids, tasks ?: "", ", ");
	vec_each(text, &ids) {
		if (number_parse(*text, &id) && id <= INT_MAX)
			vec_push(&target.tasks, {.id = (pid_t)id});
	}
	/* A key press must not wait for a download. */
	unsetenv("DEBUGINFOD_URLS");

	scoped(strings_free) struct strings names = function_names_starting(&target, typed);

	answer->piece = (size_t)(typed - answer->current);
	puts("pieces");
	vec_each(name, &names)
		answer_offer(answer, *name, "", NULL);
}
