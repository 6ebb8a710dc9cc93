#include "cmd/conflicts/grid.h"
#include "cmd/stat/session.h"
#include "render/terminal.h"

#include <inttypes.h>
#include <string.h>

void verbose_plan(const struct lane *lane)
{
	if (lane->cgroup)
		terminal_line(stderr, STYLE_BOLD, "cgroup %s", lane->cgroup);
	grid_print(&lane->schedule, &lane->events, stderr);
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
		  int leader, int result)
{
	scoped(strings_free) struct strings words = {0};

	add_attr(&words, event, &attr->attr);
	strings_add(&words, "%s=%d cpu=%d group_fd=%d", site.cgroup ? "cgroup_fd" : "pid", site.pid,
		    site.cpu, leader);
	if (result < 0)
		strings_add(&words, "-> %s", strerror(-result));
	else
		strings_add(&words, "-> fd %d", result);

	scoped(freep) char *text = strings_join(&words, " ");

	terminal_paragraph(stderr, "open ", "%s: %s", event->name, text);
}
