#include "profile/windows.h"

#include <sys/param.h>

enum {
	LONGEST_FUNCTION = 1 << 20 /* bytes */
};

struct window_key {
	uint32_t event, start;
	int32_t reach; /* how many bits the distance has, with its sign */
};

static void add_sums(struct window_sums *to, const struct window_sums *from)
{
	to->count += from->count;
	to->lead += from->lead;
	to->gained += from->gained;
	to->lead_squares += from->lead_squares;
	to->gained_squares += from->gained_squares;
	to->products += from->products;
}

/* Gives its row, or NULL. */
static struct window_row *add_window(struct windows *windows, struct window_key key,
				     const struct sink_window *window)
{
	const double lead = window->lead, gained = window->gained;

	if (!window->lead)
		return NULL;
	if (windows->len >= WINDOWS_MOST_ROWS &&
	    intern_find(&windows->keys, &key, sizeof(key)) == INTERN_NONE) {
		windows->left_out++;
		return NULL;
	}

	const uint32_t number = intern_add(&windows->keys, &key, sizeof(key));
	struct window_row *row = number < windows->len ? &windows->at[number]
						       : vec_push(windows, {.farthest = key.start});

	add_sums(&row->sums, &(struct window_sums){1, lead, gained, lead * lead, gained * gained,
						   lead * gained});
	return row;
}

void windows_add(struct windows *windows, struct processes *processes,
		 const struct process *process, uint32_t event, const struct sink_window *window)
{
	const uint64_t distance = MAX(window->from, window->to) - MIN(window->from, window->to);

	if (distance >= LONGEST_FUNCTION)
		return;

	const int32_t bits = distance ? 64 - __builtin_clzll(distance) : 0;
	const struct window_key key = {event, processes_frame(processes, process, window->from),
				       window->to < window->from ? -bits : bits};
	struct window_row *row = add_window(windows, key, window);

	if (row && distance > row->distance) {
		row->farthest = processes_frame(processes, process, window->to);
		row->distance = (uint32_t)distance;
	}
}

void windows_add_at(struct windows *windows, uint32_t frame, uint32_t event,
		    const struct sink_window *window)
{
	add_window(windows, (struct window_key){event, frame, 0}, window);
}

void windows_free(struct windows *windows)
{
	intern_free(&windows->keys);
	vec_free(windows);
	*windows = (struct windows){0};
}

static const struct window_key *key_of(const struct windows *windows, const struct window_row *row)
{
	return windows->keys.keys.at[row - windows->at].bytes;
}

void windows_use(const struct windows *windows, struct frame_use *uses)
{
	vec_each(row, windows)
		uses[key_of(windows, row)->start].used = uses[row->farthest].used = true;
}

struct window_sums *windows_keep(const struct windows *windows, uint32_t event,
				 const struct profile *profile, const uint32_t *locations)
{
	struct window_sums *kept = xcalloc(profile->functions.keys.len + 1, sizeof(*kept));

	vec_each(row, windows) {
		const struct window_key *key = key_of(windows, row);
		const uint32_t function = profile_function_at(profile, locations[key->start]);

		if (key->event == event &&
		    function == profile_function_at(profile, locations[row->farthest]))
			add_sums(&kept[function], &row->sums);
	}
	return kept;
}

/* That of a ratio estimator, pooled over the functions by their degrees of freedom. */
double windows_spread(const struct window_sums *functions, size_t count)
{
	double squares = 0, freedom = 0;

	for (const struct window_sums *sums = functions; sums < functions + count; sums++) {
		if (sums->count < 2 || sums->gained <= 0)
			continue;

		const double rate = sums->gained / sums->lead, mean = sums->gained / sums->count;
		const double residuals = sums->gained_squares - 2 * rate * sums->products +
					 rate * rate * sums->lead_squares;

		squares += MAX(residuals, 0) / (mean * mean);
		freedom += sums->count - 1;
	}
	return freedom >= 8 ? squares / freedom : 1;
}
