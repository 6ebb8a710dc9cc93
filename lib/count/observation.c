#include "count/observation.h"

#include <sys/param.h>

void reading_add_copy(struct reading *reading, const struct reading *copy)
{
	reading->raw += copy->raw;
	reading->running += copy->running;
	reading->enabled = MAX(reading->enabled, copy->enabled);
	reading->gap = MAX(reading->gap, copy->gap);
}
