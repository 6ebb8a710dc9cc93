#include "profile/naming_generated.h"

#include "base/text.h"
#include "process/generated.h"
#include "profile/users.h"
#include "symbol/jit_dump.h"
#include "symbol/jit_match.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

/* What is worth a warning. */
enum {
	FEWEST_SAMPLES = 5,
	LEAST_SHARE = 20, /* one part in so many */
};

#define NO_NAMES "generated code has no names"

/* What the files have said of an item so far. */
struct generated_name {
	struct profile_line line;
	bool found, in_time;
	const char *doubt; /* why it may be wrong, or NULL */
};

struct generated_naming {
	struct generated_namer *state;
	const struct naming_item *items;
	struct generated_name *names;
	size_t count;
	bool has_entries;
	struct error *failure; /* the first */
};

/* One file of the process or of an ancestor. */
struct generated_file {
	const struct generated *writer;
	const struct generated_moment *fork; /* NULL if the writer ran the code itself */
	struct jit_dump *dump;               /* NULL for a map */
	struct generated_clock clock;
};

static uint32_t module_of(struct profile *profile)
{
	return profile_add_module(
		profile, (struct profile_module){.path = profile_add_string(profile, "[jit]")});
}

static void note_failure(struct generated_naming *naming, struct error *error)
{
	if (naming->failure)
		error_free(error);
	else
		naming->failure = error;
}

static void ask(const struct generated_naming *naming, const struct generated_file *file,
		struct jit_match *match)
{
	for (size_t i = 0; i < naming->count; i++) {
		const struct naming_item *item = &naming->items[i];
		const struct generated_moment moment =
			file->fork ? *file->fork
				   : generated_frame_moment(naming->state->processes, item->number);

		if (!naming->names[i].in_time)
			vec_push(match,
				 {item->offset,
				  file->dump ? generated_clock_read(&file->clock, moment.time_ns)
					     : moment.map_size,
				  .number = i});
	}
	jit_match_start(match);
}

/* LLVM's names are mangled. Those of other runtimes may hold an @, which would start a version. */
static uint32_t add_function(struct namer *namer, const char *name, const char *source)
{
	struct profile *profile = namer->profile;
	const uint32_t file = profile_add_string(profile, source);

	if (text_after(name, "_Z") || text_after(name, "_R"))
		return namer_add_symbol(namer, name, file);
	return profile_add_function(
		profile,
		(struct profile_function){.name = profile_add_string(profile, name), .file = file});
}

static const char *explain_doubt(const struct generated_naming *naming,
				 const struct generated_file *file, const struct jit_query *query)
{
	if (query->moment != JIT_SOME_TIME)
		return "their names were written only later";
	if (file->dump && !file->clock.known)
		return file->dump->counter_times
			       ? "the recording cannot tell the time by the CPU's counter"
			       : "the recording is not on the jitdump's clock; record with -k mono";
	if (!file->dump && !processes_host(naming->state->processes)->live)
		return "a recording does not say when a map's lines were written; use a jitdump, "
		       "or 'pmutool record'";
	return "there was no room to keep them apart; --switch-output starts afresh";
}

static void take_answers(struct generated_naming *naming, const struct generated_file *file,
			 struct jit_match *match)
{
	struct namer *namer = naming->state->namer;

	jit_match_finish(match);
	naming->has_entries |= match->entries != 0;
	vec_each(query, match) {
		const struct jit_entry *entry = &query->entry;
		struct generated_name *name = &naming->names[query->number];

		if (!entry->name || (name->found && !query->in_time))
			continue;

		const uint32_t line =
			file->dump ? jit_dump_line(file->dump, entry, query->address - entry->start)
				   : 0;
		const char *source = line ? file->dump->file : NULL;

		*name = (struct generated_name){{add_function(namer, entry->name, source), line},
						true,
						query->in_time,
						query->doubtful ? explain_doubt(naming, file, query)
								: NULL};
	}
}

static struct error *read_dump(struct generated_naming *naming, struct generated_file file)
{
	const struct processes *processes = naming->state->processes;
	scoped(jit_match_free) struct jit_match match = {0};
	scoped(closep) int opened = -1;

	if (file.writer->dump_fd < 0)
		TRY(generated_open_dump(processes, file.writer, &opened));

	scoped(jit_dump_free) struct jit_dump dump = {.fd = MAX(file.writer->dump_fd, opened)};

	if (!jit_dump_start(&dump))
		return error_new(ERROR_INPUT, "%s is empty or no jitdump", file.writer->dump_path);
	file.dump = &dump;
	file.clock = generated_clock(processes, dump.counter_times);
	ask(naming, &file, &match);
	jit_dump_read(&dump, jit_match_take, &match);
	take_answers(naming, &file, &match);

	/* Whoever wrote it chose the paths of its sources. */
	struct identity user = *file.writer->source.user;

	user.contained = file.writer->source.contained;
	users_add(naming->state->namer->profile, module_of(naming->state->namer->profile), &user);
	return NULL;
}

static struct error *read_map(struct generated_naming *naming, struct generated_file file)
{
	scoped(jit_match_free) struct jit_match match = {0};

	ask(naming, &file, &match);
	if (match.len)
		TRY(jit_read_map(&file.writer->source, jit_match_take, &match));
	take_answers(naming, &file, &match);
	return NULL;
}

