/* Ranges, address spaces, JIT maps and C++ names. */
#include "tests/support/unit.h"

#include "base/clock.h"
#include "symbol/demangle.h"
#include "symbol/jit.h"
#include "symbol/shorten.h"
#include "symbol/space.h"
#include "tests/support/random.h"
#include "tests/support/tree.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
	ADDRESSES = 64
};

#define SOURCE_OF(user, path, since_ns) \
	(&(struct jit_source){path, -1, &(struct identity){.uid = user}, since_ns})
#define SOURCE(path, since_ns) SOURCE_OF(geteuid(), path, since_ns)

TEST(ranges_give_the_highest_value_that_covers)
{
	for (uint32_t seed = 0; seed < 200; seed++) {
		struct random random = random_seeded(seed);
		struct ranges ranges = {0};
		uint64_t expected[2 * ADDRESSES] = {0};

		for (uint64_t value = 1; value <= 12; value++) {
			const size_t start = random_below(&random, ADDRESSES);
			const size_t size = random_below(&random, ADDRESSES / 4);

			ranges_add(&ranges, start, size, value);
			for (size_t i = start; i < start + size; i++)
				expected[i] = value;
		}
		ranges_add(&ranges, UINT64_MAX - 1, 5, 99);
		ranges_seal(&ranges);
		for (size_t i = 0; i < ARRAY_LEN(expected); i++) {
			const struct range *found = ranges_find(&ranges, i);

			assert_int_equal(found ? found->value : 0, expected[i]);
		}
		vec_free(&ranges);
	}
}

TEST(a_mapping_replaces_what_it_covers_and_no_more)
{
	for (uint32_t seed = 0; seed < 200; seed++) {
		struct random random = random_seeded(seed);
		struct space space = {0};
		uint64_t offsets[2 * ADDRESSES] = {0};

		for (uint32_t module = 1; module <= 20; module++) {
			const size_t start = random_below(&random, ADDRESSES);
			const size_t end = start + 1 + random_below(&random, ADDRESSES / 2);

			space_add(&space, (struct space_map){start, end, 1000 * module, module});
			for (size_t i = start; i < end; i++)
				offsets[i] = 1000 * module + i - start;
		}

		struct space copy = space_copy(&space);

		for (size_t i = 0; i < ARRAY_LEN(offsets); i++) {
			const struct space_map *map = space_find(&copy, i);

			assert_int_equal(map ? map->offset + i - map->start : 0, offsets[i]);
			assert_int_equal(map ? map->module : 0, offsets[i] / 1000);
		}
		vec_free(&space);
		vec_free(&copy);
	}
}

TEST(jit_lines_are_read_as_perf_reads_them)
{
	scoped(jit_free) struct jit_map map = {0};
	char *text = xasprintf("1000 100 old name\n0x1080 0x10 new\nnonsense\n2000 10 \n"
			       "10000000000000000 1 too wide\n3000 1 %05000d\n4000 10 cut sho",
			       0);

	jit_parse((struct bytes){text, strlen(text)}, &map);
	assert_string_equal(jit_find(&map, 0x1000), "old name");
	assert_string_equal(jit_find(&map, 0x108f), "new");
	assert_string_equal(jit_find(&map, 0x1090), "old name");
	assert_int_equal(strlen(jit_find(&map, 0x3000)), JIT_MAX_NAME);
	assert_null(jit_find(&map, 0x1100));
	assert_null(jit_find(&map, 0x2000));
	assert_null(jit_find(&map, 0x4000));
}

