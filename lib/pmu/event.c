#include "pmu/event.h"

#include "base/text.h"
#include "pmu/generic.h"
#include "pmu/terms.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

void event_free(struct event *event)
{
	if (event->percpu) {
		free(event->percpu->symbol);
		free(event->percpu->addresses);
	}
	free(event->percpu);
	free(event->name);
	free(event->merged_name);
	free(event->unit);
	*event = (struct event){0};
}

static char *copy_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

struct event event_copy(const struct event *event)
{
	struct event copy = *event;
	const struct event_percpu *percpu = event->percpu;

	copy.name = copy_text(event->name);
	copy.merged_name = copy_text(event->merged_name);
	copy.unit = copy_text(event->unit);
	if (percpu) {
		copy.percpu = xmemdup(percpu, sizeof(*percpu));
		copy.percpu->symbol = xstrdup(percpu->symbol);
		if (percpu->addresses)
			copy.percpu->addresses = xmemdup(percpu->addresses,
							 percpu->address_count * sizeof(uint64_t));
	}
	return copy;
}

struct event event_recoded(const struct event *event, uint64_t code)
{
	struct event recoded = *event;

	if (code) {
		recoded.type = event->pmu->type;
		recoded.config[0] = code;
	}
	return recoded;
}

void event_list_free(struct event_list *list)
{
	vec_each(event, list)
		event_free(event);
	vec_free(list);
	*list = (struct event_list){0};
}

struct error *event_list_too_long(void)
{
	return error_hint(
		error_new(ERROR_LIMIT, "more events than the limit of %d", EVENT_LIST_MAX),
		"split the list");
}

static bool percpu_same(const struct event_percpu *a, const struct event_percpu *b)
{
	return a && b ? text_equal(a->symbol, b->symbol) && a->offset == b->offset : a == b;
}

bool event_same(const struct event *a, const struct event *b)
{
	const union event_attr first = event_attr(a, -1);
	const union event_attr second = event_attr(b, -1);

	return a->pmu == b->pmu && a->tool == b->tool && percpu_same(a->percpu, b->percpu) &&
	       memcmp(first.words, second.words, sizeof(first.words)) == 0;
}

static void add_user_letter(char **name, bool is_breakpoint)
{
	if (!*name)
		return;

	struct event_modifiers unused = {0};
	const char *colon = strrchr(*name, ':');
	const char *slash = strrchr(*name, '/');
	const char *mark = colon && (!slash || colon > slash) ? colon : slash;
	/* A breakpoint's "w" is its access, not a weak group. */
	const bool is_access = is_breakpoint && mark && text_equal_fold(mark, ":w");
	const bool has_letters = mark && !is_access && !event_modifiers_parse(mark + 1, &unused);
	char *longer = xasprintf("%s%su", *name, has_letters ? "" : ":");

	free(*name);
	*name = longer;
}

void event_make_user_only(struct event *event)
{
	if (!event->modifiers.user) {
		add_user_letter(&event->name, event->bp_type);
		add_user_letter(&event->merged_name, event->bp_type);
	}
	event->modifiers.user = true;
	event->modifiers.kernel = event->modifiers.hypervisor = false;
}

/* perf excludes guests by default, which many uncore drivers refuse. These insist on it. */
static bool cannot_count_guests(const struct event *event)
{
	return event->modifiers.precise || text_after(event->pmu->name, "apple_");
}

union event_attr event_attr(const struct event *event, int cpu)
{
	enum {
		CONFIG3_WORD = 16,
		CONFIG4_WORD = 17
	};
	const struct event_modifiers *only = &event->modifiers;
	const bool by_level = only->user || only->kernel || only->hypervisor;
	const bool by_machine = only->guest || only->host;
	union event_attr full = {
		.words = {[CONFIG3_WORD] = event->config[3], [CONFIG4_WORD] = event->config[4]}};
	struct perf_event_attr *attr = &full.attr;

	/* An older kernel takes a longer structure as long as the rest is zero. */
	attr->size = sizeof(full);
	attr->type = event->type;
	attr->config = event->config[0];
	attr->config1 = event->config[1];
	attr->config2 = event->config[2];
	attr->bp_type = event->bp_type;
	if (event->percpu && cpu >= 0 && (size_t)cpu < event->percpu->address_count)
		attr->bp_addr = event->percpu->addresses[cpu];
	attr->exclude_user = by_level && !only->user;
	attr->exclude_kernel = by_level && !only->kernel;
	attr->exclude_hv = by_level && !only->hypervisor;
	attr->exclude_guest = by_machine ? !only->guest : cannot_count_guests(event);
	attr->exclude_host = by_machine && !only->host;
	attr->exclude_idle = only->non_idle;
	attr->pinned = only->pinned;
	attr->exclusive = only->exclusive;
	attr->precise_ip = only->precise & 3U;
	return full;
}

