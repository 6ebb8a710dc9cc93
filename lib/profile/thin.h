/*
 * Two ways to make a table of samples smaller. Each puts light entries in pairs, and draws one of
 * each pair, by weight, to take the values of both. An entry that weighs 1 beside one that weighs 3
 * thus becomes 4 once in four times, and every figure stays right on average. The total and the
 * self weight of every address stay exact. Each gives false if too few have a partner for it to
 * help.
 */
#pragma once

#include "profile/sample_table.h"

/*
 * Pairs stacks that end at the same address. The weight of each label set stays exact too. A leaf
 * whose number is below `marks` is a wait, which is named for a caller, so the nearest must agree
 * too.
 */
bool thin_stacks(struct sample_table *table, size_t weight_column, uint32_t marks);

/*
 * Pairs samples that have the same stack, whose weight therefore stays exact. Where it can, it
 * pairs those whose label sets have the same number in `kinds`. A cause goes with its labels.
 */
bool thin_labels(struct sample_table *table, size_t weight_column, const uint32_t *kinds);

#define THIN_STACKS_WARNING \
	"there were too many distinct stacks to keep, so rare ones were merged: self figures are " \
	"exact, but totals and callers are estimates"
