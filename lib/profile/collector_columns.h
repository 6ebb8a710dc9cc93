/* Which columns a snapshot has, and where each value of the collector's tables goes in them. */
#pragma once

#include "profile/collector_state.h"
#include "profile/turns.h"

struct column_table {
	struct sample_table *table;
	uint32_t turn; /* or 0 */
	bool is_lead;
	double calibration; /* of its weights, which are its second values */
	struct sample_moves moves;
	struct {
		VEC(uint64_t);
	} scaled_by; /* for each move, the turns that it is scaled up from, or 0 */
};

/* An event that is measured in windows. Its columns are made from the lead's tables. */
struct windowed_columns {
	uint32_t event;
	uint8_t amount, count, basis;
	struct window_sums *kept; /* for each function */
	double *lead_samples;     /* likewise */
};

struct column_tables {
	VEC(struct column_table);
	struct turn_sights sights;
	struct {
		VEC(struct windowed_columns);
	} windowed;
};

/* Adds the columns, and the `events` of the profile's info. */
struct column_tables columns_add(struct collector *collector, struct profile *profile);

/* Sees what each turn saw. `locations` has the profile's for each frame. */
void columns_weigh_turns(struct column_tables *tables, struct profile *profile,
			 const uint32_t *locations);

/* Sees what the windows saw of each function. */
void columns_weigh_windows(struct column_tables *tables, const struct windows *windows,
			   struct profile *profile, const uint32_t *locations);

/* Sets a table's moves for the samples whose leaf is at that location. */
void columns_scale(const struct column_tables *tables, struct column_table *table,
		   const struct profile *profile, uint32_t location);

/* Sets the profile's totals to what was moved, and frees the tables. */
void columns_finish(struct column_tables *tables, struct profile *profile);
