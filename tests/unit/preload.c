#include "tests/support/unit.h"

#include "agent/preload.h"
#include "base/file.h"
#include "tests/support/tree.h"

#include <elf.h>
#include <sys/stat.h>

#define LIBRARY "/lib/agent.so"
#define SETTING AGENT_VARIABLE "=x"

static char *joined(char **environment)
{
	struct strings words = {.at = environment};

	while (environment[words.len])
		words.len++;
	return strings_join(&words, " ");
}

static void round_trip(char **environment, const char *wanted)
{
	scoped(freep) char *before = joined(environment);
	scoped(freep) void *room = xcalloc(1, preload_size(environment, LIBRARY));
	char **added = preload_add(environment, LIBRARY, SETTING, room);

	assert_text(joined(added), wanted);
	preload_remove(added, LIBRARY);
	assert_text(joined(added), before);
}

TEST(the_environment_comes_back_as_it_was)
{
	round_trip((char *[]){NULL}, "LD_PRELOAD=" LIBRARY " " SETTING);
	round_trip((char *[]){(char[]){"LD_PRELOAD=own"}, (char[]){"A=1"}, NULL},
		   "LD_PRELOAD=own A=1 LD_PRELOAD=own:" LIBRARY " " SETTING);
	round_trip((char *[]){(char[]){"LD_PRELOAD="}, NULL},
		   "LD_PRELOAD= LD_PRELOAD=:" LIBRARY " " SETTING);
}

TEST(even_after_a_shell_has_merged_it)
{
	char *merged[] = {(char[]){SETTING}, (char[]){"LD_PRELOAD=a:b:" LIBRARY}, (char[]){"A=1"},
			  NULL};

	preload_remove(merged, LIBRARY);
	assert_text(joined(merged), "LD_PRELOAD=a:b A=1");
	preload_remove(merged, LIBRARY);
	assert_text(joined(merged), "LD_PRELOAD=a:b A=1");
}

static enum obstacle check(const char *tree, const void *bytes, size_t size)
{
	scoped(freep) char *path = xasprintf("%s/program", tree);

	tree_write_bytes(tree, "program", bytes, size);
	return preload_check(path);
}

TEST(only_programs_of_our_own_kind_are_preloaded)
{
	scoped(tree_remove) char *tree = tree_new();
	scoped(bytes_free) struct bytes shell = {0};
	scoped(freep) char *loop = xasprintf("#!%s/program\n", tree);
	scoped(freep) char *fifo = xasprintf("%s/fifo", tree);

	assert_ok(file_read("/bin/sh", 16 << 20, &shell));
	assert_int_equal(check(tree, shell.at, shell.len), OBSTACLE_NONE);
	assert_int_equal(check(tree, "#! /bin/sh -e\n", 14), OBSTACLE_NONE);
	assert_int_equal(check(tree, loop, strlen(loop)), OBSTACLE_MISSING);
	assert_int_equal(check(tree, shell.at, sizeof(Elf64_Ehdr)), OBSTACLE_UNREADABLE);
	assert_int_equal(mkfifo(fifo, 0700), 0);
	assert_int_equal(preload_check(fifo), OBSTACLE_MISSING);

	memset(memmem(shell.at, shell.len, "/ld", 3), 'x', 3);
	assert_int_equal(check(tree, shell.at, shell.len), OBSTACLE_FOREIGN);
	((Elf64_Ehdr *)shell.at)->e_phnum = 0;
	assert_int_equal(check(tree, shell.at, shell.len), OBSTACLE_STATIC);
	shell.at[EI_CLASS] = ELFCLASS32;
	assert_int_equal(check(tree, shell.at, shell.len), OBSTACLE_FOREIGN);
}

RUN_TESTS(cmocka_unit_test(the_environment_comes_back_as_it_was),
	  cmocka_unit_test(even_after_a_shell_has_merged_it),
	  cmocka_unit_test(only_programs_of_our_own_kind_are_preloaded))
