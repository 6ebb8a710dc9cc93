#include "sample/ebb_config.h"

#include "arch/powerpc/ebb_event.h"

#include <inttypes.h>

enum {
	CODE_CYCLES = 0x1e,
	FIRST_GUESS = 20000, /* a period to adjust from */
};

bool ebb_samples_cycles(const struct agent_config *config)
{
	return (config->codes[0] & ~(EBB_CODE_FLAG | EBB_CODE_PMC | EBB_CODE_BRANCHES)) ==
	       CODE_CYCLES;
}

struct error *ebb_configure(const struct sampler_request *request, const struct event_list *events,
			    uint64_t period, uint64_t frequency, uint64_t clock_hz,
			    struct agent_config *config)
{
	*config = (struct agent_config){.trigger = TRIGGER_EBB};
	TRY(ebb_set_codes(events, config));

	const uint64_t first = config->codes[0] & ~(EBB_CODE_FLAG | EBB_CODE_PMC);

	if (!period && ebb_samples_cycles(config) && clock_hz) {
		period = clock_hz / frequency;
		period = period > AGENT_EBB_LONGEST ? AGENT_EBB_LONGEST : period;
	}
	if (period && (period < AGENT_EBB_SHORTEST || period > AGENT_EBB_LONGEST))
		return error_hint(error_new(ERROR_UNSUPPORTED,
					    "a period of %" PRIu64 " is out of range for EBB",
					    period),
				  "EBB takes from %d to %d", AGENT_EBB_SHORTEST, AGENT_EBB_LONGEST);
	config->period = period ?: FIRST_GUESS;
	config->frequency = period ? 0 : frequency;
	config->marked = (first & EBB_CODE_MARKED) != 0;
	config->branches = request->branches || first & EBB_CODE_BRANCHES;
	if (config->branches)
		config->codes[0] |= EBB_CODE_BRANCHES;
	config->lean = period && !config->marked && !config->branches && !request->handler;
	if (config->lean && events->len == 1 && !request->stacks)
		config->flat = request->timeline || request->cpus ? FLAT_STAMPED : FLAT_ADDRESS;
	return NULL;
}
