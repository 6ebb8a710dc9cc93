/* What the two back ends that preload the agent have in common. */
#pragma once

#include "launch/launcher.h"
#include "sample/agent_samples.h"
#include "sample/backend.h"

/* The sampler's state. */
struct agent_backend {
	struct launcher launcher;
	struct agent_samples samples;
	const struct indexes *sources[AGENT_GROUPS * AGENT_COUNTERS]; /* for those */
	uint64_t longest_sleep_ns;                                    /* between drains */
	int64_t early[ACCOUNT_KINDS]; /* the accounts when the profile started */
	uint32_t noted[NOTE_KINDS];   /* the notes that earlier profiles have */
};

/*
 * Sets the sampler up to run the agent with this config, and the request's stacks and handler.
 * `rate` is the most samples a second that one thread is likely to take.
 */
struct error *agent_backend_prepare(struct sampler *sampler, struct agent_config *config,
				    uint64_t rate);

struct error *agent_backend_attach(struct sampler *sampler, pid_t pid);
struct error *agent_backend_drain(struct sampler *sampler);
void agent_backend_clear(struct sampler *sampler);
void agent_backend_stop(struct sampler *sampler);
void agent_backend_report(const struct sampler *sampler, struct profile *profile,
			  struct coverage *coverage);
void agent_backend_close(void *state);

/* The time in one of the accounts, since the profile started. */
uint64_t agent_backend_ns(const struct sampler *sampler, enum agent_account account);

/*
 * After the report, raises the time under sampling to what the samples stand for. The agent's own
 * account lacks the last moments of each thread that was killed, or that another's exit ended.
 */
void agent_backend_estimate(const struct sampler *sampler, struct coverage *coverage, double ns);
