#include "query/stacks.h"

#include "profile/shown.h"
#include "query/origin.h"

#include <inttypes.h>
#include <string.h>

struct builder {
	const struct query *query;
	struct stacks_form form;
	unsigned int by; /* the set of its keys */
	struct stacks stacks;
	struct intern names;
	struct intern roots;
	uint32_t *roots_of; /* for each label set, a number in `roots` plus one */
	bool many_hosts;
	size_t *first_of; /* where each location's names start in `runs`, plus one */
	struct {
		VEC(uint32_t);
	} runs;
};

/* The key tells namesakes apart. */
static uint32_t add_name(struct builder *builder, const char *key, const char *text,
			 uint32_t module, bool real)
{
	const uint32_t number = intern_add_text(&builder->names, key);

	if (number == builder->stacks.names.len)
		vec_push(&builder->stacks.names, {xstrdup(text), .module = module});
	builder->stacks.names.at[number].real |= real;
	return number;
}

static uint32_t add_frame(struct builder *builder, const struct profile_location *location,
			  uint32_t index)
{
	const struct profile *profile = builder->query->profile;
	const struct profile_line *line = &location->lines[index];
	const struct profile_function *function = profile_function(profile, line->function);
	const uint32_t text = builder->form.bare ? shown_bare(function) : function->name;
	const char *name = profile_text(profile, text);
	const uint32_t alias = query_alias(&builder->query->module_aliases, location->module);
	const char *module = profile_module_name(profile, alias);
	const bool real = index == location->count - 1;

	if ((builder->by & BY_CODE) == BY_MODULE && location->module)
		return add_name(builder, module, module, alias, true);

	const uint32_t number = builder->by & BY_LINE ? line->line : 0;
	scoped(freep) char *key =
		xasprintf("%u/%u/%s", number ? function->name : text, number, module);
	scoped(freep) char *place =
		number ? xasprintf("%s (%s:%" PRIu32 ")",
				   profile_text(profile, shown_bare(function)),
				   basename(profile_text(profile, function->file)), number)
		       : NULL;
	const size_t known = builder->stacks.names.len;
	const uint32_t added = add_name(builder, key, place ?: name, alias, real);

	if (added == known && builder->form.abridged) {
		const char *bare = profile_text(profile, shown_bare(function));

		builder->stacks.names.at[added].own = origin_is_own(
			bare, profile_text(profile, profile_module(profile, alias)->path),
			profile_text(profile, function->file));
		builder->stacks.names.at[added].startup = origin_is_startup(bare);
	}
	return added;
}

/* "worker-412/415", as other flame graph tools spell a name, a process ID and a thread ID. */
static uint32_t add_task(struct builder *builder, uint32_t labels, enum breakdown_by by)
{
	const struct profile *profile = builder->query->profile;
	const struct task_key task = breakdown_task(builder->query, labels, by);
	const char *host = builder->many_hosts ? profile_text(profile, task.host) : "";
	scoped(freep) char *name = breakdown_task_name(profile, &task, by);
	scoped(freep) char *key =
		xasprintf("/%s%s%s%s%s%.0" PRIu64 "%s%.0" PRIu64, host, *host ? ":" : "",
			  task.rank  ? "rank "
			  : task.cpu ? "CPU "
				     : "",
			  name, task.pid ? "-" : "", task.pid, task.tid ? "/" : "", task.tid);

	return add_name(builder, key, key + 1, 0, true);
}

/* The number of the list of roots that those labels give. */
static uint32_t find_roots(struct builder *builder, uint32_t labels)
{
	uint32_t roots[ARRAY_LEN(builder->form.by.at)];
	size_t count = 0;

	if (!builder->roots_of[labels]) {
		for (const enum breakdown_by *by = builder->form.by.at; *by; by++) {
			if (!(*by & BY_CODE))
				roots[count++] = add_task(builder, labels, *by);
		}
		builder->roots_of[labels] =
			intern_add(&builder->roots, roots, count * sizeof(*roots)) + 1;
	}
	return builder->roots_of[labels] - 1;
}

static bool has_many_hosts(const struct profile *profile)
{
	uint32_t host = 0;

	for (uint32_t i = 0; i < profile->label_sets.keys.len; i++) {
		const struct profile_label *label = profile_find_label(profile, i, LABEL_HOST);

		if (label && host && label->text != host)
			return true;
		host = label ? label->text : host;
	}
	return false;
}

/* The location's names, the innermost first. */
static const uint32_t *names_at(struct builder *builder, uint32_t number, size_t *count)
{
	const struct profile_location *location = profile_location(builder->query->profile, number);

	*count = builder->form.inlined ? location->count : 1;
	if (!builder->first_of[number]) {
		builder->first_of[number] = builder->runs.len + 1;
		for (uint32_t i = location->count - (uint32_t)*count; i < location->count; i++)
			vec_push(&builder->runs, add_frame(builder, location, i));
	}
	return &builder->runs.at[builder->first_of[number] - 1];
}

