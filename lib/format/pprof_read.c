/*
 * A file's tables may come in any order, so each gets a pass of its own. An entry refers only to
 * tables read before its own, which leaves no room for a cycle and no need for recursion.
 */
#include "format/pprof_reader.h"

#include "format/gzip.h"
#include "profile/users.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

static void reader_free(struct reader *reader)
{
	free(reader->stack);
	vec_free(&reader->texts);
	vec_free(&reader->mappings);
	vec_free(&reader->functions);
	vec_free(&reader->locations);
	vec_free(&reader->steps);
	profile_info_free(&reader->comments.info);
}

static struct error *seal_ids(struct ids *ids)
{
	vec_sort(ids, compare_ids);
	for (size_t i = 0; i < ids->len; i++) {
		if (ids->at[i].id == (i ? ids->at[i - 1].id : 0))
			return damaged("an ID is 0 or is used twice");
	}
	return NULL;
}

static struct error *read_string(struct reader *reader, struct pb_span bytes)
{
	const char *text = (const char *)bytes.at;
	const size_t len = strnlen(text, MIN((size_t)(bytes.end - bytes.at), PPROF_MAX_TEXT));

	if (len && !reader->texts.len)
		return damaged("its first string is not empty");
	vec_push(&reader->texts, profile_add_text(reader->profile, text, len));
	return NULL;
}

static struct error *read_type(struct reader *reader, struct pb_span bytes)
{
	struct profile_column *column = &reader->columns[reader->column_count++];
	uint64_t fields[PB_TYPE_FIELDS];

	TRY(read_numbers(bytes, fields, ARRAY_LEN(fields)));
	TRY(find_text(reader, fields[PB_TYPE_NAME], &column->name));
	return find_text(reader, fields[PB_TYPE_UNIT], &column->unit);
}

static struct error *read_comments(struct reader *reader, struct pb_span bytes)
{
	uint32_t text = 0;

	for (uint64_t index = 0; pb_read_varint(&bytes, &index);) {
		if (++reader->comment_count > PPROF_MAX_COMMENTS)
			return too_many("comments", PPROF_MAX_COMMENTS);
		TRY(find_text(reader, index, &text));
		TRY(pprof_read_comment(profile_text(reader->profile, text), &reader->comments));
	}
	return bytes.broken ? damaged("its comments are malformed") : NULL;
}

/*
 * A mapping says whose rights count for its file. That is believed only of our own profiles and
 * root's: another user could claim anything, so there the author's rights count.
 */
static struct error *read_user(struct reader *reader, struct pb_span mapping, uint32_t module)
{
	uint32_t text = 0;

	for (struct pb_field field; pb_read_field(&mapping, &field);) {
		if (field.number == PB_MAPPING_USER)
			TRY(find_text(reader, field.value, &text));
	}
	if (!identity_is_trusted(reader->author.uid)) {
		users_add(reader->profile, module, &reader->author);
	} else if (text) {
		const struct identity user = identity_parse(profile_text(reader->profile, text));

		users_add(reader->profile, module, &user);
	}
	return NULL;
}

static struct error *read_mapping(struct reader *reader, struct pb_span bytes)
{
	uint64_t fields[PB_MAPPING_FIELDS];
	struct profile_module module = {0};

	TRY(read_numbers(bytes, fields, ARRAY_LEN(fields)));
	TRY(find_text(reader, fields[PB_MAPPING_PATH], &module.path));
	TRY(find_text(reader, fields[PB_MAPPING_BUILD_ID], &module.build_id));

	const uint32_t number = profile_add_module(reader->profile, module);

	vec_push(&reader->mappings,
		 {fields[PB_ID], number, fields[PB_MAPPING_OFFSET] - fields[PB_MAPPING_START]});
	return read_user(reader, bytes, number);
}

static struct error *read_place(const struct reader *reader, struct pb_span bytes,
				struct profile_function *function)
{
	uint64_t fields[PB_PLACE_FIELDS];