/* A dump says more than a map, and a process's own files come before those of its ancestors. */
static void read_files(struct generated_naming *naming, const struct generated *own)
{
	for (struct generated_file file = {.writer = own}; file.writer;
	     file = (struct generated_file){file.writer->origin.parent,
					    .fork = &file.writer->origin.fork}) {
		if (!file.writer->source.path)
			continue;
		if (file.writer->dump_path)
			note_failure(naming, read_dump(naming, file));
		note_failure(naming, read_map(naming, file));
	}
}

__attribute__((format(printf, 3, 4))) static void
add_trouble(struct generated_namer *state, uint64_t samples, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	scoped(freep) char *text = xvasprintf(format, args);
	const uint32_t number = intern_add_text(&state->troubles, text);

	va_end(args);
	if (number == state->samples.len)
		vec_push(&state->samples, 0);
	state->samples.at[number] += samples;
}

static bool is_alive(const struct sample_host *host, const struct generated *generated)
{
	return host->live && (!kill((pid_t)generated->pid, 0) || errno == EPERM);
}

/* What the user can do to get names, or NULL if that was done or is not known. */
static const char *advise(const struct sample_host *host, const struct generated *generated)
{
	const struct runtime *runtime = generated->runtime.runtime;

	if (!runtime || generated->dump_path)
		return NULL;
	if (!generated->runtime.has_name_flag)
		return runtime->for_names;
	return is_alive(host, generated) ? runtime->while_alive : NULL;
}

static void explain_lacks(const struct generated_naming *naming, const struct generated *generated,
			  uint64_t samples)
{
	struct generated_namer *state = naming->state;
	const struct sample_host *host = processes_host(state->processes);
	const struct runtime *runtime = generated->runtime.runtime;
	const bool nameless = !naming->has_entries && !naming->failure;
	const char *advice = nameless ? advise(host, generated) : NULL;
	/* POWER's back chain is always kept. */
	const bool frameless =
		generated->runtime.lacks_frame_flag && host->stacks && !host->arch->return_in_next;

	if (advice)
		add_trouble(state, samples, "%s's " NO_NAMES ": %s%s%s", runtime->name, advice,
			    frameless ? "; for whole stacks, " : "",
			    frameless ? runtime->for_frames : "");
	else if (frameless)
		add_trouble(state, samples,
			    "%s's generated code has no frame pointers, so its "
			    "stacks are cut off or wrong: %s",
			    runtime->name, runtime->for_frames);
	if (!nameless || advice)
		return;
	if (runtime)
		add_trouble(state, samples, "%s's " NO_NAMES ": its map is missing or empty",
			    runtime->name);
	else
		add_trouble(state, samples, NO_NAMES "; pmutool-runtimes(7) says how to get them");
}

void naming_generated(struct generated_namer *state, const struct code *code,
		      const struct naming_item *first, const struct naming_item *end)
{
	struct profile *profile = state->namer->profile;
	const size_t count = (size_t)(end - first);
	scoped(freep) struct generated_name *names = xcalloc(count, sizeof(*names));
	struct generated_naming naming = {state, first, names, .count = count};
	uint64_t samples = 0, lost = 0, unnamed = 0;
	bool all_named = true;

	read_files(&naming, code->generated);
	for (size_t i = 0; i < count; i++) {
		const uint32_t frame = first[i].number;
		const uint64_t leaves = state->uses[frame].leaf_samples;
		const bool is_code =
			names[i].found || !processes_frame_at(state->processes, frame)->unmapped;

		all_named &= names[i].found;
		unnamed += names[i].found ? 0 : leaves;
		if (!names[i].found)
			names[i].line.function = profile_add_nameless(profile, 0, 0);
		if (names[i].doubt)
			add_trouble(state, leaves,
				    "generated code may have wrong names, since several functions "
				    "had one address in turn, and %s",
				    names[i].doubt);
		state->namer->locations[frame] =
			profile_add_location(profile, is_code ? module_of(profile) : 0,
					     first[i].offset, &names[i].line, 1);
		/* A live run knows when it lacks mappings, and says so itself. */
		*(is_code || processes_host(state->processes)->live ? &samples : &lost) += leaves;
	}
	if (!naming.has_entries)
		add_trouble(state, lost,
			    "the recording does not say what was mapped where some "
			    "samples fell, so they are [unknown]");
	if (naming.failure && !all_named)
		profile_warn(profile, "%s, so " NO_NAMES, naming.failure->message);
	else if (naming.has_entries && code->generated->dump_path &&
		 is_alive(processes_host(state->processes), code->generated))
		add_trouble(state, unnamed,
			    "some " NO_NAMES ", since a process that still runs has yet to write "
			    "the end of its jitdump; a map is written sooner");
	explain_lacks(&naming, code->generated, samples);
	error_free(naming.failure);
}

void naming_generated_finish(struct generated_namer *state, uint64_t samples)
{
	for (size_t i = 0; i < state->samples.len; i++) {
		if (state->samples.at[i] > MAX(samples / LEAST_SHARE, FEWEST_SAMPLES))
			profile_warn(state->namer->profile, "%s",
				     (const char *)state->troubles.keys.at[i].bytes);
	}
	intern_free(&state->troubles);
	vec_free(&state->samples);
}
