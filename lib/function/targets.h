/*
 * A body as a patcher needs it. On x86 one jump replaces several instructions, so the patcher must
 * know every place that can be reached from elsewhere. Too many targets only cost it room, but one
 * too few breaks the program.
 */
#pragma once

#include "function/body.h"

/* Brings `code` up to date with what has been decoded. */
const struct code_body *targets_describe(struct body *body);
