/*
 * Reads one file of JSON lines into rows of its own, settles their runs, and adds them to the rest.
 */
#include "result/saved.h"

#include "base/json_c.h"
#include "base/number.h"
#include "base/text.h"

#include <sys/param.h>

enum {
	ASSUMED_RUNS = 3, /* for a spread whose line does not say how many runs it is of */
};

/* Far past any count, and small enough that no sum of squares overflows. */
static const double LARGEST_VALUE = 1e100;
/* `variance` has two decimals, so 0.00 may be this much. */
static const double LEAST_SPREAD = 0.005;
static const double WIDTH_OF_95_PERCENT = 2 * 1.96;

/* What the lines of one row have said. */
struct saved_lines {
	struct {
		VEC(struct stats);
	} totals;                         /* one for each line that is not an interval's */
	struct stats intervals;           /* the values of the others */
	double time;                      /* the end of the latest interval */
	bool missed;                      /* an interval has no value, though the target ran */
	char *source;                     /* of a region's own row: the event whose lines give it */
	struct distribution durations[2]; /* of the totals, and of the intervals */
	struct saved_series own;          /* for the flags and the estimate */
};

struct saved_reader {
	struct saved *saved;
	enum saved_side side;
	const char *name;
	struct saved rows; /* only numbers the file's own keys */
	struct {
		VEC(struct saved_lines);
	} lines;
	size_t totals, skipped;
	double time;
	json_tokener *tokener;
};

static void reader_free(struct saved_reader *reader)
{
	vec_each(lines, &reader->lines) {
		vec_free(&lines->totals);
		distribution_free(&lines->durations[0]);
		distribution_free(&lines->durations[1]);
		free(lines->source);
	}
	vec_free(&reader->lines);
	saved_free(&reader->rows);
	json_tokener_free(reader->tokener);
}

static void putp(json_object **value)
{
	json_object_put(*value);
}

static const char *text_at(json_object *line, const char *key)
{
	return json_object_get_string(json_object_object_get(line, key)) ?: "";
}

/* perf gives some numbers as strings, and which ones depends on its version. NaN if it is none. */
static double number_at(json_object *line, const char *key)
{
	double value = NAN;

	return number_parse_real(text_at(line, key), &value) && fabs(value) < LARGEST_VALUE ? value
											    : NAN;
}

static char *place_of(json_object *line)
{
	static const char *const keys[] = {"cpu",    "core", "cache",  "cluster",  "die",
					   "socket", "node", "thread", "instance", "cgroup"};
	scoped(strings_free) struct strings parts = {0};

	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		if (*text_at(line, keys[i]))
			strings_add(&parts, "%s %s", keys[i], text_at(line, keys[i]));
	}
	return strings_join(&parts, ", ");
}

static struct error *too_many(size_t limit, const char *what)
{
	return error_hint(error_new(ERROR_LIMIT, "it passes the limit of %zu %s", limit, what),
			  "pmutool-compare(7) lists the limits");
}

static struct error *find_lines(struct saved_reader *reader, struct saved_key key, size_t *row)
{
	if (strlen(key.place) + strlen(key.name) + strlen(key.unit) > SAVED_MAX_NAMES)
		return too_many(SAVED_MAX_NAMES, "bytes in a row's names");
	*row = saved_find(&reader->rows, key);
	if (*row == reader->lines.len)
		vec_push(&reader->lines, {.time = -INFINITY});
	return *row < SAVED_MAX_ROWS ? NULL : too_many(SAVED_MAX_ROWS, "rows");
}

/* Gets the runs of -r back from their number, their mean and its standard error in percent. */
static struct error *read_runs(struct saved_reader *reader, json_object *line,
			       const char *spread_key, double mean, struct stats *runs)
{
	const double spread = number_at(line, spread_key);
	double count = number_at(line, "runs");

	if (*text_at(line, "runs") && !(count >= 1 && count <= UINT32_MAX && count == floor(count)))
		return error_new(ERROR_INPUT, "'%.40s' is not a number of runs",
				 text_at(line, "runs"));
	if (isnan(spread)) {
		if (count > 1 && json_object_object_get_ex(line, spread_key, NULL))
			saved_warn(reader->saved,
				   "%s has a %s that is no number, so that line counts as one run",
				   reader->name, spread_key);
		count = 1;
	} else if (isnan(count)) {
		count = ASSUMED_RUNS;
		saved_warn(
			reader->saved,
			"some files give a spread but no number of runs, which is taken to be %d",
			ASSUMED_RUNS);
	}

	const double error = fmin(fmax(spread, LEAST_SPREAD), 1e6) / 100 * mean;

	*runs = (struct stats){(uint64_t)count, mean, error * error * count * (count - 1), mean,
			       mean};
	return NULL;
}

