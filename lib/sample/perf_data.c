#include "sample/perf_data.h"

#include "base/saturate.h"
#include "base/text.h"
#include "profile/collector.h"
#include "sample/perf_records.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <time.h>

#define MAGIC "PERFILE2"
#define MAGIC_SWAPPED "2ELIFREP"

enum {
	STREAM_HEADER_SIZE = 16,
	FILE_HEADER_SIZE = 104,
	/* Each takes two columns, and the branches another two. */
	EVENTS_THAT_FIT = PROFILE_MAX_COLUMNS / 2 - 1,
};

/* It stands between the decoder and the collector, to add what only the header knows. */
struct perf_data {
	struct sink sink;
	const struct perf_data_request *request;
	struct perf_header header;
	struct perf_records_outcome outcome;
	struct identity author;
	struct sample_host host;
	char *host_name;             /* a later record may replace the header's */
	struct collector *collector; /* made for the first record, when a stream's header is over */
	struct indexes numbers;      /* for each event, the collector's number plus one, or 0 */
};

bool perf_data_is_start(const struct perf_data_start *start)
{
	return (memcmp(start->magic, MAGIC, sizeof(start->magic)) == 0 ||
		memcmp(start->magic, MAGIC_SWAPPED, sizeof(start->magic)) == 0) &&
	       memchr(&start->header_size, 0, sizeof(start->header_size));
}

static void perf_data_free(struct perf_data *data)
{
	collector_freep(&data->collector);
	decoder_free(data->header.decoder);
	perf_header_free(&data->header);
	vec_free(&data->numbers);
	free(data->host_name);
}

