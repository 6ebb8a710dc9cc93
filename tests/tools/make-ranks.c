/*
 * make-ranks PROFILE COUNT: writes rank0000.pb.gz and so on, each as large as a real PROFILE.
 * Copies would merge for free, so each stack gets another's outer frames and a leaf a few bytes
 * further on. That leaves more distinct stacks than real ranks have.
 */
#include "base/number.h"
#include "format/input.h"
#include "format/pprof.h"
#include "tests/support/random.h"

#include <string.h>

static void add_spliced(struct profile *rank, const struct profile *real, size_t number,
			uint32_t labels, struct random *random)
{
	const struct profile_sample *inner = profile_sample(real, number);
	const struct profile_sample *outer =
		profile_sample(real, random_below(random, real->samples.len));
	const struct profile_location *leaf = profile_location(real, inner->locations[0]);
	const size_t near = (inner->depth + 1U) / 2, far = outer->depth / 2U;
	uint32_t locations[PROFILE_MAX_DEPTH];

	memcpy(locations, inner->locations, near * sizeof(*locations));
	memcpy(locations + near, outer->locations + outer->depth - far, far * sizeof(*locations));
	locations[0] =
		profile_add_location(rank, leaf->module, leaf->offset + random_below(random, 64),
				     leaf->lines, leaf->count);
	profile_add_keyed(rank, (struct profile_sample){.labels = labels}, locations, near + far,
			  profile_values(real, number));
}

static bool write_rank(const struct input *input, const struct profile *real, uint32_t number)
{
	scoped(profile_freep) struct profile *rank = NULL;
	scoped(query_freep) struct query *query = NULL;
	scoped(freep) char *path = xasprintf("rank%04u.pb.gz", number);
	scoped(fclosep) FILE *out = fopen(path, "wbe");
	struct random random = random_seeded(number);

	/* Reading it again gives the names the same numbers. Its samples are then dropped. */
	if (!out || error_discard(input_add_samples(input, NULL, &rank)))
		return false;
	sample_table_free(&rank->samples);

	const struct profile_label pid = {profile_add_string(rank, LABEL_PID), 0, number + 1};

	for (size_t i = 0; i < real->samples.len; i++)
		add_spliced(rank, real, i, profile_add_labels(rank, &pid, 1), &random);
	if (error_discard(query_new(rank, NULL, &query)))
		return false;
	pprof_write(query, out);
	return fflush(out) == 0;
}

int main(int argc, char **argv)
{
	scoped(profile_freep) struct profile *real = NULL;
	scoped(input_free) struct input input = {0};
	uint64_t count = 0;

	if (argc != 3 || !number_parse(argv[2], &count) ||
	    error_discard(input_open(argv[1], &input) ?: input_add_samples(&input, NULL, &real)) ||
	    !real)
		return 2;
	for (uint32_t i = 0; i < count; i++) {
		if (!write_rank(&input, real, i))
			return 1;
	}
	return 0;
}
