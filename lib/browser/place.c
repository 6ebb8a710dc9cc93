#include "browser/place.h"

#include "base/saturate.h"

#include <string.h>
#include <sys/param.h>

enum {
	MOST_PLACES = 256
};

static void place_free(struct place *place)
{
	vec_each(focus, &place->focus)
		mark_free(&focus->mark);
	vec_free(&place->focus);
	mark_free(&place->subject);
	mark_free(&place->chosen);
	strings_free(&place->path);
	free(place->event);
	free(place->search);
}

/* Adds one with the last one's question, and nothing else. The first place is never forgotten. */
static struct place *push(struct places *places)
{
	if (places->len == MOST_PLACES) {
		place_free(&places->at[1]);
		memmove(&places->at[1], &places->at[2], (--places->len - 1) * sizeof(*places->at));
	}

	struct place *place = vec_push(places, {0});
	const struct place *last = place - 1;

	place->question = last->question;
	place->event = last->event ? xstrdup(last->event) : NULL;
	place->with_idle = last->with_idle;
	vec_each(focus, &last->focus)
		vec_push(&place->focus, {mark_copy(&focus->mark), focus->serial, focus->drops});
	return place;
}

struct place *places_stay(struct places *places)
{
	struct place *place = push(places);
	const struct place asked = *place, *last = place - 1;

	*place = *last;
	place->event = asked.event;
	place->focus = asked.focus;
	place->subject = mark_copy(&last->subject);
	place->chosen = mark_copy(&last->chosen);
	place->search = last->search ? xstrdup(last->search) : NULL;
	place->path = (struct strings){0};
	vec_each(name, &last->path)
		vec_push(&place->path, xstrdup(*name));
	return place;
}

struct place *places_go(struct places *places, enum place_kind kind)
{
	struct place *place = push(places);

	place->serial = ++places->serials;
	place->kind = kind;
	place->by_total = place[-1].by_total;
	return place;
}

struct place *places_ask(struct places *places)
{
	struct place *place = places_stay(places);

	place->question = place->serial = ++places->serials;
	return place;
}

bool places_back(struct places *places)
{
	if (places->len == 1)
		return false;
	place_free(&places->at[--places->len]);
	return true;
}

void places_free(struct places *places)
{
	vec_each(place, places)
		place_free(place);
	vec_free(places);
}

void place_scroll(struct place *place, size_t count, size_t height)
{
	place->cursor = MIN(place->cursor, excess(count, 1));
	place->top = MIN(MIN(place->top, place->cursor), excess(count, height));
	place->top = MAX(place->top, excess(place->cursor + 1, MAX(height, 1)));
}
