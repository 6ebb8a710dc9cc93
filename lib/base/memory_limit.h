/* How much memory this process may use. */
#pragma once

#include <stdint.h>

/* The least of the machine's memory, 'ulimit -v' and -d, and the limits of our cgroups. */
uint64_t memory_limit(void);
