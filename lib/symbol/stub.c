#include "symbol/stub.h"

#include "base/text.h"

enum {
	LONGEST_STUB = 8 /* instructions */
};

struct stub_step {
	uint32_t value, mask;
	bool optional;
};

static const struct stub_shape {
	uint16_t machine;
	struct stub_step steps[LONGEST_STUB + 1];
} shapes[] = {
	{EM_PPC64,
	 {{0xf8410018, 0xffffffff, true},    /* std r2,24(r1) */
	  {0x3d820000, 0xffff0000, true},    /* addis r12,r2,N */
	  {0xe9800000, 0xfff10003, false},   /* ld r12,N(r2 or r12) */
	  {0x7d8903a6, 0xffffffff, false},   /* mtctr r12 */
	  {0x4e800420, 0xffffffff, false}}}, /* bctr */
	{EM_PPC64,
	 {{0xf8410018, 0xffffffff, true},
	  {0x60000000, 0xffffffff, true},  /* nop */
	  {0x04100000, 0xfffc0000, false}, /* pld r12,N */
	  {0xe5800000, 0xffff0000, false},
	  {0x7d8903a6, 0xffffffff, false},
	  {0x4e800420, 0xffffffff, false}}},
	{EM_PPC64,
	 {{0x7d8802a6, 0xffffffff, false}, /* mflr r12 */
	  {0x429f0005, 0xffffffff, false}, /* bcl to the next */
	  {0x7d6802a6, 0xffffffff, false}, /* mflr r11 */
	  {0x7d8803a6, 0xffffffff, false}, /* mtlr r12 */
	  {0x3d8b0000, 0xffff0000, true},  /* addis r12,r11,N */
	  {0xe9800000, 0xfff00003, false},
	  {0x7d8903a6, 0xffffffff, false},
	  {0x4e800420, 0xffffffff, false}}},
	{EM_AARCH64,
	 {{0x90000010, 0x9f00001f, false},   /* adrp x16,N */
	  {0x91000210, 0xffc003ff, false},   /* add x16,x16,N */
	  {0xd61f0200, 0xffffffff, false}}}, /* br x16 */
};

/* GNU ld starts those of POWER with the number of their group. The other prefixes are lld's. */
bool stub_is_symbol(const char *name)
{
	static const char *const prefixes[] = {"__glink_PLTresolve",    "__plt_",
					       "__long_branch_",        "__toc_save_",
					       "__gep_setup_",          "__AArch64ADRPThunk_",
					       "__AArch64AbsLongThunk_"};
	const size_t digits = strspn(name, "0123456789abcdef");

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
		if (text_after(name, prefixes[i]))
			return true;
	}
	if (digits == 8)
		return text_after(name + digits, ".plt_") ||
		       text_after(name + digits, ".long_branch");
	return text_after(name, "__") && text_ends_with(name, "_veneer");
}

/* How many of the instructions are a stub of that shape, or 0. */
static size_t match(const struct stub_shape *shape, const uint32_t *code)
{
	size_t count = 0;

	for (const struct stub_step *step = shape->steps; step->mask; step++) {
		if ((code[count] & step->mask) == step->value)
			count++;
		else if (!step->optional)
			return 0;
	}
	return count;
}

bool stub_find(const struct module *module, uint64_t address, uint64_t *start)
{
	uint32_t code[2 * LONGEST_STUB] = {0};
	const size_t own = LONGEST_STUB - 1;
	const uint64_t first = (address / sizeof(*code) - own) * sizeof(*code);
	GElf_Ehdr header;

	if (!gelf_getehdr(module->elf, &header) || header.e_machine == EM_X86_64 ||
	    !module_read(module, first, code, sizeof(code)))
		return false;
	for (size_t at = 0; at <= own; at++) {
		*start = first + at * sizeof(*code);
		for (size_t i = 0; i < ARRAY_LEN(shapes); i++) {
			if (shapes[i].machine == header.e_machine &&
			    at + match(&shapes[i], code + at) > own)
				return true;
		}
	}
	return false;
}
