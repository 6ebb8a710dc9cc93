#include "cmd/cpumask/percpu.h"

#include "base/number.h"
#include "base/text.h"
#include "kernel/percpu.h"
#include "pmu/topology.h"
#include "render/json.h"
#include "render/table.h"

#include <inttypes.h>
#include <string.h>

struct copy {
	int cpu, node;
	bool online;
	uint64_t offset, address, value;
};

struct copies {
	VEC(struct copy);
	const char *symbol; /* NULL for the areas themselves */
	struct percpu_variable variable;
	bool has_values, has_sum;
	uint64_t sum;
};

static void copies_free(struct copies *copies)
{
	vec_free(copies);
}

static bool scan_part(const char **cursor, char mark, uint64_t *value, uint64_t least)
{
	if (**cursor != mark)
		return true;
	++*cursor;
	return number_scan(cursor, 0, value) && *value >= least;
}

static struct error *parse_request(const char *text, char **name, struct percpu_request *request)
{
	const char *cursor = text + strcspn(text, "+/");

	request->symbol = *name = xstrndup(text, (size_t)(cursor - text));
	if (**name && scan_part(&cursor, '+', &request->offset, 0) &&
	    scan_part(&cursor, '/', &request->length, 1) && !*cursor)
		return NULL;
	return error_hint(error_new(ERROR_INPUT, "'%s' does not name a variable", text),
			  "write SYMBOL[.MEMBER][+OFF][/LEN], as in runqueues+4/4");
}

/* Kernel addresses have their top bits set, and no counter falls that far below zero. */
static bool is_address(const struct percpu_variable *variable, uint64_t value)
{
	if (variable->kind != VALUE_UNKNOWN)
		return variable->kind == VALUE_POINTER;
	return variable->length == sizeof(value) && (int64_t)value < -(INT64_C(1) << 24);
}

static struct error *read_copies(const struct percpu_kernel *kernel, struct copies *copies)
{
	struct topology topology;

	TRY(topology_read(&topology));
	copies->has_sum = copies->has_values =
		copies->symbol && percpu_is_scalar(&copies->variable);
	cpuset_each(cpu, &kernel->possible) {
		struct copy *copy = vec_push(copies, {.cpu = cpu, .offset = kernel->offsets[cpu]});
		struct cpu_place place;

		TRY(topology_place(cpu, &place));
		copy->node = place.node;
		copy->online = cpuset_has(&topology.online, cpu);
		copy->address = percpu_address(kernel, &copies->variable, cpu);
		if (!copies->has_values)
			continue;
		TRY(percpu_read(kernel, &copies->variable, cpu, &copy->value));
		copies->sum += copy->value;
		copies->has_sum &= !is_address(&copies->variable, copy->value);
	}
	return NULL;
}

static bool is_signed(const struct percpu_variable *variable)
{
	return variable->kind == VALUE_SIGNED || variable->kind == VALUE_UNKNOWN;
}

static void add_value(json *parent, const char *key, const struct copies *copies, uint64_t value)
{
	if (is_signed(&copies->variable))
		json_add_int(parent, key, (int64_t)value);
	else
		json_add_uint(parent, key, value);
}

static void print_json(const struct copies *copies)
{
	scoped(json_freep) json *document = json_document();

	json_add_text(document, "symbol", copies->symbol);
	json_add_uint(document, "size", copies->variable.length);
	json_add_bool(document, "size_guessed", copies->variable.length_guessed);

	json *cpus = json_add_array(document, "cpus");

	vec_each(copy, copies) {
		json *entry = json_add_object(cpus, NULL);

		json_add_int(entry, "cpu", copy->cpu);
		json_add_hex(entry, "offset", copy->offset);
		json_add_hex(entry, "address", copy->address);
		if (copies->has_values)
			add_value(entry, "value", copies, copy->value);
		if (copy > copies->at)
			json_add_int(entry, "distance",
				     (int64_t)(copy->address - copy[-1].address));
		if (copy->node >= 0)
			json_add_int(entry, "node", copy->node);
		json_add_bool(entry, "online", copy->online);
	}
	if (copies->has_sum)
		add_value(document, "sum", copies, copies->sum);
	json_print(document, stdout);
}

