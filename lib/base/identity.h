/* The ids by which the kernel decides which files a process may read. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
	IDENTITY_NOBODY = 65534,
	IDENTITY_MAX_GROUPS = 256, /* further ones are left out */
};

struct identity {
	uid_t uid;
	gid_t gid;
	bool contained; /* it has another root folder, and the ids count only in there */
	size_t group_count;
	gid_t groups[IDENTITY_MAX_GROUPS];
};

/* It may read only what everyone may. */
extern const struct identity IDENTITY_ANYONE;

/* With the groups that the user would have after logging in. */
struct identity identity_of_user(uid_t uid);

/* Whether that is our own user, or root, who may read whatever we may. */
bool identity_is_trusted(uid_t uid);

/* Takes away from `identity` the rights that `other` lacks. */
void identity_narrow(struct identity *identity, const struct identity *other);

/* Adds the numbers at the start of the text, each of which ends in a space or a comma. */
void identity_add_groups(struct identity *identity, const char *text);

/* As "UID:GID:GROUP,GROUP". The caller frees it. */
char *identity_format(const struct identity *identity);
/* Text of any other form gives IDENTITY_ANYONE. */
struct identity identity_parse(const char *text);