static char *pmu_spelling(const struct event *event)
{
	const struct pmu *pmu = event->pmu;
	const char *rest = text_after(event->name, pmu->name);
	scoped(freep) char *name =
		rest && *rest == '/' ? xstrndup(rest + 1, strcspn(rest + 1, "/")) : NULL;
	struct pmu_event *named = name ? pmu_find_sysfs_event(pmu, name) : NULL;
	scoped(strings_free) struct strings terms = {0};
	uint64_t config[CONFIG_WORDS] = {0};

	if (named && !error_discard(terms_encode_named(pmu, named, config, &terms)) && !terms.len &&
	    memcmp(config, event->config, sizeof(config)) == 0)
		return xasprintf("%s/%s/", pmu->name, named->name);
	strings_free(&terms);
	for (size_t word = 0; word < CONFIG_WORDS; word++) {
		if (!word || event->config[word])
			strings_add(&terms, "%s=0x%" PRIx64, config_names[word],
				    event->config[word]);
	}

	scoped(freep) char *joined = strings_join(&terms, ",");

	return xasprintf("%s/%s/", pmu->name, joined);
}

static char *generic_spelling(const struct event *event)
{
	for (const struct generic *generic = generics; event->tool && generic->name; generic++) {
		if (generic->tool == event->tool)
			return xstrdup(generic->name);
	}

	const bool hybrid = event->pmu->kind == PMU_CORE && event->config[0] >> PERF_PMU_TYPE_SHIFT;
	scoped(freep) char *name = generic_name(
		event->type, event->config[0] & (hybrid ? PERF_HW_EVENT_MASK : UINT64_MAX));

	return name && hybrid ? xasprintf("%s/%s/", event->pmu->name, name) : take(name);
}

static char *encoding_spelling(const struct event *event)
{
	static const uint64_t zeroes[CONFIG_WORDS];
	const bool one_word =
		memcmp(&event->config[1], &zeroes[1], sizeof(zeroes) - sizeof(zeroes[0])) == 0;

	if (event->pmu->kind == PMU_BREAKPOINT)
		return xasprintf("mem:0x%" PRIx64 "/%" PRIu64 ":%s%s%s", event->config[1],
				 event->config[2], event->bp_type & HW_BREAKPOINT_R ? "r" : "",
				 event->bp_type & HW_BREAKPOINT_W ? "w" : "",
				 event->bp_type & HW_BREAKPOINT_X ? "x" : "");
	if (one_word && event->type == PERF_TYPE_RAW && text_equal(event->pmu->name, "cpu"))
		return xasprintf("r%" PRIx64, event->config[0]);
	if (one_word && (event->pmu->kind == PMU_SOFTWARE || event->type != event->pmu->type)) {
		char *name = generic_spelling(event);

		if (name)
			return name;
	}
	return pmu_spelling(event);
}

char *event_perf_spelling(const struct event *event)
{
	scoped(freep) char *whole = encoding_spelling(event);
	scoped(strings_free) struct strings terms = {0};

	if (!event->pmu->whole)
		return take(whole);
	cpuset_each(cpu, &event->pmu->cpus)
		strings_add(&terms, "cpu=%d", cpu);

	scoped(freep) char *cpus = strings_join(&terms, ",");
	const bool has_terms = text_ends_with(whole, "/");

	return xasprintf("%.*s%c%s/", (int)strlen(whole) - has_terms, whole, has_terms ? ',' : '/',
			 cpus);
}

static const struct {
	const char *letters; /* perf's, and the other case where that means nothing else */
	size_t offset;
} flags[] = {
	{"uU", offsetof(struct event_modifiers, user)},
	{"kK", offsetof(struct event_modifiers, kernel)},
	{"h", offsetof(struct event_modifiers, hypervisor)},
	{"G", offsetof(struct event_modifiers, guest)},
	{"H", offsetof(struct event_modifiers, host)},
	{"I", offsetof(struct event_modifiers, non_idle)},
	{"Dd", offsetof(struct event_modifiers, pinned)},
	{"e", offsetof(struct event_modifiers, exclusive)},
	{"Ww", offsetof(struct event_modifiers, weak)},
};

const char *event_modifiers_parse(const char *letters, struct event_modifiers *modifiers)
{
	for (const char *at = letters; *at; at++) {
		/* perf's P, S and b choose how it works, and change no count. */
		bool valid = strchr("PSb", *at);

		modifiers->reads |= *at == 'S';
		for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
			if (strchr(flags[i].letters, *at))
				valid = *(bool *)((char *)modifiers + flags[i].offset) = true;
		}
		if (*at == 'p' && modifiers->precise < 3)
			modifiers->precise++;
		else if (!valid || memchr(letters, *at, (size_t)(at - letters)))
			return at;
	}
	return NULL;
}

char *event_modifier_letters(const struct event_modifiers *modifiers)
{
	char letters[ARRAY_LEN(flags) + 1] = "";
	size_t len = 0;

	for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
		if (*(const bool *)((const char *)modifiers + flags[i].offset))
			letters[len++] = flags[i].letters[0];
	}
	return xasprintf("%s%.*s", letters, modifiers->precise, "ppp");
}
