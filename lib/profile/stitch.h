/*
 * Makes one run of several that followed each other with no gap, as a live view's updates do. A
 * wait that was under way where one ended was cut in two there, and becomes one again.
 */
#pragma once

#include "profile/profile.h"

/* The profile's last run must be empty, and each other one's times count from the first's start. */
struct error *stitch_runs(struct profile *profile);