static const struct unwind_arch *find_arch(const char *machine)
{
	static const struct unwind_arch *const all[] = {&unwind_x86_64, &unwind_arm64,
							&unwind_ppc64};

	for (size_t i = 0; machine && i < ARRAY_LEN(all); i++) {
		if (text_equal(all[i]->machine, machine))
			return all[i];
	}
	return machine ? NULL : UNWIND_NATIVE;
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* Where not all events can have a column, the one that the user asked for gets them all. */
static bool is_wanted(const struct perf_data *data, size_t event)
{
	return !data->request->event || data->header.events.len <= EVENTS_THAT_FIT ||
	       text_after(data->header.events.at[event].name, data->request->event);
}

static uint32_t find_event(struct perf_data *data, size_t index)
{
	const struct perf_header_event *event = &data->header.events.at[index];
	const bool is_clock = is_software(&event->full.attr, PERF_COUNT_SW_CPU_CLOCK) ||
			      is_software(&event->full.attr, PERF_COUNT_SW_TASK_CLOCK);
	const struct collector_event column = {
		event->name, is_clock ? "nanoseconds" : "count",
		.period = event->full.attr.freq ? 0 : event->full.attr.sample_period,
		.read = !event->full.attr.sample_period};

	while (data->numbers.len <= index)
		vec_push(&data->numbers, 0);
	if (!data->numbers.at[index])
		data->numbers.at[index] = collector_add_event(data->collector, &column, 1) + 1;
	return (uint32_t)data->numbers.at[index] - 1;
}

/* An event that only brings news or a trace gets a column if it takes a sample after all. */
static void add_events(struct perf_data *data)
{
	for (size_t i = 0; i < data->header.events.len; i++) {
		const struct perf_event_attr *attr = &data->header.events.at[i].full.attr;

		if (is_wanted(data, i) && !is_software(attr, PERF_COUNT_SW_DUMMY) &&
		    !(data->outcome.trace && attr->type >= PERF_TYPE_MAX))
			find_event(data, i);
	}
}

static struct sink *next_sink(struct perf_data *data)
{
	const struct perf_header *header = &data->header;
	struct utsname ours = {0};

	if (data->collector)
		return collector_sink(data->collector);
	uname(&ours);
	data->host.local = text_equal(header->host ?: "", ours.nodename) &&
			   text_equal(header->release ?: "", ours.release);
	vec_each(event, &header->events) {
		const struct perf_event_attr *attr = &event->full.attr;

		data->host.monotonic = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
		data->host.counter = attr->use_clockid ? (struct host_counter){0} : header->counter;
	}
	data->host.arch = find_arch(header->machine);
	data->host.name = data->host_name = header->host ? xstrdup(header->host) : NULL;
	data->collector = collector_new(&(struct collector_config){
		data->host, .keep_times = data->request->keep_times, .name_data = true});
	add_events(data);
	return collector_sink(data->collector);
}

static void take_change(struct sink *sink, const struct sink_change *change)
{
	struct perf_data *data = (struct perf_data *)sink;
	struct sink *next = next_sink(data);
	struct sink_change whole = *change;
	struct sink_mapping mapping;

	if (change->mapping && !change->mapping->build_id_size) {
		const char *path = change->mapping->path;
		const struct perf_build_id *id = perf_header_build_id(
			&data->header,
			text_after(path, SINK_KERNEL_PATH) ? SINK_KERNEL_PATH : path);

		mapping = *change->mapping;
		mapping.build_id = id ? id->bytes : NULL;
		mapping.build_id_size = id ? id->size : 0;
		whole.mapping = &mapping;
	}
	next->change(next, &whole);
}

static void take_sample(struct sink *sink, const struct sink_sample *sample)
{
	struct perf_data *data = (struct perf_data *)sink;
	struct sink *next = next_sink(data);
	struct sink_sample numbered = *sample;

	if (!is_wanted(data, sample->event))
		return;
	numbered.event = find_event(data, sample->event);
	next->add(next, &numbered);
}

static void warn_of_damage(const struct perf_data *data, struct profile *profile)
{
	const struct perf_records_outcome *outcome = &data->outcome;

	if (outcome->damaged_at)
		profile_warn(profile,
			     "the file is damaged at byte %" PRIu64
			     ", so this is only what came before",
			     outcome->damaged_at);
	else if (outcome->cut_short)
		profile_warn(profile,
			     "the file is cut short, so this is only the start of the run");
	else if (data->header.lacks_features && !data->header.data_size)
		profile_warn(profile,
			     "perf did not finish the file, so the end of the run may be missing");
	if (data->header.lacks_features)
		profile_warn(profile,
			     "the end of the file, which names its events, its machine and its "
			     "build IDs, is missing or damaged");
	if (outcome->late_changes)
		profile_warn(profile,
			     "%" PRIu64
			     " records of processes came too late to be put in order, so some "
			     "samples may have no name or a wrong one; record with a smaller -m",
			     outcome->late_changes);
	if (outcome->trace)
		profile_warn(
			profile,
			"its %s trace was skipped; 'perf inject --itrace' turns that into samples",
			outcome->trace);
}

static void warn_of_losses(const struct decoder_counts *counts, struct profile *profile)
{
	profile->info.lost = MAX(counts->lost, counts->lost_in_all);
	if (profile->info.lost)
		profile_warn(profile,
			     "perf lost %" PRIu64 " records; if that is many, give it a larger -m",
			     profile->info.lost);
	decoder_warn(counts, profile);
}

static struct profile *make_profile(struct perf_data *data)
{
	const struct perf_header *header = &data->header;
	struct profile *profile = collector_finish(data->collector, 0, &data->request->naming);
	struct profile_info *info = &profile->info;
	const char *weight = profile_text(profile, profile->columns[profile->weight].name);

	vec_each(event, &header->events) {
		if (!event->full.attr.freq && text_equal(event->name, weight))
			info->period = event->full.attr.sample_period;
	}
	info->command = header->command ? xstrdup(header->command) : NULL;
	info->backend = xstrdup("perf.data");
	info->reason = header->version && *header->version
			       ? xasprintf("recorded by perf %.40s", header->version)
			       : NULL;
	info->start_ns = excess(data->host.until_ns, info->duration_ns);
	warn_of_damage(data, profile);
	warn_of_losses(decoder_counts(header->decoder), profile);
	return profile;
}

/* What a file says of itself lies at its end, so one that comes through a pipe is copied first. */
static struct error *copy_to_temporary(const struct perf_data_start *start, FILE *in, FILE **copy)
{
	char block[1 << 16];

	*copy = tmpfile();
	if (!*copy)
		return error_errno(errno, "cannot make a temporary copy");
	fwrite(start, 1, sizeof(*start), *copy);
	for (size_t got; !ferror(*copy) && (got = fread(block, 1, sizeof(block), in));)
		fwrite(block, 1, got, *copy);
	if (ferror(in) || ferror(*copy) || fseeko(*copy, STREAM_HEADER_SIZE, SEEK_SET))
		return error_hint(error_errno(errno, "cannot make a temporary copy"),
				  "name the file itself, and not a pipe");
	return NULL;
}

static struct error *read_all(struct perf_data *data, const struct perf_data_start *start, FILE *in)
{
	struct perf_header *header = &data->header;
	scoped(fclosep) FILE *copy = NULL;
	const uint64_t size = start->header_size;

	if (*start->magic == *MAGIC_SWAPPED)
		return error_new(ERROR_UNSUPPORTED, "it was recorded on a big-endian machine");
	if (size == STREAM_HEADER_SIZE)
		return perf_records_read(in, size, 0, header, &data->outcome);
	if (size != FILE_HEADER_SIZE)
		return error_new(ERROR_INPUT, "its header is damaged");
	if (ftello(in) < 0)
		TRY(copy_to_temporary(start, in, &copy));
	in = copy ?: in;
	TRY(perf_header_read(header, in, ftello(in) - STREAM_HEADER_SIZE));
	if (header->is_folder)
		return error_hint(error_new(ERROR_UNSUPPORTED, "its samples are in other files"),
				  "record without --threads");
	return perf_records_read(in, header->data_offset, header->data_size, header,
				 &data->outcome);
}

static struct error *no_such_event(const struct perf_data *data)
{
	scoped(strings_free) struct strings alike = {0};

	vec_each(event, &data->header.events) {
		if (strstr(event->name, data->request->event) && alike.len < EVENTS_THAT_FIT)
			strings_add(&alike, "%s", event->name);
	}

	scoped(freep) char *names = strings_join(&alike, ", ");

	return error_hint(error_new(ERROR_NOT_FOUND, "it has no event '%s'", data->request->event),
			  "%s%s", alike.len ? "name one of: " : "'perf evlist' lists its events",
			  names);
}

struct error *perf_data_read(const struct perf_data_start *start, FILE *in, uid_t author,
			     uint64_t written_ns, const struct perf_data_request *request,
			     struct profile **profile)
{
	scoped(perf_data_free) struct perf_data data = {
		{.change = take_change, .add = take_sample},
		request,
		.author = identity_of_user(author),
		.host = {.symfs = request->symfs, .until_ns = written_ns}};

	data.host.author = identity_is_trusted(author) ? NULL : &data.author;
	data.header.decoder = decoder_new(&(struct decoder_config){&data.sink, .host = &data.host});
	TRY(read_all(&data, start, in));
	if (data.header.is_stat)
		return error_hint(
			error_new(ERROR_UNSUPPORTED, "it holds the counts of 'perf stat record'"),
			"read it with 'perf stat report'");
	if (!data.header.events.len)
		return error_new(ERROR_INPUT, "it is cut short or damaged before its first event");
	next_sink(&data);
	if (!data.numbers.len && !is_wanted(&data, 0))
		return no_such_event(&data);
	if (!data.numbers.len)
		find_event(&data, 0);
	*profile = make_profile(&data);
	return NULL;
}
