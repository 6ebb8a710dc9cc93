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
	size_t width;     /* of a stack's values, which are the query's and then its base's */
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
		return add_name(builder, module, module, 0, true);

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
	if (builder->width) {
		stack.number = (uint32_t)builder->stacks.values.len;
		vec_push(&builder->stacks.values, xcalloc(builder->width, sizeof(uint64_t)));
	}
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

static int compare_stacks(const void *left, const void *right, void *arg)
{
	const struct builder *builder = arg;
	const struct stack *a = left;
	const struct stack *b = right;

	for (size_t i = 0; i < a->depth && i < b->depth; i++) {
		if (a->names[i] == b->names[i])
			continue;

		const struct stacks_name *names = builder->stacks.names.at;

		return strcmp(names[a->names[i]].text, names[b->names[i]].text)
			       ?: COMPARE(a->names[i], b->names[i]);
	}
	return COMPARE(a->depth, b->depth);
}

static void add_sums(uint64_t *samples, uint64_t *weight, const struct stack *stack)
{
	for (size_t side = 0; side < 2; side++) {
		samples[side] += stack->samples[side];
		weight[side] += stack->weight[side];
	}
}

static uint64_t *values_of(const struct stacks *stacks, const struct stack *stack)
{
	return stacks->values.at[stack->number];
}

static void add_values(const struct builder *builder, const struct stack *sum,
		       const struct stack *more)
{
	for (size_t i = 0; i < builder->width; i++)
		values_of(&builder->stacks, sum)[i] += values_of(&builder->stacks, more)[i];
}

/* Each stack ends up with the values of those before it too, so that a node's are a difference. */
static void sort_and_merge(struct builder *builder)
{
	struct stacks *stacks = &builder->stacks;
	size_t kept = 0;

	if (stacks->len)
		qsort_r(stacks->at, stacks->len, sizeof(*stacks->at), compare_stacks, builder);
	vec_each(stack, stacks) {
		if (kept && !compare_stacks(&stacks->at[kept - 1], stack, builder)) {
			add_sums(stacks->at[kept - 1].samples, stacks->at[kept - 1].weight, stack);
			add_values(builder, &stacks->at[kept - 1], stack);
			free(stack->names);
		} else {
			stacks->at[kept++] = *stack;
		}
	}
	stacks->len = kept;
	for (size_t i = 1; i < kept; i++)
		add_values(builder, &stacks->at[i], &stacks->at[i - 1]);
}

static void add_sample(struct builder *builder, struct intern *expanded,
		       const struct query_sample *sample, bool in_base)
{
	const struct query *query = builder->query;
	const uint64_t weight = sample->values[query->weight];
	const uint64_t samples = query->count < 0 ? 0 : sample->values[query->count];
	size_t index = 0;

	if (weight || samples || builder->width) {
		const uint32_t key[] = {sample->key->stack,
					find_roots(builder, sample->key->labels)};

		index = intern_add(expanded, key, sizeof(key));
		if (index == builder->stacks.len)
			vec_push(&builder->stacks,
				 expand(builder, sample->key, &builder->roots.keys.at[key[1]]));
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has been pushed.
		builder->stacks.at[index].samples[in_base] += samples;
		builder->stacks.at[index].weight[in_base] += weight;
		if (builder->width)
			query_add_values(query,
					 values_of(&builder->stacks, &builder->stacks.at[index]) +
						 in_base * query->profile->column_count,
					 sample->values);
	}
	if (builder->form.unsorted)
		vec_push(&builder->stacks.of_sample, index);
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

	builder.width = form.measured ? profile->column_count * (query->base ? 2 : 1) : 0;
	builder.stacks.by_line = builder.by & BY_LINE;
	query_each_side(side, query) {
		vec_each(sample, side)
			add_sample(&builder, &expanded, sample, side != query);
	}
	if (!form.unsorted)
		sort_and_merge(&builder);
	intern_free(&builder.names);
	intern_free(&builder.roots);
	vec_free(&builder.runs);
	return builder.stacks;
}

void stacks_free(struct stacks *stacks)
{
	vec_each(stack, stacks)
		free(stack->names);
	vec_each(values, &stacks->values)
		free(*values);
	vec_free(&stacks->values);
	vec_each(name, &stacks->names)
		free(name->text);
	vec_free(&stacks->names);
	vec_free(&stacks->of_sample);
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
		if (!child ||
		    stack->names[node->depth] != stacks->at[child->first].names[node->depth])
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
		values[i] = (node->end ? values_of(stacks, &stacks->at[node->end - 1])[at] : 0) -
			    (node->first ? values_of(stacks, &stacks->at[node->first - 1])[at] : 0);
	return (struct sample_sums){in_base ? query->base : query, values,
				    .fine = node->depth &&
					    (stacks->by_line || !stacks_name(stacks, node)->real)};
}
