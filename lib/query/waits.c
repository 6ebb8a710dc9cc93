#include "query/waits.h"

#include <string.h>
#include <sys/param.h>

/* What tells a node from its siblings. */
struct wait_key {
	uint64_t parent, role;
	uint64_t name, more;
};

/* The waits that are reached by one path. */
struct path_survey {
	uint64_t endings[WAIT_ENDINGS + 1]; /* the last is for locks */
};

enum {
	KIND_LOCK = WAIT_ENDINGS
};

struct waits_builder {
	const struct query *query;
	bool by_thread;
	struct waits waits;
	struct intern keys; /* of each node but the root */
	struct {
		VEC(struct path_survey);
	} paths;
	struct intern stays; /* a site and a thread */
	struct indexes rows; /* of each of those */
};

static struct path_survey *path_of(struct waits_builder *builder, const struct wait_point *point)
{
	while (builder->paths.len <= point->path)
		vec_push(&builder->paths, {0});
	return &builder->paths.at[point->path];
}

static size_t common_depth(const struct wait_points *points, const struct wait_node *node,
			   const struct wait_point *point)
{
	size_t depth = 0, count = 0;
	const char *const *first = points_path(points, node->point->path, &count);
	const char *const *other = points_path(points, point->path, &count);

	while (depth < MIN(count, node->depth) && first[depth] == other[depth])
		depth++;
	return depth;
}

/* A part of a sample's time, on its way down the tree. */
struct wait_share {
	const struct wait_point *point;
	uint32_t labels;
	uint64_t ns;
};

static size_t add_node(struct waits_builder *builder, struct wait_key key, struct wait_share share)
{
	struct waits *waits = &builder->waits;
	const size_t number = intern_add(&builder->keys, &key, sizeof(key)) + 1;

	if (number == waits->len) {
		vec_push(waits, {share.point, SIZE_MAX, .labels = share.labels});
		vec_push(&waits->at[key.parent].children[key.role], number);
	}

	struct wait_node *node = &waits->at[number];

	node->ns += share.ns;
	node->rank += share.ns;
	node->depth = share.point ? common_depth(waits->points, node, share.point) : 0;
	if (key.role >= WAIT_STACK || !share.point)
		return number;
	add_node(builder, (struct wait_key){number, WAIT_STACK, .name = share.point->site}, share);
	if (share.labels)
		add_node(builder,
			 (struct wait_key){number, WAIT_THREAD,
					   .name = points_thread(waits->points, share.labels)},
			 share);
	return number;
}

static void add_cause(struct waits_builder *builder, size_t node,
		      const struct profile_sample *sample, uint64_t ns)
{
	struct wait_points *points = builder->waits.points;
	const struct wait_steps steps = points_cause(points, sample);

	if (!steps.count)
		add_node(builder, (struct wait_key){node, .role = WAIT_WAKER},
			 (struct wait_share){.ns = ns});
	for (size_t i = 0; i < steps.count; i++) {
		const struct wait_point *point = points_of_step(points, steps.at[i], i % 2 == 0);
		const struct profile_step *step =
			profile_step(builder->query->profile, steps.at[i], &(size_t){0});
		struct wait_key key = {node, i % 2 ? WAIT_DOING : WAIT_WAKER,
				       (uintptr_t)point->name, point->is_signal};

		if (key.role == WAIT_DOING && point->state == POINT_BLOCKED)
			key.more = (uintptr_t)point->call;
		else if (key.role == WAIT_DOING)
			key.name = point->state;
		else if (builder->by_thread)
			key.more += 2 * (uint64_t)points_waker(points, steps.at[i]);
		node = add_node(builder, key, (struct wait_share){point, step->labels, ns});
	}
}

/* Which row has a thread's waits at a site, or 0. */
static size_t *row_of(struct waits_builder *builder, const struct wait_point *point,
		      uint32_t labels)
{
	const uint32_t key[] = {point->site, points_thread(builder->waits.points, labels)};
	const uint32_t number = intern_add(&builder->stays, key, sizeof(key));

	if (number == builder->rows.len)
		vec_push(&builder->rows, 0);
	return &builder->rows.at[number];
}

