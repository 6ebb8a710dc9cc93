/* What the fields of a table's entry mean to perf. */
#include "pmu/vendor_json.h"

#include "base/json_c.h"
#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>

struct vendor_word {
	const char *from, *to;
};

/* Fields that become a term of the PMU's format. Of the first three, one is the event's code. */
static const struct vendor_word term_fields[] = {
	{"ConfigCode", "config"},
	{"EventidCode", "eventid"},
	{"EventCode", "event"},
	{"UMask", "umask"},
	{"AnyThread", "any"},
	{"CounterMask", "cmask"},
	{"EdgeDetect", "edge"},
	{"Invert", "inv"},
	{"Equal", "eq"},
	{"PortMask", "ch_mask"},
	{"FCMask", "fc_mask"},
	{"NodeType", "type"},
	{"RdWrMask", "rdwrmask"},
	{"EnAllCores", "enallcores"},
	{"EnAllSlices", "enallslices"},
	{"SliceId", "sliceid"},
	{"ThreadMask", "threadmask"},
	{0},
};

enum {
	CODE_FIELDS = 3
};

/* Other fields that may hold a number. Any not named here could be part of the encoding. */
static const char other_fields[] =
	" CollectPEBSRecord Compat Counter CounterHTOff Data_LA Deprecated Errata EventName "
	"Experimental ExtSel L1_Hit_Indication MSRIndex MSRValue MetricExpr Offcore PDISTCounter "
	"PEBS PEBScounters PerPkg Precise RetirementLatencyMax RetirementLatencyMean "
	"RetirementLatencyMin SampleAfterValue ScaleUnit Speculative TakenAlone BriefDescription "
	"PublicDescription ";

/* Any other Unit is "uncore_" and itself in lower case. */
static const struct vendor_word units[] = {
	{"CBO", "uncore_cbox"},   {"SBO", "uncore_sbox"},   {"QPI LL", "uncore_qpi"},
	{"UPI LL", "uncore_upi"}, {"iMPH-U", "uncore_arb"}, {"L3PMC", "amd_l3"},
	{"DFPMC", "amd_df"},      {"UMCPMC", "amd_umc"},    {0},
};

/* Intel publishes stand-in codes for its fixed counters' events, and Linux wants the real ones. */
static const struct vendor_word fixed_events[] = {
	{"inst_retired.any", "event=0xc0"},
	{"inst_retired.any_p", "event=0xc0"},
	{"cpu_clk_unhalted.core", "event=0x3c"},
	{"cpu_clk_unhalted.thread", "event=0x3c"},
	{"cpu_clk_unhalted.thread_any", "event=0x3c,any=0x1"},
	{"cpu_clk_unhalted.ref", "event=0x0,umask=0x3"},
	{0},
};

static const char *translate(const struct vendor_word *words, const char *from)
{
	while (words->from && !text_equal_fold(words->from, from))
		words++;
	return words->to;
}

static char *pmu_of(const struct vendor_file *file, json_object *entry)
{
	const char *unit = vendor_json_text(entry, "Unit");

	if (!unit || text_equal(unit, "cpu"))
		return NULL;

	scoped(freep) char *folded = text_fold(unit);
	const char *known = translate(units, unit);

	if (known)
		return xstrdup(known);
	/* Only Intel's uncore PMUs have the prefix in sysfs. */
	if (text_after(folded, "cpu_") || text_after(folded, "uncore_") ||
	    !text_after(file->folder, "x86/"))
		return take(folded);
	return xasprintf("uncore_%s", folded);
}

/* Of a list such as "0xB7, 0xBB", the first. A missing field is 0. */
static struct error *number_in(json_object *entry, const char *key, uint64_t *value)
{
	json_object *field = json_object_object_get(entry, key);
	const char *text = field ? mem_check((char *)json_object_get_string(field)) : "";
	const char *rest = text + strspn(text, " ");

	*value = 0;
	if (!*rest || (number_scan(&rest, 0, value) && strchr(",", rest[strspn(rest, " ")])))
		return NULL;
	return error_new(ERROR_INPUT, "%s is '%.40s', not a 64-bit number", key, text);
}

static struct error *add_register(json_object *entry, struct strings *terms)
{
	uint64_t index = 0;
	uint64_t value = 0;

	TRY(number_in(entry, "MSRIndex", &index));
	TRY(number_in(entry, "MSRValue", &value));

	const bool offcore = index == 0x1a6 || index == 0x1a7 || (index >= 0x3e0 && index <= 0x3e3);
	const char *term = offcore          ? "offcore_rsp"
			   : index == 0x3f6 ? "ldlat"
			   : index == 0x3f7 ? "frontend"
					    : NULL;

	if (term)
		strings_add(terms, "%s=0x%" PRIx64, term, value);
	else if (index)
		return error_new(ERROR_UNSUPPORTED,
				 "MSRIndex 0x%" PRIx64 " is a register that pmutool does not know",
				 index);
	return NULL;
}

