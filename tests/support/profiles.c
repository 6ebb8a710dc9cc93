#include "tests/support/profiles.h"

#include "format/folded.h"
#include "format/pprof.h"

#include <link.h>

static int map_self(struct dl_phdr_info *info, size_t size, void *collector)
{
	(void)size;
	for (const ElfW(Phdr) *header = info->dlpi_phdr;
	     header < info->dlpi_phdr + info->dlpi_phnum; header++) {
		if (header->p_type == PT_LOAD && header->p_flags & PF_X)
			feed_map(collector, PID,
				 &(struct sink_mapping){.start = info->dlpi_addr + header->p_vaddr,
							.size = header->p_memsz,
							.offset = header->p_offset,
							.path = "/proc/self/exe"});
	}
	return 1;
}

void profiles_map_self(struct collector *collector)
{
	dl_iterate_phdr(map_self, collector);
}

struct collector *profiles_collector(void)
{
	return profiles_collector_with((struct collector_config){0});
}

struct collector *profiles_collector_with(struct collector_config config)
{
	static const struct collector_event events[] = {{"cycles:u", .unit = "count"},
							{"instructions", .unit = "count"}};
	struct collector *collector = feed_collector(config, events, ARRAY_LEN(events));

	profiles_map_self(collector);
	feed_map(collector, PID,
		 &(struct sink_mapping){.start = JIT_START, .size = 0x1000, .path = "//anon"});
	return collector;
}

void profiles_add(struct collector *collector, uint32_t pid, uint32_t tid, uint64_t address)
{
	feed_sample(collector, &(struct sink_sample){
				       .pid = pid, .tid = tid, .address = address, .weight = 100});
}

struct query *profiles_query(const struct profile *profile)
{
	struct query *query = NULL;

	if (error_discard(query_new(profile, NULL, &query)))
		abort();
	return query;
}

struct breakdown profiles_rows(const struct profile *profile, unsigned int by)
{
	scoped(query_freep) struct query *query = profiles_query(profile);

	return breakdown_make(query, by, false);
}

bool profiles_have_timeline(const struct profile *profile)
{
	scoped(query_freep) struct query *query = profiles_query(profile);

	return query_has_timeline(query);
}

void profiles_save(const struct profile *profile, FILE *out)
{
	scoped(query_freep) struct query *query = profiles_query(profile);

	pprof_write(query, out);
}

static char *render(void (*print)(const struct query *, const struct profile_style *, FILE *),
		    const struct profile *profile, const struct profile_style *style)
{
	scoped(query_freep) struct query *query = profiles_query(profile);
	char *text = NULL;
	size_t size = 0;
	FILE *out = mem_check(open_memstream(&text, &size));

	print(query, style, out);
	if (fclose(out))
		abort();
	return text;
}

static void print_text(const struct query *query, const struct profile_style *style, FILE *out)
{
	if (error_discard(profile_print_text(query, style, out)))
		abort();
}

char *profiles_folded(const struct profile *profile)
{
	return render(folded_write, profile, &(struct profile_style){0});
}

char *profiles_text(const struct profile *profile, const struct profile_style *style)
{
	return render(print_text, profile, style);
}

char *profiles_json_by(const struct profile *profile, enum breakdown_by by)
{
	return render(profile_print_json, profile, &(struct profile_style){.sort = {{by}}});
}

char *profiles_json(const struct profile *profile)
{
	return profiles_json_by(profile, BY_LINE);
}
