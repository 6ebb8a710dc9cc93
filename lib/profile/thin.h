/*
 * Two ways to make a profile smaller, for one that would otherwise be too large to hold or to
 * save. Both keep the total and the self weight of every address exact, and add a warning.
 */
#pragma once

#include "profile/profile.h"

/*
 * Pairs light stacks that end at the same address. One of each pair, drawn by weight, lends its
 * callers to the other's samples, so callers' totals stay right on average. False if too few stacks
 * have a partner for that to help.
 */
bool thin_stacks(struct profile *profile);

/* Drops the labels of all samples, and of any that come later. False if there are none to drop. */
bool thin_labels(struct profile *profile);
