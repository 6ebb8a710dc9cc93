/* Events, resolved to the numbers that the kernel takes. */
#pragma once

#include "pmu/perf_abi.h"
#include "pmu/pmu.h"

enum {
	EVENT_LIST_MAX = 65536
};

struct event_modifiers {
	bool user, kernel, hypervisor; /* u k h: with none of them, all three are counted */
	bool guest, host;              /* G H: likewise */
	bool non_idle;                 /* I */
	bool pinned;                   /* D */
	bool exclusive;                /* e */
	bool weak;                     /* W: its {group} may be split */
	bool reads;      /* S: the rest of its {group} is read at each sample of the first */
	uint8_t precise; /* p, up to three times */
};

/* perf's duration_time, user_time and system_time: opened as a dummy, and measured by the tool. */
enum event_tool {
	TOOL_NONE,
	TOOL_ELAPSED,
	TOOL_USER,
	TOOL_SYSTEM
};

/* Who asked for an event, and so what its group means. */
enum event_tie {
	TIE_TYPED,        /* the user, whose braces must be kept */
	TIE_METRIC,       /* a metric, whose events count at the same moments if they can */
	TIE_LOOSE_METRIC, /* one whose events do so only if that costs no bucket */
};

/* percpu:SYMBOL[+OFF][/LEN][:rw] */
struct event_percpu {
	char *symbol; /* with any ".member" */
	uint64_t offset;
	/* The parser leaves these out. Each CPU's address replaces config[1]; 0 for no copy. */
	uint64_t *addresses;
	size_t address_count;
	bool length_guessed;
};

struct event {
	char *name; /* for output */
	/*
	 * Where one glob or short PMU name stood for several instances: what was typed, under which
	 * the events with this `origin` are added up. Otherwise NULL.
	 */
	char *merged_name;
	size_t origin;      /* which typed event it came from, counting from 0 */
	size_t argument;    /* and which of the arguments that were parsed together held that */
	unsigned int group; /* its {group}, counting from 1, or 0; members are adjacent */
	enum event_tie tie;

	const struct pmu *pmu; /* never NULL; owned by the catalog */
	uint32_t type;
	/* For a breakpoint, [1] is the address and [2] the length: 0 if percpu: gave none. */
	uint64_t config[CONFIG_WORDS];
	uint32_t bp_type;
	uint64_t period, frequency; /* from period= and freq= terms, or 0 */
	struct event_modifiers modifiers;
	enum event_tool tool;
	struct event_percpu *percpu; /* or NULL */

	double scale; /* 1 unless sysfs gives one; 1e-6 with "msec" for the clocks */
	char *unit;   /* or NULL */
	bool snapshot, per_pkg;
	const char *filter;  /* a tracepoint's, or NULL; borrowed */
	const char *caution; /* a warning about its terms or its encoding, or NULL; borrowed */
	bool added;          /* by the planner: a companion, or a copy with another code */

	const struct vendor_event *vendor; /* the tables' entry that named it, or NULL; borrowed */
	bool precise_form; /* named as NAME_PS: sampled as if with :pp, and counted as NAME */
};

/* A zeroed one is empty. */
struct event_list {
	VEC(struct event);
	size_t origins;
	unsigned int groups;
};

void event_free(struct event *event);
struct event event_copy(const struct event *event);
void event_list_free(struct event_list *list);
/* The refusal of more than EVENT_LIST_MAX. */
struct error *event_list_too_long(void);

/* Whether two would be opened alike, whatever their names and groups. */
bool event_same(const struct event *a, const struct event *b);

/* The event with that raw code of its PMU, unless the code is 0. It borrows the strings. */
struct event event_recoded(const struct event *event, uint64_t code);

/* Narrows an event to user space, and adds that modifier to its names as perf does. */
void event_make_user_only(struct event *event);

/* The size, encoding and modifiers, and nothing else. `cpu` matters only to percpu: events. */
union event_attr event_attr(const struct event *event, int cpu);

/* A spelling that plain perf reads as this encoding, with no modifiers. The caller frees it. */
char *event_perf_spelling(const struct event *event);

/* Adds those of the letters to the modifiers. Gives the first that is not valid, or NULL. */
const char *event_modifiers_parse(const char *letters, struct event_modifiers *modifiers);

/* The modifier letters, such as "uD"; the caller frees them. */
char *event_modifier_letters(const struct event_modifiers *modifiers);