TEST(only_a_plain_and_recent_jit_map_is_trusted)
{
	scoped(tree_remove) char *tree = tree_new();
	scoped(freep) char *path = xasprintf("%s/map", tree);
	scoped(freep) char *other = xasprintf("%s/other", tree);
	scoped(jit_free) struct jit_map map = {0};

	assert_ok(jit_read(SOURCE(path, 0), &map));
	assert_null(jit_find(&map, 0x10));
	tree_write(tree, "map", "10 1 name\n");
	assert_fails(jit_read(SOURCE(path, clock_ns(CLOCK_REALTIME) + 60 * NS_PER_SECOND), &map),
		     "older");
	assert_int_equal(symlink(path, other), 0);
	assert_fails(jit_read(SOURCE(other, 0), &map), "symbolic link");
	assert_int_equal(unlink(other) || link(path, other), 0);
	assert_fails(jit_read(SOURCE(other, 0), &map), "link to another file");
	assert_int_equal(unlink(other) || mkfifo(other, 0600), 0);
	assert_fails(jit_read(SOURCE(other, 0), &map), "not a regular file");
	assert_ok(jit_read(SOURCE(path, 0), &map));
	assert_string_equal(jit_find(&map, 0x10), "name");
	assert_int_equal(truncate(path, JIT_MAX_BYTES + 1), 0);
	assert_fails(jit_read(SOURCE(path, 0), &map), "64 MiB");
}

TEST(a_jit_map_is_refused_unless_it_is_the_processs_users)
{
	if (geteuid()) {
		print_message("only root can give a file away\n");
		skip();
	}

	scoped(tree_remove) char *tree = tree_new();
	scoped(freep) char *path = xasprintf("%s/map", tree);

	tree_write(tree, "map", "10 1 name\n");
	assert_int_equal(chown(path, 12345, 12345), 0);
	assert_fails(jit_read(SOURCE(path, 0), &(struct jit_map){0}), "another user");

	scoped(jit_free) struct jit_map map = {0};

	assert_fails(jit_read(SOURCE_OF(12345, path, 0), &map), "who may not read it");
	assert_int_equal(chmod(tree, 0755), 0);
	assert_ok(jit_read(SOURCE_OF(12345, path, 0), &map));
	assert_string_equal(jit_find(&map, 0x10), "name");
}

TEST(names_are_demangled_and_lose_their_versions)
{
	assert_text(demangle("_ZN5shape4areaEi"), "shape::area(int)");
	assert_text(demangle("_Znwm@@GLIBCXX_3.4"), "operator new(unsigned long)");
	assert_text(demangle("memcpy@GLIBC_2.2.5"), "memcpy");
	assert_text(demangle("_ZN26_$LT$a..B$u20$as$u20$c$GT$4drop17h83486a813e310ec5E"),
		    "<a::B as c>::drop");
	assert_text(demangle("_RNvCs1234_1a4spin"), "a::spin");
	assert_text(demangle("_RINvCs1234_1a4spinhE.llvm.123"), "a::spin::<u8>");
	assert_text(demangle("_Z"), "_Z");
	assert_text(demangle("f"), "f");
}

TEST(a_long_symbol_is_demangled_too)
{
	scoped(freep) char *symbol = xasprintf("_ZN3000a%02999d1fEv", 0);
	scoped(freep) char *name = xasprintf("a%02999d::f()", 0);

	assert_text(demangle(symbol), name);
}

TEST(long_names_lose_their_details_first)
{
	const char *name = "std::map<std::pair<int, box<char>>>::at(key const&)";

	assert_text(shorten_details(name, 80), name);
	assert_text(shorten_details(name, 45), "std::map<std::pair<int, box<char>>>::at()");
	assert_text(shorten_details(name, 30), "std::map<std::pair<>>::at()");
	assert_text(shorten_details(name, 1), "std::map<>::at()");
	assert_text(shorten_details("a::operator<(b const&)", 1), "a::operator<()");
	assert_text(shorten_details("long int* a::max<b, c>(b, c)", 1), "a::max<>()");
	assert_text(shorten_details("main.(*T).Run", 1), "main.(*T).Run");
}

RUN_TESTS(cmocka_unit_test(ranges_give_the_highest_value_that_covers),
	  cmocka_unit_test(a_mapping_replaces_what_it_covers_and_no_more),
	  cmocka_unit_test(jit_lines_are_read_as_perf_reads_them),
	  cmocka_unit_test(only_a_plain_and_recent_jit_map_is_trusted),
	  cmocka_unit_test(a_jit_map_is_refused_unless_it_is_the_processs_users),
	  cmocka_unit_test(names_are_demangled_and_lose_their_versions),
	  cmocka_unit_test(a_long_symbol_is_demangled_too),
	  cmocka_unit_test(long_names_lose_their_details_first))
