/*
 * Events that cannot interrupt, and are counted in short windows after samples of the lead. A
 * window is kept if both its ends lie in one function. A function's rate in those, times its lead,
 * estimates the event there.
 *
 * Functions are known only at a snapshot. Until then, windows are added up by their start and the
 * rough distance to their end, and stand or fall with the one among them that went farthest.
 */
#pragma once

#include "profile/naming_frames.h"

enum {
	WINDOWS_MOST_ROWS = 1 << 16
};

struct window_sums {
	double count, lead, gained;
	double lead_squares, gained_squares, products;
};

struct window_row {
	struct window_sums sums;
	uint32_t farthest, distance; /* a frame, and its bytes from the start */
};

/* A zeroed one is empty. */
struct windows {
	struct intern keys;
	VEC(struct window_row);
	uint64_t left_out; /* since there were too many rows */
};

/* `event` is any number that the caller gives it. */
void windows_add(struct windows *windows, struct processes *processes,
		 const struct process *process, uint32_t event, const struct sink_window *window);
/* For one that is known to lie within the function of that frame. */
void windows_add_at(struct windows *windows, uint32_t frame, uint32_t event,
		    const struct sink_window *window);
void windows_free(struct windows *windows);

/* Asks for the names of their ends. */
void windows_use(const struct windows *windows, struct frame_use *uses);

/*
 * The sums of an event's kept windows, for each of the profile's functions. `locations` has the
 * profile's for each frame. The caller frees the result.
 */
struct window_sums *windows_keep(const struct windows *windows, uint32_t event,
				 const struct profile *profile, const uint32_t *locations);

/* The relative variance of one window's rate within a function; 1 if too few windows show it. */
double windows_spread(const struct window_sums *functions, size_t count);