	TRY(read_numbers(bytes, fields, ARRAY_LEN(fields)));
	function->ordinal = (uint32_t)MIN(fields[PB_PLACE_ORDINAL], INT32_MAX);
	function->has_namesake = fields[PB_PLACE_HAS_NAMESAKE] != 0;
	TRY(find_text(reader, fields[PB_PLACE_HOME], &function->home));
	return find_text(reader, fields[PB_PLACE_UNIT], &function->unit);
}

static struct error *read_function(struct reader *reader, struct pb_span bytes)
{
	uint64_t fields[PB_FUNCTION_FIELDS];
	struct profile_function function = {0};

	TRY(read_numbers(bytes, fields, ARRAY_LEN(fields)));
	TRY(find_text(reader, fields[PB_FUNCTION_NAME], &function.name));
	TRY(find_text(reader, fields[PB_FUNCTION_SYSTEM_NAME], &function.system_name));
	TRY(find_text(reader, fields[PB_FUNCTION_FILE], &function.file));
	for (struct pb_field field; pb_read_field(&bytes, &field);) {
		if (field.number == PB_FUNCTION_PLACE && field.is_bytes)
			TRY(read_place(reader, field.bytes, &function));
	}
	function.name = function.name ?: function.system_name;
	vec_push(&reader->functions,
		 {fields[PB_ID],
		  function.name ? profile_add_function(reader->profile, function)
				: profile_add_nameless(reader->profile, 0, 0),
		  0});
	return NULL;
}

static struct error *read_line(const struct reader *reader, struct pb_span bytes,
			       struct profile_line *line)
{
	uint64_t fields[PB_LINE_FIELDS];

	TRY(read_numbers(bytes, fields, ARRAY_LEN(fields)));

	const struct id *function = find_id(&reader->functions, fields[PB_LINE_FUNCTION]);

	if (!function)
		return damaged("it refers to a function that it does not hold");
	*line = (struct profile_line){function->number, fields[PB_LINE_NUMBER] > INT32_MAX
								? 0
								: (uint32_t)fields[PB_LINE_NUMBER]};
	return NULL;
}

static struct error *read_location(struct reader *reader, struct pb_span bytes)
{
	uint64_t fields[PB_LOCATION_LINE];
	struct profile_line lines[PROFILE_MAX_INLINED];
	size_t count = 0;

	TRY(read_numbers(bytes, fields, ARRAY_LEN(fields)));
	for (struct pb_field field; pb_read_field(&bytes, &field);) {
		if (field.number != PB_LOCATION_LINE)
			continue;
		if (count == ARRAY_LEN(lines))
			return too_many("inlined calls at one address", ARRAY_LEN(lines));
		TRY(read_line(reader, field.bytes, &lines[count++]));
	}

	const struct id *mapping = fields[PB_LOCATION_MAPPING]
					   ? find_id(&reader->mappings, fields[PB_LOCATION_MAPPING])
					   : &(const struct id){0};

	if (!mapping)
		return damaged("it refers to a mapping that it does not hold");

	const uint64_t offset = fields[PB_LOCATION_ADDRESS] + mapping->bias;

	if (!count)
		lines[count++] = (struct profile_line){
			profile_add_nameless(reader->profile, mapping->number, offset), 0};
	vec_push(&reader->locations,
		 {fields[PB_ID],
		  profile_add_location(reader->profile, mapping->number, offset, lines, count), 0});
	return NULL;
}

static const struct pprof_table {
	unsigned int field;
	const char *what;
	size_t limit;
	struct error *(*read)(struct reader *reader, struct pb_span bytes);
} STRINGS = {PB_STRING, "strings", PPROF_MAX_ENTRIES, read_string},
  COMMENTS = {PB_COMMENT, "comments", PPROF_MAX_COMMENTS, read_comments},
  TYPES = {PB_SAMPLE_TYPE, "kinds of value", PROFILE_MAX_COLUMNS, read_type},
  MAPPINGS = {PB_MAPPING, "mappings", PPROF_MAX_ENTRIES, read_mapping},
  FUNCTIONS = {PB_FUNCTION, "functions", PPROF_MAX_FUNCTIONS, read_function},
  LOCATIONS = {PB_LOCATION, "locations", PPROF_MAX_ENTRIES, read_location},
  STEPS = {PB_STEP, "wakers", PPROF_MAX_ENTRIES, pprof_read_step},
  SAMPLES = {PB_SAMPLE, "samples", PPROF_MAX_ENTRIES, pprof_read_sample};

