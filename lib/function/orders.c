#include "function/orders.h"

#include "function/unwind_entry.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#if defined(__x86_64__)
#define PATCH patch_x86_64
#define REACH (UINT64_C(1) << 31)
#elif defined(__aarch64__)
#define PATCH patch_arm64
#define REACH (UINT64_C(1) << 27)
#else
#define PATCH patch_ppc64
#define REACH (UINT64_C(1) << 25)
#endif

enum {
	LOWEST_MAPPING = 64 << 10,
	SLACK = 64, /* machines measure a jump from its start or from its end */
};

struct module_code {
	struct site_finder *finder;
	struct module *module;
};

static const uint8_t *bytes_at(void *arg, uint64_t address)
{
	const struct module_code *code = arg;

	return site_finder_bytes(code->finder, code->module, address);
}

/* `stubs` is the process's address. `entry` gets where their unwind entry is. */
static struct patch_job make_patches(const struct patch_session *session, size_t index,
				     uint64_t stubs, uint64_t *entry)
{
	const struct module_sites *module = &session->modules.at[index];
	const uint64_t bias = session->places[index].bias;
	struct module_code code = {session->finder, module->module};
	struct patch_job job = {&module->sites,
				&module->bodies,
				bytes_at,
				&code,
				bias,
				stubs - bias,
				.hook = session->hook - bias};

	PATCH(&job);
	*entry = unwind_entry_add(&job);
	job.arg = NULL;
	return job;
}

static struct patch_order *add_order(struct patch_session *session, enum order_kind kind,
				     size_t index, uint64_t address)
{
	return vec_push(&session->orders,
			{kind, session->places[index].number, .address = address});
}

/* Gives false if some of its sites failed. Each is tried once more, with the room around it. */
static bool order_map(struct patch_session *session, size_t index)
{
	struct module_sites *module = &session->modules.at[index];
	const uint64_t bias = session->places[index].bias, start = bias + module->module->low;
	uint64_t entry = 0;
	scoped(patch_job_free) struct patch_job job = make_patches(session, index, bias, &entry);

	for (size_t i = 0, known = module->cramped.len; i < job.failures.len; i++) {
		bool had_neighbours = false;

		for (size_t j = 0; j < known; j++)
			had_neighbours |= module->cramped.at[j] == job.failures.at[i].address;
		if (had_neighbours)
			vec_push(&module->barred, job.failures.at[i]);
		else
			vec_push(&module->cramped, job.failures.at[i].address);
	}
	if (job.failures.len)
		return false;

	struct patch_order *order = add_order(session, ORDER_MAP, index, start);

	order->size = job.code.len;
	order->low = MAX(bias + job.highest + SLACK, REACH + LOWEST_MAPPING) - REACH;
	order->high = bias + job.lowest + REACH - MIN(job.code.len + SLACK, REACH);
	return true;
}

static void order_resolve(struct patch_session *session, size_t index)
{
	vec_each(function, &session->modules.at[index].indirect) {
		if (!function->chosen)
			add_order(session, ORDER_RESOLVE, index,
				  session->places[index].bias + function->resolver);
	}
}

/* Each pass bars more sites, so that the last has only those that can be patched. */
static void plan(struct patch_session *session)
{
	for (bool is_done = false; !is_done;) {
		const bool is_found = site_finder_find(session->finder, &session->modules);

		session->orders.len = 0;
		is_done = true;
		for (size_t i = 0; i < session->modules.len; i++) {
			if (!is_found)
				order_resolve(session, i);
			else if (session->modules.at[i].sites.len)
				is_done &= order_map(session, i);
		}
	}
}

static uint64_t add_payload(struct patch_session *session, const void *bytes, size_t size)
{
	const size_t at = roundup(session->payload.len, sizeof(uint64_t));

	session->payload.at =
		xreallocarray(session->payload.at, session->payload.cap = at + size, 1);
	memset(session->payload.at + session->payload.len, 0, at - session->payload.len);
	memcpy(session->payload.at + at, bytes, size);
	session->payload.len = at + size;
	return at;
}

static void order_patch(struct patch_session *session, size_t index, uint64_t stubs)
{
	struct patch_order *order = add_order(session, ORDER_PATCH, index, stubs);
	scoped(patch_job_free) struct patch_job job =
		make_patches(session, index, stubs, &order->unwind_entry);

	vec_each(patch, &job.patches)
		patch->address += job.bias;
	order->size = job.code.len;
	order->stubs = add_payload(session, job.code.at, job.code.len);
	order->patches =
		add_payload(session, job.patches.at, job.patches.len * sizeof(*job.patches.at));
	order->patch_count = job.patches.len;
	order->result = EINVAL;
}

static void refuse_all(const struct patch_session *session, size_t index, const char *reason)
{
	const struct module_sites *module = &session->modules.at[index];

	vec_each(site, &module->sites) {
		if (site->code.kind == SITE_ENTRY && !site->code.is_uncounted)
			function_names_refuse(session->names, site->code.function, module->module,
					      reason);
	}
}

static void take_choice(struct patch_session *session, size_t index,
			const struct patch_order *order)
{
	const struct module_sites *module = &session->modules.at[index];
	const uint64_t bias = session->places[index].bias, chosen = order->result - bias;

	/* It may have chosen the kernel's own code, as for time(). */
	vec_each(function, &module->indirect) {
		if (function->resolver == order->address - bias)
			function->chosen = chosen && chosen >= module->module->low &&
							   chosen < module->module->high
						   ? chosen
						   : UINT64_MAX;
	}
}

static const char *explain(uint64_t errnum)
{
	return errnum == ESTALE ? "its code in memory is not as in its file, as under a debugger"
	       : errnum == EACCES || errnum == EPERM
		       ? "this system forbids a program to change its code; try --function-by probe"
		       : "the agent had no memory for its patches";
}

static void take_result(struct patch_session *session, const struct patch_order *order)
{
	size_t index = 0;

	while (session->places[index].number != order->module)
		index++;
	if (order->kind == ORDER_RESOLVE)
		take_choice(session, index, order);
	else if (order->kind == ORDER_MAP && order->result >= order->low &&
		 order->result <= order->high)
		order_patch(session, index, order->result);
	else if (order->kind == ORDER_MAP)
		refuse_all(session, index,
			   "no free memory lies within a jump of it; try --function-by probe");
	else if (order->result)
		refuse_all(session, index, explain(order->result));
}

void patch_session_step(struct patch_session *session)
{
	struct patch_orders done = session->orders;

	session->orders = (struct patch_orders){0};
	vec_each(order, &done)
		take_result(session, order);
	if (!done.len || done.at->kind == ORDER_RESOLVE)
		plan(session);
	vec_free(&done);
}

void patch_session_free(struct patch_session *session)
{
	modules_sites_free(&session->modules);
	free(take(session->places));
	vec_free(&session->orders);
	vec_free(&session->payload);
}
