#include "kernel/kallsyms.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"

enum {
	LARGEST_FUNCTION = 1 << 16 /* kallsyms gives no sizes */
};

/* "ADDRESS TYPE NAME", then a tab and "[MODULE]" if it is a module's. */
static bool parse_line(char *line, struct kernel_symbol *symbol)
{
	const char *cursor = line;

	if (!number_scan(&cursor, 16, &symbol->address) || cursor[0] != ' ' || !cursor[1] ||
	    cursor[2] != ' ')
		return false;

	char *name = line + (cursor - line) + 3;
	char *end = strchrnul(name, '\t');

	symbol->name = name;
	symbol->module = *end ? end + 1 : NULL;
	*end = '\0';
	return true;
}

struct error *kallsyms_parse(struct kernel_symbols *symbols)
{
	char *const end = symbols->text.at + symbols->text.len;

	for (char *line = symbols->text.at; line < end;) {
		char *newline = memchr(line, '\n', (size_t)(end - line)) ?: end;
		struct kernel_symbol symbol = {0};

		*newline = '\0';
		if (symbols->len == KALLSYMS_MAX_SYMBOLS)
			return error_new(ERROR_LIMIT, "more than %d symbols", KALLSYMS_MAX_SYMBOLS);
		if (!parse_line(line, &symbol))
			return error_new(ERROR_INPUT, "line %zu is not 'ADDRESS TYPE NAME'",
					 symbols->len + 1);
		vec_push(symbols, symbol);
		line = newline + 1;
	}
	return NULL;
}

/* A few per-CPU symbols are at 0 on x86-64, so only a table of nothing else is a hidden one. */
static bool addresses_are_hidden(const struct kernel_symbols *symbols)
{
	vec_each(symbol, symbols)
		if (symbol->address)
			return false;
	return symbols->len > 0;
}

static struct error *explain_hidden(const char *path)
{
	struct error *error = error_new(ERROR_PERMISSION, "%s hides the kernel's addresses", path);
	int64_t level = 0;

	error_discard(sysroot_read_int(&level, "/proc/sys/kernel/kptr_restrict"));
	if (level >= 2)
		return error_hint(error,
				  "kernel.kptr_restrict is 2, which hides them from root too: "
				  "lower it with 'sysctl kernel.kptr_restrict=1'");
	return error_hint(error, "run as root: seeing them takes CAP_SYSLOG");
}

struct error *kallsyms_read(struct kernel_symbols *symbols)
{
	scoped(freep) char *path = sysroot_path("/proc/kallsyms");

	return kallsyms_read_copy(path, symbols);
}

struct error *kallsyms_read_copy(const char *path, struct kernel_symbols *symbols)
{
	struct error *error = file_read(path, KALLSYMS_MAX_BYTES, &symbols->text);

	if (error && error->kind == ERROR_NOT_FOUND)
		return error_hint(error, "its symbols need a kernel built with "
					 "CONFIG_KALLSYMS, and /proc mounted");
	TRY(error);
	error = kallsyms_parse(symbols);
	if (error)
		return error_hint(error_context(error, "%s", path),
				  "it should be the kernel's own file, or a plain copy of it");
	return addresses_are_hidden(symbols) ? explain_hidden(path) : NULL;
}

const struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *symbols,
						const char *name)
{
	vec_each(symbol, symbols)
		if (!symbol->module && text_equal(symbol->name, name))
			return symbol;
	return NULL;
}

/* The names lie in one text, so their own addresses keep the order of the file. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left;
	const struct kernel_symbol *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

void kernel_symbols_sort(struct kernel_symbols *symbols)
{
	/* Only modules come out of order, and the sort would take a tenth of a short profile's
	 * time. */
	for (size_t i = 1; i < symbols->len; i++) {
		if (symbols->at[i].address < symbols->at[i - 1].address) {
			vec_sort(symbols, compare_symbols);
			return;
		}
	}
}

const struct kernel_symbol *kernel_symbols_at(const struct kernel_symbols *symbols,
					      uint64_t address)
{
	const size_t after = count_up_to(symbols->at, symbols->len, address, address);

	if (!after || address - symbols->at[after - 1].address >= LARGEST_FUNCTION)
		return NULL;
	return &symbols->at[after - 1];
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	vec_free(symbols);
	bytes_free(&symbols->text);
}
