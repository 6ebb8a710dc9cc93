#include "profile/users.h"

#include "base/text.h"
#include "symbol/module.h"

#include <unistd.h>

uint32_t users_text(const struct profile *profile, uint32_t module)
{
	return module < profile->users.len ? profile->users.at[module] : 0;
}

void users_add(struct profile *profile, uint32_t module, const struct identity *user)
{
	const uint32_t earlier = users_text(profile, module);
	struct identity common = *user;

	/* An ordinary user's profile may move to a machine on which that user has another id. */
	if (geteuid() && identity_is_trusted(user->uid))
		return;
	if (earlier) {
		common = identity_parse(profile_text(profile, earlier));
		identity_narrow(&common, user);
	}

	scoped(freep) char *text = identity_format(&common);

	while (profile->users.len <= module)
		vec_push(&profile->users, 0);
	profile->users.at[module] = profile_add_string(profile, text);
}

/* Root judges by the file that ran, if that is still there. */
static struct identity guess_user(const struct profile *profile, uint32_t number)
{
	const char *path = profile_text(profile, profile_module(profile, number)->path);
	const char *build_id = profile_text(profile, profile_module(profile, number)->build_id);
	struct module *module =
		module_new(path, build_id, module_stamp(path, (struct module_user){0}, 0));
	const bool found = !error_discard(module_open_as(module, NULL)) &&
			   text_equal(module->build_id, build_id);
	const struct identity user = found ? module_identity(module) : IDENTITY_ANYONE;

	module_free(module);
	return user;
}

/* Python's functions are in no file of their own, so all who ran any file count. */
static bool find_all_users(const struct profile *profile, struct identity *common)
{
	bool any = false;

	*common = identity_of_user(0);
	vec_each(text, &profile->users) {
		if (!*text)
			continue;

		const struct identity user = identity_parse(profile_text(profile, *text));

		identity_narrow(common, &user);
		any = true;
	}
	return any;
}

struct identity users_of_module(const struct profile *profile, uint32_t module)
{
	const uint32_t text = users_text(profile, module);
	struct identity all;

	if (text)
		return identity_parse(profile_text(profile, text));
	if (profile_is_python(profile, module) && find_all_users(profile, &all))
		return all;
	return geteuid() ? identity_of_user(geteuid()) : guess_user(profile, module);
}

struct identity users_of_source(const struct profile *profile, uint32_t file)
{
	scoped(freep) bool *seen = xcalloc(profile->modules.keys.len, sizeof(*seen));
	struct identity common = identity_of_user(0);

	vec_each(key, &profile->locations.keys) {
		const struct profile_location *location = key->bytes;

		for (size_t i = 0; i < location->count && !seen[location->module]; i++) {
			if (profile_function(profile, location->lines[i].function)->file != file)
				continue;

			const struct identity user = users_of_module(profile, location->module);

			identity_narrow(&common, &user);
			seen[location->module] = true;
		}
	}
	return common;
}

uid_t users_author(int fd)
{
	struct stat status;

	/* A pipe belongs to whoever made it, whatever flows through it. */
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return geteuid() ?: IDENTITY_NOBODY;
	/* Many systems give each user a group of their own, and let that group write. */
	if (status.st_mode & S_IWOTH ||
	    (status.st_mode & S_IWGRP && !status.st_uid && status.st_gid))
		return IDENTITY_NOBODY;
	return status.st_uid;
}
