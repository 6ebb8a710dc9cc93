/* A pprof file's samples, and the steps of their waits' causes, which have the same form. */
#include "format/pprof_reader.h"

struct sample {
	size_t depth, frames, value_count, label_count;
	uint32_t *locations;
	uint64_t values[PROFILE_MAX_COLUMNS];
	struct profile_label labels[PPROF_MAX_LABELS];
	struct pb_span track, waits;
};

static struct error *read_stack(const struct reader *reader, struct pb_span bytes,
				struct sample *sample)
{
	for (uint64_t id = 0; pb_read_varint(&bytes, &id);) {
		const struct id *location = find_id(&reader->locations, id);

		if (!location)
			return damaged("it refers to a location that it does not hold");
		if (sample->depth == PROFILE_MAX_DEPTH)
			return too_many("frames in one stack", PROFILE_MAX_DEPTH);
		sample->locations[sample->depth++] = location->number;
		sample->frames += profile_location(reader->profile, location->number)->count;
		if (sample->frames > PPROF_MAX_FRAMES)
			return too_many("frames over all the inlined calls of one stack",
					PPROF_MAX_FRAMES);
	}
	return bytes.broken ? damaged("a stack is malformed") : NULL;
}

static struct error *read_values(const struct reader *reader, struct pb_span bytes,
				 struct sample *sample)
{
	for (uint64_t value = 0; pb_read_varint(&bytes, &value);) {
		if (sample->value_count == reader->column_count)
			return damaged("a sample has too many values");
		sample->values[sample->value_count++] = value;
	}
	return bytes.broken ? damaged("a sample's values are malformed") : NULL;
}

static struct error *read_label(const struct reader *reader, struct pb_span bytes,
				struct sample *sample)
{
	uint64_t fields[PB_LABEL_FIELDS];

	if (sample->label_count == PPROF_MAX_LABELS)
		return too_many("labels on one sample", PPROF_MAX_LABELS);

	struct profile_label *label = &sample->labels[sample->label_count++];

	TRY(read_numbers(bytes, fields, ARRAY_LEN(fields)));
	label->number = fields[PB_LABEL_NUMBER];
	TRY(find_text(reader, fields[PB_LABEL_KEY], &label->key));
	return find_text(reader, fields[PB_LABEL_TEXT], &label->text);
}

/* A difference, such as Go's heap over some seconds, has negative weights for what went down. */
static bool turn_if_negative(const struct profile *profile, struct sample *sample)
{
	const bool negative = sample->values[profile->weight] > INT64_MAX;

	for (size_t i = 0; negative && i < sample->value_count; i++)
		sample->values[i] = -sample->values[i];
	return negative;
}

static struct error *read_parts(const struct reader *reader, struct pb_span bytes,
				struct sample *sample)
{
	sample->locations = reader->stack;
	sample->depth = sample->frames = sample->value_count = sample->label_count = 0;
	sample->track = sample->waits = (struct pb_span){0};
	for (struct pb_field field; pb_read_field(&bytes, &field);) {
		if (field.number == PB_SAMPLE_LOCATION)
			TRY(read_stack(reader, field.bytes, sample));
		else if (field.number == PB_SAMPLE_VALUE)
			TRY(read_values(reader, field.bytes, sample));
		else if (field.number == PB_SAMPLE_LABEL)
			TRY(read_label(reader, field.bytes, sample));
		else if (field.number == PB_SAMPLE_TRACK)
			sample->track = field.bytes;
		else if (field.number == PB_SAMPLE_WAITS)
			sample->waits = field.bytes;
	}
	return bytes.broken ? damaged("a sample is malformed or lacks a value") : NULL;
}

struct error *pprof_read_step(struct reader *reader, struct pb_span bytes)
{
	struct sample step;

	TRY(read_parts(reader, bytes, &step));
	if (!step.depth)
		return damaged("a waker has no stack");

	const uint32_t labels = profile_add_labels(reader->profile, step.labels, step.label_count);

	vec_push(&reader->steps,
		 {reader->steps.len + 1,
		  profile_add_step(reader->profile, labels, step.locations, step.depth), 0});
	return NULL;
}

static struct error *read_waits(const struct reader *reader, struct pb_span bytes,
				struct sample_waits *waits, uint32_t *cause)
{
	uint64_t fields[PB_WAITS_FIELDS];
	uint32_t steps[PROFILE_MAX_STEPS];
	size_t count = 0;

	TRY(read_numbers(bytes, fields, ARRAY_LEN(fields)));
	*waits = (struct sample_waits){fields[PB_WAITS_COUNT], fields[PB_WAITS_LONGEST],
				       reader->profile->origin_ns + fields[PB_WAITS_LONGEST_AT],
				       fields[PB_WAITS_FIRST]};
	for (struct pb_field field; count < ARRAY_LEN(steps) && pb_read_field(&bytes, &field);) {
		const struct id *step = find_id(&reader->steps, field.value);

		if (field.number != PB_WAITS_STEP)
			continue;
		if (!step)
			return damaged("it refers to a waker that it does not hold");
		steps[count++] = step->number;
	}
	*cause = profile_add_cause(reader->profile, steps, count);
	return NULL;
}

struct error *pprof_read_sample(struct reader *reader, struct pb_span bytes)
{
	struct profile *profile = reader->profile;
	struct sample sample;
	struct sample_waits waits = {0};
	struct profile_sample key = {0};

	TRY(read_parts(reader, bytes, &sample));
	if (sample.value_count != reader->column_count)
		return damaged("a sample is malformed or lacks a value");
	if (sample.waits.at)
		TRY(read_waits(reader, sample.waits, &waits, &key.cause));
	if (!sample.depth)
		sample.locations[sample.depth++] = profile_add_location(
			profile, 0, 0,
			&(struct profile_line){profile_add_nameless(profile, 0, 0), 0}, 1);

	key.negative = turn_if_negative(profile, &sample);
	key.labels = profile_add_labels(profile, sample.labels, sample.label_count);
	if (reader->samples_column >= 0 && sample.values[reader->samples_column] > INT64_MAX)
		return damaged("a sample's count and its weight have opposite signs");
	if (!profile_add_keyed(profile, key, sample.locations, sample.depth, sample.values))
		return error_new(ERROR_LIMIT, "its counts are too large to add up in 63 bits");
	sample_table_add_waits(&profile->samples, profile->latest, waits);
	if (sample.track.at && !pprof_read_track(sample.track, sample.values, profile))
		return damaged("a sample's times are malformed");
	return NULL;
}
