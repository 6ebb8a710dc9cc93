/*
 * A processor's id, spelt as perf's tables spell it: "GenuineIntel-6-55-4" (family, model and
 * stepping), POWER's PVR as "0x004e1200", or Arm's MIDR as "0x00000000410fd0c0".
 */
#pragma once

#include "base/error.h"

/* That CPU's, or the first one's for -1, from the sysroot. NULL if unknown; the caller frees it. */
char *cpuid_read(int cpu);

/* The tables' name for its architecture: "x86", "powerpc" or "arm64". */
const char *cpuid_arch(const char *cpuid);

/*
 * perf's test of an id against a line of mapfile.csv. For Arm the pattern is a MIDR, which later
 * revisions match too. Otherwise it is a regular expression, which may leave out the stepping.
 */
bool cpuid_matches(const char *pattern, const char *cpuid);

/* Whether an extended regular expression matches all of the text. */
bool cpuid_regex_matches(const char *pattern, const char *text);

/* A pattern that those two cannot use matches nothing. These say what is wrong with it. */
struct error *cpuid_check_pattern(const char *arch, const char *pattern);
struct error *cpuid_check_regex(const char *pattern);
