/* Wording that the comparisons of profiles and of counts share. The caller frees each string. */
#pragma once

#include "base/change.h"
#include "render/json.h"
#include "render/table.h"

/* "+10.2%", or "from 0". */
char *change_words_percent(const struct change *change);
/* "+8.1% to +12.3%", or "" if there is none or "before" is 0. */
char *change_words_interval(const struct change *change);
/* The two together, as far as they are known: "+10.2% (+8.1% to +12.3%)". */
char *change_words(const struct change *change);

/* Red or green beyond the noise, and dim within it. Where the noise is unknown, by the sign. */
enum style change_style(const struct change *change);

/* Adds change_percent, change_low, change_high and beyond_noise. */
void change_add_json(const struct change *change, json *object);
