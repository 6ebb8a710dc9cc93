#include "cmd/option_list.h"

#include "base/nearest.h"
#include "base/text.h"
#include "cmd/habits.h"

void option_list_gather(const struct argp *argp, struct option_list *options)
{
	struct argp_option real = {0};

	for (const struct argp_option *option = argp->options;
	     option && (option->name || option->key || option->doc || option->group); option++) {
		if (!(option->flags & OPTION_ALIAS))
			real = *option;
		if ((option->name || option->key) && !(option->flags & OPTION_DOC))
			vec_push(options, {option->name, option->key, real.arg,
					   real.flags | option->flags, real.doc, 0});
	}
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		option_list_gather(child->argp, options);
}

void option_list_free(struct option_list *options)
{
	vec_free(options);
}

static struct error *unknown(const char *command, const char *word, const char *hint)
{
	struct error *error = error_new(ERROR_INPUT, "%s has no option '%.80s'", command, word);

	return hint && *hint ? error_hint(error, "%s", hint) : error;
}

/*
 * As in getopt, the start of a name will do if no other option starts so. `names` gets those that
 * start so.
 */
static const struct argp_option *find_long(const struct option_list *options, const char *word,
					   struct strings *names)
{
	const struct argp_option *found = NULL;
	bool ambiguous = false;

	vec_each(option, options) {
		if (!option->name || !text_after(option->name, word + 2))
			continue;
		if (text_equal(option->name, word + 2))
			return option;
		ambiguous |= found && found->doc != option->doc;
		found = option;
		strings_add(names, "--%s", option->name);
	}
	return ambiguous ? NULL : found;
}

static struct error *unknown_long(const struct option_list *options, const char *command,
				  const char *word, const struct strings *names)
{
	struct nearest nearest = {.wanted = word + 2};

	if (habit_hint(command, word))
		return unknown(command, word, habit_hint(command, word));
	if (names->len) {
		scoped(freep) char *choices = strings_join(names, " or ");

		return error_hint(
			error_new(ERROR_INPUT, "'%s' is the start of several options", word),
			"write %s", choices);
	}
	vec_each(option, options) {
		scoped(freep) char *name = xasprintf("--%s", option->name ?: "");

		if (option->name)
			nearest_offer(&nearest, option->name, name);
	}

	scoped(freep) char *guess = nearest_finish(&nearest, "");

	return unknown(command, word, habit_hint_abbreviated(command, word) ?: guess);
}

/* Passes over the next word if that is the option's value. */
static struct error *skip_value(const struct argp_option *option, const char *name,
				char *const **words)
{
	if (!option->arg || option->flags & OPTION_ARG_OPTIONAL || *++*words)
		return NULL;
	return error_new(ERROR_INPUT, "%s needs a value, as in %s %s", name, name, option->arg);
}

static struct error *check_long(const struct option_list *options, const char *command,
				char *const **words)
{
	scoped(freep) char *name = xstrndup(**words, strcspn(**words, "="));
	scoped(strings_free) struct strings names = {0};
	const struct argp_option *option = find_long(options, name, &names);

	if (!option)
		return unknown_long(options, command, name, &names);
	if (!strchr(**words, '='))
		return skip_value(option, name, words);
	return option->arg ? NULL : error_new(ERROR_INPUT, "%s takes no value", name);
}

static struct error *check_letters(const struct option_list *options, const char *command,
				   char *const **words)
{
	for (const char *letter = **words + 1; *letter; letter++) {
		const char name[] = {'-', *letter, '\0'};
		const struct argp_option *found = NULL;

		vec_each(option, options)
			found = option->key == *letter ? option : found;
		if (!found)
			return unknown(command, *letter & 0x80 ? **words : name,
				       habit_hint(command, name));
		if (found->arg)
			return letter[1] ? NULL : skip_value(found, name, words);
	}
	return NULL;
}

struct error *option_list_check(const struct option_list *options, const char *command,
				char *const *words)
{
	for (; *words && !text_equal(*words, "--"); words++) {
		if (text_after(*words, "--"))
			TRY(check_long(options, command, &words));
		else if (**words == '-')
			TRY(check_letters(options, command, &words));
	}
	return NULL;
}
