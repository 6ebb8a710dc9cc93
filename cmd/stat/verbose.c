#include "cmd/stat/verbose.h"

#include "cmd/conflicts/grid.h"
#include "render/terminal.h"

#include <inttypes.h>
#include <string.h>

void verbose_plan(const char *cgroup, const struct schedule *schedule)
{
	if (cgroup)
		terminal_line(stderr, STYLE_BOLD, "cgroup %s", cgroup);
	grid_print(schedule, &schedule->list, stderr);
}

static void add_attr(struct strings *words, const struct event *event,
		     const struct perf_event_attr *attr)
{
#define FLAG(name) \
	{ \
#name, attr->name \
	}
	const struct {
		const char *name;
		bool set;
	} flags[] = {FLAG(disabled),     FLAG(inherit),      FLAG(enable_on_exec), FLAG(pinned),
		     FLAG(exclusive),    FLAG(exclude_user), FLAG(exclude_kernel), FLAG(exclude_hv),
		     FLAG(exclude_idle), FLAG(exclude_host), FLAG(exclude_guest)};
#undef FLAG
	const uint64_t config[CONFIG_WORDS] = {attr->config, attr->config1, attr->config2,
					       event->config[3], event->config[4]};

	strings_add(words, "type=%u", attr->type);
	for (size_t i = 0; i < CONFIG_WORDS; i++) {
		if (!i || config[i])
			strings_add(words, "%s=0x%" PRIx64, config_names[i], config[i]);
	}
	if (attr->bp_type)
		strings_add(words, "bp_type=%u", attr->bp_type);
	if (attr->precise_ip)
		strings_add(words, "precise_ip=%d", (int)attr->precise_ip);
	for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
		if (flags[i].set)
			strings_add(words, "%s", flags[i].name);
	}
}

void verbose_open(const struct event *event, const union event_attr *attr, struct perf_site site,
		  const struct perf_group *group, int errnum)
{
	scoped(strings_free) struct strings words = {0};

	add_attr(&words, event, &attr->attr);
	strings_add(&words, "%s=%d cpu=%d group_fd=%d", site.cgroup ? "cgroup_fd" : "pid", site.pid,
		    site.cpu, group->len > !errnum ? perf_group_leader(group) : -1);
	if (errnum)
		strings_add(&words, "-> %s", strerror(errnum));
	else
		strings_add(&words, "-> fd %d", group->at[group->len - 1]);

	scoped(freep) char *text = strings_join(&words, " ");

	terminal_line(stderr, STYLE_PLAIN, "open %s: %s", event->name, text);
}
