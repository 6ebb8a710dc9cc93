/*
 * A fixed period sees only a few points of any work whose own cycle is a simple multiple or part of
 * it: samples every 10 ms find a 10 ms loop always at the same place. The period of an inherited
 * event cannot be varied, so it is moved to where no round length of cycle keeps step with it.
 */
#pragma once

#include <stdint.h>

/* Each gives a value within 5%: of a period in nanoseconds, and of a rate in hertz. */
uint64_t lockstep_avoid(uint64_t period);
uint64_t lockstep_avoid_frequency(uint64_t frequency);