static struct error *add_value(struct saved_reader *reader, size_t row, double time,
			       struct stats runs)
{
	struct saved_lines *lines = &reader->lines.at[row];

	if (isnan(time)) {
		vec_push(&lines->totals, runs);
		return ++reader->totals <= SAVED_MAX_VALUES ? NULL
							    : too_many(SAVED_MAX_VALUES, "values");
	}
	if (time < reader->time)
		return error_hint(error_new(ERROR_INPUT, "its intervals go back in time"),
				  "give each run of 'stat -I' a file of its own");
	/* An event that was asked for twice has two lines in an interval. */
	if (time > lines->time && runs.count)
		stats_add(&lines->intervals, runs.mean);
	reader->time = lines->time = time;
	return NULL;
}

static void note_status(struct saved_series *series, json_object *line)
{
	const char *status = text_at(line, "status");
	const double deviation =
		(number_at(line, "high") - number_at(line, "low")) / WIDTH_OF_95_PERCENT;

	if (text_equal(status, "partial"))
		series->flags |= SAVED_PARTIAL;
	else if (*status ? text_equal(status, "estimated") : number_at(line, "pcnt-running") < 100)
		series->flags |= SAVED_ESTIMATED;
	if (*text_at(line, "scope"))
		series->flags |= SAVED_WIDENED;
	if (isnan(number_at(line, "interval")))
		series->estimate_variance = fmax(series->estimate_variance, deviation * deviation);
}

static bool read_whole(json_object *value, uint64_t *number)
{
	const int64_t whole = json_object_get_int64(value);

	*number = (uint64_t)whole;
	return json_object_is_type(value, json_type_int) && whole >= 0;
}

static struct error *read_durations(json_object *line, struct distribution *all)
{
	json_object *buckets = json_object_object_get(line, SAVED_BUCKETS);
	scoped(distribution_free) struct distribution own = {0};
	bool is_sound = json_object_is_type(buckets, json_type_array);

	for (size_t i = 0; is_sound && i < json_object_array_length(buckets); i++) {
		json_object *pair = json_object_array_get_idx(buckets, i);
		struct distribution_bucket *bucket = vec_push(&own, {0});

		is_sound = json_object_is_type(pair, json_type_array) &&
			   read_whole(json_object_array_get_idx(pair, 0), &bucket->value) &&
			   read_whole(json_object_array_get_idx(pair, 1), &bucket->count) &&
			   (!i || bucket[-1].value <= bucket->value);
	}
	own.has_ends = own.len;
	if (is_sound && own.len)
		is_sound = read_whole(json_object_object_get(line, landmark_key(LANDMARK_MIN)),
				      &own.least) &&
			   read_whole(json_object_object_get(line, landmark_key(LANDMARK_MAX)),
				      &own.most) &&
			   own.least <= own.most;
	if (buckets && !is_sound)
		return error_new(ERROR_INPUT, "its " SAVED_BUCKETS " are not the times of calls");
	if (all->len + own.len > SAVED_MAX_BUCKETS)
		return too_many(SAVED_MAX_BUCKETS, "buckets in a function's times");
	if (own.len)
		distribution_merge(all, &own);
	return NULL;
}

/*
 * Each line of a region repeats its calls and time. They become rows, taken from its first event's.
 */
static struct error *read_region(struct saved_reader *reader, json_object *line,
				 const struct saved_key *key)
{
	static const struct {
		const char *field, *spread, *name, *unit;
	} figures[] = {{"calls", "", "calls", ""},
		       {"seconds", "seconds-variance", "time", "s"},
		       {"elapsed", "elapsed-variance", "elapsed", "s"}};
	/* In one thread the elapsed time is the time. */
	const size_t count = ARRAY_LEN(figures) - !(number_at(line, "threads") > 1);

	for (size_t i = 0; *key->region && i < count; i++) {
		const double value = number_at(line, figures[i].field);
		struct stats runs = {0};
		size_t row = 0;

		if (isnan(value))
			continue;
		TRY(find_lines(reader,
			       (struct saved_key){SAVED_REGION, key->region, key->place,
						  figures[i].name, figures[i].unit},
			       &row));

		struct saved_lines *lines = &reader->lines.at[row];
		char **source = &lines->source;

		if (text_equal(figures[i].name, "time"))
			TRY(read_durations(line,
					   &lines->durations[!isnan(number_at(line, "interval"))]));
		*source = *source ?: xstrdup(key->name);
		if (!text_equal(*source, key->name))
			continue;
		TRY(read_runs(reader, line, figures[i].spread, value, &runs));
		TRY(add_value(reader, row, number_at(line, "interval"), runs));
	}
	return NULL;
}

