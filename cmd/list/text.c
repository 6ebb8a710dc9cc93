#include "cmd/list/show.h"

#include "arch/models.h"
#include "base/text.h"
#include "render/table.h"

#include <inttypes.h>

enum {
	INDENT = 2,
	GRID_COLUMNS = 8,
	GRID_CODES = 256
};

static void show_heading(const struct section *section, FILE *out)
{
	static const char *const titles[] = {
		[SECTION_HARDWARE] = "hardware: generic events, of which each core PMU has some",
		[SECTION_SOFTWARE] = "software: events that the kernel counts on any machine",
		[SECTION_VENDOR] = "vendor: the processor's own names",
	};
	const struct pmu *pmu = section->pmu;

	if (!pmu) {
		terminal_line(out, STYLE_BOLD, "%s", titles[section->kind]);
		return;
	}

	scoped(freep) char *cpus = cpuset_format(&pmu->cpus);
	const char *lead = pmu->kind == PMU_UNCORE ? ", owner CPUs " : ", CPUs ";
	const bool special = pmu->kind == PMU_CORE || pmu->kind == PMU_UNCORE;

	terminal_line(out, STYLE_BOLD, "%s: %s%sPMU, type %" PRIu32 "%s%s%s", pmu->name,
		      special ? pmu_kind_name(pmu->kind) : "", special ? " " : "", pmu->type,
		      pmu->has_cpus ? lead : "", pmu->has_cpus && !*cpus ? "none" : cpus,
		      pmu->spec ? " (built-in model)" : "");
}

static void show_formats(const struct pmu *pmu, FILE *out)
{
	scoped(strings_free) struct strings formats = {0};

	vec_each(format, &pmu->formats)
		strings_add(&formats, "%s=%s%s", format->name, format->text,
			    format->mask ? "" : " (malformed)");

	scoped(freep) char *joined = strings_join(&formats, "  ");

	if (formats.len)
		terminal_paragraph(out, "  formats: ", "%s", joined);
	if (pmu->kind == PMU_SOFTWARE)
		terminal_paragraph(out, "  ", "its events have generic names, listed below");
	if (pmu->kind == PMU_BREAKPOINT)
		terminal_paragraph(
			out, "  ",
			"mem:ADDRESS[/LENGTH][:rwx] and percpu:SYMBOL[+OFFSET][/LENGTH][:rw]");
}

static char *encoding_of(const struct entry *entry)
{
	scoped(strings_free) struct strings words = {0};

	if (entry->problem)
		return xstrdup("-");
	if (entry->unencoded)
		return xstrdup(entry->vendor.terms);
	strings_add(&words, "0x%" PRIx64, entry->config[0]);
	for (size_t word = 1; word < CONFIG_WORDS; word++) {
		if (entry->config[word])
			strings_add(&words, "%s=0x%" PRIx64, config_names[word],
				    entry->config[word]);
	}
	return strings_join(&words, ",");
}

static void add_vendor_notes(const struct vendor_event *vendor, bool verbose, struct strings *notes)
{
	if (vendor->deprecated)
		strings_add(notes, "deprecated");
	if (vendor->caution)
		strings_add(notes, "%s", vendor->caution);
	if (!verbose)
		return;
	if (vendor->counters)
		strings_add(notes, "counters: %s", vendor->counters);
	if (vendor->precise)
		strings_add(notes, "%s be precise",
			    text_equal(vendor->precise, "2") ? "must" : "can");
	if (vendor->scale_unit)
		strings_add(notes, "each is %s", vendor->scale_unit);
	if (vendor->errata)
		strings_add(notes, "errata: %s", vendor->errata);
}

/* Some of the tables' descriptions are several lines, and most end in a full stop. */
static char *one_line(const char *text)
{
	char *line = xstrdup(text);
	size_t len = strlen(line);

	for (char *at = line; (at = strpbrk(at, "\t\r\n"));)
		*at = ' ';
	while (len && strchr(". ", line[len - 1]))
		line[--len] = '\0';
	return line;
}

static char *notes_of(const struct entry *entry, bool verbose)
{
	scoped(strings_free) struct strings notes = {0};
	const struct pmu_event *source = entry->source;

	if (entry->problem)
		return xstrdup(entry->problem);
	if (entry->uncountable)
		strings_add(&notes, "not supported by this core");
	if (entry->description)
		vec_push(&notes, one_line(entry->description));
	if (entry->vendor.description && verbose)
		vec_push(&notes, one_line(entry->vendor.description));
	add_vendor_notes(&entry->vendor, verbose, &notes);
	if (entry->alias)
		strings_add(&notes, "also %s", entry->alias);
	vec_each(name, &entry->parameters)
		strings_add(&notes, "needs %s=", *name);
	if (source && source->scale != 1)
		strings_add(&notes, "scale %g", source->scale);
	if (source && source->snapshot)
		strings_add(&notes, "a level, not a count");
	if (source && source->per_pkg)
		strings_add(&notes, "per package");
	return strings_join(&notes, "; ");
}

