#include "function/server.h"

#include "base/text.h"
#include "base/thread.h"
#include "function/orders.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

/* With the process in one slot. */
struct conversation {
	uint64_t serial;
	uint32_t step, module_count;
	struct patch_session session;
};

struct patch_server {
	struct function_names *names;
	struct site_finder *finder;
	struct {
		VEC(struct module *);
	} modules;

	/* Of the round that is open. */
	struct rings *rings;
	int woken;
	pthread_t listener;
	bool is_listening;
	int errnum; /* of a failure to read or write a request, until that has been told */
	struct {
		VEC(struct conversation);
	} slots;
};

struct error *patch_server_new(struct function_names *names, struct patch_server **server)
{
#ifdef __x86_64__
	TRY(instruction_x86_64_check());
#endif
	*server = xcalloc(1, sizeof(**server));
	**server = (struct patch_server){names, .finder = site_finder_new(names), .woken = -1};
	site_finder_serve_agent((*server)->finder);
	return NULL;
}

void patch_server_free(struct patch_server *server)
{
	if (!server)
		return;
	site_finder_free(server->finder);
	vec_each(module, &server->modules)
		module_free(*module);
	vec_free(&server->modules);
	free(server);
}

/* The kernel marks this lock if we are killed, so that no agent waits for us. */
struct error *patch_server_open(struct patch_server *server, struct rings *rings)
{
	pthread_mutexattr_t robust;

	server->woken = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (server->woken < 0)
		return error_errno(errno, "cannot listen to the agent");
	server->rings = rings;
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&rings->header->server, &robust);
	pthread_mutex_lock(&rings->header->server);
	return NULL;
}

/* A futex reaches us from any sandbox, but cannot be polled. So a thread passes it on. */
static void *listen_to_doorbell(void *arg)
{
	const struct patch_server *server = arg;
	uint32_t *doorbell = &server->rings->header->doorbell;

	for (;;) {
		const uint32_t heard = __atomic_load_n(doorbell, __ATOMIC_ACQUIRE);

		if (!__atomic_load_n(&server->is_listening, __ATOMIC_ACQUIRE))
			return NULL;
		eventfd_write(server->woken, 1);
		syscall(SYS_futex, doorbell, FUTEX_WAIT, heard, NULL);
	}
}

struct error *patch_server_listen(struct patch_server *server, int *fd)
{
	server->is_listening = true;
	if (!thread_start_quiet(&server->listener, listen_to_doorbell, server)) {
		server->is_listening = false;
		return error_errno(EAGAIN, "cannot start a thread to listen to the agent");
	}
	*fd = server->woken;
	return NULL;
}

void patch_server_close(struct patch_server *server)
{
	if (!server || !server->rings)
		return;

	struct agent_header *header = server->rings->header;

	if (__atomic_exchange_n(&server->is_listening, false, __ATOMIC_ACQ_REL)) {
		__atomic_fetch_add(&header->doorbell, 1, __ATOMIC_RELEASE);
		syscall(SYS_futex, &header->doorbell, FUTEX_WAKE, INT_MAX);
		pthread_join(server->listener, NULL);
	}
	pthread_mutex_unlock(&header->server);
	close(server->woken);
	vec_each(slot, &server->slots)
		patch_session_free(&slot->session);
	vec_free(&server->slots);
	server->rings = NULL;
}

/* The linker knows a library by a link, and its debug file goes by the real name. */
static struct module *find_module(struct patch_server *server, const struct request_module *told,
				  uint32_t pid)
{
	const struct module_user user = {pid, .address = told->address};
	scoped(freep) char *real = realpath(told->path, NULL);
	scoped(freep) char *id =
		module_format_build_id(told->build_id, MIN(told->build_id_size, AGENT_BUILD_ID));
	const char *path = real ?: told->path;
	const struct module_stamp stamp =
		*id ? (struct module_stamp){0} : module_stamp(path, user, told->inode);
	struct module *found = NULL;

	vec_each(each, &server->modules) {
		if (text_equal((*each)->path, path) &&
		    (*id ? text_equal((*each)->build_id, id)
			 : !memcmp(&(*each)->stamp, &stamp, sizeof(stamp))))
			found = *each;
	}
	found = found ?: *vec_push(&server->modules, module_new(path, id, stamp));
	if (module_open_through(found, user))
		module_add_process(found, user);
	return found;
}

static bool is_whole(struct patch_server *server, ssize_t done, size_t size)
{
	if (done < 0)
		server->errnum = errno;
	return done == (ssize_t)size;
}

static bool read_at(struct patch_server *server, uint32_t slot, uint64_t offset, void *to,
		    size_t size)
{
	const struct rings *rings = server->rings;

	return offset + size <= rings->config.table_size &&
	       is_whole(server,
			TEMP_FAILURE_RETRY(
				pread(rings->fd, to, size,
				      (off_t)(agent_table_offset(&rings->config, slot) + offset))),
			size);
}