static struct error *read_table(struct reader *reader, const struct pprof_table *table)
{
	struct pb_span file = reader->file;
	size_t count = 0;

	for (struct pb_field field; pb_read_field(&file, &field);) {
		if (field.number != table->field)
			continue;
		if (++count > table->limit)
			return too_many(table->what, table->limit);
		TRY(table->read(reader, field.bytes));
		TRY(pprof_make_room(reader->profile));
	}
	return NULL;
}

char *pprof_describe_columns(const struct profile *profile, const struct profile_column *columns,
			     size_t count)
{
	scoped(strings_free) struct strings names = {0};

	for (size_t i = 0; i < count; i++)
		strings_add(&names, "%.80s (%.20s)", profile_text(profile, columns[i].name),
			    profile_text(profile, columns[i].unit));
	return strings_join(&names, ", ");
}

static bool differ_only_in_modifiers(const struct reader *reader)
{
	const struct profile *profile = reader->profile;
	bool alike = profile->column_count == reader->column_count;

	for (size_t i = 0; alike && i < reader->column_count; i++) {
		const char *ours = profile_text(profile, profile->columns[i].name);
		const char *its = profile_text(profile, reader->columns[i].name);

		alike = profile->columns[i].unit == reader->columns[i].unit &&
			event_names_alike(ours, its);
	}
	return alike;
}

/* The first file sets the columns. As in pprof, the last is the weight unless it names another. */
static struct error *settle_columns(struct reader *reader)
{
	struct profile *profile = reader->profile;
	const size_t size = reader->column_count * sizeof(*reader->columns);
	uint32_t preferred = 0;

	if (!profile->column_count) {
		memcpy(profile->columns, reader->columns, size);
		profile->samples.width = profile->column_count = reader->column_count;
		TRY(find_text(reader, reader->fields[PB_DEFAULT_TYPE], &preferred));

		const int named = profile_find_column(profile, profile_text(profile, preferred));

		profile->weight = named < 0 ? profile->column_count - 1 : (size_t)named;
	}

	const char *its = reader->comments.info.columns =
		pprof_describe_columns(profile, reader->columns, reader->column_count);

	/*
	 * Privilege alone decides whether a run includes the kernel, so cycles:u may be compared
	 * with cycles.
	 */
	if ((profile->column_count == reader->column_count &&
	     memcmp(profile->columns, reader->columns, size) == 0) ||
	    (profile->earlier_runs.len && differ_only_in_modifiers(reader)))
		return NULL;

	scoped(freep) char *ours =
		pprof_describe_columns(profile, profile->columns, profile->column_count);

	return error_hint(
		error_new(ERROR_INPUT, "it measures %s, but the files before it measure %s", its,
			  ours),
		"report on them separately: different events cannot be added or compared");
}

static struct error *not_pprof(struct pb_span file)
{
	return error_new(ERROR_INPUT, file.at == file.end
					      ? "it is empty"
					      : "it is not a pprof profile, or it is cut short");
}

/* Also bounds the passes that follow, which a flood of unknown fields would slow. */
static struct error *read_outline(struct reader *reader)
{
	struct pb_span file = reader->file;
	bool has_types = false;
	bool has_strings = false;
	size_t count = 0;

