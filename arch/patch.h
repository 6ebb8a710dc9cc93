/*
 * Making a module's code call the agent at some of its instructions, the sites.
 *
 * Each site is replaced by a jump to its stub. The stub calls the agent's hook, which keeps every
 * register, runs what the jump has displaced, and jumps back. The launcher works all of that out
 * here, and the agent only copies the bytes.
 */
#pragma once

#include "agent/patch_protocol.h"
#include "arch/instruction.h"
#include "base/vec.h"

/* One instruction may be several sites, as in a function that only returns. Its entry is first. */
struct code_site {
	uint64_t address;
	union site_code code;
	bool has_loop; /* an entry: some SITE_LOOP leads here */
};

struct code_sites {
	VEC(struct code_site); /* in the order of their addresses */
};

/* A stretch of code that is known instruction by instruction: a function, or its cold part. */
struct code_body {
	uint64_t start, end;
	uint64_t padded_end; /* up to here there is only padding, which nothing runs */
	/* Where each instruction starts, in order. Any data between them has no entry. */
	struct {
		VEC(struct code_step {
			uint64_t address;
			/*
			 * It may be reached in another way than from the instruction before: by a
			 * branch from anywhere in the module, through a table, by the unwinder, by
			 * a symbol, or as a call returns.
			 */
			bool is_target;
			/*
			 * If it is a target only of direct jumps and branches, how many of those
			 * the module has. Otherwise, or if they are too many to count, 0.
			 * It is 0 too if code that has no step may run into it.
			 */
			uint8_t branches;
			bool must_stay; /* the kernel knows it by its address */
		});
	} steps;
};

struct code_bodies {
	VEC(const struct code_body *);
};

/* On x86 a site that lacks room may use some in code that is this near. */
enum {
	PATCH_NEARBY = 128
};

/* From `offset` up to the next row, the stubs stand for that instruction, to an unwinder. */
struct stub_row {
	uint32_t offset;
	uint64_t address;
	/* How far the stack pointer is below the one that the instruction expects. */
	int32_t pushed;
	/* Where the link register is kept, from the stub's stack pointer; or -1 if it is live. */
	int32_t link;
};

struct patch_failure {
	uint64_t address;   /* of a site */
	const char *reason; /* as in "its first instruction cannot be moved" */
};

/* Addresses are the file's own, so `stubs` and `hook` have had the load bias taken off. */
struct patch_job {
	const struct code_sites *sites;
	const struct code_bodies *bodies; /* that hold them */
	/* Gives the file's bytes, of which 2 * INSTRUCTION_LONGEST can be read. */
	const uint8_t *(*bytes_at)(void *arg, uint64_t address);
	void *arg;
	uint64_t bias;
	uint64_t
		stubs; /* where the stubs will be. It has no effect on their size or on failures. */
	uint64_t hook;

	/* The results. They are of no use if there is any failure. */
	struct {
		VEC(uint8_t);
	} code;
	struct {
		VEC(struct code_patch);
	} patches;
	struct {
		VEC(struct stub_row);
	} rows;
	struct {
		VEC(struct stub_island); /* in order */
	} islands;
	struct {
		VEC(struct patch_failure);
	} failures;
	/* The least and the greatest address that the stubs must reach, or be reached from. */
	uint64_t lowest, highest;
};

void patch_job_free(struct patch_job *job);

/*
 * On x86-64 a stub moves the stack pointer down by SITE_RED_ZONE, pushes the site's code, calls
 * the hook, and moves the stack pointer back. It changes no flag meanwhile.
 */
void patch_x86_64(struct patch_job *job);
void patch_arm64(struct patch_job *job);
void patch_ppc64(struct patch_job *job);
