/* The options that choose metrics, which the commands share. */
#pragma once

#include <argp.h>

/* A child parser. Its input is a zeroed `struct metric_choice`, which the caller frees. */
extern const struct argp metrics_argp;
