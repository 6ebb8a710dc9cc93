/*
 * Where a jump through a pointer goes: to a case of a switch or a label of a computed goto, to the
 * function that the dynamic linker has put in a slot, or to somewhere unknown.
 */
#pragma once

#include "function/body.h"

/* Adds an exit for each of those jumps. Gives whether any may stay in the function. */
bool pointers_judge(struct body *body, const struct addresses *jumps);

/* Whether the function's code or data has the address of one of its labels. */
bool pointers_have_labels(const struct body *body);

/* Whether a switch of the body may have cases in its extent's partner. */
bool pointers_reach_partner(struct body *body);

/* The size of the jump table that lies among the body's code at that address, or 0. */
uint64_t pointers_table_size(const struct body *body, uint64_t address);

/*
 * For x86: adds the labels that the function reaches by their distance from another label. Gives
 * false if it computes some target in a way that is not understood.
 */
bool pointers_add_labels(const struct body *body, struct addresses *labels);

/* The slot that a stub of the linker's jumps through, or 0. */
uint64_t pointers_stub_slot(struct code_image *image, uint64_t address);
