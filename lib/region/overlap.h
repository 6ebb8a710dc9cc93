/*
 * What the threads of a region saw of the counters that they share: the clock, and the uncore's.
 *
 * Each call spans a range of such a counter's readings, and the region's count is the length of
 * the union of those ranges, in each uncore domain. If some short calls were not logged, the union
 * is known only at the ticks (agent/region_protocol.h). Say the threads' calls spanned 400 ticks,
 * of which 100 were distinct: the union is then estimated as a quarter of their sum.
 */
#pragma once

#include "agent/protocol.h"
#include "base/intern.h"
#include "region/cover.h"

/* A zeroed one is empty. */
struct region_overlap {
	struct intern keys;
	struct {
		VEC(struct overlap_cover);
	} covers;
	struct {
		VEC(struct overlap_word);
	} words;
	bool is_settled;
};

/*
 * `ranges` are as in struct agent_span. Those of a call that is still open are part of the union
 * at once, but are logged only when it ends.
 */
void region_overlap_add(struct region_overlap *overlap, uint32_t word, uint32_t domain,
			const struct region_range *ranges, size_t count, bool is_open);
/* Call it when every thread's spans so far have been added, and before any of the calls below. */
void region_overlap_settle(struct region_overlap *overlap);
/* The open calls will be added anew. */
void region_overlap_forget_open(struct region_overlap *overlap);

/* The length of the union of one word's logged ranges. */
uint64_t region_overlap_logged(const struct region_overlap *overlap, uint32_t word);
/* The same with the calls that were not logged, of a total of `ended`, if those met no other. */
uint64_t region_overlap_most(const struct region_overlap *overlap, uint32_t word, uint64_t ended);
/* The time from the start of the first span to the end of the last. */
uint64_t region_overlap_reach(const struct region_overlap *overlap);
/* The union as a share of the sum, from 0 to 1, at the ticks of the spans with that first word. */
double region_overlap_share(const struct region_overlap *overlap, uint32_t word);
void region_overlap_free(struct region_overlap *overlap);
