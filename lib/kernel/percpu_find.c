/* From the name of a per-CPU variable to its address and length. */
#include "kernel/percpu.h"

#include "base/text.h"

#include <inttypes.h>

enum {
	/* Modules' variables follow the kernel's, in a reserve of 8 to 64 KiB. */
	MODULE_RESERVE = 64 << 10,
	NEAR_ENOUGH = 3,
};

static uint64_t area_end(const struct percpu_kernel *kernel, const struct kernel_symbol *symbol)
{
	return kernel->end + (symbol->module ? MODULE_RESERVE : 0);
}

static bool is_percpu(const struct percpu_kernel *kernel, const struct kernel_symbol *symbol)
{
	return symbol->address >= kernel->start && symbol->address < area_end(kernel, symbol);
}

static struct error *explain_unknown(const struct percpu_kernel *kernel, const char *name)
{
	struct error *error = error_new(ERROR_NOT_FOUND, "the kernel has no symbol '%s'", name);
	size_t least = NEAR_ENOUGH + 1;
	const char *nearest = NULL;

	vec_each(symbol, &kernel->symbols) {
		const size_t distance =
			is_percpu(kernel, symbol) ? text_distance(name, symbol->name) : SIZE_MAX;

		if (distance < least) {
			least = distance;
			nearest = symbol->name;
		}
	}
	if (nearest)
		return error_hint(error, "did you mean '%s'?", nearest);
	return error_hint(error, "use a name that the kernel's source gives to DEFINE_PER_CPU; a "
				 "module's needs the module loaded, and no --vmlinux");
}

static struct error *explain_not_percpu(const struct percpu_kernel *kernel, const char *name,
					uint64_t address)
{
	struct error *error = error_new(ERROR_INPUT, "'%s' is not a per-CPU variable", name);

	if (kernel->vmlinux.path)
		return error_hint(error,
				  "it has one address on all CPUs, which mem:ADDR can watch");
	return error_hint(error,
			  "it has one address on all CPUs, which mem:0x%" PRIx64 " can watch",
			  address);
}

static struct error *explain_ambiguous(const struct percpu_kernel *kernel,
				       const struct kernel_symbol *a, const struct kernel_symbol *b)
{
	return error_hint(
		error_new(ERROR_INPUT, "several per-CPU variables are named '%s'", a->name),
		"name one by its place, such as __per_cpu_start+0x%" PRIx64
		" or __per_cpu_start+0x%" PRIx64,
		a->address - kernel->start, b->address - kernel->start);
}

static struct error *find_symbol(const struct percpu_kernel *kernel, const char *name,
				 struct kernel_symbol *result)
{
	const struct kernel_symbol *found = NULL, *ordinary = NULL;

	vec_each(symbol, &kernel->symbols) {
		if (!text_equal(symbol->name, name))
			continue;
		if (!is_percpu(kernel, symbol))
			ordinary = symbol;
		else if (found && found->address != symbol->address)
			return explain_ambiguous(kernel, found, symbol);
		else
			found = symbol;
	}
	if (!found)
		return ordinary ? explain_not_percpu(kernel, name, ordinary->address)
				: explain_unknown(kernel, name);
	*result = *found;
	return NULL;
}

/* The longest aligned integer that stops short of the next symbol. */
static uint64_t guess_length(const struct percpu_kernel *kernel, uint64_t address)
{
	uint64_t room = sizeof(uint64_t), length = room;

	vec_each(symbol, &kernel->symbols)
		if (symbol->address > address && symbol->address - address < room)
			room = symbol->address - address;
	while (length > room || address % length)
		length /= 2;
	return length;
}

/* Compilers name a function's static variables "name.N", so a digit starts no member. */
static const char *members_of(const char *text)
{
	for (; *text; text++)
		if (text[0] == '.' && (text[1] < '0' || text[1] > '9'))
			break;
	return text;
}

static struct error *describe(struct percpu_kernel *kernel, const struct kernel_symbol *symbol,
			      const char *members, struct vmlinux_field *field)
{
	if (kernel->vmlinux.path)
		return vmlinux_field(&kernel->vmlinux, symbol, members, field);
	if (!*members)
		return NULL;
	return error_hint(
		error_new(ERROR_INPUT, "kallsyms does not know the members of '%s'", symbol->name),
		"give --vmlinux FILE, or name the member as %s+OFF/LEN", symbol->name);
}

struct error *percpu_find(struct percpu_kernel *kernel, const struct percpu_request *request,
			  struct percpu_variable *variable)
{
	const char *members = members_of(request->symbol);
	scoped(freep) char *name = xstrndup(request->symbol, (size_t)(members - request->symbol));
	struct kernel_symbol symbol = {0};
	struct vmlinux_field field = {0};

	TRY(find_symbol(kernel, name, &symbol));
	TRY(describe(kernel, &symbol, members, &field));

	const uint64_t base = symbol.address + field.offset, address = base + request->offset;
	const uint64_t room = field.size ?: area_end(kernel, &symbol) - base;
	const bool whole = field.size && !request->offset;
	const uint64_t length =
		request->length ?: (whole ? field.size : guess_length(kernel, address));

	if (request->offset >= room || length > room - request->offset)
		return error_hint(error_new(ERROR_INPUT,
					    "+%" PRIu64 "/%" PRIu64 " reaches past the end of %s",
					    request->offset, length,
					    field.size ? request->symbol : "the per-CPU area"),
				  "+OFF and /LEN may add up to %" PRIu64 " at most", room);
	*variable = (struct percpu_variable){
		.address = address + kernel->slide,
		.length = length,
		.length_guessed = !request->length && !whole,
		.kind = length == field.size ? field.kind : VALUE_UNKNOWN,
	};
	return NULL;
}
