/* Every read of /sys or /proc that describes the machine goes through one movable root. */
#pragma once

#include "base/cpuset.h"
#include "base/file.h"

#define SYSROOT_CPU "/sys/devices/system/cpu"

/* NULL is the running machine. The string must outlive its use. */
void sysroot_set(const char *dir);
bool sysroot_is_live(void);

/* Paths start with /sys or /proc. The caller frees every string. */
__attribute__((format(printf, 1, 2))) char *sysroot_path(const char *format, ...);

/* A small text file, less its trailing white space. A missing one is ERROR_NOT_FOUND. */
__attribute__((format(printf, 2, 3))) struct error *sysroot_read(char **text, const char *format,
								 ...);
__attribute__((format(printf, 2, 3))) struct error *sysroot_read_int(int64_t *value,
								     const char *format, ...);
__attribute__((format(printf, 2, 3))) struct error *sysroot_read_cpus(struct cpuset *set,
								      const char *format, ...);
__attribute__((format(printf, 2, 3))) struct error *sysroot_list(struct strings *names,
								 const char *format, ...);

/* For a file that need not be there: passes on every error but ERROR_NOT_FOUND. */
struct error *sysroot_optional(struct error *error);
