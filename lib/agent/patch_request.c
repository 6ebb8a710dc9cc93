/* Asking the launcher for patches, and carrying out its orders (patch_protocol.h). */
#include "agent/function.h"
#include "agent/patches.h"

#include <linux/futex.h>
#include <string.h>

enum {
	LOOK_NS = 100000000, /* between looks at whether the launcher is still there */
};

struct request_draft {
	struct patch_request *request;
	unsigned long long old;
	bool is_announced; /* the modules from here on were loaded by the call that is under way */
};

struct order_job {
	const struct patch_request *request;
	struct patch_order order;
};

static int list_module(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *arg)
{
	struct request_draft *draft = arg;
	struct patch_request *request = draft->request;
	struct request_module *module = &request->modules[request->module_count];

	if (draft->old) {
		draft->old--;
		return 0;
	}
	draft->is_announced |= redirect_imports_any(info, "__gmon_start__");
	if (patches_are_in(info))
		return 0;
	/* The other half is for the answer. */
	if ((char *)(module + 1) > (char *)request + agent.config.table_size / 2) {
		agent_note(NOTE_FUNCTION_UNPATCHED, E2BIG, NULL);
		return 1;
	}
	modules_describe(info, module);
	module->is_agent = agent_holds(module->address);
	module->may_run = !draft->is_announced;
	request->module_count += strcmp(module->path, AGENT_VDSO) != 0;
	return 0;
}

static bool is_served(void)
{
	return !agent_is_closed() &&
	       __atomic_load_n(&agent.header->server.__data.__lock, __ATOMIC_RELAXED) &
		       FUTEX_TID_MASK;
}

/* Gives false if the launcher has gone. */
static bool ask(void)
{
	uint32_t *state = &agent.log.slot->request_state;

	__atomic_store_n(state, REQUEST_ASKED, __ATOMIC_RELEASE);
	__atomic_fetch_add(&agent.header->doorbell, 1, __ATOMIC_RELEASE);
	syscall(SYS_futex, &agent.header->doorbell, FUTEX_WAKE, 1);
	while (__atomic_load_n(state, __ATOMIC_ACQUIRE) == REQUEST_ASKED && is_served())
		syscall(SYS_futex, state, FUTEX_WAIT, REQUEST_ASKED,
			&(struct timespec){.tv_nsec = LOOK_NS});
	return __atomic_load_n(state, __ATOMIC_ACQUIRE) == REQUEST_ANSWERED;
}

/* With the arguments that the dynamic linker gives it. */
static uint64_t resolve(uint64_t address)
{
	const uint64_t features[] = {3 * sizeof(uint64_t), getauxval(AT_HWCAP),
				     getauxval(AT_HWCAP2)};
	uint64_t (*resolver)(uint64_t, const uint64_t *) = (__typeof__(resolver))address;

#ifdef __aarch64__
	/* That bit says that there is a second argument. */
	return resolver(features[1] | UINT64_C(1) << 62, features);
#else
	return resolver(features[1], features);
#endif
}

static bool fits(uint64_t offset, uint64_t count, size_t size)
{
	return offset <= agent.config.table_size &&
	       count <= (agent.config.table_size - offset) / size;
}

/* Carries out the order if this is its module. */
static int obey(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *arg)
{
	struct order_job *job = arg;
	struct patch_order *order = &job->order;

	if (!modules_hold(info, job->request->modules[order->module].address))
		return 0;
	if (order->kind == ORDER_RESOLVE && modules_hold(info, order->address))
		order->result = resolve(order->address);
	else if (order->kind == ORDER_MAP)
		order->result = (uintptr_t)patches_map(order);
	else if (order->kind == ORDER_PATCH && order->patch_count &&
		 fits(order->stubs, order->size, 1) &&
		 fits(order->patches, order->patch_count, sizeof(struct code_patch)))
		order->result = (uint64_t)patches_install(info, order, (const char *)job->request);
	return 1;
}

static void converse(struct patch_request *request)
{
	const uint32_t modules = request->module_count;

	while (ask() && request->order_count &&
	       fits(request->orders, request->order_count, sizeof(struct patch_order))) {
		struct patch_order *order = (void *)((char *)request + request->orders);

		for (uint32_t left = request->order_count; left--; order++) {
			struct order_job job = {request, *order};

			if (job.order.module < modules)
				dl_iterate_phdr(obey, &job);
			order->result = job.order.result;
		}
	}
}

static void write_request(struct agent_slot *slot, unsigned long long old, bool at_start)
{
	const uint64_t offset =
		agent_table_offset(&agent.config, (uint32_t)(slot - agent.header->slots));
	struct patch_request *request = footprint_map_shared(offset, agent.config.table_size);

	if (!request) {
		agent_note(NOTE_FUNCTION_UNPATCHED, ENOMEM, NULL);
		return;
	}
	slot->has_table = true;
	*request = (struct patch_request){.hook = (uintptr_t)function_hook};
	patches_forget_unloaded();
	dl_iterate_phdr(list_module, &(struct request_draft){request, old, at_start});
	if (request->module_count)
		converse(request);
	footprint_unmap(request, agent.config.table_size);
}

void patches_request(unsigned long long old, bool at_start)
{
	struct agent_slot *slot = agent.log.slot;
	struct region_thread *thread = region_active();

	if (!agent.config.functions || !slot || slot->serial != agent.log.serial || !is_served())
		return;
	/* The regions around a dlopen() are not charged with the wait. */
	if (thread)
		region_hold(thread);
	write_request(slot, old, at_start);
	if (thread)
		region_release(thread, false);
}
