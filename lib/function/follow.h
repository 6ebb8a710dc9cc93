/* Following a function's code to every instruction by which its call can end. */
#pragma once

#include "function/body.h"
#include "function/sites.h"

/* What is kept of a file from one search to the next. */
struct followed_file {
	struct code_image image;
	struct extents extents; /* see follow_extents() */
	bool is_libc, is_linker;
	struct function_symbols wanted;
	bool is_matched;
	struct addresses unwinders, jumpers; /* the functions that lead to its landings */
};

struct followed_files {
	VEC(struct followed_file *);
};

/* A site, or the arrival of a jump at an address. */
struct finding {
	size_t module; /* its place in the batch */
	struct code_site site;
	struct body *body; /* NULL for an arrival */
};

struct follower {
	struct modules_sites *modules;
	struct followed_files files;  /* one for each of those */
	struct followed_files hiding; /* others, whose exports may come first */
	struct {
		VEC(struct finding);
	} findings;
	bool lacks_choice; /* of an IFUNC */
	uint64_t walks;    /* it must never go back */
};

struct extents *follow_extents(struct followed_file *file);

/* Why an instruction cannot be a site, or NULL. */
const char *follow_bar(const struct module_sites *module, uint64_t address);

/* As indirect_function.chosen. If that is not known yet, it is asked for. */
uint64_t follow_choice(struct follower *follower, size_t module, uint64_t resolver);

/* Adds the entry and the sites that it leads to; or else gives the reason, and adds nothing. */
const char *follow_function(struct follower *follower, size_t module, uint64_t function,
			    union site_code code);
