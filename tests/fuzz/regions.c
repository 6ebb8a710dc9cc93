/*
 * A thread's table of regions, which the program may fill with anything. The first byte is the
 * number of events, and says if there are functions. Each record is then a parent, flags, calls, a
 * name's length and so many bytes, and a byte for each of its words.
 */
#include "tests/support/fuzz.h"

#include "region/totals.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct fuzz_input {
	const uint8_t *at, *end;
};

static uint8_t next(struct fuzz_input *input)
{
	return input->at < input->end ? *input->at++ : 0;
}

/* One byte reaches small numbers, huge ones, and those that are negative. */
static uint64_t next_word(struct fuzz_input *input)
{
	const uint8_t byte = next(input);

	return byte == UINT8_MAX ? UINT64_MAX : (uint64_t)(byte & 15) << 4 * (byte >> 4);
}

static void write_table(int fd, const struct region_config *config, struct fuzz_input *input)
{
	const uint32_t words = config->words;

	for (uint32_t index = 0; input->at < input->end; index++) {
		union region_record_copy copy = {0};
		const uint8_t parent = next(input);

		copy.record.parent = parent > INT8_MAX ? index + INT8_MAX - parent : parent;
		copy.record.flags = next(input);
		copy.record.state = copy.record.flags >> 6;
		copy.record.calls = next_word(input);

		const uint8_t length = next(input);

		if (length == UINT8_MAX)
			memset(copy.record.name, 'x', sizeof(copy.record.name));
		for (uint8_t i = 0; i < length % 8; i++)
			copy.record.name[i] = (char)next(input);
		for (uint32_t i = 0; i < words; i++)
			copy.record.words[i] = next_word(input);
		copy.record.words[words + WORD_TIME] = copy.record.words[WORD_TIME];
		if (config->has_functions) {
			struct region_durations *durations =
				(void *)(copy.bytes + region_durations_offset(words));

			copy.record.reentries = next_word(input);
			copy.record.strays = next_word(input);
			region_durations_add(durations, next_word(input));
			durations->buckets[(size_t)next(input) * 2] = next_word(input);
		}
		if (pwrite(fd, &copy, region_record_size(config),
			   (off_t)region_record_offset(config, index)) < 0)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = {data, data + size};
	const uint8_t first = next(&input);
	const uint16_t events = first % 4;
	const struct strings functions = {(char *[]){(char[]){"f"}, (char[]){"a/b"}}, .len = 2};
	const struct region_config config = {.words = 1U + WORD_VALUES + events,
					     .group_count = 1,
					     .has_functions = first >> 7,
					     .groups = {{.count = events, .word = 1}}};
	scoped(closep) int fd = memfd_create("table", MFD_CLOEXEC);
	scoped(region_tree_free) struct region_tree tree = {.functions =
								    first >> 7 ? &functions : NULL};
	struct region_costs costs = {0};

	write_table(fd, &config, &input);

	scoped(thread_totals_free) struct thread_totals totals = thread_totals_read(
		&config, &tree, fd, 0, getpid(), size % 2 ? TOTALS_SO_FAR : TOTALS_FINAL);

	region_costs_update(&costs, &totals, config.words);
	vec_each(total, &totals) {
		if (!total->region)
			continue;

		scoped(distribution_free) struct distribution given = {0};
		scoped(distribution_free) struct distribution all =
			region_durations_since(&total->durations, &given);

		if (distribution_landmark(&all, LANDMARK_MEDIAN) >
		    distribution_landmark(&all, LANDMARK_P99))
			abort();
		free(region_path(total->region));
		if (total->region->depth >= REGION_DEPTH_MAX ||
		    region_compare(total->region->parent, total->region) >= 0 ||
		    !(region_costs_time(&costs, total) >= 0))
			abort();
	}
	return 0;
}
