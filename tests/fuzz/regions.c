/*
 * A thread's table of regions, which the program may fill with anything. The first byte is the
 * number of events. Each record is then a parent, flags, calls, a name's length and so many bytes,
 * and a byte for each of its words.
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

static void write_table(int fd, uint32_t words, struct fuzz_input *input)
{
	for (uint32_t index = 0; input->at < input->end; index++) {
		union region_record_copy copy = {0};
		const uint8_t parent = next(input);

		copy.record.parent = parent > INT8_MAX ? index + INT8_MAX - parent : parent;
		copy.record.flags = next(input);
		copy.record.calls = next_word(input);

		const uint8_t length = next(input);

		if (length == UINT8_MAX)
			memset(copy.record.name, 'x', sizeof(copy.record.name));
		for (uint8_t i = 0; i < length % 8; i++)
			copy.record.name[i] = (char)next(input);
		for (uint32_t i = 0; i < words; i++)
			copy.record.words[i] = next_word(input);
		if (pwrite(fd, &copy, region_record_size(words),
			   (off_t)region_record_offset(words, index)) < 0)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = {data, data + size};
	const uint16_t events = next(&input) % 4;
	const struct region_config config = {.words = 1U + WORD_VALUES + events,
					     .group_count = 1,
					     .groups = {{.count = events, .word = 1}}};
	scoped(closep) int fd = memfd_create("table", MFD_CLOEXEC);
	scoped(region_tree_free) struct region_tree tree = {0};
	scoped(region_totals_free) struct region_totals totals = {&tree, &config,
								  .ticks_per_second = 512000000};

	write_table(fd, config.words, &input);
	region_totals_add(&totals, fd, 0, 1);
	region_totals_add(&totals, fd, 0, 1);
	vec_each(sum, &totals.sums) {
		if (!sum->region)
			continue;
		free(region_path(sum->region));
		if (!sum->calls || sum->region->depth >= REGION_DEPTH_MAX ||
		    region_compare(sum->region->parent, sum->region) >= 0 ||
		    !(region_totals_cost(&totals, sum, WORD_TIME) >= 0))
			abort();
	}
	return 0;
}
