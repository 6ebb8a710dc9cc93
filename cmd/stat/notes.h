/* What a reader must know to take the rows rightly. */
#pragma once

#include "result/rows.h"

/* Adds the notes that are not in `given` yet, to both. `legend` explains the table's marks too. */
void notes_add(const struct count_events *events, const struct rows *rows, bool legend,
	       struct intern *given, struct strings *notes);
