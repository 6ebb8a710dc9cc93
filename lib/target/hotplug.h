/* The kernel's announcements of CPUs that come and go, so that nobody need wake up to look. */
#pragma once

#include <stdbool.h>

/* A descriptor to poll, or -1 where the announcements cannot be had. */
int hotplug_open(void);

/* Reads all that are waiting, and tells whether any may have been about a CPU. */
bool hotplug_drain(int fd);
