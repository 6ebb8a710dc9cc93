/* What the sampler and its back ends share. */
#pragma once

#include "agent/preload.h"
#include "sample/sampler.h"

enum {
	DEFAULT_FREQUENCY = 4000,
	DEFAULT_COPYING_FREQUENCY = 1000, /* where each sample copies the stack */
};

struct sampler {
	const struct sampler_request *request;
	const struct backend *backend;
	struct strings passed_over; /* why each better back end was not used */
	char *program;              /* the command's file, or NULL if there is none */
	enum obstacle obstacle;     /* to loading the agent into it */
	struct collector *collector;

	/* A back end's prepare() sets these. */
	void *state;
	struct event_list events;
	const char *reason; /* why it suits, if it was the first choice */
	uint64_t period;    /* 0 if it varies with the event's rate */
	char **environment; /* NULL for our own */
	uint64_t drain_interval;

	/* Its attach() may set these, to be drained when one is ready. */
	struct pollfd *fds;
	size_t fd_count;
};

struct backend {
	const char *name;
	struct error *(*prepare)(struct sampler *sampler);
	struct error *(*attach)(struct sampler *sampler, pid_t pid);
	struct error *(*drain)(struct sampler *sampler);
	/* Stops the sampling of whatever outlives the command. A last drain() follows. */
	void (*stop)(struct sampler *sampler);
	/* Adds losses and warnings. */
	void (*report)(const struct sampler *sampler, struct profile *profile);
	void (*close)(void *state);
};

extern const struct backend ebb_backend, perf_backend, timer_backend;

/*
 * Sets `events` to those that the user named, or else to `fallback`, narrowed to user space unless
 * they ask for more or happen only in the kernel.
 */
struct error *backend_events(struct sampler *sampler, const char *fallback);

/* The period that was asked for, or else 0 and the frequency, which may be `usual`. */
uint64_t backend_period(const struct sampler *sampler, uint64_t usual, uint64_t *frequency);

bool backend_is_clock(const struct event *event);

/* Warns of processes that outlived the command, if there are any. */
void backend_warn_survivors(struct profile *profile, size_t count);

/* An error of kind ERROR_UNSUPPORTED. */
struct error *backend_refuse(const char *cause, const char *hint);
