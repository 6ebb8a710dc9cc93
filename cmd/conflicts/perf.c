/* perf does not add up an event's copies, so one that is in every turn is pinned instead. */
#include "cmd/conflicts/formats.h"

#include "base/text.h"
#include "render/terminal.h"

static void add_event(struct strings *words, const struct event *event, bool pinned, bool exclusive)
{
	struct event_modifiers modifiers = event->modifiers;

	modifiers.pinned = pinned;
	modifiers.exclusive = exclusive;
	modifiers.weak = false;

	scoped(freep) char *spelling = event_perf_spelling(event);
	scoped(freep) char *letters = event_modifier_letters(&modifiers);

	strings_add(words, "%s%s%s", spelling,
		    *letters && !text_ends_with(spelling, "/") ? ":" : "", letters);
}

/* Not one of the user's {group}, nor one whose code changes, nor beside a companion. */
static bool *find_pinnable(const struct schedule *schedule, const struct event_list *list)
{
	bool *pinnable = xcalloc(list->len, sizeof(*pinnable));

	vec_each(part, &schedule->pmus) {
		bool plain = part->turns.len > 1 && !part->has_companions;

		vec_each(index, &part->events)
			plain = plain && !list->at[*index].modifiers.exclusive;
		vec_each(index, &part->events)
			pinnable[*index] =
				plain && schedule->events.at[*index].slots.len == part->turns.len &&
				!schedule->events.at[*index].equivalents.len;
	}
	for (size_t i = 0; i < list->len; i++) {
		for (size_t j = 0; list->at[i].group && j < schedule->events.at[i].slots.len; j++) {
			const struct schedule_slot slot = schedule->events.at[i].slots.at[j];

			pinnable[schedule->groups.at[slot.group].members.at[slot.member]] = false;
		}
	}
	return pinnable;
}

static void add_group(struct strings *words, const struct schedule_group *group,
		      const struct event_list *list, const bool *pinnable)
{
	scoped(strings_free) struct strings members = {0};
	scoped(indexes_free) struct indexes rotating = {0};

	vec_each(member, &group->members)
		if (!pinnable[*member] && !(list->at[*member].tie && list->at[*member].tool))
			vec_push(&rotating, *member);
	if (rotating.len == 1)
		add_event(words, &list->at[rotating.at[0]], group->pinned, group->exclusive);
	if (rotating.len < 2)
		return;
	vec_each(member, &rotating)
		add_event(&members, &list->at[*member], false, false);

	scoped(freep) char *joined = strings_join(&members, ",");

	strings_add(words, "{%s}%s%s%s", joined, group->pinned || group->exclusive ? ":" : "",
		    group->pinned ? "D" : "", group->exclusive ? "e" : "");
}

static struct error *check_possible(const struct schedule *schedule, const struct event_list *list)
{
	if (schedule->needs_exact)
		return error_hint(
			error_new(ERROR_UNSUPPORTED,
				  "perf cannot count more breakpoints than there are slots"),
			"'pmutool stat --exact' can, in several runs");
	vec_each(event, list)
		if (event->percpu)
			return error_hint(error_new(ERROR_UNSUPPORTED,
						    "perf has no spelling for %s", event->name),
					  "count it with 'pmutool stat'");
	return NULL;
}

struct error *conflicts_print_perf(const struct schedule *schedule, const struct event_list *list,
				   FILE *out)
{
	TRY(check_possible(schedule, list));

	scoped(freep) bool *pinnable = find_pinnable(schedule, list);
	scoped(freep) bool *pinned = xcalloc(list->len, sizeof(*pinned));
	scoped(strings_free) struct strings words = {0};

	vec_each(group, &schedule->groups) {
		vec_each(member, &group->members) {
			if (pinnable[*member] && !pinned[*member])
				add_event(&words, &list->at[*member], true, false);
			pinned[*member] = true;
		}
		add_group(&words, group, list, pinnable);
	}

	if (!words.len)
		return error_hint(error_new(ERROR_UNSUPPORTED, "there is no event to give to perf"),
				  "leave out --emit to see why");

	scoped(freep) char *line = strings_join(&words, ",");

	terminal_line(out, STYLE_PLAIN, "%s", line);
	return NULL;
}
