/* What the code says about who may have called whom. These read symbols, so are for hard cases. */
#pragma once

#include "unwind/sites.h"

enum call_verdict {
	VERDICT_NO,
	VERDICT_MAYBE, /* it goes through a pointer, or cannot be read */
	VERDICT_YES,
};

/* Whether the call that ends at one frame leads to the other's function, if only by tail calls. */
enum call_verdict calls_lead_to(struct sites *sites, uint32_t call, uint32_t callee);

/*
 * Where just one function is missing between those frames: how far its start is from the call's
 * return address. False unless the call is direct, and to a function that may call the callee.
 */
bool calls_find_between(struct sites *sites, uint32_t call, uint32_t callee, uint64_t *distance);

bool calls_same_function(struct sites *sites, uint32_t a, uint32_t b);

/* Whether it is the C library's call of main() or of a thread's function. */
bool calls_start_up(struct sites *sites, uint32_t call);

/* Whether the frame pointer is at the function's own record, at a call that has that rule. */
bool calls_keep_record(struct sites *sites, uint32_t call, const struct cfi_rule *rule);

/* How much of the stack the function's prologue takes, or less where that cannot be told. */
uint64_t calls_least_frame(struct sites *sites, uint32_t frame);

/* How many of POWER's frames the function has, given how much of the stack it has taken. */
size_t calls_count_frames(struct sites *sites, uint32_t frame, int32_t size);
