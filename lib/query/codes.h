/*
 * For breakdown.c. A code is the part of a row's key that a frame gives: a function, a line or a
 * module. A profile has millions of frames and few codes, so each location is worked out once.
 */
#pragma once

#include "query/query.h"

struct code_key {
	uint32_t name, module, file, line, from, to;
};

struct code_facts {
	uint32_t function; /* the first that it stood for */
	bool real;         /* somewhere it is a function of its own, and not inlined */
};

struct code_numbers {
	VEC(uint32_t);
};

/* Set the first five members, and leave the rest zeroed. */
struct codes {
	const struct query *query;
	unsigned int by;
	bool inlined;
	uint32_t only;   /* if not 0, only the functions with this name have codes */
	uint32_t within; /* if not 0, only they and what was inlined in them */

	struct intern keys;
	struct {
		VEC(struct code_facts);
	} facts;
	struct intern module_names;
	struct indexes namesakes; /* the first module with each name */
	uint32_t *of_module;      /* its namesake, plus one */
	struct code_memory {
		uint32_t module, line, known;
	} * of_function; /* what its latest location came to */
	uint32_t *of_location;
	struct code_numbers runs; /* for a location with several: how many, and then each */
	struct code_numbers stack;
	bool has_leaf; /* the first of `stack` is from the sample's innermost location */
};

void codes_free(struct codes *codes);

uint32_t codes_add(struct codes *codes, struct code_key key, struct code_facts facts);

/* Modules go by file name, so that two builds, or two hosts' copies, share their rows. */
uint32_t codes_module(struct codes *codes, uint32_t module);

/* Fills `stack` with the codes of the sample's first `depth` locations, the innermost first. */
void codes_walk(struct codes *codes, const struct profile_sample *sample, size_t depth);