static void collapse(struct builder *builder, struct stack *stack)
{
	uint32_t kept = 0;

	for (size_t i = 0; i < stack->depth; i++) {
		if (kept && stack->names[i] == stack->names[kept - 1])
			builder->stacks.names.at[stack->names[i]].recursive = true;
		else
			stack->names[kept++] = stack->names[i];
	}
	stack->depth = kept;
}

/* Of a long way through others' code it keeps both ends: what was slow, and what was asked for. */
static void abridge(struct builder *builder, struct stack *stack)
{
	const struct stacks_name *names = builder->stacks.names.at;
	uint32_t own = 0;

	if (!names)
		return;
	/* All that is outside a script is the interpreter's start, unless a program embeds it. */
	for (uint32_t i = stack->depth; i--;) {
		const struct stacks_name *name = &names[stack->names[i]];
		const bool python = profile_is_python(builder->query->profile, name->module);

		stack->depth = python ? i + 1 : stack->depth;
		if (python || name->own)
			break;
	}
	while (stack->depth > 1 && names[stack->names[stack->depth - 1]].startup)
		stack->depth--;
	while (own < stack->depth && !names[stack->names[own]].own)
		own++;
	if (own == stack->depth || own <= 2)
		return;
	stack->names[1] = add_name(builder, "", "...", 0, true);
	memmove(&stack->names[2], &stack->names[own - 1],
		(stack->depth - own + 1) * sizeof(*stack->names));
	stack->depth -= own - 3;
}

static struct stack expand(struct builder *builder, const struct profile_sample *sample,
			   const struct intern_key *roots)
{
	struct stack stack = {.depth = (uint32_t)(roots->size / sizeof(uint32_t))};
	size_t count = 0;

	for (size_t i = 0; i < sample->depth; i++) {
		names_at(builder, sample->locations[i], &count);
		stack.depth += (uint32_t)count;
	}
	stack.names = xcalloc(stack.depth, sizeof(*stack.names));
	for (size_t i = 0; i < roots->size / sizeof(uint32_t); i++)
		stack.names[builder->form.reversed ? stack.depth - 1 - i : i] =
			((const uint32_t *)roots->bytes)[i];
	for (size_t i = 0, at = 0; i < sample->depth; i++) {
		const uint32_t *names = names_at(builder, sample->locations[i], &count);

		for (size_t j = 0; j < count; j++, at++)
			stack.names[builder->form.reversed ? at : stack.depth - 1 - at] = names[j];
	}
	if (builder->form.collapsed || (builder->by & BY_CODE) == BY_MODULE)
		collapse(builder, &stack);
	if (builder->form.abridged)
		abridge(builder, &stack);
	return stack;
}

static uint32_t count_shared(const struct stack *a, const struct stack *b)
{
	uint32_t count = 0;

	while (count < a->depth && count < b->depth && a->names[count] == b->names[count])
		count++;
	return count;
}

/* They are indexes of stacks. */
static int compare_stacks(const void *left, const void *right, void *arg)
{
	const struct stacks *stacks = arg;
	const struct stack *a = &stacks->at[*(const uint32_t *)left];
	const struct stack *b = &stacks->at[*(const uint32_t *)right];
	const uint32_t i = count_shared(a, b);

	if (i == a->depth || i == b->depth)
		return COMPARE(a->depth, b->depth);
	return strcmp(stacks->names.at[a->names[i]].text, stacks->names.at[b->names[i]].text)
		       ?: COMPARE(a->names[i], b->names[i]);
}

static void add_sums(uint64_t *samples, uint64_t *weight, const struct stack *stack)
{
	for (size_t side = 0; side < 2; side++) {
		samples[side] += stack->samples[side];
		weight[side] += stack->weight[side];
	}
}

static void sort_and_merge(struct stacks *stacks, size_t samples)
{
	const size_t count = stacks->len;
	scoped(freep) struct stack *unsorted = NULL;
	scoped(freep) uint32_t *order = xcalloc(count + 1, sizeof(*order));
	scoped(freep) uint32_t *moved = xcalloc(count + 1, sizeof(*moved));

	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_stacks, stacks);
	unsorted = take(stacks->at);
	stacks->len = stacks->cap = 0;
	for (size_t i = 0; i < count; i++) {
		struct stack stack = unsorted[order[i]];

		stack.shared = i ? count_shared(&stacks->at[stacks->len - 1], &stack) : 0;
		/* A prefix sorts first, so a stack that is all shared equals the one before. */
		if (i && stack.shared == stack.depth)
			free(stack.names);
		else
			vec_push(stacks, stack);
		moved[order[i] + 1] = (uint32_t)stacks->len;
	}
	for (size_t i = 0; i < samples; i++)
		stacks->of_sample[i] = moved[stacks->of_sample[i]];
}

