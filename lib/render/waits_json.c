/* The waits of a wall-clock profile, in JSON. */
#include "render/profile_words.h"

#include "query/waits.h"

#include <math.h>

enum {
	MOST_ROWS = 10000,
	MOST_WAKERS = 100,
	MOST_FOLLOWED = 10, /* of a wait's wakers; and of its stacks and threads, that are listed */
};

struct waits_document {
	const struct query *query;
	struct waits waits;
};

static void add_label(const struct profile *profile, json *object, const char *key, uint32_t labels,
		      const char *name)
{
	const struct profile_label *label = profile_find_label(profile, labels, name);

	if (label && !label->text)
		json_add_uint(object, key, label->number);
	else
		json_add_text(object, key, label ? profile_text(profile, label->text) : NULL);
}

static void add_thread(const struct profile *profile, json *object, uint32_t labels)
{
	add_label(profile, object, "thread", labels, LABEL_THREAD);
	add_label(profile, object, "pid", labels, LABEL_PID);
	add_label(profile, object, "tid", labels, LABEL_TID);
	add_label(profile, object, "command", labels, LABEL_COMMAND);
}

static void add_path(const struct waits *waits, json *object, const char *key,
		     const struct wait_node *node, size_t first)
{
	json *list = json_add_array(object, key);

	for (size_t i = first; i < node->depth; i++)
		json_add_text(list, NULL,
			      points_path(waits->points, node->point->path, &(size_t){0})[i]);
}

/* Gives a list for the first `most` of a node's children, and says how many more there are. */
static json *add_list(json *object, const char *key, const struct indexes *children, size_t most)
{
	scoped(freep) char *omitted = xasprintf("%s_omitted", key);

	if (children->len > most)
		json_add_uint(object, omitted, children->len - most);
	return json_add_array(object, key);
}

static json *add_node(const struct waits_document *document, json *list,
		      const struct wait_node *node)
{
	json *object = json_add_object(list, NULL);

	json_add_text(object, "name", waits_name(node));
	json_add_uint(object, "total_ns", node->ns);
	add_path(&document->waits, object, "callers", node, 1);
	list = add_list(object, "stacks", &node->children[WAIT_STACK], MOST_FOLLOWED);
	waits_each_of(stack, &document->waits, node, WAIT_STACK, MOST_FOLLOWED) {
		json *item = json_add_object(list, NULL);

		json_add_text(item, "call", stack->point->call);
		add_path(&document->waits, item, "functions", stack, 0);
		json_add_uint(item, "total_ns", stack->ns);
	}
	return object;
}

static void add_wakers(const struct waits_document *document, json *parent,
		       const struct wait_node *wait, size_t most)
{
	json *list = add_list(parent, "wakers", &wait->children[WAIT_WAKER], most);
	size_t followed = 0;

	waits_each_of(waker, &document->waits, wait, WAIT_WAKER, most) {
		json *object = add_node(document, list, waker);

		add_thread(document->query->profile, object, waker->labels);
		json_add_bool(object, "signal", waker->point && waker->point->is_signal);
		if (followed++ >= MOST_FOLLOWED || waker->ns < wait->ns / MOST_WAKERS)
			continue;

		json *waits = json_add_array(object, "waits");

		waits_each(doing, &document->waits, waker, WAIT_DOING) {
			if (doing->point->state == POINT_BLOCKED)
				add_wakers(document, add_node(document, waits, doing), doing,
					   MOST_FOLLOWED);
			else
				json_add_uint(object,
					      doing->point->state == POINT_READY ? "ready_ns"
										 : "running_ns",
					      doing->ns);
		}
	}
}

static json *add_row(const struct waits_document *document, json *list, const struct wait_node *row)
{
	const struct profile *profile = document->query->profile;
	const bool known = row->waits.count != UINT64_MAX;
	json *object = add_node(document, list, row);

	json_add_text(object, "module", profile_module_name(profile, row->point->module));
	json_add_real(object, "count", known ? (double)row->waits.count : NAN, 0);
	json_add_real(object, "max_ns", known ? (double)row->waits.longest_ns : NAN, 0);
	json_add_real(object, "max_at_ns", known ? (double)row->waits.longest_at_ns : NAN, 0);
	list = add_list(object, "threads", &row->children[WAIT_THREAD], MOST_FOLLOWED);
	waits_each_of(thread, &document->waits, row, WAIT_THREAD, MOST_FOLLOWED) {
		json *item = json_add_object(list, NULL);

		add_thread(profile, item, thread->labels);
		json_add_uint(item, "total_ns", thread->ns);
	}
	return object;
}

void profile_add_waits(const struct query *query, const struct profile_style *style, json *root)
{
	struct waits_document document = {query, waits_make(query, style->inlined, true)};
	const struct wait_node *all = document.waits.at;
	const size_t most = style->top ?: MOST_ROWS;

	json_add_uint(root, "idle_ns", document.waits.idle_ns);

	json *list = add_list(root, "waits", &all->children[WAIT_ROW], most);

	waits_each_of(row, &document.waits, all, WAIT_ROW, most) {
		json *object = add_row(&document, list, row);

		json_add_bool(object, "idle", row->is_idle);
		json_add_uint(object, "ready_ns", row->ready_ns);
		add_wakers(&document, object, row, MOST_WAKERS);
	}
	list = add_list(root, "ready", &all->children[WAIT_READY_ROW], most);
	waits_each_of(row, &document.waits, all, WAIT_READY_ROW, most)
		add_row(&document, list, row);
	waits_free(&document.waits);
}
