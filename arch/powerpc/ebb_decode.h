/*
 * What POWER's sampling registers and branch history say. The emulator has neither, so this has
 * been tested only on made-up values.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each is 0 unless the hardware marked it valid, and it is a user address. */
struct ebb_marks {
	uint64_t instruction, data;
};

struct ebb_marks ebb_decode_marks(uint64_t sier, uint64_t siar, uint64_t sdar);

/* An end is 0 where the history does not hold it, as for the target of a direct branch. */
struct ebb_branch {
	uint64_t from, to;
	bool mispredicted;
};

/* Reads the entry at *next, the newest being 0, and moves on. False at the end. */
bool ebb_decode_branch(const uint64_t *entries, size_t count, size_t *next,
		       struct ebb_branch *branch);