static bool write_at(struct patch_server *server, uint32_t slot, uint64_t offset, const void *from,
		     size_t size)
{
	const struct rings *rings = server->rings;

	return !size ||
	       (offset + size <= rings->config.table_size &&
		is_whole(server,
			 TEMP_FAILURE_RETRY(pwrite(
				 rings->fd, from, size,
				 (off_t)(agent_table_offset(&rings->config, slot) + offset))),
			 size));
}

static uint64_t module_at(uint32_t number)
{
	return offsetof(struct patch_request, modules) + number * sizeof(struct request_module);
}

static void read_modules(struct patch_server *server, uint32_t slot,
			 const struct patch_request *request, struct strings *warnings)
{
	struct conversation *talk = &server->slots.at[slot];
	struct patch_session *session = &talk->session;
	struct request_module told;

	patch_session_free(session);
	talk->step = 0;
	talk->module_count = (uint32_t)MIN(request->module_count,
					   server->rings->config.table_size / sizeof(told));
	*session = (struct patch_session){
		server->finder, server->names, request->hook,
		.places = xcalloc(talk->module_count, sizeof(*session->places))};
	for (uint32_t i = 0;
	     i < talk->module_count && read_at(server, slot, module_at(i), &told, sizeof(told));
	     i++) {
		told.path[sizeof(told.path) - 1] = '\0';

		struct module *module =
			find_module(server, &told, server->rings->header->slots[slot].pid);

		if (!module->handle) {
			strings_add(warnings, "no function of %s is counted: %s", module->path,
				    module->failure->message);
			continue;
		}
		session->places[session->modules.len] = (struct session_module){told.bias, i};
		vec_push(&session->modules,
			 {module, .is_agent = told.is_agent,
			  .refusal = told.may_run ? "its library has no start-up code, so the "
						    "agent learnt of it too late"
						  : NULL});
	}
}

static bool read_results(struct patch_server *server, uint32_t slot)
{
	struct conversation *talk = &server->slots.at[slot];
	uint64_t at = module_at(talk->module_count) + offsetof(struct patch_order, result);

	vec_each(order, &talk->session.orders) {
		if (!read_at(server, slot, at, &order->result, sizeof(order->result)))
			return false;
		at += sizeof(*order);
	}
	return talk->session.orders.len;
}

static bool write_orders(struct patch_server *server, uint32_t slot, uint64_t at)
{
	const struct patch_session *session = &server->slots.at[slot].session;
	const uint64_t payload = at + session->orders.len * sizeof(struct patch_order);

	vec_each(order, &session->orders) {
		order->stubs += payload;
		order->patches += payload;
	}
	return write_at(server, slot, at, session->orders.at, payload - at) &&
	       write_at(server, slot, payload, session->payload.at, session->payload.len);
}

static void answer(struct patch_server *server, uint32_t slot, struct strings *warnings)
{
	const uint64_t serial = server->rings->header->slots[slot].serial;
	struct patch_request request = {0};

	while (server->slots.len <= slot)
		vec_push(&server->slots, {0});

	struct conversation *talk = &server->slots.at[slot];

	if (!read_at(server, slot, 0, &request, sizeof(request)))
		return;
	request.order_count = 0;
	if (!request.step)
		read_modules(server, slot, &request, warnings);
	if (!request.step ||
	    (talk->serial == serial && talk->step == request.step && read_results(server, slot))) {
		patch_session_step(&talk->session);
		talk->serial = serial;
		request.step = ++talk->step;
		request.orders = module_at(talk->module_count);
		if (write_orders(server, slot, request.orders))
			request.order_count = (uint32_t)talk->session.orders.len;
		else if (!server->errnum)
			strings_add(warnings, "a process's patches were too large, so its "
					      "functions are not counted; name fewer");
	}
	if (!request.order_count)
		patch_session_free(&talk->session);
	write_at(server, slot, 0, &request, sizeof(request));
}

void patch_server_answer(struct patch_server *server, struct strings *warnings)
{
	struct agent_header *header = server->rings->header;

	if (eventfd_read(server->woken, &(eventfd_t){0}))
		return;
	for (uint32_t i = 0; i < server->rings->config.slots && i < header->slots_used; i++) {
		struct agent_slot *slot = &header->slots[i];

		if (__atomic_load_n(&slot->request_state, __ATOMIC_ACQUIRE) != REQUEST_ASKED ||
		    slot->state != SLOT_PROCESS)
			continue;
		answer(server, i, warnings);
		if (server->errnum)
			strings_add(warnings,
				    "some functions of a process are not counted, since its agent "
				    "could not be answered: %s",
				    strerror(server->errnum));
		server->errnum = 0;
		__atomic_store_n(&slot->request_state, REQUEST_ANSWERED, __ATOMIC_RELEASE);
		syscall(SYS_futex, &slot->request_state, FUTEX_WAKE, 1);
	}
}
