#include "query/mark.h"

#include "base/text.h"
#include "profile/shown.h"

#include <inttypes.h>

static uint32_t *text_of(struct breakdown_key *key, size_t index)
{
	uint32_t *const texts[MARK_TEXTS] = {
		&key->name,        &key->file,      &key->task.thread, &key->task.process,
		&key->task.region, &key->task.host, &key->task.data,   &key->task.data_file};

	return texts[index];
}

static const struct profile_function *find_named(const struct profile *profile, uint32_t name)
{
	for (uint32_t i = 0; i < profile->functions.keys.len; i++)
		if (profile_function(profile, i)->name == name)
			return profile_function(profile, i);
	return NULL;
}

static char *title_of(const struct profile *profile, unsigned int by,
		      const struct breakdown_key *key)
{
	scoped(strings_free) struct strings kinds = {0};
	scoped(strings_free) struct strings parts = {0};

	strings_split(&kinds, BREAKDOWN_KEYS, "|");
	if (key->line)
		strings_add(&parts, "%s:%" PRIu32, basename(profile_text(profile, key->file)),
			    key->line);
	else if (by & BY_CODE)
		strings_add(&parts, "%s",
			    by & (BY_FUNCTION | BY_LINE) ? profile_text(profile, key->name)
			    : key->module                ? profile_module_name(profile, key->module)
							 : "[no module]");
	for (unsigned int bit = 0; bit < kinds.len; bit++) {
		const enum breakdown_by one = by & ~(unsigned int)BY_CODE & 1U << bit;
		scoped(freep) char *name =
			one ? breakdown_task_name(profile, &key->task, one) : NULL;
		const uint64_t id = one == BY_THREAD    ? key->task.tid
				    : one == BY_PROCESS ? key->task.pid
							: 0;

		if (one)
			strings_add(&parts, "%s %s%s%.0" PRIu64, kinds.at[bit], name, id ? " " : "",
				    id);
	}
	return strings_join(&parts, ", ");
}

struct mark mark_make(const struct query *query, unsigned int by, const struct breakdown_key *key)
{
	const struct profile *profile = query->profile;
	const struct profile_function *function = key->name ? find_named(profile, key->name) : NULL;
	struct mark mark = {by, *key, .module = xstrdup(profile_module_name(profile, key->module)),
			    .title = title_of(profile, by, key)};

	for (size_t i = 0; i < MARK_TEXTS; i++)
		mark.texts[i] = xstrdup(profile_text(profile, *text_of(&mark.key, i)));
	mark.bare = xstrdup(function ? profile_text(profile, shown_bare(function)) : "");
	mark.source = xstrdup(function ? basename(shown_source(profile, function)) : "");
	return mark;
}

static void each_string(struct mark *mark, void (*visit)(char **text))
{
	for (size_t i = 0; i < MARK_TEXTS; i++)
		visit(&mark->texts[i]);
	visit(&mark->module);
	visit(&mark->bare);
	visit(&mark->source);
	visit(&mark->title);
}

static void duplicate(char **text)
{
	*text = *text ? xstrdup(*text) : NULL;
}

static void release(char **text)
{
	free(take(*text));
}

struct mark mark_copy(const struct mark *mark)
{
	struct mark copy = *mark;

	each_string(&copy, duplicate);
	return copy;
}

struct mark mark_function(const struct mark *mark)
{
	struct mark function = mark_copy(mark);

	function.by = BY_FUNCTION;
	function.of_line |= (mark->by & BY_LINE) != 0;
	function.key = (struct breakdown_key){0};
	for (size_t i = 1; i < MARK_TEXTS; i++)
		*function.texts[i] = '\0';
	free(function.title);
	function.title = xstrdup(function.texts[0]);
	return function;
}

void mark_free(struct mark *mark)
{
	each_string(mark, release);
	mark->by = 0;
}

