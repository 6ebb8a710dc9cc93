/* Any ELF file is safe to search for sites, and what is found is fit to patch. */
#include "tests/support/fuzz.h"

#include "function/sites.h"
#include "function/unwind_entry.h"
#include "tests/support/libelf_leak.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void check_body(const struct code_body *body, uint64_t earliest)
{
	if (body->start < earliest || body->end <= body->start || body->padded_end < body->end)
		abort();
	vec_each(step, &body->steps) {
		if (step->address < (step > body->steps.at ? step[-1].address + 1 : body->start) ||
		    step->address >= body->end)
			abort();
	}
}

static void check_sites(const struct module_sites *module)
{
	uint64_t earliest = 0;

	vec_each(body, &module->bodies) {
		check_body(*body, earliest);
		earliest = (*body)->padded_end;
	}
	vec_each(site, &module->sites) {
		bool is_step = false;

		vec_each(body, &module->bodies) {
			vec_each(step, &(*body)->steps)
				is_step |= step->address == site->address;
		}
		if (!is_step || (site > module->sites.at && site[-1].address > site->address))
			abort();
	}
}

struct fuzzed_module {
	struct site_finder *finder;
	struct module *module;
};

static const uint8_t *bytes_at(void *arg, uint64_t address)
{
	const struct fuzzed_module *code = arg;

	return site_finder_bytes(code->finder, code->module, address);
}

/* No two patches overlap, and each replaces the bytes that the file has. */
static void check_patches(struct site_finder *finder, const struct module_sites *module)
{
	struct fuzzed_module code = {finder, module->module};
	const uint64_t stubs = (module->module->high | 0xfff) + 1;
	scoped(patch_job_free) struct patch_job job = {
		&module->sites, &module->bodies, bytes_at, &code, .stubs = stubs, .hook = stubs};
	GElf_Ehdr header;

	if (!module->sites.len || !gelf_getehdr(module->module->elf, &header))
		return;
	(header.e_machine == EM_X86_64    ? patch_x86_64
	 : header.e_machine == EM_AARCH64 ? patch_arm64
					  : patch_ppc64)(&job);
	if (job.failures.len)
		return;
	unwind_entry_add(&job);
	vec_each(patch, &job.patches) {
		if (patch->length > PATCH_LONGEST ||
		    memcmp(patch->before, bytes_at(&code, patch->address), patch->length) != 0)
			abort();
		vec_each(other, &job.patches) {
			if (other != patch && other->address - patch->address < patch->length)
				abort();
		}
	}
}

static void search(struct module *module)
{
	scoped(strings_free) struct strings lists = {0};
	scoped(modules_sites_free) struct modules_sites modules = {0};
	struct function_names *names = NULL;

	strings_add(&lists, "*");
	if (function_names_new(&lists, &names))
		abort();

	struct site_finder *finder = site_finder_new(names);
	struct module_sites *sites = vec_push(&modules, {.module = module});

	while (!site_finder_find(finder, &modules)) {
		vec_each(each, &sites->indirect)
			each->chosen = each->resolver + 16 ?: UINT64_MAX;
	}
	check_sites(sites);
	check_patches(finder, sites);
	site_finder_free(finder);
	function_names_free(names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(closep) int fd = memfd_create("file", MFD_CLOEXEC);

	if (write(fd, data, size) < 0)
		abort();

	scoped(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	scoped(module_freep) struct module *module =
		module_new(path, "", module_stamp(path, (struct module_user){0}, 0));

	if (module_open(module))
		search(module);
	return 0;
}
