/* Sites at which there is nothing to count; and under EBB, the usual begin and end of a call. */
#include "agent/function.h"

#ifdef __powerpc64__
#include "arch/powerpc/agent/ebb_pmcs.h"

ALWAYS_INLINE enum site_work begin(struct region_stack *stack, struct region_node *node,
				   uintptr_t frame, uint64_t epoch, unsigned int count)
{
	/* A signal handler may use the node until it is current, so the frame is set twice. */
	node->frame = frame;
	signal_fence();
	stack->current = node;
	signal_fence();
	node->frame = frame;
	if (unlikely(!ebb_stamp(stack, node, epoch, count)))
		return LEFT_STAMP;
	node->has_begun = true;
	return LEFT_NOTHING;
}

ALWAYS_INLINE enum site_work end(struct region_stack *stack, struct region_node *node,
				 struct site_visit *visit, uint64_t epoch, unsigned int count)
{
	uint64_t now, time;

	if (unlikely(!ebb_add_call(stack, node, epoch, count, &now, &time)))
		return LEFT_ALL;
	function_add_time(node, time);
	signal_fence();
	stack->current = node->parent;
	node->has_begun = false;
	if (likely(now < node->log_at))
		return LEFT_NOTHING;
	visit->ended = node;
	visit->now = now;
	visit->time = time;
	return LEFT_LOG;
}

/* With the number of PMCs as a constant. */
#define UNDER_EBB(step, stack, node, arg) \
	({ \
		const uint64_t epoch = region_epoch(stack); \
		const unsigned int count = epoch & 1 ? ebb_quick_pmcs : 0; \
		count == 4   ? step(stack, node, arg, epoch, 4) \
		: count == 2 ? step(stack, node, arg, epoch, 2) \
		: count == 6 ? step(stack, node, arg, epoch, 6) \
			     : LEFT_ALL; \
	})
#else
#define UNDER_EBB(step, stack, node, arg) LEFT_ALL
#endif

static enum site_work at_entry(const struct site_visit *visit, struct region_stack *stack)
{
	const struct region_node *parent = stack->current;
	const uint32_t function = visit->code.function + 1U;

	if (visit->code.is_hazard)
		return LEFT_ALL;
	if (function_is_ours(visit))
		return LEFT_NOTHING;
	if (!parent || visit->frame > parent->call->frame ||
	    (visit->frame == parent->call->frame && !visit->code.is_jumped_to))
		return LEFT_ALL;

	struct region_node *node = function_child(parent->thread, parent, function);

	if (!node)
		return function_reenter(parent->call, function) ? LEFT_NOTHING : LEFT_ALL;
	return UNDER_EBB(begin, stack, node, visit->frame);
}

static enum site_work at_end(struct site_visit *visit, struct region_stack *stack)
{
	struct region_node *node = stack->current;

	if (!node)
		return LEFT_NOTHING;
	if (visit->code.kind == SITE_RETURN && node->has_begun && visit->frame == node->frame &&
	    visit->frame != node->parent->call->frame)
		return UNDER_EBB(end, stack, node, visit);
	if (visit->code.kind == SITE_LANDING)
		return node->call->function || function_busy.level ? LEFT_ALL : LEFT_NOTHING;
	return visit->frame < node->call->frame || function_is_ours(visit) ? LEFT_NOTHING
									   : LEFT_ALL;
}

enum site_work function_quick(struct site_visit *visit)
{
	USE_REGIONS;

	return visit->code.kind == SITE_ENTRY ? at_entry(visit, region_stack)
					      : at_end(visit, region_stack);
}
