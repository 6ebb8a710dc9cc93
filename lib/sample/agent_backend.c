#include "sample/backend.h"

static struct error *absent(struct sampler *sampler __attribute__((unused)))
{
	return backend_refuse("the agent is not built", "use --backend perf");
}

const struct backend ebb_backend = {.name = "ebb", .prepare = absent};
const struct backend timer_backend = {.name = "timer", .prepare = absent};
