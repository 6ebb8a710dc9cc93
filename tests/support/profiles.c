#include "tests/support/profiles.h"

#include <link.h>

static int map_self(struct dl_phdr_info *info, size_t size, void *collector)
{
	(void)size;
	for (const ElfW(Phdr) *header = info->dlpi_phdr;
	     header < info->dlpi_phdr + info->dlpi_phnum; header++) {
		if (header->p_type == PT_LOAD && header->p_flags & PF_X)
			collector_map(
				collector, PID,
				&(struct sink_mapping){.start = info->dlpi_addr + header->p_vaddr,
						       .size = header->p_memsz,
						       .offset = header->p_offset,
						       .path = "/proc/self/exe"});
	}
	return 1;
}

struct collector *profiles_collector(void)
{
	static const struct collector_event events[] = {{"cycles:u", "count"},
							{"instructions", "count"}};
	struct collector *collector = collector_new(events, ARRAY_LEN(events));

	dl_iterate_phdr(map_self, collector);
	collector_map(collector, PID,
		      &(struct sink_mapping){.start = JIT_START, .size = 0x1000, .path = "//anon"});
	return collector;
}

void profiles_add(struct collector *collector, uint32_t pid, uint32_t tid, uint64_t address)
{
	collector_add(
		collector,
		&(struct sink_sample){.pid = pid, .tid = tid, .address = address, .weight = 100});
}

struct profile *profiles_finish(struct collector *collector)
{
	return collector_finish(collector, &(struct collector_needs){LINES_NONE, NULL, NULL});
}

static char *render(void (*print)(const struct profile *, const struct profile_style *, FILE *),
		    const struct profile *profile, const struct profile_style *style)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = mem_check(open_memstream(&text, &size));

	print(profile, style, out);
	if (fclose(out))
		abort();
	return text;
}

static void print_text(const struct profile *profile, const struct profile_style *style, FILE *out)
{
	if (error_discard(profile_print_text(profile, style, out)))
		abort();
}

char *profiles_folded(const struct profile *profile)
{
	return render(profile_print_folded, profile, &(struct profile_style){0});
}

char *profiles_text(const struct profile *profile, const struct profile_style *style)
{
	return render(print_text, profile, style);
}

char *profiles_json(const struct profile *profile)
{
	return render(profile_print_json, profile, &(struct profile_style){.sort = BY_LINE});
}
