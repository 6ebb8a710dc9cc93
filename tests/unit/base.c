#include "tests/support/unit.h"

#include "base/cpuset.h"
#include "base/file.h"
#include "base/idmap.h"
#include "base/intern.h"
#include "base/nearest.h"
#include "base/number.h"
#include "base/outfile.h"
#include "base/text.h"
#include "tests/support/random.h"
#include "tests/support/tree.h"

#include <sys/stat.h>
#include <unistd.h>

TEST(numbers_are_decimal_or_hex_and_never_wrap)
{
	uint64_t value = 0;

	assert_true(number_parse("010", &value));
	assert_int_equal(value, 10);
	assert_true(number_parse("0XfFFFFFFFFFFFFFFF", &value));
	assert_int_equal(value, UINT64_MAX);

	const char *const bad[] = {"", "-1", "+1", " 1", "0x", "1k", "18446744073709551616"};

	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_false(number_parse(bad[i], &value));
	assert_false(number_parse_real("inf", &(double){0}));
	assert_false(number_parse_real("1,5", &(double){0}));
}

TEST(cpu_lists_survive_a_round_trip)
{
	struct random random = random_seeded(1);

	for (int round = 0; round < 500; round++) {
		struct cpuset set = {0};
		struct cpuset again;

		for (size_t runs = random_below(&random, 6); runs; runs--) {
			const int first = (int)random_below(&random, CPUSET_MAX);

			for (int n = (int)random_below(&random, 200); n >= 0; n--)
				cpuset_add(&set, first + n);
		}

		scoped(freep) char *text = cpuset_format(&set);

		assert_ok(cpuset_parse(text, &again));
		assert_true(cpuset_equal(&set, &again));
	}
}

TEST(bad_cpu_lists_give_the_position)
{
	struct cpuset set;

	assert_fails(cpuset_parse("0,,1", &set), "character 3");
	assert_fails(cpuset_parse("3-1", &set), "character 3");
	assert_fails(cpuset_parse("0 1", &set), "character 2");
	assert_fails(cpuset_parse("0-8192", &set), "past CPU 8191");
}

TEST(text_cannot_steer_a_terminal)
{
	assert_text(text_safe("a\033[2J\xc2\x9b\xff\xc3\xa9"), "a\\x1b[2J\\xc2\\x9b\\xff\xc3\xa9");
	assert_text(text_safe("\xe2\x80\xae\xe2\x80\xac"), "\\xe2\\x80\\xae\\xe2\\x80\\xac");
	assert_text(text_for_locale("\xc3\xa9"), "\\xc3\\xa9");
	assert_text(text_utf8("\n\xc0\xaf\xed\xa0"),
		    "\n\xef\xbf\xbd\xef\xbf\xbd\xef\xbf\xbd\xef\xbf\xbd");
}

TEST(the_nearest_names_come_first)
{
	const char *const names[] = {"ref-cycle", "other",  "cycles",
				     "CYLCE",     "cycles", "bicycle-race"};
	struct nearest nearest = {.wanted = "cycle"};

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		nearest_offer(&nearest, names[i], names[i]);
	assert_text(nearest_finish(&nearest, "none"), "did you mean cycles or CYLCE or ref-cycle?");
	assert_text(nearest_finish(&nearest, "none"), "none");
}

TEST(interning_numbers_keys_in_order)
{
	scoped(intern_free) struct intern intern = {0};

	for (uint32_t i = 0; i < 10000; i++) {
		const uint64_t key = (uint64_t)(i % 5000) << 40;

		assert_int_equal(intern_add(&intern, &key, sizeof(key)), i % 5000);
	}
	assert_int_equal(intern_add_text(&intern, ""), 5000);
	assert_int_equal(intern_add(&intern, "", 0), 5000);
}

TEST(keys_that_are_kept_get_new_numbers_and_the_rest_give_their_memory_back)
{
	scoped(intern_free) struct intern intern = {0};
	uint32_t numbers[3000];

	for (uint32_t i = 0; i < ARRAY_LEN(numbers); i++) {
		scoped(freep) char *key = xasprintf("%0*u", (int)(i % 200), i);

		intern_add_text(&intern, key);
		numbers[i] = i % 3 ? INTERN_NONE : 0;
	}

	const size_t before = intern_bytes(&intern);

	intern_keep(&intern, numbers);
	assert_true(intern_bytes(&intern) < before / 2);
	for (uint32_t i = 0; i < ARRAY_LEN(numbers); i++) {
		scoped(freep) char *key = xasprintf("%0*u", (int)(i % 200), i);

		assert_int_equal(numbers[i], i % 3 ? INTERN_NONE : i / 3);
		assert_int_equal(intern_find(&intern, key, strlen(key)), numbers[i]);
	}
}

