/* One name for a function that builds, or releases of pmutool, spell differently. */
#pragma once

#include "profile/profile.h"

/* Each function's name, as a text; the caller frees them. `runs_before` is as in shown_settle(). */
uint32_t *spelling_agree(struct profile *profile, size_t runs_before);
