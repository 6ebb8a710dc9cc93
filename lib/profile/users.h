/*
 * Whose rights count when a report reads the files that a profile names. A profile keeps a user for
 * each module. Its lines came from that module, and so whoever ran the module chose their paths.
 */
#pragma once

#include "base/identity.h"
#include "profile/profile.h"

/* Says that the user ran the module. If several did, only the rights that all have are left. */
void users_add(struct profile *profile, uint32_t module, const struct identity *user);

/* The text that the profile holds for the module's user, or 0 if it does not say. */
uint32_t users_text(const struct profile *profile, uint32_t module);

struct identity users_of_module(const struct profile *profile, uint32_t module);
/* The rights that are common to all the modules with a line in that source file. */
struct identity users_of_source(const struct profile *profile, uint32_t file);

/* Who may have written an open profile, or IDENTITY_NOBODY if that could have been anyone. */
uid_t users_author(int fd);
