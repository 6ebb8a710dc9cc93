#include "cmd/complete/complete.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/option_list.h"
#include "query/breakdown.h"

#include <ctype.h>
#include <strings.h>

/* No shell gives these a meaning inside a word. A name with any other is not offered. */
#define HARMLESS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,:=/+-"

void answer_offer(const struct answer *answer, const char *name, const char *ending,
		  const char *description)
{
	const char *piece = answer->current + answer->piece;
	scoped(freep) char *text = xasprintf("%s%s", name, ending);
	/* Events ignore case, so what was typed can stay. Options do not. */
	const int differs = *text == '-' ? strncmp(text, piece, strlen(piece))
					 : strncasecmp(text, piece, strlen(piece));

	if (differs || text[strspn(text, HARMLESS)])
		return;

	scoped(freep) char *safe = text_safe(description ?: "");

	printf("%s%s%s%s\n", answer->current, text + strlen(piece), *safe ? "\t" : "", safe);
}

/* The word's option, if that takes a value. *value is where it starts, or NULL for the next word.
 */
static const struct argp_option *valued_option(const struct option_list *options, const char *word,
					       const char **value)
{
	const char *name = text_after(word, "--");
	const size_t len = name ? strcspn(name, "=") : 0;

	for (const char *letter = word + 1; *letter; letter++) {
		vec_each(option, options) {
			const bool same = name ? option->name && strlen(option->name) == len &&
							  strncmp(option->name, name, len) == 0
					       : option->key == *letter;

			if (!same || !option->arg)
				continue;
			*value = name ? (name[len] ? name + len + 1 : NULL)
				      : (letter[1] ? letter + 1 : NULL);
			return *value || !(option->flags & OPTION_ARG_OPTIONAL) ? option : NULL;
		}
		if (name)
			break;
	}
	return NULL;
}

static void complete_value(struct answer *answer, const char *kind, const char *model)
{
	scoped(freep) char *choices = xstrdup(text_equal(kind, "KEYS") ? BREAKDOWN_KEYS
					      : strchr(kind, '|')      ? kind
								       : "");

	if (text_after(kind, "EVENT")) {
		complete_events(answer, model);
		return;
	}
	if (text_after(kind, "METRIC")) {
		complete_metrics(answer, model);
		return;
	}
	if (text_equal(kind, "FILE") || text_equal(kind, "LIB.so") || text_equal(kind, "BEFORE") ||
	    text_equal(kind, "DIR")) {
		printf("%s %zu\n", *kind == 'D' ? "dirs" : "files", answer->piece);
		return;
	}
	if (text_equal(kind, "KEYS") && strchr(answer->current, ','))
		answer->piece = (size_t)(strrchr(answer->current, ',') + 1 - answer->current);
	puts("words");
	for (char *rest = *choices ? choices : NULL; rest;)
		answer_offer(answer, strsep(&rest, "|"), "", NULL);
	if (text_equal(kind, "MODEL")) {
		scoped(strings_free) struct strings names = command_model_names();

		vec_each(name, &names)
			answer_offer(answer, *name, "", NULL);
	}
	if (text_after(kind, "PID") || text_after(kind, "TID")) {
		scoped(strings_free) struct strings names = {0};

		error_discard(file_list("/proc", &names));
		vec_each(name, &names) {
			if (isdigit((unsigned char)**name))
				answer_offer(answer, *name, "", NULL);
		}
	}
}

static void complete_option(const struct answer *answer, const struct option_list *options)
{
	puts("words");
	vec_each(option, options) {
		const char letter[] = {'-', (char)option->key, '\0'};
		scoped(freep) char *name = xasprintf("--%s", option->name ?: "");

		if (option->flags & OPTION_HIDDEN)
			continue;
		if (option->name)
			answer_offer(answer, name, "", option->doc);
		if (option->key > 0 && option->key < 0x80 && isalnum(option->key))
			answer_offer(answer, letter, "", option->doc);
	}
	answer_offer(answer, "--help", "", "Give the help list");
}

