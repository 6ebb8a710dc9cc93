/* Users' ids, and opening a file with them. */
#include "tests/support/unit.h"

#include "base/untrusted.h"
#include "tests/support/tree.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ANYONE "65534:65534:"

static char *common_to(const char *first, const char *second)
{
	struct identity identity = identity_parse(first);
	const struct identity other = identity_parse(second);

	identity_narrow(&identity, &other);
	return identity_format(&identity);
}

TEST(text_that_names_no_valid_user_stands_for_anyone)
{
	static const char *const texts[] = {
		"", "0", "0:0", "x:0:", "-1:0:", "4294967295:0:", "4294967296:0:", "7:4294967295:"};

	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		const struct identity identity = identity_parse(texts[i]);

		assert_text(identity_format(&identity), ANYONE);
	}
}

TEST(two_users_have_only_their_common_rights)
{
	assert_text(common_to("54321:8:1,2,3", "54321:8:3,2,9"), "54321:8:2,3");
	assert_text(common_to("54321:8:", "54321:9:"), "54321:65534:");
	assert_text(common_to("54321:8:1", "54322:8:1"), ANYONE);
	assert_text(common_to("0:0:", "54321:8:1"), "54321:8:1");
	assert_text(common_to("54321:8:1", "0:0:"), "54321:8:1");
}

TEST(reading_as_another_user_leaves_us_as_we_were)
{
	scoped(tree_remove) char *tree = tree_new();
	scoped(freep) char *path = xasprintf("%s/file", tree);
	const struct identity user = identity_parse("54321:54321:1,2,3");
	const int groups = getgroups(0, NULL);
	int death_signal = 0;
	struct stat status;

	tree_write(tree, "file", "text");
	assert_int_equal(chmod(path, 0600), 0);
	assert_int_equal(prctl(PR_SET_PDEATHSIG, SIGTERM), 0);
	assert_int_equal(untrusted_open(&user, path, &status), -1);
	assert_int_equal(errno, EACCES);
	assert_int_equal(setfsuid(geteuid()), geteuid());
	assert_int_equal(setfsgid(getegid()), getegid());
	assert_int_equal(getgroups(0, NULL), groups);
	assert_int_equal(prctl(PR_GET_DUMPABLE), 1);
	assert_int_equal(prctl(PR_GET_PDEATHSIG, &death_signal), 0);
	assert_int_equal(death_signal, SIGTERM);
}

/* A real rename disturbs about one look-up in 10,000, so this stands in for the kernel. */
static int disturbances;

long syscall(long sysno, ...)
{
	long (*const real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long words[6] = {0};
	va_list args;

	if (sysno == SYS_openat2 && disturbances) {
		disturbances--;
		errno = EAGAIN;
		return -1;
	}
	va_start(args, sysno);
	for (size_t i = 0; i < (sysno == SYS_openat2 ? 4 : ARRAY_LEN(words)); i++)
		words[i] = va_arg(args, long);
	va_end(args);
	return real(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

TEST(a_path_that_climbs_is_found_while_other_files_are_renamed)
{
	scoped(tree_remove) char *tree = tree_new();
	scoped(closep) int root = open(tree, O_PATH | O_CLOEXEC);

	tree_write(tree, "folder/file", "text");
	disturbances = 3;

	scoped(closep) int fd = untrusted_find(root, "/folder/../folder/file", 0);

	assert_true(fd >= 0);
	assert_int_equal(disturbances, 0);
}

RUN_TESTS(cmocka_unit_test(text_that_names_no_valid_user_stands_for_anyone),
	  cmocka_unit_test(two_users_have_only_their_common_rights),
	  cmocka_unit_test(reading_as_another_user_leaves_us_as_we_were),
	  cmocka_unit_test(a_path_that_climbs_is_found_while_other_files_are_renamed))
