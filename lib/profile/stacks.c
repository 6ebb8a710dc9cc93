#include "profile/stacks.h"

#include <string.h>

struct builder {
	const struct profile *profile;
	struct stacks_form form;
	struct stacks stacks;
	struct intern names;
	size_t *first_of; /* where each location's names start in `runs`, plus one */
	struct {
		VEC(uint32_t);
	} runs;
};

static uint32_t add_name(struct builder *builder, const struct profile_location *location,
			 uint32_t line)
{
	const struct profile *profile = builder->profile;
	const uint32_t name = profile_function(profile, location->lines[line].function)->name;
	scoped(freep) char *key =
		xasprintf("%u %s", name, profile_module_name(profile, location->module));
	const uint32_t number = intern_add_text(&builder->names, key);

	if (number == builder->stacks.names.len)
		vec_push(&builder->stacks.names, {name, location->module, false, false});
	builder->stacks.names.at[number].real |= line == location->count - 1;
	return number;
}

/* The location's names, the innermost first. */
static const uint32_t *names_at(struct builder *builder, uint32_t number, size_t *count)
{
	const struct profile_location *location = profile_location(builder->profile, number);

	*count = builder->form.inlined ? location->count : 1;
	if (!builder->first_of[number]) {
		builder->first_of[number] = builder->runs.len + 1;
		for (uint32_t i = location->count - (uint32_t)*count; i < location->count; i++)
			vec_push(&builder->runs, add_name(builder, location, i));
	}
	return &builder->runs.at[builder->first_of[number] - 1];
}

static void collapse(struct builder *builder, struct stack *stack)
{
	size_t kept = 0;

	for (size_t i = 0; i < stack->depth; i++) {
		if (kept && stack->names[i] == stack->names[kept - 1])
			builder->stacks.names.at[stack->names[i]].recursive = true;
		else
			stack->names[kept++] = stack->names[i];
	}
	stack->depth = kept;
}

static struct stack expand(struct builder *builder, const struct profile_sample *sample)
{
	struct stack stack = {0};
	size_t count = 0;

	for (size_t i = 0; i < sample->depth; i++) {
		names_at(builder, sample->locations[i], &count);
		stack.depth += count;
	}
	stack.names = xcalloc(stack.depth, sizeof(*stack.names));
	for (size_t i = 0, at = 0; i < sample->depth; i++) {
		const uint32_t *names = names_at(builder, sample->locations[i], &count);

		for (size_t j = 0; j < count; j++, at++)
			stack.names[builder->form.reversed ? at : stack.depth - 1 - at] = names[j];
	}
	if (builder->form.collapsed)
		collapse(builder, &stack);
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

		return strcmp(profile_text(builder->profile, names[a->names[i]].name),
			      profile_text(builder->profile, names[b->names[i]].name))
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

static void sort_and_merge(struct builder *builder)
{
	struct stacks *stacks = &builder->stacks;
	size_t kept = 0;

	if (stacks->len)
		qsort_r(stacks->at, stacks->len, sizeof(*stacks->at), compare_stacks, builder);
	vec_each(stack, stacks) {
		if (kept && !compare_stacks(&stacks->at[kept - 1], stack, builder)) {
			add_sums(stacks->at[kept - 1].samples, stacks->at[kept - 1].weight, stack);
			free(stack->names);
		} else {
			stacks->at[kept++] = *stack;
		}
	}
	stacks->len = kept;
}

struct stacks stacks_build(const struct profile *profile, struct stacks_form form)
{
	scoped(freep) size_t *first_of =
		xcalloc(profile->locations.keys.len + 1, sizeof(*first_of));
	struct builder builder = {.profile = profile, .form = form, .first_of = first_of};
	const int counts = profile_find_column(profile, COLUMN_SAMPLES);

	for (size_t i = 0; i < profile->samples.keys.len; i++) {
		const struct profile_sample *sample = profile_sample(profile, i);
		const uint64_t weight = profile_values(profile, i)[profile->weight];
		const uint64_t samples = counts < 0 ? 0 : profile_values(profile, i)[counts];

		if (!weight && !samples)
			continue;

		struct stack *stack = vec_push(&builder.stacks, expand(&builder, sample));

		stack->samples[sample->in_base] = samples;
		stack->weight[sample->in_base] = weight;
	}
	sort_and_merge(&builder);
	intern_free(&builder.names);
	vec_free(&builder.runs);
	return builder.stacks;
}

void stacks_free(struct stacks *stacks)
{
	vec_each(stack, stacks)
		free(stack->names);
	vec_free(&stacks->names);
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
