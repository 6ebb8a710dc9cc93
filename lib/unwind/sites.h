/* What the unwinder knows of each frame's place in the code. Each thing is worked out only once. */
#pragma once

#include "process/processes.h"
#include "unwind/binary.h"

enum site_rule {
	SITE_CALL,      /* the frame is the last byte of a call that has yet to return */
	SITE_EXACT,     /* it is the instruction that was to run next */
	SITE_EXACT_FEW, /* the same, with no more than a walk along a chain needs */
	SITE_RULES,
};

/* Facts that follow from the frame's file. */
enum {
	SITE_KNOWN = 1 << 0,
	SITE_AGENT = 1 << 1,
	SITE_LIBC = 1 << 2, /* or the dynamic linker */
	SITE_VDSO = 1 << 3,
};

/* What a return address just after the frame can be. */
enum site_return {
	RETURN_UNSOUGHT,
	RETURN_FALSE,
	RETURN_UNREAD, /* the code is not to be had */
	RETURN_TO_CALL,
	RETURN_TO_SIGNAL,
	RETURN_EXACT, /* Go's runtime has made up a call there */
};

struct site {
	uint32_t rules[SITE_RULES]; /* a number plus 2, 1 for none, or 0 until it is sought */
	uint8_t facts, returns;
	uint8_t starts_up, keeps_record; /* calls.c's answers plus 1, or 0 until they are sought */
};

struct caller_code {
	struct binary *binary;
	uint8_t facts;
};

struct sites {
	VEC(struct site);
	struct processes *processes;
	struct binaries binaries; /* its `arch` may be NULL */
	const struct cfi_rule *chain_rule;
	struct {
		VEC(struct caller_code);
	} codes;
	struct call_memo *verdicts; /* for calls.c */
};

void sites_init(struct sites *sites, struct processes *processes);
void sites_free(struct sites *sites);

/* NULL if the frame is not in a file that can be read. */
struct binary *sites_binary(struct sites *sites, uint32_t frame, uint64_t *address);

bool sites_is_go(struct sites *sites, uint32_t frame);

/*
 * Whether a recording's frame is in a file that is missing here. Most code has no frame pointer, so
 * following one from there would invent callers.
 */
bool sites_lacks_file(const struct sites *sites, uint32_t frame);

/* Gives every frame so far its site. */
void sites_learn(struct sites *sites);
void sites_seek_rule(struct sites *sites, uint32_t frame, enum site_rule kind);
void sites_seek_return(struct sites *sites, uint32_t frame);

/* It lasts until another frame is asked about. */
static inline struct site *sites_at(struct sites *sites, uint32_t frame)
{
	if (frame >= sites->len)
		sites_learn(sites);
	return &sites->at[frame];
}

static inline const struct cfi_rule *sites_rule(struct sites *sites, uint32_t frame,
						enum site_rule kind)
{
	if (!sites_at(sites, frame)->rules[kind])
		sites_seek_rule(sites, frame, kind);
	return binaries_rule(&sites->binaries, sites->at[frame].rules[kind] - 2);
}

static inline enum site_return sites_return(struct sites *sites, uint32_t frame)
{
	if (!sites_at(sites, frame)->returns)
		sites_seek_return(sites, frame);
	return sites->at[frame].returns;
}