static void keep_warning(struct saved_runs *runs, const char *text)
{
	if (runs->warnings.keys.len <= SAVED_MAX_WARNINGS)
		intern_add_text(&runs->warnings, text);
}

/* A thousand ranks may all have one warning, so only a failure is told with its file's name. */
static void read_run(const struct saved_reader *reader, json_object *line)
{
	struct saved_runs *runs = &reader->saved->runs[reader->side];
	json_object *warnings = json_object_object_get(line, "warnings");
	const bool is_list = json_object_is_type(warnings, json_type_array);
	const char *failure = text_at(line, "failure");

	if (!runs->host && *text_at(line, "host"))
		runs->host = xstrdup(text_at(line, "host"));
	if (!runs->target && *text_at(line, "target"))
		runs->target = xstrdup(text_at(line, "target"));
	if (*failure) {
		scoped(freep) char *named = xasprintf("%s: %s", reader->name, failure);

		keep_warning(runs, named);
		runs->failure = runs->failure ?: take(named);
	}
	for (size_t i = 0; is_list && i < json_object_array_length(warnings); i++) {
		const char *text = json_object_get_string(json_object_array_get_idx(warnings, i));

		if (text && !text_equal(text, failure))
			keep_warning(runs, text);
	}
}

/* A file that has no `threads` took a region's time and uncore counts as sums over its threads. */
static void note_threads(struct saved_series *series, json_object *line,
			 const struct saved_key *key)
{
	const double threads = number_at(line, "threads");

	if (*key->region && (key->kind == SAVED_METRIC || text_equal(key->name, SAVED_ELAPSED) ||
			     series->flags & SAVED_WIDENED))
		series->flags |= isnan(threads) ? SAVED_SUMMED : threads > 1 ? SAVED_THREADED : 0;
}

static struct error *read_line(struct saved_reader *reader, json_object *line)
{
	const bool is_event = json_object_object_get_ex(line, "counter-value", NULL);
	const char *field = is_event ? "counter-value" : "metric-value";
	const double value = number_at(line, field);
	scoped(freep) char *place = place_of(line);
	struct saved_key key = {is_event ? SAVED_EVENT : SAVED_METRIC, text_at(line, "region"),
				place, text_at(line, is_event ? "event" : "metric"),
				text_at(line, is_event ? "unit" : "metric-unit")};
	struct stats runs = {0};
	size_t row = 0;

	read_run(reader, line);
	/* perf's metrics have only a unit, and the unit of a --metric is its name. */
	if (!is_event && (!*key.name || text_equal(key.name, key.unit))) {
		key.name = key.unit;
		key.unit = "";
	}
	if (!is_event && (!*key.name || !json_object_object_get_ex(line, field, NULL))) {
		reader->skipped++;
		return NULL;
	}
	if (!*key.name)
		return error_new(ERROR_INPUT, "it has a count but no event");
	if (is_event && isnan(value) && *text_at(line, field) != '<')
		return error_new(ERROR_INPUT, "'%.40s' is not a count", text_at(line, field));
	TRY(read_region(reader, line, &key));
	TRY(find_lines(reader, key, &row));
	if (!isnan(value)) {
		TRY(read_runs(reader, line, "variance", value, &runs));
		note_status(&reader->lines.at[row].own, line);
		note_threads(&reader->lines.at[row].own, line, &key);
	} else if (!isnan(number_at(line, "interval")) && number_at(line, "enabled") > 0) {
		/* It had no turn on a counter, so the sum of the intervals lacks this one. */
		reader->lines.at[row].missed = true;
	}
	return add_value(reader, row, number_at(line, "interval"), runs);
}

/* Reads the object at *at, which `jq` may have spread over several lines, and moves past it. */
static struct error *read_object(struct saved_reader *reader, const char **at, const char *end)
{
	json_tokener_reset(reader->tokener);

	scoped(putp) json_object *line =
		json_tokener_parse_ex(reader->tokener, *at, (int)MIN(end - *at, SAVED_MAX_LINE));
	const enum json_tokener_error fault = json_tokener_get_error(reader->tokener);

	if (fault == json_tokener_continue && end - *at > SAVED_MAX_LINE)
		return too_many(SAVED_MAX_LINE, "bytes in a line");
	if (fault == json_tokener_continue)
		return error_hint(error_new(ERROR_INPUT, "it is cut short"),
				  "copy it again, or wait until the run that writes it has ended");
	if (!line)
		return error_new(ERROR_INPUT, "it is not JSON: %s", json_tokener_error_desc(fault));
	*at += reader->tokener->char_offset;
	return read_line(reader, line);
}

static size_t line_number(const char *text, const char *at)
{
	size_t number = 1;

	for (; text < at; text++)
		number += *text == '\n' || (*text == '\r' && text[1] != '\n');
	return number;
}

