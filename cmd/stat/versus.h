/* stat --vs: runs two commands in turns, and reports on them as `report --diff` does. */
#pragma once

#include "cmd/stat/options.h"

/* Gives the gate's exit status. */
int versus_run(const struct stat_options *options, struct catalog *catalog);
