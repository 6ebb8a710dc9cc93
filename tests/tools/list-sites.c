/*
 * list-sites [-s] [-t] [-b ADDRESS]... NAMES FILE...: prints the sites of those functions in files
 * that are loaded together, and then the refusals. -s adds each body's steps, -t the times of a
 * first and a second search, and -b bars an address in every file. The files may be for any
 * machine. No resolver is run, so an IFUNC named f is taken to choose f_chosen.
 */
#include "base/clock.h"
#include "base/text.h"
#include "function/image.h"
#include "function/sites.h"

#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static uint64_t choose(struct module *module, uint64_t resolver)
{
	struct code_image image;
	uint64_t chosen = UINT64_MAX;

	image_init(&image, module);

	struct image_symbols symbols = image_symbols(&image);

	vec_each(indirect, &symbols) {
		if (indirect->address != resolver)
			continue;

		scoped(freep) char *name = xasprintf("%s_chosen", indirect->name);

		vec_each(symbol, &symbols)
			chosen = text_equal(symbol->name, name) ? symbol->address : chosen;
	}
	vec_free(&symbols);
	image_free(&image);
	return chosen;
}

static void find(struct site_finder *finder, struct modules_sites *modules, bool timed)
{
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);

	while (!site_finder_find(finder, modules)) {
		vec_each(module, modules) {
			vec_each(each, &module->indirect)
				each->chosen =
					each->chosen ?: choose(module->module, each->resolver);
		}
	}
	if (timed)
		fprintf(stderr, "%.1f ms\n", (double)(clock_ns(CLOCK_MONOTONIC) - start) / 1e6);
}

static void print_sites(const struct module_sites *module, const struct strings *regions)
{
	static const char *const kinds[] = {"entry", "return", "leave", "landing", "loop"};

	vec_each(site, &module->sites) {
		const union site_code code = site->code;

		printf("%s %" PRIx64 " %s %s%s%s%s\n", basename(module->module->path), site->address,
		       code.is_uncounted ? "hazard" : kinds[code.kind],
		       code.kind == SITE_ENTRY && !code.is_uncounted
			       ? regions->at[code.function]
			       : module_function(module->module, site->address).name ?: "?",
		       code.is_jumped_to ? " jumped-to" : "", site->has_loop ? " has-loop" : "",
		       code.serves_agent ? " serves-agent" : "");
	}
}

static void print_steps(const struct module_sites *module)
{
	vec_each(body, &module->bodies) {
		printf("body %" PRIx64 " %" PRIx64 " %" PRIx64 "\n", (*body)->start, (*body)->end,
		       (*body)->padded_end);
		vec_each(step, &(*body)->steps)
			printf("step %" PRIx64 " %d %d\n", step->address, step->is_target,
			       step->branches);
	}
}

int main(int argc, char **argv)
{
	scoped(strings_free) struct strings lists = {0}, warnings = {0};
	struct modules_sites modules = {0};
	struct addresses barred = {0};
	struct function_names *names = NULL;
	bool with_steps = false, timed = false;

	for (int option; (option = getopt(argc, argv, "stb:")) != -1;) {
		with_steps |= option == 's';
		timed |= option == 't';
		if (option == 'b')
			vec_push(&barred, strtoull(optarg, NULL, 16));
	}
	if (argc - optind < 2)
		errx(2, "usage: list-sites [-s] [-t] [-b ADDRESS]... NAMES FILE...");
	strings_add(&lists, "%s", argv[optind++]);

	struct error *error = function_names_new(&lists, &names);

	if (error)
		errx(2, "%s", error->message);
	for (char **path = argv + optind; *path; path++) {
		struct module_sites *module = vec_push(
			&modules,
			{.module = module_new(*path, "",
					      module_stamp(*path, (struct module_user){0}, 0))});

		if (!module_open(module->module))
			errx(2, "%s", module->module->failure->message);
		vec_each(address, &barred)
			vec_push(&module->barred, {*address, "it is barred"});
	}

	struct site_finder *finder = site_finder_new(names);

	site_finder_serve_agent(finder);
	find(finder, &modules, timed);
	find(finder, &modules, timed);
	vec_each(module, &modules) {
		print_sites(module, function_names_regions(names));
		if (with_steps)
			print_steps(module);
	}
	/* Nothing has run, which is not worth a warning. */
	for (uint32_t i = 0; i < function_names_regions(names)->len; i++)
		function_names_called(names, i);
	error = function_names_finish(names, &warnings);
	vec_each(warning, &warnings)
		printf("warning: %s\n", *warning);
	if (error)
		printf("error: %s\n", error->message);
	error_free(error);
	site_finder_free(finder);
	function_names_free(names);
	vec_each(module, &modules)
		module_free(module->module);
	modules_sites_free(&modules);
	vec_free(&barred);
	return 0;
}
