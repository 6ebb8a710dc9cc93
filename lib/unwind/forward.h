/*
 * Works out a rule from the code itself, by following it forwards, on paper, until it is plain
 * where the caller is. That is so at a return, and at a call that has a rule in the tables:
 * exceptions depend on those, whereas clang's are wrong in prologues and epilogues on arm64 and
 * POWER. Stubs, assembly and some vDSOs have none at all.
 */
#pragma once

#include "unwind/binary.h"

struct forward_request {
	uint64_t address; /* of the next instruction to run */
	bool after_call;  /* it is a return address */
	bool described;   /* the tables have a rule for it, so a short look is enough */
	bool with_saves;
};

/* The rule's number, or INTERN_NONE if no way was found. */
uint32_t forward_rule(struct binary *binary, struct forward_request request);
