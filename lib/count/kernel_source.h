/* The counter source that opens the kernel's groups on the target, and rotates them. */
#pragma once

#include "count/source.h"

struct counter_source *kernel_source_new(struct count_context *context);
