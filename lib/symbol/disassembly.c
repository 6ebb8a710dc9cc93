/* Reads objdump's listing for x86, arm64 and POWER, and finds the loops in it. */
#include "symbol/disassembly.h"

#include "base/number.h"
#include "base/text.h"

#include <fnmatch.h>
#include <sys/param.h>

enum {
	MOST_LOOP_STEPS = 1 << 26, /* a huge function may be left with some loops unmarked */
};

void disassembly_free(struct disassembly *code)
{
	vec_each(instruction, code)
		free(instruction->text);
	vec_free(&code->loops);
	vec_free(code);
}

size_t disassembly_find(const struct disassembly *code, uint64_t address)
{
	const size_t after = count_up_to(code->at, code->len, address, address);

	return after ? after - 1 : INSTRUCTION_NONE;
}

/* With the operands in one column, whichever white space this processor's objdump uses. */
static char *tidy(const char *text, size_t len)
{
	scoped(freep) char *copy = xstrndup(text, len);
	char *out = copy;

	for (const char *at = copy + strspn(copy, " \t"); *at;) {
		const size_t blanks = strspn(at, " \t\r");

		at += blanks;
		if (*at)
			*out++ = (char)(blanks ? ' ' : *at++);
	}
	*out = '\0';

	const size_t word = strcspn(copy, " ");

	return copy[word] ? xasprintf("%-7.*s%s", (int)word, copy, copy + word) : take(copy);
}

static bool is_one_of(const char *word, const char *patterns)
{
	return fnmatch(patterns, word, FNM_EXTMATCH) == 0;
}

static char *mnemonic_of(const char *text)
{
	for (;;) {
		scoped(freep) char *word = xstrndup(text, MIN(strcspn(text, " "), 20));

		text += strlen(word);
		text += strspn(text, " ");
		if (!is_one_of(word, "@(bnd|notrack|rep|repz|[cd]s)"))
			return take(word);
	}
}

/* A target is the last operand, as in "cbnz x0, 7a4 <main+0x10>" or "jne 0x1140". */
static void link_jump(const struct disassembly *code, struct instruction *jump)
{
	char *end = strstr(jump->text, " <") ?: strstr(jump->text, " //") ?: strchr(jump->text, 0);
	const char *operand = end;
	uint64_t address = 0;

	while (operand > jump->text && !strchr(" ,", operand[-1]))
		operand--;
	operand = text_after(operand, "0x") ?: operand;
	if (!number_scan(&operand, 16, &address) || operand != end)
		return;

	const size_t target = disassembly_find(code, address);

	if (target != INSTRUCTION_NONE && code->at[target].address == address) {
		jump->target = target;
		*end = '\0'; /* What follows would only repeat the function's name. */
	}
}

static void classify(const struct disassembly *code, struct instruction *instruction)
{
	scoped(freep) char *word = mnemonic_of(instruction->text);

	instruction->is_call =
		is_one_of(word, "@(call*|bl|bla|bcl|blra*|b*lrl*|b*ctrl*|b??l?([+-]))") ||
		text_after(instruction->text, "blr ");
	instruction->is_system_call = is_one_of(word, "@(syscall|svc|sc|scv)");
	instruction->is_indirect =
		is_one_of(word, "@(br|bctr)") ||
		(text_after(word, "jmp") && fnmatch("* [*]*", instruction->text, 0) == 0);
	instruction->falls_through =
		!is_one_of(word, "@(jmp?(q)|ret*|ud2|b|br|brk|blr|bctr|trap)") ||
		/* POWER's blr returns, and arm64's calls a register. */
		text_after(instruction->text, "blr ");
	if (!instruction->is_indirect && is_one_of(word, "@(j*|loop*|b*|[ct]b?(n)z)") &&
	    !is_one_of(word, "@(bl|bla|bcl)"))
		link_jump(code, instruction);
}

/*
 * Compilers also jump back to share code, such as a function's exit. It is a loop only if the way
 * leads from the target to the jump again.
 */
static bool closes_loop(const struct disassembly *code, size_t jump)
{
	const size_t first = code->at[jump].target;
	scoped(freep) bool *seen = xcalloc(jump - first + 1, sizeof(*seen));
	scoped(indexes_free) struct indexes pending = {0};

	vec_push(&pending, first);
	while (pending.len) {
		const size_t at = pending.at[--pending.len];

		if (at < first || at > jump || seen[at - first])
			continue;
		if (at == jump || code->at[at].is_indirect)
			return true;
		seen[at - first] = true;
		vec_push(&pending, code->at[at].target);
		if (code->at[at].falls_through)
			vec_push(&pending, at + 1);
	}
	return false;
}

static int compare_loops(const void *a, const void *b)
{
	return COMPARE(((const struct disassembly_loop *)a)->first,
		       ((const struct disassembly_loop *)b)->first);
}

/*
 * A jump back to the start of an earlier loop, or into it, comes from a part of that loop which the
 * compiler put further on. That loop then grows, and is the last to end so far.
 */
static void add_loop(struct disassembly *code, struct disassembly_loop loop)
{
	size_t kept = 0;

	vec_each(earlier, &code->loops) {
		if (earlier->first <= loop.first && earlier->last >= loop.first)
			loop.first = earlier->first;
	}
	vec_each(earlier, &code->loops) {
		if (earlier->first != loop.first)
			code->loops.at[kept++] = *earlier;
	}
	code->loops.len = kept;
	vec_push(&code->loops, loop);
}

void disassembly_parse(const char *listing, struct disassembly *code)
{
	size_t steps = 0;

	for (const char *line = listing; *line; line += *line == '\n') {
		const char *at = line + strspn(line, " ");
		uint64_t address = 0;

		line = strchrnul(line, '\n');
		if (number_scan(&at, 16, &address) && text_after(at, ":\t") &&
		    (!code->len || address > code->at[code->len - 1].address))
			vec_push(code, {address, tidy(at + 1, (size_t)(line - at - 1)),
					.target = INSTRUCTION_NONE, .falls_through = true});
	}
	vec_each(instruction, code)
		classify(code, instruction);
	for (size_t i = 0; i < code->len && steps < MOST_LOOP_STEPS; i++) {
		if (code->at[i].target > i)
			continue;
		steps += i - code->at[i].target + code->loops.len;
		if (closes_loop(code, i))
			add_loop(code, (struct disassembly_loop){code->at[i].target, i});
	}
	vec_sort(&code->loops, compare_loops);
}
