/* What one agent is told to do about the modules in its request, step by step. */
#pragma once

#include "agent/patch_protocol.h"
#include "function/sites.h"

struct patch_orders {
	VEC(struct patch_order);
};

struct patch_session {
	/* The caller gives these. */
	struct site_finder *finder;
	struct function_names *names;
	uint64_t hook;
	struct modules_sites modules;
	struct session_module {
		uint64_t bias;
		uint32_t number; /* in the request */
	} * places;              /* for each module */

	struct patch_orders orders;
	/* What the orders to patch refer to, by offsets in this. */
	struct {
		VEC(char);
	} payload;
};

/* Given the results in `orders`, replaces them with the next; or with none, at the end. */
void patch_session_step(struct patch_session *session);
void patch_session_free(struct patch_session *session);