static struct error *encode(json_object *entry, struct strings *terms)
{
	uint64_t extension = 0;
	size_t code = 0;

	while (code < CODE_FIELDS - 1 && !json_object_object_get(entry, term_fields[code].from))
		code++;
	/* Intel leaves out a code of 0, but then names a counter, a unit or a mask. */
	if (!json_object_object_get(entry, term_fields[code].from) &&
	    !vendor_json_text(entry, "Unit") && !vendor_json_text(entry, "UMask") &&
	    !vendor_json_text(entry, "Counter"))
		return error_new(ERROR_INPUT, "it has no EventCode");
	TRY(number_in(entry, "ExtSel", &extension));
	for (size_t i = code; term_fields[i].from; i = i == code ? CODE_FIELDS : i + 1) {
		uint64_t value = 0;

		TRY(number_in(entry, term_fields[i].from, &value));
		if (value || i == code)
			strings_add(terms, "%s=0x%" PRIx64, term_fields[i].to,
				    i == code ? value | extension << 8 : value);
	}
	if (vendor_json_text(entry, "Filter"))
		strings_add(terms, "%s", vendor_json_text(entry, "Filter"));
	return add_register(entry, terms);
}

/* A newer kernel's table may have a field for bits that were not there before. */
static char *caution_of(json_object *entry)
{
	json_object_object_foreach(entry, key, unused)
	{
		scoped(freep) char *word = xasprintf(" %s ", key);
		uint64_t value = 0;

		(void)unused;
		if (!translate(term_fields, key) && !strstr(other_fields, word) &&
		    number_parse(vendor_json_text(entry, key) ?: "", &value) && value)
			return xasprintf("its field %.40s is unknown to this pmutool, and is left "
					 "out of the encoding",
					 key);
	}
	return NULL;
}

static const char *flag(json_object *entry, const char *key)
{
	const char *text = vendor_json_text(entry, key);

	return text && !text_equal(text, "0") ? text : NULL;
}

/* "uncore-cache.json" is about "uncore cache". */
static char *topic_of(const char *path)
{
	const char *name = basename(path);
	char *topic = xstrndup(name, strcspn(name, "."));

	for (char *at = topic; (at = strpbrk(at, "-_"));)
		*at = ' ';
	return topic;
}

void vendor_json_add_event(const struct vendor_file *file, json_object *entry)
{
	const char *name = vendor_json_text(entry, "EventName");
	const char *brief = vendor_json_text(entry, "BriefDescription");
	const char *description = vendor_json_text(entry, "PublicDescription");
	scoped(strings_free) struct strings terms = {0};
	scoped(error_freep) struct error *error = encode(entry, &terms);
	scoped(freep) char *joined = strings_join(&terms, ",");
	scoped(freep) char *pmu = pmu_of(file, entry);
	scoped(freep) char *topic = topic_of(file->path);
	scoped(freep) char *caution = caution_of(entry);
	const struct vendor_event event = {
		.folder = file->folder,
		.name = name,
		.file = file->path,
		.pmu = pmu,
		.compat = vendor_json_text(entry, "Compat"),
		.terms = error ? NULL : translate(fixed_events, name) ?: joined,
		.scale_unit = vendor_json_text(entry, "ScaleUnit"),
		.per_pkg = flag(entry, "PerPkg"),
		.deprecated = flag(entry, "Deprecated"),
		.counters = vendor_json_text(entry, "Counter"),
		.precise = flag(entry, "PEBS"),
		.latency = vendor_json_text(entry, "RetirementLatencyMean"),
		.topic = topic,
		.brief = brief ?: description,
		.description = brief && description && !text_equal(brief, description) ? description
										       : NULL,
		.errata = vendor_json_text(entry, "Errata"),
		.caution = caution,
		.problem = error ? error->message : NULL,
	};

	vendor_builder_add(file->builder, VENDOR_EVENT, &event);
}

void vendor_json_add_metric(const struct vendor_file *file, json_object *entry)
{
	scoped(freep) char *pmu = pmu_of(file, entry);
	const char *formula = vendor_json_text(entry, "MetricExpr");
	const struct vendor_metric metric = {
		.folder = file->folder,
		.name = vendor_json_text(entry, "MetricName"),
		.file = file->path,
		.pmu = pmu,
		.compat = vendor_json_text(entry, "Compat"),
		.formula = formula,
		.groups = vendor_json_text(entry, "MetricGroup"),
		.scale_unit = vendor_json_text(entry, "ScaleUnit"),
		.threshold = vendor_json_text(entry, "MetricThreshold"),
		.no_group = vendor_json_text(entry, "MetricgroupNoGroup"),
		.brief = vendor_json_text(entry, "BriefDescription"),
		.description = vendor_json_text(entry, "PublicDescription"),
		.problem = formula ? NULL : "it has no MetricExpr",
	};

	vendor_builder_add(file->builder, VENDOR_METRIC, &metric);
}