static void add_sample(struct builder *builder, struct intern *expanded,
		       const struct query_sample *sample)
{
	const struct query *query = builder->query;

	if (!builder->form.measured && !sample->values[query->weight] &&
	    (query->count < 0 || !sample->values[query->count]))
		return;

	const uint32_t key[] = {sample->key->stack, find_roots(builder, sample->key->labels)};
	const uint32_t index = intern_add(expanded, key, sizeof(key));

	if (index == builder->stacks.len)
		vec_push(&builder->stacks,
			 expand(builder, sample->key, &builder->roots.keys.at[key[1]]));
	builder->stacks.of_sample[query_track(query, sample)] = index + 1;
}

static void weigh_sample(struct stacks *stacks, const struct query *query,
			 const struct query_sample *sample, bool in_base)
{
	const size_t number = stacks->of_sample[query_track(query, sample)];

	if (!number || !stacks->at)
		return;
	stacks->at[number - 1].samples[in_base] +=
		query->count < 0 ? 0 : sample->values[query->count];
	stacks->at[number - 1].weight[in_base] += sample->values[query->weight];
	if (stacks->width)
		query_add_values(query,
				 stacks->values + number * stacks->width +
					 in_base * query->profile->column_count,
				 sample->values);
}

void stacks_weigh(struct stacks *stacks, const struct query *query)
{
	const size_t count = (stacks->len + 1) * stacks->width;

	memset(stacks->values, 0, count * sizeof(*stacks->values));
	vec_each(stack, stacks)
		*stack = (struct stack){stack->names, stack->depth, .shared = stack->shared};
	query_each_side(side, query) {
		vec_each(sample, side)
			weigh_sample(stacks, query, sample, side != query);
	}
	for (size_t i = stacks->width; i < count; i++)
		stacks->values[i] += stacks->values[i - stacks->width];
}

struct stacks stacks_build(const struct query *query, struct stacks_form form)
{
	const struct profile *profile = query->profile;
	scoped(freep) size_t *first_of =
		xcalloc(profile->locations.keys.len + 1, sizeof(*first_of));
	scoped(freep) uint32_t *roots_of = xcalloc(profile->label_sets.keys.len, sizeof(*roots_of));
	struct builder builder = {query,
				  form,
				  sort_set(&form.by),
				  .roots_of = roots_of,
				  .many_hosts = has_many_hosts(profile),
				  .first_of = first_of};
	/* Many ranks may share a stack, so each is expanded once for each list of roots. */
	scoped(intern_free) struct intern expanded = {0};
	struct stacks *stacks = &builder.stacks;

	stacks->width = form.measured ? profile->column_count * (query->base ? 2 : 1) : 0;
	stacks->by_line = builder.by & BY_LINE;
	stacks->of_sample = xcalloc(profile->samples.len + 1, sizeof(*stacks->of_sample));
	query_each_side(side, query) {
		vec_each(sample, side)
			add_sample(&builder, &expanded, sample);
	}
	if (!form.unsorted)
		sort_and_merge(stacks, profile->samples.len);
	stacks->values = xcalloc((stacks->len + 1) * stacks->width + 1, sizeof(*stacks->values));
	stacks_weigh(stacks, query);
	intern_free(&builder.names);
	intern_free(&builder.roots);
	vec_free(&builder.runs);
	return builder.stacks;
}

void stacks_free(struct stacks *stacks)
{
	vec_each(stack, stacks)
		free(stack->names);
	free(take(stacks->values));
	vec_each(name, &stacks->names)
		free(name->text);
	vec_free(&stacks->names);
	free(take(stacks->of_sample));
	vec_free(stacks);
}

struct stacks_node stacks_root(const struct stacks *stacks)
{
	struct stacks_node root = {.end = stacks->len};

	vec_each(stack, stacks)
		add_sums(root.samples, root.weight, stack);
	return root;
}

struct stacks_nodes stacks_children(const struct stacks *stacks, const struct stacks_node *node)
{
	struct stacks_nodes children = {0};
	struct stacks_node *child = NULL;

	for (size_t i = node->first; i < node->end; i++) {
		const struct stack *stack = &stacks->at[i];

		if (stack->depth == node->depth)
			continue;
		if (!child || stack->shared <= node->depth)
			child = vec_push(&children, {.first = i, .depth = node->depth + 1});
		child->end = i + 1;
		add_sums(child->samples, child->weight, stack);
	}
	return children;
}

struct sample_sums stacks_sums(const struct query *query, const struct stacks *stacks,
			       const struct stacks_node *node, bool in_base,
			       uint64_t values[PROFILE_MAX_COLUMNS])
{
	const size_t count = query->profile->column_count;

	for (size_t i = 0, at = in_base * count; i < count; i++, at++)
		values[i] = stacks->values[node->end * stacks->width + at] -
			    stacks->values[node->first * stacks->width + at];
	return (struct sample_sums){in_base ? query->base : query, values,
				    .fine = node->depth &&
					    (stacks->by_line || !stacks_name(stacks, node)->real)};
}
