/* Files for the speedscope viewer. */
#pragma once

#include "render/profile.h"

/* Write errors stay in the stream. */
void speedscope_write(const struct query *query, const struct profile_style *style, FILE *out);