/*
 * The brackets and commas of an array are passed over, and so is the mark that starts a joined
 * file.
 */
static struct error *read_lines(struct saved_reader *reader, const char *text)
{
	const char *end = strchr(text, '\0');

	for (const char *at = text; *(at += strspn(at, " \t\r\n[],\xef\xbb\xbf"));) {
		const char *start = at;

		if (*at != '{') {
			reader->skipped += *at != '#';
			at += strcspn(at, "\r\n");
			continue;
		}

		struct error *error = read_object(reader, &at, end);

		if (error && !error->hint)
			error_hint(error, "save the counts with 'pmutool stat --save FILE', which "
					  "keeps them apart from the command's output");
		if (error)
			return error_context(error, "line %zu", line_number(text, start));
	}
	return NULL;
}

/* A row comes once for each run that was appended, and more often if it was asked for twice. */
static size_t count_appended_runs(const struct saved_reader *reader)
{
	size_t least[2] = {SIZE_MAX, SIZE_MAX}; /* by whether some runs may lack the row */

	for (size_t i = 0; i < reader->lines.len; i++) {
		const struct saved_key *key = &reader->rows.at[i].key;
		size_t *kept = &least[*key->region || saved_is_elapsed(key)];

		*kept = MIN(*kept, reader->lines.at[i].totals.len ?: SIZE_MAX);
	}
	return least[least[0] == SIZE_MAX];
}

static struct saved_series settle(struct saved_reader *reader, size_t row, size_t appended)
{
	const struct saved_key *key = &reader->rows.at[row].key;
	const struct saved_lines *lines = &reader->lines.at[row];
	const size_t copies = MAX(lines->totals.len / appended, 1);
	struct saved_series series = lines->own;

	series.durations = lines->durations[!lines->totals.len]; /* borrowed */
	for (size_t i = 0; i < lines->totals.len; i += copies)
		stats_merge(&series.runs, &lines->totals.at[i]);
	if (copies > 1 && key->kind != SAVED_REGION)
		saved_warn(reader->saved,
			   "%s comes more often than other rows, so only one of each "
			   "%zu lines is used",
			   key->name, copies);
	if (lines->totals.len || !lines->intervals.count)
		return series;
	if (key->kind == SAVED_METRIC) {
		saved_warn(reader->saved, "a metric's intervals cannot be added up: give "
					  "'stat -I' the option --summary");
		return (struct saved_series){0};
	}
	stats_add(&series.runs, lines->intervals.mean * (double)lines->intervals.count);
	series.flags |= lines->missed ? SAVED_PARTIAL : 0;
	return series;
}

static void add_file(struct saved_series *series, const struct saved_series *file, const char *name)
{
	if (!file->runs.count)
		return;
	if (!series->files.count || file->runs.mean < series->files.least)
		series->least_file = name;
	if (!series->files.count || file->runs.mean > series->files.most)
		series->most_file = name;
	series->latest = file->runs.mean;
	stats_add(&series->files, file->runs.mean);
	stats_merge(&series->runs, &file->runs);
	series->estimate_variance = fmax(series->estimate_variance, file->estimate_variance);
	series->flags |= file->flags;
	distribution_merge(&series->durations, &file->durations);
}

static struct error *read_file(struct saved_reader *reader, const char *text)
{
	struct saved *saved = reader->saved;

	TRY(read_lines(reader, text));
	if (!reader->lines.len)
		return error_hint(error_new(ERROR_INPUT, "none of its lines is a count"),
				  "save counts with 'pmutool stat --save FILE'");

	const size_t appended = count_appended_runs(reader);

	for (size_t i = 0; i < reader->lines.len; i++) {
		const struct saved_series series = settle(reader, i, appended);
		const size_t row = saved_find(saved, reader->rows.at[i].key);

		if (row >= SAVED_MAX_ROWS)
			return too_many(SAVED_MAX_ROWS, "rows, with the files before it");
		add_file(&saved->at[row].sides[reader->side], &series, reader->name);
	}
	if (reader->skipped)
		saved_warn(saved, "%s has %zu line%s of something other than counts", reader->name,
			   reader->skipped, text_plural(reader->skipped));
	saved->files[reader->side]++;
	saved->runs[reader->side].name = reader->name;
	return NULL;
}

struct error *saved_read(struct saved *saved, enum saved_side side, const char *name,
			 const char *text)
{
	scoped(reader_free) struct saved_reader reader = {.saved = saved,
							  .side = side,
							  .name = name,
							  .tokener = mem_check(json_tokener_new())};
	struct error *error = read_file(&reader, text);

	return error ? error_context(error, "cannot read %s", name) : NULL;
}
