#include "cmd/metrics.h"

#include "cmd/command.h"
#include "metric/metric.h"

enum {
	KEY_METRIC = 0x100,
	KEY_TOPDOWN,
	KEY_TOPDOWN_LEVEL,
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct metric_choice *choice = state->input;

	switch (key) {
	case 'M':
		strings_add(&choice->names, "%s", arg);
		return 0;
	case KEY_METRIC:
		strings_add(&choice->formulas, "%s", arg);
		return 0;
	case KEY_TOPDOWN:
		choice->topdown_level = choice->topdown_level ?: 1;
		return 0;
	case KEY_TOPDOWN_LEVEL:
		/* As in perf, 0 is the default. */
		choice->topdown_level =
			(unsigned int)option_number(state, "--td-level", arg, 0, TOPDOWN_MAX_LEVEL)
				?: 1;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp metrics_argp = {
	.options =
		(const struct argp_option[]){
			{"metrics", 'M', "METRICS", 0, "Metrics or groups, from 'list --metrics'",
			 0},
			{"metric", KEY_METRIC, "NAME=EXPR", 0, "A metric of your own", 0},
			{"topdown", KEY_TOPDOWN, NULL, 0, "The tree of where the cycles go", 0},
			{"td-level", KEY_TOPDOWN_LEVEL, "N", 0, "That tree, N levels deep", 0},
			{0},
		},
	.parser = parse,
};