static void complete_plain(struct answer *answer, const char *usage, const char *model)
{
	if (strstr(usage, "GLOB") || strstr(usage, "PMU"))
		complete_names(answer, model, strstr(usage, "GLOB"));
	else
		complete_value(answer, strstr(usage, "EVENT") ? "EVENTS" : "FILE", model);
}

/* --model, --sysroot and --tables decide whose events are offered. */
static void heed(const struct argp_option *option, const char *value, const char **model)
{
	if (option->name && text_equal(option->name, "sysroot"))
		sysroot_set(value);
	if (option->name && text_equal(option->name, "tables"))
		command_use_tables(value);
	if (text_equal(option->arg, "MODEL"))
		*model = value;
}

/* The target is named anywhere on the line, and most often after the cursor. */
static void complete_in_target(struct answer *answer, const struct option_list *options,
			       char **words)
{
	const char *tasks = NULL;

	for (words++; *words && **words == '-' && !text_equal(*words, "--"); words++) {
		const char *value = NULL;
		const struct argp_option *option = valued_option(options, *words, &value);

		if (option && !value && words[1])
			value = *++words;
		if (option && (text_after(option->arg, "PID") || text_after(option->arg, "TID")))
			tasks = value;
	}
	words += *words && text_equal(*words, "--");
	complete_functions(answer, *words ? words : NULL, tasks);
}

/* words[0] is the subcommand, words[last] is being typed, and a NULL ends them all. */
static void complete_command(const struct argp *argp, char **words, int last)
{
	scoped(option_list_free) struct option_list options = {0};
	struct answer answer = {words[last], 0};
	const char *model = NULL;
	bool options_over = false, lists_metrics = false;

	option_list_gather(argp, &options);
	sysroot_set(getenv("PMUTOOL_SYSROOT"));
	command_use_tables(getenv("PMUTOOL_TABLES"));
	for (int i = 1; i <= last; i++) {
		const char *word = words[i];
		const bool is_option = !options_over && *word == '-';
		const char *value = NULL;
		const struct argp_option *option =
			is_option ? valued_option(&options, word, &value) : NULL;

		if (option && !value && i < last)
			value = words[++i];
		if (option && value && i == last) {
			answer.piece = (size_t)(value - words[i]);
			if (text_equal(option->arg, "FUNCTIONS"))
				complete_in_target(&answer, &options, words);
			else
				complete_value(&answer, option->arg, model);
		} else if (option && value) {
			heed(option, value, &model);
		} else if (!is_option && strstr(argp->args_doc, "COMMAND")) {
			printf("command %d\n", i);
			return;
		} else if (i == last && is_option) {
			complete_option(&answer, &options);
		} else if (i == last && lists_metrics) {
			complete_metrics(&answer, model);
		} else if (i == last) {
			complete_plain(&answer, argp->args_doc, model);
		} else {
			options_over |= text_equal(word, "--");
			lists_metrics |= text_equal(word, "--metrics");
		}
	}
}

int complete_main(int argc, char **argv)
{
	uint64_t after = 0;

	if (argc && **argv == '+' && number_parse(*argv + 1, &after) &&
	    after + 1 < (uint64_t)argc) {
		argc -= (int)after + 1;
		argv++;
	}

	const struct answer answer = {argc ? argv[argc - 1] : "", 0};
	const struct command *command = argc > 1 ? command_find(argv[0]) : NULL;

	if (command) {
		complete_command(command->argp, argv, argc - 1);
		return 0;
	}
	puts("words");
	if (argc > 2 || (argc == 2 && !text_equal(argv[0], "help")))
		return 0;
	for (const struct command *const *each = commands; *each; each++)
		answer_offer(&answer, (*each)->name, "", (*each)->summary);
	if (*answer.current == '-') {
		answer_offer(&answer, "--help", "", "Give the help list");
		answer_offer(&answer, "--version", "", "Print the version");
	}
	return 0;
}