/* "step" becomes "step@grid.c" once another step has samples too, and back. */
static uint32_t find_renamed(const struct mark *mark, const struct profile *profile)
{
	const uint32_t bare = intern_find(&profile->texts, mark->bare, strlen(mark->bare));

	for (uint32_t i = 0; i < profile->functions.keys.len; i++) {
		const struct profile_function *function = profile_function(profile, i);

		if (shown_bare(function) == bare &&
		    text_equal(basename(shown_source(profile, function)), mark->source))
			return function->name;
	}
	return INTERN_NONE;
}

bool mark_has_module(const struct mark *mark, const struct query *query, uint32_t module)
{
	return text_equal(
		profile_module_name(query->profile, query_alias(&query->module_aliases, module)),
		mark->module);
}

bool mark_bind(struct mark *mark, const struct query *query)
{
	const struct profile *profile = query->profile;
	struct breakdown_key *key = &mark->key;
	bool found = mark->by;

	for (size_t i = 0; mark->by && i < MARK_TEXTS; i++) {
		uint32_t *text = text_of(key, i);

		*text = intern_find(&profile->texts, mark->texts[i], strlen(mark->texts[i]));
		if (text == &key->name && *text && !find_named(profile, *text))
			*text = find_renamed(mark, profile);
		found &= *text != INTERN_NONE;
	}
	for (key->module = 0; found && key->module < profile->modules.keys.len; key->module++)
		if (mark_has_module(mark, query, key->module))
			return true;
	key->module = 0;
	return false;
}

static bool is_task(const struct mark *mark, const struct task_key *task)
{
	const struct task_key *own = &mark->key.task;

	return own->thread == task->thread && own->process == task->process &&
	       own->region == task->region && own->host == task->host && own->pid == task->pid &&
	       own->tid == task->tid && own->rank == task->rank && own->cpu == task->cpu &&
	       own->data == task->data && own->data_file == task->data_file &&
	       own->data_address == task->data_address;
}

bool mark_is_row(const struct mark *mark, const struct query *query,
		 const struct breakdown_key *key)
{
	return key->name == mark->key.name && key->file == mark->key.file &&
	       key->line == mark->key.line && is_task(mark, &key->task) &&
	       mark_has_module(mark, query, key->module);
}

static bool has_code(const struct mark *mark, const struct profile *profile,
		     const struct profile_location *location, bool inlined)
{
	const bool by_line = mark->by & BY_LINE;

	for (uint32_t i = inlined || by_line || mark->of_line ? 0 : location->count - 1;
	     i < location->count; i++) {
		const struct profile_line *line = &location->lines[i];
		const struct profile_function *function = profile_function(profile, line->function);

		if (function->name == mark->key.name &&
		    (!by_line ||
		     (function->file == mark->key.file && line->line == mark->key.line)))
			return true;
	}
	return !(mark->by & (BY_FUNCTION | BY_LINE));
}

void mark_narrow(struct mark *mark, bool drop, bool inlined, struct query *query)
{
	const struct profile *profile = query->profile;
	const bool bound = mark_bind(mark, query);
	scoped(freep) bool *modules = xcalloc(profile->modules.keys.len, sizeof(bool));
	scoped(freep) bool *labels = xcalloc(profile->label_sets.keys.len, sizeof(bool));
	scoped(freep) bool *locations = xcalloc(profile->locations.keys.len + 1, sizeof(bool));
	scoped(freep) char *words = xasprintf("%s %.60s%s", drop ? "leaving out" : "focus on",
					      mark->title, strlen(mark->title) > 60 ? "..." : "");

	for (uint32_t i = 0; bound && i < profile->label_sets.keys.len; i++) {
		const struct task_key task = breakdown_task(query, i, mark->by);

		labels[i] = is_task(mark, &task);
	}
	for (uint32_t i = 0; i < profile->modules.keys.len; i++)
		modules[i] = mark_has_module(mark, query, i);
	for (uint32_t i = 0; i < profile->locations.keys.len; i++) {
		const struct profile_location *location = profile_location(profile, i);

		locations[i] =
			modules[location->module] && has_code(mark, profile, location, inlined);
	}
	filter_choose(
		&(struct filter_choice){labels, mark->by & BY_CODE ? locations : NULL, drop, words},
		query);
}
