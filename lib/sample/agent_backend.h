/* What the two back ends that preload the agent have in common. */
#pragma once

#include "sample/backend.h"
#include "sample/rings.h"

/*
 * Sets the sampler up to run the agent with this config, and the request's stacks and handler.
 * `rate` is the most samples a second that one thread is likely to take.
 */
struct error *agent_backend_prepare(struct sampler *sampler, struct agent_config *config,
				    uint64_t rate);

struct error *agent_backend_attach(struct sampler *sampler, pid_t pid);
struct error *agent_backend_drain(struct sampler *sampler);
void agent_backend_stop(struct sampler *sampler);
void agent_backend_report(const struct sampler *sampler, struct profile *profile,
			  struct coverage *coverage);
void agent_backend_close(void *launcher);

/*
 * After the report, raises the time under sampling to what the samples stand for. The agent's own
 * account lacks the last moments of each thread that was killed, or that another's exit ended.
 */
void agent_backend_estimate(const struct sampler *sampler, struct coverage *coverage, double ns);

const struct rings *agent_backend_rings(const struct sampler *sampler);
