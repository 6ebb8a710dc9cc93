#include "query/annotation.h"

#include "base/text.h"
#include "profile/naming.h"
#include "profile/users.h"
#include "query/lookup.h"
#include "symbol/lines.h"
#include "symbol/search.h"

enum {
	UNKNOWN_LENGTH = 64, /* how much is shown of code whose end nothing gives */
	LARGEST_FUNCTION = 16 << 20,
};

struct annotator {
	const struct query *query;
	struct annotation *annotation;
	const struct profile_location *hottest;
	struct module *module;
};

static void annotator_free(struct annotator *annotator)
{
	module_free(annotator->module);
}

void annotation_free(struct annotation *annotation)
{
	for (size_t i = 0; annotation->rows && i < annotation->code.len; i++)
		free(annotation->rows[i].values);
	disassembly_free(&annotation->code);
	intern_free(&annotation->files);
	strings_free(&annotation->notes);
	free(annotation->rows);
	free(annotation->path);
}

uint64_t annotation_weight(const struct annotation *annotation, size_t first, size_t end)
{
	uint64_t weight = 0;

	for (size_t i = first; i < end; i++)
		weight += annotation->rows[i].self.weight;
	return weight;
}

struct sample_sums annotation_sums(const struct query *query, const struct annotation *annotation,
				   size_t first, size_t end, uint64_t values[PROFILE_MAX_COLUMNS])
{
	memset(values, 0, query->profile->column_count * sizeof(*values));
	for (size_t i = first; i < end; i++)
		if (annotation->rows[i].values)
			query_add_values(query, values, annotation->rows[i].values);
	return (struct sample_sums){query, values, .fine = true};
}

/* Of the samples with each of the function's locations in their stack. */
static uint64_t *weigh_locations(const struct query *query, uint32_t name)
{
	const size_t count = query->profile->locations.keys.len + 1;
	uint64_t *weights = xcalloc(count, sizeof(*weights));
	scoped(freep) size_t *seen_in = xcalloc(count, sizeof(*seen_in));
	scoped(freep) bool *named = lookup_locations(query->profile, name, true);

	for (size_t i = 0; i < query->len; i++) {
		const struct profile_sample *sample = query->at[i].key;

		for (size_t depth = 0; depth < sample->depth; depth++) {
			const uint32_t location = sample->locations[depth];

			if (!named[location] || seen_in[location] == i + 1)
				continue;
			weights[location] += query->at[i].values[query->weight];
			seen_in[location] = i + 1;
		}
	}
	return weights;
}

/* The hottest place where the function's code lies, whether by itself or inlined. */
static const struct profile_location *find_hottest(const struct query *query,
						   const struct lookup_result *found)
{
	const struct profile *profile = query->profile;
	const char *module = profile_module_name(profile, found->module);
	scoped(freep) uint64_t *weights = weigh_locations(query, found->name);
	const struct profile_location *hottest = NULL;
	uint64_t most = 0;

	for (uint32_t number = 0; number < profile->locations.keys.len; number++) {
		const struct profile_location *location = profile_location(profile, number);

		if (weights[number] > most &&
		    text_equal(profile_module_name(profile, location->module), module)) {
			most = weights[number];
			hottest = location;
		}
	}
	return hottest;
}

static struct error *choose_function(struct annotator *annotator,
				     const struct annotation_request *request)
{
	const struct profile *profile = annotator->query->profile;
	struct annotation *annotation = annotator->annotation;
	const char *typed = request->function;
	struct lookup_result found;

	if (request->row)
		found = (struct lookup_result){request->row->name, .module = request->row->module};
	else
		TRY(lookup_function(annotator->query, typed, &found));
	annotator->hottest = find_hottest(annotator->query, &found);
	if (!annotator->hottest)
		return error_new(ERROR_NOT_FOUND, "'%s' has %s", typed,
				 annotator->query->base ? "samples only before the change"
							: "no samples");
	annotation->name = profile_real_function(profile, annotator->hottest)->name;
	annotation->module = annotator->hottest->module;
	if (annotation->name != found.name)
		strings_add(&annotation->notes, "'%s' is hottest where it was inlined here", typed);
	if (found.namesakes)
		vec_push(&annotation->notes, lookup_advice(profile, &found));
	return NULL;
}

static struct error *open_module(struct annotator *annotator, const char *symfs)
{
	const struct profile *profile = annotator->query->profile;
	const struct profile_info *info = &annotator->query->info;
	struct annotation *annotation = annotator->annotation;
	const struct profile_module *module = profile_module(profile, annotation->module);
	const char *name = profile_module_name(profile, annotation->module);
	const struct module_search search = {
		.path = profile_text(profile, module->path),
		.build_id = profile_text(profile, module->build_id),
		.symfs = symfs,
		.user = &annotation->user,
		.clue = clues_find(&profile->clues, profile_text(profile, module->path),
				   profile_text(profile, module->build_id)),
		.until_ns = info->start_ns ? info->start_ns + info->duration_ns : 0};

	if (profile_is_python(profile, annotation->module))
		return error_hint(
			error_new(ERROR_UNSUPPORTED,
				  "%.200s is a Python function, so it has no instructions",
				  profile_text(profile, annotation->name)),
			"--source shows its lines");
	if (!*search.path || (*search.path == '[' && !text_equal(search.path, MODULE_VDSO)))
		return error_hint(error_new(ERROR_UNSUPPORTED, "the code of %s is in no file",
					    *search.path ? search.path : "that function"),
				  "choose a function of a program or a library");
	annotation->user = users_of_module(profile, annotation->module);

