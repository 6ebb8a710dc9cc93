/* Ranges, address spaces and C++ names. */
#include "tests/support/unit.h"

#include "symbol/demangle.h"
#include "symbol/ranges.h"
#include "symbol/shorten.h"
#include "symbol/space.h"
#include "tests/support/random.h"

enum {
	ADDRESSES = 64
};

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
	assert_true(demangle_is_rust("_ZN1a4drop17h83486a813e310ec5E.llvm.1"));
	assert_false(demangle_is_rust("_ZN1a17hash_the_whole_lotEv"));
}

TEST(fortran_names_are_demangled_and_no_others)
{
	assert_text(demangle("__kern_MOD_daxpy"), "kern::daxpy");
	assert_text(demangle("__kern.fast_MOD_daxpy._omp_fn.0"), "kern.fast::daxpy._omp_fn.0");
	assert_text(demangle("_QMkernPdaxpy"), "kern::daxpy");
	assert_text(demangle("_QMkernSfastFsolvePstep"), "kern::fast::solve::step");
	assert_text(demangle("_QFPinner"), "inner");
	assert_text(demangle("_QQmain"), "_QQmain");
	assert_text(demangle("_QMkern"), "_QMkern");
	assert_text(demangle("__Pyx_MOD_init"), "__Pyx_MOD_init");
	assert_text(demangle("__gmp_MOD_P"), "__gmp_MOD_P");
	assert_text(demangle("__kern_MOD_"), "__kern_MOD_");
}

TEST(a_stem_lacks_only_what_a_compiler_adds_to_its_copies)
{
	static const char *const cases[][2] = {
		{"f.constprop.0.isra.12", "f"},
		{"f.part.3.cold", "f"},
		{"f.llvm.18446744073709551615", "f"},
		{"a::f(int) [clone .isra.0] [clone .cold]", "a::f(int)"},
		{"a::f::h0123456789abcdef", "a::f"},
		{"main._omp_fn.1.constprop.0", "main._omp_fn.1"},
		{"f() [clone ._omp_fn.0]", "f() [clone ._omp_fn.0]"},
		{"inner.3.isra.0", "inner"},
		{"libc.so.6", "libc.so.6"},
		{"main.partition", "main.partition"},
		{"main.run.func1.2", "main.run.func1.2"},
		{"[a.cold]", "[a.cold]"},
		{".cold", ".cold"},
	};
	uint32_t serial = 0;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_text(demangle_stem(cases[i][0], &serial), cases[i][1]);
	assert_text(demangle_stem("f.lto_priv.1.cold", &serial), "f");
	assert_int_equal(serial, 2);
}

TEST(a_long_symbol_is_demangled_too)
{
	scoped(freep) char *symbol = xasprintf("_ZN3000a%02999d1fEv", 0);
	scoped(freep) char *name = xasprintf("a%02999d::f()", 0);

	assert_text(demangle(symbol), name);
}

TEST(a_symbol_whose_name_would_take_gigabytes_stays_as_it_is)
{
	/* f<P<P<...>, P<...>>>(): each pair holds the one inside it twice. */
	static const char cpp[] =
		"_Z1fI1PIS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_"
		"IS0_"
		"IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IS0_IiiES1_ES2_ES3_ES4_ES5_ES6_ES7_ES8_ES9_"
		"ESA_"
		"ESB_ESC_ESD_ESE_ESF_ESG_ESH_ESI_ESJ_ESK_ESL_ESM_ESN_ESO_ESP_ESQ_ESR_ESS_EST_EEvv";
	/* The same with Rust's tuples, where B names an earlier offset in the symbol. */
	static const char rust[] =
		"_RINvC1a1fTTTTTTTTTTTTTTTTTTTTTTTTTTTTTThhEBz_EBy_EBx_EBw_EBv_EBu_EBt_EBs_EBr_"
		"E"
		"Bq_EBp_EBo_EBn_EBm_EBl_EBk_EBj_EBi_EBh_EBg_EBf_EBe_EBd_EBc_EBb_EBa_EB9_EB8_EE";

	assert_text(demangle("_Z1fI1PIS0_IiiES1_EEvv"), "void f<P<P<int, int>, P<int, int> > >()");
	assert_text(demangle(cpp), cpp);
	assert_text(demangle("_RINvC1a1fTThhEB8_EE"), "a::f::<((u8, u8), (u8, u8))>");
	assert_text(demangle(rust), rust);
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
	  cmocka_unit_test(names_are_demangled_and_lose_their_versions),
	  cmocka_unit_test(fortran_names_are_demangled_and_no_others),
	  cmocka_unit_test(a_stem_lacks_only_what_a_compiler_adds_to_its_copies),
	  cmocka_unit_test(a_long_symbol_is_demangled_too),
	  cmocka_unit_test(a_symbol_whose_name_would_take_gigabytes_stays_as_it_is),
	  cmocka_unit_test(long_names_lose_their_details_first))
