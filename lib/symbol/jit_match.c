#include "symbol/jit_match.h"

/* A hostile file has many entries that each cover every address. */
enum {
	MOST_STEPS = 1 << 26,
	SPARE_STEPS = 16, /* for each entry, even after those */
};

/* An address, with its run of queries. */
struct jit_site {
	uint64_t address;
	struct jit_query *queries;
	size_t count;
	struct jit_entry first;
	bool renamed;
};

static int compare_queries(const void *left, const void *right)
{
	const struct jit_query *a = left;
	const struct jit_query *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->moment, b->moment);
}

void jit_match_start(struct jit_match *match)
{
	struct jit_site *site = NULL;

	vec_sort(match, compare_queries);
	vec_each(query, match) {
		if (!site || site->address != query->address)
			site = vec_push(&match->sites, {query->address, .queries = query});
		site->count++;
	}
}

/*
 * The entry goes only to the earliest query at or after its moment. jit_match_finish() passes it on
 * to the later ones that got none.
 */
static void offer(struct jit_site *site, const struct jit_entry *entry)
{
	const size_t early =
		entry->moment ? count_up_to(site->queries, site->count, moment, entry->moment - 1)
			      : 0;

	if (early < site->count && entry->moment >= site->queries[early].entry.moment)
		site->queries[early].entry = *entry;
	site->renamed |= site->first.name && site->first.name != entry->name;
	if (!site->first.name || entry->moment < site->first.moment)
		site->first = *entry;
}

void jit_match_take(void *arg, const struct jit_entry *entry)
{
	struct jit_match *match = arg;
	struct jit_site *sites = match->sites.at;
	const size_t count = match->sites.len;
	const size_t first =
		entry->start ? count_up_to(sites, count, address, entry->start - 1) : 0;
	const size_t end = count_up_to(sites, count, address, entry->start + entry->size - 1);
	struct jit_entry kept = *entry;

	match->entries++;
	if (first == end || match->names.key_bytes > JIT_MAX_BYTES ||
	    match->steps + (end - first) > MOST_STEPS + SPARE_STEPS * match->entries)
		return;
	match->steps += end - first;

	const uint32_t name = intern_add_text(&match->names, entry->name);

	kept.name = match->names.keys.at[name].bytes;
	for (size_t i = first; i < end; i++)
		offer(&sites[i], &kept);
}

void jit_match_finish(struct jit_match *match)
{
	vec_each(site, &match->sites) {
		const struct jit_entry *latest = NULL;

		for (struct jit_query *query = site->queries; query < site->queries + site->count;
		     query++) {
			latest = query->entry.name ? &query->entry : latest;
			query->entry = latest ? *latest : site->first;
			query->in_time = latest;
			query->doubtful =
				site->renamed && (!latest || query->moment == JIT_SOME_TIME);
		}
	}
}

void jit_match_free(struct jit_match *match)
{
	vec_free(match);
	vec_free(&match->sites);
	intern_free(&match->names);
}