static size_t kind_of(const struct path_survey *path)
{
	size_t kind = ENDED_THREAD;

	for (size_t i = kind; i < ARRAY_LEN(path->endings); i++)
		kind = path->endings[i] > path->endings[kind] ? i : kind;
	return kind;
}

static void add_sample(struct waits_builder *builder, const struct query_sample *sample,
		       struct idle_verdict verdict)
{
	static const enum wait_role roles[] = {[POINT_RUNNING] = WAIT_RUNNING_ROW,
					       [POINT_BLOCKED] = WAIT_ROW,
					       [POINT_READY] = WAIT_READY_ROW,
					       [POINT_RESUMED] = WAIT_RUNNING_ROW};
	const struct wait_point *point = points_of_sample(builder->waits.points, sample->key);
	const struct wait_share share = {point, sample->key->labels,
					 sample->values[builder->query->weight]};
	struct wait_key key = {0, roles[point->state], (uintptr_t)point->name,
			       (uint64_t)point->module << 32};

	if (!share.ns)
		return;
	if (key.role == WAIT_ROW)
		key.more += verdict.is_idle ? 0 : kind_of(path_of(builder, point));

	const size_t number = add_node(builder, key, share);
	struct wait_node *row = &builder->waits.at[number];

	sample_waits_add(&row->waits, query_waits(builder->query, sample));
	if (key.role != WAIT_ROW)
		return;
	row->is_idle = verdict.is_idle;
	row->rank -= verdict.is_cause ? share.ns - share.ns / 4 : 0;

	size_t *ready_row = row_of(builder, point, share.labels);

	/* If only the last of its waits was idle, the others are those that led to ready time. */
	*ready_row = *ready_row && verdict.is_idle ? *ready_row : number;
	add_cause(builder, number, sample->key, share.ns);
}

static int compare_nodes(const void *left, const void *right, void *nodes)
{
	const struct wait_node *a = (const struct wait_node *)nodes + *(const size_t *)left;
	const struct wait_node *b = (const struct wait_node *)nodes + *(const size_t *)right;

	return COMPARE(a->is_idle, b->is_idle) ?: COMPARE(b->rank, a->rank) ?: COMPARE(a, b);
}

struct waits waits_make(const struct query *query, bool inlined, bool by_thread)
{
	struct waits_builder builder = {query, by_thread,
					.waits.points = points_new(query, inlined)};
	struct waits *waits = &builder.waits;
	const struct idle_verdict *verdicts = idle_judge(query);
	const struct idle idle = idle_sum(query);

	vec_push(waits, {0});
	waits->idle_ns = idle.weight;
	waits->idle_threads = idle.threads;
	vec_each(sample, query) {
		const struct wait_point *point = points_of_sample(waits->points, sample->key);
		const struct idle_verdict *verdict = &verdicts[query_track(query, sample)];
		const size_t kind =
			point->is_lock && !point->is_sleep ? KIND_LOCK : verdict->ending;

		if (point->state == POINT_BLOCKED && !verdict->is_idle)
			path_of(&builder, point)->endings[kind] += sample->values[query->weight];
	}
	vec_each(sample, query)
		add_sample(&builder, sample, verdicts[query_track(query, sample)]);
	vec_each(sample, query) {
		const struct wait_point *point = points_of_sample(waits->points, sample->key);

		if (point->state == POINT_READY)
			waits->at[*row_of(&builder, point, sample->key->labels)].ready_ns +=
				sample->values[query->weight];
	}
	vec_each(node, waits) {
		for (struct indexes *list = node->children; list < node->children + WAIT_ROLES;
		     list++) {
			if (list->len)
				qsort_r(list->at, list->len, sizeof(*list->at), compare_nodes,
					waits->at);
		}
	}
	intern_free(&builder.keys);
	vec_free(&builder.paths);
	intern_free(&builder.stays);
	indexes_free(&builder.rows);
	return builder.waits;
}

void waits_free(struct waits *waits)
{
	vec_each(node, waits) {
		for (size_t role = 0; role < WAIT_ROLES; role++)
			indexes_free(&node->children[role]);
	}
	vec_free(waits);
	points_freep(&waits->points);
}