static void show_events(const struct section *section, FILE *out)
{
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "EVENT", 0);
	table_column(table, "CONFIG", COLUMN_WRAP);
	table_column(table, "TERMS", COLUMN_WRAP | COLUMN_OPTIONAL);
	table_column(table, "UNIT", COLUMN_OPTIONAL);
	table_column(table, section->pmu ? "NOTES" : "DESCRIPTION", COLUMN_WRAP | COLUMN_OPTIONAL);
	vec_each(entry, section) {
		scoped(freep) char *encoding = encoding_of(entry);
		scoped(freep) char *notes = notes_of(entry, false);
		const struct pmu_event *source = entry->source;

		table_row(table);
		table_cell(table, "%s", entry->name);
		table_cell(table, "%s", encoding);
		table_cell(table, "%s", source ? source->terms : "");
		table_cell(table, "%s", source && source->unit ? source->unit : "");
		table_cell(table, "%s", notes);
		table_style(table, entry->problem       ? STYLE_RED
				   : entry->uncountable ? STYLE_DIM
							: STYLE_PLAIN);
	}
	table_print(table, out, INDENT);
}

/* Vendors' names and descriptions are both too long to stand side by side. */
static void show_vendor_events(const struct section *section, bool verbose, FILE *out)
{
	const char *topic = "";

	vec_each(entry, section) {
		scoped(freep) char *encoding = encoding_of(entry);
		scoped(freep) char *notes = notes_of(entry, verbose);
		const struct vendor_event *vendor = &entry->vendor;
		const bool has_unit = vendor->pmu && !strchr(entry->spelling, '/');
		const bool has_terms = verbose && vendor->terms && !entry->unencoded;

		if (!text_equal(vendor->topic ?: "", topic)) {
			topic = vendor->topic;
			fputc('\n', out);
			terminal_line(out, STYLE_BOLD, "  %s:", topic);
		}
		terminal_paragraph(out, "    ", "%s  %s%s%s%s%s", entry->spelling, encoding,
				   has_terms ? "  " : "", has_terms ? vendor->terms : "",
				   has_unit ? "  on " : "", has_unit ? vendor->pmu : "");
		if (*notes)
			terminal_paragraph(out, "        ", "%s", notes);
	}
}

/* Fills names[column] for one code, and tells whether it has any. */
static bool grid_line(const struct section *section, unsigned int wanted,
		      const char *names[GRID_COLUMNS])
{
	bool any = false;

	vec_each(entry, section) {
		unsigned int column = 0;
		unsigned int code = 0;

		if (!entry->problem &&
		    model_grid_cell(section->pmu, entry->config[0], &column, &code) &&
		    code == wanted) {
			names[column] = entry->name;
			any = true;
		}
	}
	return any;
}

/* The hardware's columns run down the page, since eight names do not fit across it. */
static void show_grid(const struct section *section, FILE *out)
{
	scoped(table_freep) struct table *table = table_new();
	const char *names[GRID_CODES][GRID_COLUMNS] = {0};
	size_t codes = 0;

	if (!model_grid_cell(section->pmu, 0, &(unsigned int){0}, &(unsigned int){0}))
		return;
	table_column(table, "", 0);
	for (unsigned int code = 0; code < GRID_CODES; code++) {
		scoped(freep) char *title = xasprintf("CODE 0x%02x", code);

		if (grid_line(section, code, names[codes])) {
			table_column(table, title, 0);
			codes++;
		}
	}
	if (!codes)
		return;
	for (size_t column = 0; column < GRID_COLUMNS; column++) {
		table_row(table);
		table_cell(table, "column %zu", column);
		for (size_t i = 0; i < codes; i++)
			table_cell(table, "%s", names[i][column] ?: "-");
	}
	fputc('\n', out);
	terminal_paragraph(
		out, "  ",
		"A column counts one event at a time, so the events on a line below exclude "
		"each other. cycles has a counter of its own.");
	fputc('\n', out);
	table_print(table, out, INDENT);
}

void show_listing_text(const struct listing *listing, struct list_style style, FILE *out)
{
	vec_each(section, listing) {
		if (section != listing->at)
			fputc('\n', out);
		show_heading(section, out);
		if (section->note)
			terminal_paragraph(out, "  note: ", "%s", section->note);
		if (section->pmu)
			show_formats(section->pmu, out);
		if (style.brief && section->pmu && section->pmu->kind == PMU_TRACEPOINT)
			terminal_paragraph(
				out, "  ",
				"SUBSYSTEM:NAME, as 'pmutool list tracepoint' shows them");
		if (section->kind == SECTION_VENDOR)
			show_vendor_events(section, style.verbose, out);
		else
			show_events(section, out);
		if (section->pmu)
			show_grid(section, out);
	}
}
