/* The options that choose a target, for the commands that measure one. */
#pragma once

#include "target/target.h"

#include <argp.h>

/* A child parser of -a, -C, -p, -t, -i and the command. Its input is a `struct target_request *`.
 */
extern const struct argp target_argp;