static void value_cell(struct table *table, const struct copies *copies, uint64_t value)
{
	if (is_address(&copies->variable, value))
		table_cell(table, "0x%" PRIx64, value);
	else if (is_signed(&copies->variable))
		table_cell(table, "%" PRId64, (int64_t)value);
	else
		table_cell(table, "%" PRIu64, value);
}

static void copy_row(struct table *table, const struct copies *copies, const struct copy *copy)
{
	const uint64_t step = copy > copies->at ? copy->address - copy[-1].address : 0;
	const bool back = (int64_t)step < 0;

	table_row(table);
	table_cell(table, "%d%s", copy->cpu, copy->online ? "" : "*");
	if (copy->node >= 0)
		table_cell(table, "%d", copy->node);
	else
		table_cell(table, "-");
	table_cell(table, "0x%" PRIx64, copy->offset);
	table_cell(table, "0x%" PRIx64, copy->address);
	if (step)
		table_cell(table, "%s0x%" PRIx64, back ? "-" : "", back ? -step : step);
	else
		table_cell(table, "-");
	if (copies->has_values)
		value_cell(table, copies, copy->value);
}

static void print_notes(const struct copies *copies)
{
	const uint64_t length = copies->variable.length;

	vec_each(copy, copies)
		if (!copy->online) {
			terminal_line(stdout, STYLE_DIM, "* offline");
			break;
		}
	if (copies->variable.length_guessed)
		terminal_paragraph(stdout, "note: ",
				   "the size is a guess from the next symbol's address; "
				   "/LEN sets it, and --vmlinux knows it");
	else if (copies->symbol && !copies->has_values)
		terminal_paragraph(stdout, "note: ",
				   "%" PRIu64 " bytes are not one number; for values, choose "
				   "1, 2, 4 or 8 of them with .MEMBER or +OFF/LEN",
				   length);
}

static void print_table(const struct copies *copies)
{
	static const char *const titles[] = {"OFFSET", "ADDRESS", "DISTANCE", "VALUE"};
	scoped(table_freep) struct table *table = table_new();
	const uint64_t length = copies->variable.length;

	terminal_line(stdout, STYLE_BOLD, "%s: %" PRIu64 " byte%s on each of %zu CPU%s",
		      copies->symbol ?: "static per-CPU data", length, text_plural(length),
		      copies->len, text_plural(copies->len));
	table_column(table, "CPU", 0);
	table_column(table, "NODE", COLUMN_RIGHT);
	for (size_t i = 0; i < ARRAY_LEN(titles); i++)
		table_column(table, titles[i], COLUMN_RIGHT | COLUMN_OPTIONAL);
	vec_each(copy, copies)
		copy_row(table, copies, copy);
	if (copies->has_sum) {
		table_row(table);
		table_cell(table, "sum");
		for (size_t i = 0; i < ARRAY_LEN(titles); i++)
			table_cell(table, "%s", "");
		value_cell(table, copies, copies->sum);
		table_style(table, STYLE_BOLD);
	}
	table_print(table, stdout, 0);
	print_notes(copies);
}

struct error *percpu_show(const char *symbol, const char *vmlinux, bool as_json)
{
	scoped(percpu_close) struct percpu_kernel kernel = {0};
	scoped(copies_free) struct copies copies = {.symbol = symbol};
	scoped(freep) char *name = NULL;
	struct percpu_request request = {0};

	if (symbol)
		TRY(parse_request(symbol, &name, &request));
	TRY(percpu_open(&kernel, vmlinux));
	copies.variable.address = kernel.start + kernel.slide;
	copies.variable.length = kernel.end - kernel.start;
	if (symbol)
		TRY(percpu_find(&kernel, &request, &copies.variable));
	TRY(read_copies(&kernel, &copies));
	if (as_json)
		print_json(&copies);
	else
		print_table(&copies);
	return NULL;
}
