/* A library that counted.c loads, with a constructor, a static function and an IFUNC. */
#include "tests/programs/burn.h"

int plugin_work(int number);

DISTINCT static int plugin_static(int number)
{
	return number;
}

DISTINCT static int triple_one_way(int number)
{
	return 3 * number;
}

static __typeof__(triple_one_way) *choose_triple(void)
{
	return triple_one_way;
}

int plugin_triple(int number) __attribute__((ifunc("choose_triple")));

int plugin_work(int number)
{
	return plugin_triple(plugin_static(number));
}

__attribute__((constructor)) static void construct(void)
{
	__asm__ volatile("" : : "r"(plugin_static(0)));
}
