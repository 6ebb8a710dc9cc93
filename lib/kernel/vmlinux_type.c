/* From a variable and a path of members to an offset, a size and a kind of value. */
#include "kernel/vmlinux.h"

#include "base/text.h"

#include <dwarf.h>

enum {
	MAX_ANONYMOUS_DEPTH = 16,
	MAX_MEMBERS_VISITED = 1 << 16,
};

static bool is_named(Dwarf_Die *die, const char *name)
{
	const char *own = dwarf_diename(die);

	return own && text_equal(own, name);
}

/* Names repeat among static variables, so the address decides. */
static bool defines(Dwarf_Die *die, const struct kernel_symbol *symbol)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr address;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_tag(die) != DW_TAG_variable || !is_named(die, symbol->name) ||
	    !dwarf_attr(die, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &ops, &count) != 0 || count != 1)
		return false;
	if (ops->atom == DW_OP_addr)
		return ops->number == symbol->address;
	return ops->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, ops, &indexed) == 0 &&
	       dwarf_formaddr(&indexed, &address) == 0 && address == symbol->address;
}

static bool find_variable(Dwarf *dwarf, const struct kernel_symbol *symbol, Dwarf_Die *die)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die top;

	while (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0)
		for (int end = dwarf_child(&top, die); !end; end = dwarf_siblingof(die, die))
			if (defines(die, symbol))
				return true;
	return false;
}

/* The type of a variable or a member, less its typedefs and qualifiers. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       dwarf_peel_type(type, type) == 0;
}

/* 0 where it is absent, as the offset of a union's member is. */
static uint64_t number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

struct member_search {
	const char *name;
	struct strings passed;
	size_t visited;
	Dwarf_Die found;
	uint64_t offset;
};

/* Looks inside anonymous structures and unions too, as C does. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_ANONYMOUS_DEPTH bounds it.
static bool find_member(Dwarf_Die *type, struct member_search *search, unsigned int depth)
{
	Dwarf_Die member, inner;

	for (int end = dwarf_child(type, &member); !end && search->visited++ < MAX_MEMBERS_VISITED;
	     end = dwarf_siblingof(&member, &member)) {
		const char *name = dwarf_diename(&member);

		if (dwarf_tag(&member) != DW_TAG_member)
			continue;
		if (name && !text_equal(name, search->name)) {
			strings_add(&search->passed, "%s", name);
			continue;
		}
		if (name)
			search->found = member;
		else if (depth == MAX_ANONYMOUS_DEPTH || !type_of(&member, &inner) ||
			 !find_member(&inner, search, depth + 1))
			continue;
		search->offset += number_of(&member, DW_AT_data_member_location);
		return true;
	}
	return false;
}

static struct error *explain_no_member(const struct member_search *search)
{
	struct error *error = error_new(ERROR_NOT_FOUND, "there is no member '%s'", search->name);
	scoped(freep) char *names = strings_join(&search->passed, ", ");

	if (search->passed.len)
		return error_hint(error, "the members there are %s", names);
	return error_hint(error, "what comes before it is no structure or union; pointers are not "
				 "followed, and +OFF reaches into an array");
}

/* Moves `die` from a variable or a member to one of its members. */
static struct error *descend(Dwarf_Die *die, const char *name, uint64_t *offset)
{
	struct member_search search = {.name = name};
	Dwarf_Die type;
	const bool found = type_of(die, &type) && find_member(&type, &search, 0);
	struct error *error = found ? NULL : explain_no_member(&search);

	strings_free(&search.passed);
	TRY(error);
	if (dwarf_hasattr(&search.found, DW_AT_bit_size))
		return error_hint(error_new(ERROR_UNSUPPORTED, "'%s' is a bit-field", name),
				  "only whole bytes have an address: name them as +OFF/LEN");
	*die = search.found;
	*offset += search.offset;
	return NULL;
}

static enum value_kind kind_of(Dwarf_Die *type)
{
	if (dwarf_tag(type) == DW_TAG_pointer_type)
		return VALUE_POINTER;
	switch (number_of(type, DW_AT_encoding)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return VALUE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_boolean:
		return VALUE_UNSIGNED;
	default:
		return VALUE_UNKNOWN;
	}
}

struct error *vmlinux_field(struct vmlinux *vmlinux, const struct kernel_symbol *symbol,
			    const char *members, struct vmlinux_field *field)
{
	Dwarf_Die die, type;

	*field = (struct vmlinux_field){.size = symbol->size};
	if (!vmlinux->dwarf)
		vmlinux->dwarf = dwarf_begin_elf(vmlinux->elf, DWARF_C_READ, NULL);
	if (!vmlinux->dwarf || !find_variable(vmlinux->dwarf, symbol, &die)) {
		if (!*members)
			return NULL;
		return error_hint(error_new(ERROR_UNSUPPORTED, "%s has no DWARF for '%s'",
					    vmlinux->path, symbol->name),
				  "use a vmlinux built with CONFIG_DEBUG_INFO, or name the "
				  "member as +OFF/LEN");
	}
	while (*members++ == '.') {
		scoped(freep) char *name = xstrndup(members, strcspn(members, "."));

		TRY(descend(&die, name, &field->offset));
		members += strlen(name);
		field->size = 0;
	}
	if (type_of(&die, &type) && dwarf_aggregate_size(&type, &field->size) == 0)
		field->kind = kind_of(&type);
	return NULL;
}
