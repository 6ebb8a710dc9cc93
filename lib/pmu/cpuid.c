#include "pmu/cpuid.h"

#include "base/number.h"
#include "base/pattern.h"
#include "base/sysroot.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>

enum {
	CPUINFO_LINES_MAX = 64 * CPUSET_MAX,
	MIDR_VERSION = 0xf0000f, /* variant, then revision */
	MIDR_ID_LEN = 18,
};

enum cpuinfo_key {
	PROCESSOR,
	X86_VENDOR,
	X86_FAMILY,
	X86_MODEL,
	X86_STEPPING,
	POWER_REVISION,
	ARM_IMPLEMENTER,
	ARM_VARIANT,
	ARM_PART,
	ARM_REVISION,
	CPUINFO_KEYS
};

static const char *const keys[CPUINFO_KEYS] = {
	"processor", "vendor_id",       "cpu family",  "model",    "stepping",
	"revision",  "CPU implementer", "CPU variant", "CPU part", "CPU revision",
};

/* What /proc/cpuinfo says of one processor. */
struct cpuinfo {
	char values[CPUINFO_KEYS][64];
};

static uint64_t number_of(const struct cpuinfo *info, enum cpuinfo_key key)
{
	uint64_t value = 0;

	return number_parse(info->values[key], &value) ? value : 0;
}

static char *spell(const struct cpuinfo *info)
{
	const char *pvr = strstr(info->values[POWER_REVISION], "(pvr ");
	uint64_t version = 0;
	uint64_t revision = 0;

	if (*info->values[X86_VENDOR] && *info->values[X86_FAMILY])
		return xasprintf("%s-%" PRIu64 "-%" PRIX64 "-%" PRIX64, info->values[X86_VENDOR],
				 number_of(info, X86_FAMILY), number_of(info, X86_MODEL),
				 number_of(info, X86_STEPPING));
	if (*info->values[ARM_IMPLEMENTER])
		return xasprintf("0x%016" PRIx64, number_of(info, ARM_IMPLEMENTER) << 24 |
							  number_of(info, ARM_VARIANT) << 20 |
							  0xf << 16 |
							  number_of(info, ARM_PART) << 4 |
							  number_of(info, ARM_REVISION));
	if (!pvr)
		return NULL;
	pvr += strlen("(pvr ");
	if (!number_scan(&pvr, 16, &version) || *pvr++ != ' ' || !number_scan(&pvr, 16, &revision))
		return NULL;
	return xasprintf("0x%08" PRIx32, (uint32_t)(version << 16 | revision));
}

static void read_line(const char *line, struct cpuinfo *info)
{
	for (size_t key = 0; key < CPUINFO_KEYS; key++) {
		const char *rest = text_after(line, keys[key]);

		rest = rest ? text_after(rest + strspn(rest, " \t"), ": ") : NULL;
		if (rest)
			snprintf(info->values[key], sizeof(info->values[key]), "%.*s",
				 (int)strcspn(rest, "\r\n"), rest);
	}
}

/* It stops at the processor that it wants, since the kernel makes the file up as it is read. */
char *cpuid_read(int cpu)
{
	scoped(freep) char *path = sysroot_path("/proc/cpuinfo");
	scoped(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	scoped(fclosep) FILE *file = fd < 0 ? NULL : mem_check(fdopen(fd, "r"));
	struct cpuinfo info = {0};
	char line[4096];

	fd = -1;
	for (size_t i = 0; file && i < CPUINFO_LINES_MAX; i++) {
		const bool more = fgets(line, sizeof(line), file);

		if (more && !strchr("\r\n", *line)) {
			read_line(line, &info);
			continue;
		}
		if (cpu < 0 || number_of(&info, PROCESSOR) == (uint64_t)cpu)
			return spell(&info);
		if (!more)
			break;
		info = (struct cpuinfo){0};
	}
	return NULL;
}

const char *cpuid_arch(const char *cpuid)
{
	if (!text_after(cpuid, "0x"))
		return "x86";
	return strlen(cpuid) == MIDR_ID_LEN ? "arm64" : "powerpc";
}

static size_t occurrences(const char *text, const char *set)
{
	size_t count = 0;

	for (; (text = strpbrk(text, set)); text++)
		count++;
	return count;
}

bool cpuid_regex_matches(const char *pattern, const char *text)
{
	regmatch_t match;
	regex_t regex;

	/* Compiling is slow, and most of a map's lines differ from an id in their plain start. */
	const size_t plain = strcspn(pattern, "([.^$|{+*?\\");

	if ((strchr("([", pattern[plain]) && !strchr(pattern, '|') &&
	     strncmp(pattern, text, plain) != 0) ||
	    error_discard(pattern_compile(&regex, pattern, 0)))
		return false;

	const bool found = regexec(&regex, text, 1, &match, 0) == 0;

	regfree(&regex);
	return found && match.rm_so == 0 && !text[match.rm_eo];
}

struct error *cpuid_check_regex(const char *pattern)
{
	regex_t regex;

	TRY(pattern_compile(&regex, pattern, 0));
	regfree(&regex);
	return NULL;
}

struct error *cpuid_check_pattern(const char *arch, const char *pattern)
{
	if (!text_equal(arch, "arm64"))
		return cpuid_check_regex(pattern);
	return number_parse(pattern, &(uint64_t){0})
		       ? NULL
		       : error_new(ERROR_INPUT, "'%.60s' is not a MIDR", pattern);
}

bool cpuid_matches(const char *pattern, const char *cpuid)
{
	uint64_t least = 0;
	uint64_t midr = 0;

	if (text_equal(cpuid_arch(cpuid), "arm64"))
		return number_parse(pattern, &least) && number_parse(cpuid, &midr) &&
		       (least | MIDR_VERSION) == (midr | MIDR_VERSION) && midr >= least;

	const char *stepping = strrchr(cpuid, '-');
	scoped(freep) char *model = stepping ? xstrndup(cpuid, (size_t)(stepping - cpuid)) : NULL;

	return (model && cpuid_regex_matches(pattern, model)) ||
	       (occurrences(pattern, "-") >= occurrences(cpuid, "-") &&
		cpuid_regex_matches(pattern, cpuid));
}
