/* What one agent is told to do about the modules in its letter, step by step. */
#pragma once

#include "agent/patch_protocol.h"
#include "function/sites.h"

struct letter_orders {
	VEC(struct letter_order);
};

/* Set the first five members, and zero the rest. */
struct patch_errand {
	struct site_finder *finder;
	struct function_names *names;
	uint64_t hook;
	struct modules_sites modules;
	struct errand_place {
		uint64_t bias;
		uint32_t number; /* in the letter */
	} * places;              /* for each module */

	struct letter_orders orders;
	/* What the orders to patch refer to, by offsets in this. */
	struct {
		VEC(char);
	} enclosed;
};

/* Given the results in `orders`, replaces them with the next; or with none, at the end. */
void patch_errand_step(struct patch_errand *errand);
void patch_errand_free(struct patch_errand *errand);