	struct error *error = module_search(&search, &annotator->module);

	if (error)
		return error_hint(error, "give --symfs a folder with the %s that ran%s%.100s", name,
				  module->build_id ? ", whose build ID is " : "", search.build_id);
	annotation->path = xstrdup(annotator->module->path);
	if (!module_is_proven(&search, annotator->module))
		strings_add(&annotation->notes, NAMING_UNPROVEN_WARNING, name);
	return NULL;
}

/* Searches, since a module can say which function holds an address but not where one ends. */
static uint64_t find_end(struct module *module, uint64_t start, uint64_t inside)
{
	uint64_t outside = inside + LARGEST_FUNCTION;

	while (outside - inside > 1) {
		const uint64_t middle = inside + (outside - inside) / 2;

		if (module_function(module, middle).start == start)
			inside = middle;
		else
			outside = middle;
	}
	return outside == start + 1 ? start + UNKNOWN_LENGTH : outside;
}

static void add_own(const struct query *query, const uint64_t *values, struct annotation_row *row)
{
	row->self.samples += query->count < 0 ? 0 : values[query->count];
	row->self.weight += values[query->weight];
	row->values = row->values ?: xcalloc(query->profile->column_count, sizeof(*row->values));
	query_add_values(query, row->values, values);
}

/* The code may tell more than the names of the frames do. */
static void add_inside(struct annotation *annotation, size_t index, enum frame_entry entry,
		       uint64_t weight)
{
	const struct instruction *code = annotation->code.at;

	/* The kernel gives the address to which a system call returns. */
	if ((entry == ENTRY_SYSTEM_CALL || entry == ENTRY_KERNEL) && index &&
	    code[index - 1].is_system_call)
		index--;
	if (entry == ENTRY_KERNEL && code[index].is_system_call)
		entry = ENTRY_SYSTEM_CALL;
	if (entry == ENTRY_CALL && !code[index].is_call)
		entry = ENTRY_SIGNAL;
	annotation->rows[index].inside[entry] += weight;
}

static void add_samples(const struct annotator *annotator, uint64_t end)
{
	const struct query *query = annotator->query;
	const struct profile *profile = query->profile;
	struct annotation *annotation = annotator->annotation;
	scoped(freep) size_t *seen_in = xcalloc(annotation->code.len, sizeof(*seen_in));
	scoped(freep) bool *named = lookup_locations(profile, annotation->name, false);
	uint64_t elsewhere = 0;

	for (size_t i = 0; i < query->len; i++) {
		const struct profile_sample *sample = query->at[i].key;
		const uint64_t *values = query->at[i].values;

		for (size_t depth = 0; depth < sample->depth; depth++) {
			if (!named[sample->locations[depth]])
				continue;

			const struct profile_location *location =
				profile_location(profile, sample->locations[depth]);
			size_t index = INSTRUCTION_NONE;
			uint64_t address = 0;

			if (location->module == annotation->module &&
			    module_address(annotator->module, location->offset, &address) &&
			    address < end)
				index = disassembly_find(&annotation->code, address);
			if (index == INSTRUCTION_NONE) {
				elsewhere += depth ? 0 : values[query->weight];
			} else if (!depth) {
				add_own(query, values, &annotation->rows[index]);
			} else if (seen_in[index] != i + 1) {
				add_inside(annotation, index, entry_from(profile, sample, depth),
					   values[query->weight]);
				seen_in[index] = i + 1;
			}
		}
	}
	for (size_t i = 0; i < annotation->code.len; i++) {
		annotation->self.samples += annotation->rows[i].self.samples;
		annotation->self.weight += annotation->rows[i].self.weight;
	}
	if (elsewhere)
		strings_add(
			&annotation->notes,
			"other code of the same name has %.1f%% of the profile, and is not shown",
			percent_of(elsewhere, query_weight(query)));
}

static void add_lines(struct annotation *annotation, struct module *module)
{
	scoped(lines_freep) struct lines *lines = lines_new(module);

	intern_add_text(&annotation->files, "");
	for (size_t i = 0; lines && i < annotation->code.len; i++) {
		struct source_frame frame;

		if (!lines_find(lines, annotation->code.at[i].address, &frame, 1) || !frame.file)
			continue;

		scoped(freep) char *path = lines_path(&frame);

		annotation->rows[i].file = intern_add_text(&annotation->files, path);
		annotation->rows[i].line = frame.line;
	}
}

struct error *annotation_make(const struct query *query, const struct annotation_request *request,
			      const char *symfs, struct annotation *annotation)
{
	scoped(annotator_free) struct annotator annotator = {.query = query, annotation};
	uint64_t address = 0;

	TRY(choose_function(&annotator, request));
	TRY(open_module(&annotator, symfs));
	if (!module_address(annotator.module, annotator.hottest->offset, &address))
		return error_new(ERROR_INPUT, "the profile's offsets lie outside %s",
				 annotation->path);

	const uint64_t start = module_function(annotator.module, address).start;
	const uint64_t end = find_end(annotator.module, start, address);

	TRY(disassembly_read(annotator.module, start, end, request->objdump, &annotation->code));
	annotation->rows = xcalloc(annotation->code.len, sizeof(*annotation->rows));
	add_samples(&annotator, end);
	add_lines(annotation, annotator.module);
	return NULL;
}
