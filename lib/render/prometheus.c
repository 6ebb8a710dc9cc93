#include "render/prometheus.h"

#include "base/text.h"

static char *format_label(const struct prometheus_label *label)
{
	scoped(freep) char *text = text_utf8(label->value);
	scoped(strings_free) struct strings lines = {0};

	/* The format has an escape for a line end, but none for any other control character. */
	for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));)
		vec_push(&lines, text_safe(line));

	scoped(freep) char *value = strings_join(&lines, "\n");
	scoped(freep) char *escaped = xcalloc(strlen(value) + 1, 2);
	char *to = escaped;

	for (const char *at = value; *at; at++) {
		if (strchr("\\\"\n", *at))
			*to++ = '\\';
		*to++ = (char)(*at == '\n' ? 'n' : *at);
	}
	return xasprintf("%s=\"%s\"", label->name, escaped);
}

void prometheus_sample(struct prometheus_family *family, const struct prometheus_label *labels,
		       size_t count, double value)
{
	scoped(strings_free) struct strings pairs = {0};
	const size_t earlier = family->seen.keys.len;

	for (size_t i = 0; i < count; i++) {
		if (labels[i].value && *labels[i].value)
			vec_push(&pairs, format_label(&labels[i]));
	}

	scoped(freep) char *text = strings_join(&pairs, ",");

	if (intern_add_text(&family->seen, text) != earlier)
		return;
	if (!earlier)
		fprintf(family->out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
			family->name, family->type);
	fprintf(family->out, "%s%s%s%s %.17g\n", family->name, *text ? "{" : "", text,
		*text ? "}" : "", value);
}

void prometheus_family_free(struct prometheus_family *family)
{
	intern_free(&family->seen);
}
