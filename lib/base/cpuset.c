#include "base/cpuset.h"

#include "base/number.h"
#include "base/vec.h"

#include <string.h>

enum {
	WORDS = CPUSET_MAX / 64
};

static void add_range(struct cpuset *set, uint64_t first, uint64_t last)
{
	for (uint64_t word = first / 64; word <= last / 64; word++) {
		const uint64_t from = word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX;
		const uint64_t to = word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX;

		set->words[word] |= from & to;
	}
}

static struct error *not_a_list(const char *text, const char *at)
{
	return error_hint(error_new(ERROR_INPUT,
				    "'%.60s' is not a CPU list: fault at character %td", text,
				    at - text + 1),
			  "write numbers and rising ranges, as in 0-3,8");
}

struct error *cpuset_parse(const char *text, struct cpuset *set)
{
	*set = (struct cpuset){0};
	for (const char *at = text; *at;) {
		uint64_t first = 0;

		if (at != text && *at++ != ',')
			return not_a_list(text, at - 1);
		if (!number_scan(&at, 10, &first))
			return not_a_list(text, at);

		uint64_t last = first;

		if (*at == '-') {
			const char *end = ++at;

			if (!number_scan(&at, 10, &last) || last < first)
				return not_a_list(text, end);
		}
		if (last >= CPUSET_MAX)
			return error_hint(error_new(ERROR_LIMIT,
						    "CPU list '%.60s' goes past CPU %d", text,
						    CPUSET_MAX - 1),
					  "'pmutool cpumask' shows this machine's CPUs");
		add_range(set, first, last);
	}
	return NULL;
}

char *cpuset_format(const struct cpuset *set)
{
	scoped(strings_free) struct strings ranges = {0};

	for (int first = cpuset_next(set, 0); first >= 0;) {
		int last = first;

		while (cpuset_has(set, last + 1))
			last++;
		if (last == first)
			strings_add(&ranges, "%d", first);
		else
			strings_add(&ranges, "%d-%d", first, last);
		first = cpuset_next(set, last + 1);
	}
	return strings_join(&ranges, ",");
}

void cpuset_add(struct cpuset *set, int cpu)
{
	if (cpu >= 0 && cpu < CPUSET_MAX)
		set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

bool cpuset_has(const struct cpuset *set, int cpu)
{
	return cpu >= 0 && cpu < CPUSET_MAX && (set->words[cpu / 64] >> cpu % 64 & 1);
}

int cpuset_next(const struct cpuset *set, int from)
{
	for (int word = from / 64; word < WORDS; word++) {
		const uint64_t bits =
			set->words[word] & UINT64_MAX << (word == from / 64 ? from % 64 : 0);

		if (bits)
			return word * 64 + __builtin_ctzll(bits);
	}
	return -1;
}

size_t cpuset_count(const struct cpuset *set)
{
	size_t count = 0;

	for (size_t i = 0; i < WORDS; i++)
		count += (size_t)__builtin_popcountll(set->words[i]);
	return count;
}

struct cpuset cpuset_and(const struct cpuset *a, const struct cpuset *b)
{
	struct cpuset result = *a;

	for (size_t i = 0; i < WORDS; i++)
		result.words[i] &= b->words[i];
	return result;
}

struct cpuset cpuset_or(const struct cpuset *a, const struct cpuset *b)
{
	struct cpuset result = *a;

	for (size_t i = 0; i < WORDS; i++)
		result.words[i] |= b->words[i];
	return result;
}

struct cpuset cpuset_minus(const struct cpuset *a, const struct cpuset *b)
{
	struct cpuset result = *a;

	for (size_t i = 0; i < WORDS; i++)
		result.words[i] &= ~b->words[i];
	return result;
}

bool cpuset_equal(const struct cpuset *a, const struct cpuset *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}
