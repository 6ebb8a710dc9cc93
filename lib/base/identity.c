#include "base/identity.h"

#include "base/number.h"
#include "base/vec.h"

#include <grp.h>
#include <pwd.h>
#include <sys/param.h>
#include <unistd.h>

const struct identity IDENTITY_ANYONE = {.uid = IDENTITY_NOBODY, .gid = IDENTITY_NOBODY};

struct identity identity_of_user(uid_t uid)
{
	if (identity_is_trusted(uid))
		return (struct identity){.uid = uid, .gid = getegid()};

	const struct passwd *entry = getpwuid(uid);
	struct identity identity = {.uid = uid, .gid = entry ? entry->pw_gid : IDENTITY_NOBODY};
	int count = IDENTITY_MAX_GROUPS;

	if (entry) {
		getgrouplist(entry->pw_name, entry->pw_gid, identity.groups, &count);
		identity.group_count = (size_t)MIN(count, IDENTITY_MAX_GROUPS);
	}
	return identity;
}

bool identity_is_trusted(uid_t uid)
{
	return uid == 0 || uid == geteuid();
}

static bool is_in_group(const struct identity *identity, gid_t group)
{
	for (size_t i = 0; i < identity->group_count; i++) {
		if (identity->groups[i] == group)
			return true;
	}
	return identity->gid == group;
}

void identity_narrow(struct identity *identity, const struct identity *other)
{
	const bool contained = identity->contained || other->contained;
	size_t kept = 0;

	if (identity_is_trusted(identity->uid)) {
		*identity = *other;
	} else if (identity->uid == other->uid) {
		for (size_t i = 0; i < identity->group_count; i++) {
			if (is_in_group(other, identity->groups[i]))
				identity->groups[kept++] = identity->groups[i];
		}
		identity->group_count = kept;
		identity->gid = is_in_group(other, identity->gid) ? identity->gid : IDENTITY_NOBODY;
	} else if (!identity_is_trusted(other->uid)) {
		*identity = IDENTITY_ANYONE;
	}
	identity->contained = contained;
}

/* To the kernel, an id of -1 means "leave it as it is". */
static bool scan_id(const char **cursor, id_t *id)
{
	uint64_t number = 0;

	if (!number_scan(cursor, 10, &number) || number >= (id_t)-1)
		return false;
	*id = (id_t)number;
	return true;
}

void identity_add_groups(struct identity *identity, const char *text)
{
	while (identity->group_count < IDENTITY_MAX_GROUPS &&
	       scan_id(&text, &identity->groups[identity->group_count])) {
		identity->group_count++;
		text += *text == ' ' || *text == ',';
	}
}

char *identity_format(const struct identity *identity)
{
	scoped(strings_free) struct strings groups = {0};

	if (identity->contained)
		identity = &IDENTITY_ANYONE;
	for (size_t i = 0; i < identity->group_count; i++)
		strings_add(&groups, "%u", identity->groups[i]);

	scoped(freep) char *list = strings_join(&groups, ",");

	return xasprintf("%u:%u:%s", identity->uid, identity->gid, list);
}

struct identity identity_parse(const char *text)
{
	struct identity identity = {0};

	if (!scan_id(&text, &identity.uid) || *text++ != ':' || !scan_id(&text, &identity.gid) ||
	    *text++ != ':')
		return IDENTITY_ANYONE;
	identity_add_groups(&identity, text);
	return identity;
}
