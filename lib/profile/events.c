#include "profile/events.h"

#include "base/text.h"

struct profile_event *profile_events_find(const struct profile_events *events, const char *name)
{
	vec_each(event, events)
		if (text_equal(event->name, name))
			return event;
	return NULL;
}

void profile_events_free(struct profile_events *events)
{
	vec_each(event, events) {
		free(event->name);
		free(event->reason);
		free(event->basis);
		free(event->whole);
	}
	vec_free(events);
}