	for (struct pb_field field; pb_read_field(&file, &field);) {
		if (++count > 4 * PPROF_MAX_ENTRIES)
			return too_many("entries", 4 * PPROF_MAX_ENTRIES);
		if (field.number <= PB_STRING && !field.is_bytes)
			return not_pprof(reader->file);
		if (field.number < PB_PROFILE_FIELDS)
			reader->fields[field.number] = field.value;
		has_types |= field.number == PB_SAMPLE_TYPE;
		has_strings |= field.number == PB_STRING;
	}
	return file.broken || !has_types || !has_strings ? not_pprof(reader->file) : NULL;
}

/* `before` has the profile's totals without this file. */
static void weigh_events(struct reader *reader, const uint64_t *before)
{
	const struct profile *profile = reader->profile;

	for (size_t i = 0; i < reader->column_count; i++) {
		struct profile_event *event =
			profile_events_find(&reader->comments.info.events,
					    profile_text(profile, reader->columns[i].name));
		const int own = event ? profile_find_own_count(profile, i) : -1;
		const int count = own < 0 ? reader->samples_column : own;

		if (!event || count < 0)
			continue;
		event->amount = (double)(profile->totals[i] - before[i]);
		event->samples = (double)(profile->totals[count] - before[count]);
	}
}

static struct error *read_samples(struct reader *reader)
{
	struct profile *profile = reader->profile;
	const int column = reader->samples_column = profile_find_column(profile, COLUMN_SAMPLES);
	scoped(freep) uint64_t *before = xmemdup(profile->totals, sizeof(profile->totals));
	const size_t negatives = profile->negatives;
	struct profile_info *info = &reader->comments.info;

	TRY(read_table(reader, &SAMPLES));
	if (profile->negatives != negatives)
		warnings_add(&info->warnings,
			     "some weights are negative, so it is shown as a comparison: "
			     "what went down is 'before', and what went up is 'after'");
	info->period = reader->fields[PB_PERIOD];
	info->start_ns = reader->fields[PB_TIME];
	info->duration_ns = reader->fields[PB_DURATION];
	info->samples = column < 0 ? 0 : profile->totals[column] - before[column];
	weigh_events(reader, before);
	return profile_info_add(&profile->info, info);
}

static struct error *read_message(const void *bytes, size_t size, struct profile *profile)
{
	scoped(reader_free) struct reader reader = {
		.profile = profile,
		.file = {bytes, (const uint8_t *)bytes + size, false},
		.author = identity_of_user(profile->author),
		.stack = xreallocarray(NULL, PROFILE_MAX_DEPTH, sizeof(uint32_t))};

	TRY(read_outline(&reader));
	TRY(read_table(&reader, &STRINGS));
	TRY(read_table(&reader, &COMMENTS));
	TRY(read_table(&reader, &TYPES));
	TRY(settle_columns(&reader));
	/* Module 0 stands for the locations that have no mapping. */
	TRY(read_user(&reader, (struct pb_span){0}, 0));
	TRY(read_table(&reader, &MAPPINGS));
	TRY(seal_ids(&reader.mappings));
	TRY(read_table(&reader, &FUNCTIONS));
	TRY(seal_ids(&reader.functions));
	TRY(read_table(&reader, &LOCATIONS));
	TRY(seal_ids(&reader.locations));
	TRY(read_table(&reader, &STEPS));
	return read_samples(&reader);
}

static struct error *read_gzip(const void *bytes, size_t size, struct profile *profile)
{
	scoped(fclosep) FILE *in = mem_check(fmemopen((void *)bytes, size, "r"));
	scoped(bytes_free) struct bytes plain = {0};

	TRY(gzip_read(in, PPROF_MAX_BYTES, &plain));
	return read_message(plain.at, plain.len, profile);
}

struct error *pprof_parse(const void *bytes, size_t size, const char *name, struct profile *profile)
{
	struct error *error = gzip_has_magic(bytes, size) ? read_gzip(bytes, size, profile)
							  : read_message(bytes, size, profile);

	if (error && !error->hint)
		error_hint(error, "%s",
			   error->kind == ERROR_LIMIT
				   ? "pmutool-compare(7) lists the limits"
				   : "give a file such as 'pmutool record' writes");
	return error ? error_context(error, "cannot read %s", name) : NULL;
}
