/*
 * An agent's requests to the patch server. A struct fuzzed_agent says what the requests claim and
 * how the orders turn out. The rest of the input is the ELF file of every module that they list.
 */
#include "tests/support/fuzz.h"

#include "agent/patch_protocol.h"
#include "function/server.h"
#include "tests/support/libelf_leak.h"
#include "tests/support/samples.h"

#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

enum {
	MODULES = 2,
	REQUESTS = 6,
	TABLE_SIZE = 64 << 10,
};

struct fuzzed_agent {
	uint64_t hook, bias[MODULES];
	uint64_t results[4];
	uint8_t module_count, flags[MODULES];
	uint8_t wrong_steps; /* a bit for each request */
	uint32_t claimed_modules;
};

static void put(const struct rings *rings, uint64_t offset, const void *bytes, size_t size)
{
	if (pwrite(rings->fd, bytes, size,
		   (off_t)(agent_table_offset(&rings->config, 0) + offset)) != (ssize_t)size)
		abort();
}

static void get(const struct rings *rings, uint64_t offset, void *bytes, size_t size)
{
	if (offset + size > TABLE_SIZE ||
	    pread(rings->fd, bytes, size,
		  (off_t)(agent_table_offset(&rings->config, 0) + offset)) != (ssize_t)size)
		abort();
}

static void list_modules(const struct rings *rings, const struct fuzzed_agent *agent, int file)
{
	const uint32_t count = agent->module_count % (MODULES + 1);

	put(rings, 0,
	    &(struct patch_request){.module_count = agent->claimed_modules ?: count,
				    .hook = agent->hook},
	    sizeof(struct patch_request));
	for (uint32_t i = 0; i < count; i++) {
		struct request_module module = {agent->bias[i], .is_agent = agent->flags[i] & 1,
						.may_run = agent->flags[i] & 2,
						.build_id_size = agent->flags[i] >> 2};

		snprintf(module.path, sizeof(module.path), "/proc/self/fd/%d", file);
		put(rings, sizeof(struct patch_request) + i * sizeof(module), &module,
		    sizeof(module));
	}
}

/* A result counts from the order's own address, so that small ones are plausible. */
static void carry_out(const struct rings *rings, const struct fuzzed_agent *agent,
		      const struct patch_request *request)
{
	for (uint32_t i = 0; i < request->order_count; i++) {
		const uint64_t at = request->orders + i * sizeof(struct patch_order);
		struct patch_order order;

		get(rings, at, &order, sizeof(order));
		if (order.kind == ORDER_PATCH &&
		    (order.stubs + order.size > TABLE_SIZE || order.unwind_entry >= order.size ||
		     order.patches + order.patch_count * sizeof(struct code_patch) > TABLE_SIZE))
			abort();
		order.result = agent->results[(order.kind + i) % ARRAY_LEN(agent->results)] +
			       (order.kind == ORDER_PATCH ? 0 : order.address);
		put(rings, at, &order, sizeof(order));
	}
}

static void converse(struct patch_server *server, struct rings *rings, int doorbell,
		     const struct fuzzed_agent *agent)
{
	scoped(strings_free) struct strings warnings = {0};
	struct patch_request request;

	for (int i = 0; i < REQUESTS; i++) {
		rings->header->slots[0].request_state = REQUEST_ASKED;
		eventfd_write(doorbell, 1);
		patch_server_answer(server, &warnings);
		if (rings->header->slots[0].request_state != REQUEST_ANSWERED)
			abort();
		get(rings, 0, &request, sizeof(request));
		carry_out(rings, agent, &request);
		request.step -= agent->wrong_steps >> i & 1;
		put(rings, 0, &request, sizeof(request));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(rings_close) struct rings rings = {0};
	scoped(strings_free) struct strings lists = {0};
	scoped(closep) int file = memfd_create("file", MFD_CLOEXEC);
	struct function_names *names = NULL;
	struct patch_server *server = NULL;
	struct fuzzed_agent agent;
	int doorbell = -1;

	if (size < sizeof(agent))
		return 0;
	memcpy(&agent, data, sizeof(agent));
	strings_add(&lists, "*");
	if (write(file, data + sizeof(agent), size - sizeof(agent)) < 0 ||
	    function_names_new(&lists, &names) || patch_server_new(names, &server) ||
	    rings_open(&rings, &(struct agent_config){.table_size = TABLE_SIZE}) ||
	    patch_server_open(server, &rings) || patch_server_listen(server, &doorbell))
		abort();
	samples_join(&rings, (uint32_t)getpid());
	list_modules(&rings, &agent, file);
	converse(server, &rings, doorbell, &agent);
	patch_server_close(server);
	patch_server_free(server);
	function_names_free(names);
	return 0;
}