static bool expire_most(void *object)
{
	const bool over = *(uint64_t *)object % 1000;

	if (over)
		free(object);
	return over;
}

TEST(an_id_map_grows_only_with_the_ids_in_use)
{
	struct idmap map = {0};

	for (uint64_t id = 0; id < 100000; id++)
		idmap_add(&map, id, xmemdup(&id, sizeof(id)), expire_most);
	assert_true(map.size <= 2048);
	for (uint64_t id = 0; id < 100000; id += 1000)
		assert_int_equal(*(uint64_t *)idmap_find(&map, id), id);
	assert_null(idmap_find(&map, 1));
	idmap_free(&map, free);
}

TEST(an_endless_file_is_refused)
{
	struct bytes bytes = {0};

	assert_fails(file_read("/dev/zero", 1 << 20, &bytes), "limit of 1024 KiB");
	assert_fails(file_read("/", 10, &bytes), "not a folder");
}

static void assert_holds(const char *path, const char *text)
{
	scoped(bytes_free) struct bytes bytes = {0};

	assert_ok(file_read(path, 100, &bytes));
	assert_string_equal(bytes.at, text);
}

static void print_text(void *text, FILE *out)
{
	fputs(text, out);
}

TEST(an_output_file_is_whole_or_untouched)
{
	scoped(tree_remove) char *tree = tree_new();
	scoped(freep) char *path = xasprintf("%s/out", tree);
	scoped(freep) char *link = xasprintf("%s/link", tree);
	struct outfile file;
	struct stat info;

	tree_write(tree, "out", "old");
	assert_int_equal(chmod(path, 0600) | symlink("out", link), 0);
	assert_ok(outfile_open(&file, path, 0));
	fputs("dropped", file.stream);
	assert_ok(outfile_flush(&file));
	outfile_close(&file);
	assert_holds(path, "old");

	assert_ok(outfile_open(&file, link, 0));
	assert_ok(outfile_save(&file, (struct outfile_printer){print_text, (char[]){"new"}}));
	assert_holds(path, "new");
	assert_int_equal(stat(path, &info), 0);
	assert_int_equal(info.st_mode & 0777, 0600);
	assert_int_equal(unlink(path) | unlink(link) | rmdir(tree) | mkdir(tree, 0700), 0);
}

TEST(write_errors_are_reported)
{
	struct outfile file;

	assert_fails(outfile_open(&file, "/no/such/folder/x", 0), "cannot write /no/such");
	assert_fails(outfile_open(&file, "/", 0), "not a folder");
	assert_ok(outfile_open(&file, "/dev/full", 0));
	assert_fails(outfile_save(&file, (struct outfile_printer){print_text, (char[]){"x"}}),
		     "free some space");
}

static jmp_buf escape;

static void leave(void)
{
	longjmp(escape, 1);
}

static void count_run(void *runs)
{
	++*(int *)runs;
}

TEST(exhaustion_undoes_what_is_pending)
{
	static int runs;
	static struct undo kept = {count_run, &runs, NULL};
	static struct undo dropped = {count_run, &runs, NULL};

	undo_push(&dropped);
	undo_push(&kept);
	undo_drop(&dropped);
	mem_on_exhausted(leave);
	if (!setjmp(escape))
		mem_check(NULL);
	mem_on_exhausted(NULL);
	assert_int_equal(runs, 1);
}

RUN_TESTS(cmocka_unit_test(numbers_are_decimal_or_hex_and_never_wrap),
	  cmocka_unit_test(cpu_lists_survive_a_round_trip),
	  cmocka_unit_test(bad_cpu_lists_give_the_position),
	  cmocka_unit_test(text_cannot_steer_a_terminal),
	  cmocka_unit_test(the_nearest_names_come_first),
	  cmocka_unit_test(interning_numbers_keys_in_order),
	  cmocka_unit_test(keys_that_are_kept_get_new_numbers_and_the_rest_give_their_memory_back),
	  cmocka_unit_test(an_id_map_grows_only_with_the_ids_in_use),
	  cmocka_unit_test(an_endless_file_is_refused),
	  cmocka_unit_test(an_output_file_is_whole_or_untouched),
	  cmocka_unit_test(write_errors_are_reported),
	  cmocka_unit_test(exhaustion_undoes_what_is_pending))
