#include "count/sheet.h"

#include <string.h>
#include <sys/param.h>

const char *aggregation_name(enum aggregation aggregation)
{
	static const char *const names[] = {
		[AGGREGATE_CPU] = "cpu",   [AGGREGATE_THREAD] = "thread",
		[AGGREGATE_CORE] = "core", [AGGREGATE_CLUSTER] = "cluster",
		[AGGREGATE_DIE] = "die",   [AGGREGATE_SOCKET] = "socket",
		[AGGREGATE_NODE] = "node",
	};

	return names[aggregation];
}

static struct area_key key_of(enum aggregation aggregation, const struct count_place *place)
{
	const struct cpu_place *ids = &place->ids;
	/* As in perf, a machine without dies or nodes has one of each. */
	const int die = MAX(ids->die, 0);

	switch (aggregation) {
	case AGGREGATE_CPU:
		return (struct area_key){{place->cpu}};
	case AGGREGATE_THREAD:
		return (struct area_key){{place->thread->tid}};
	case AGGREGATE_CORE:
		return (struct area_key){{ids->socket, die, ids->core, ids->cluster}};
	case AGGREGATE_CLUSTER:
		return (struct area_key){{ids->socket, die, ids->cluster}};
	case AGGREGATE_DIE:
		return (struct area_key){{ids->socket, die}};
	case AGGREGATE_SOCKET:
		return (struct area_key){{ids->socket}};
	case AGGREGATE_NODE:
		return (struct area_key){{MAX(ids->node, 0)}};
	default:
		return (struct area_key){0};
	}
}

/* Some Arm kernels number the cores from 0 in each cluster, so perf's name may be taken. */
static char *core_name(const struct sheet *sheet, const int *ids)
{
	vec_each(area, &sheet->areas) {
		if (memcmp(area->key.ids, ids, 3 * sizeof(*ids)) == 0)
			return xasprintf("S%d-D%d-CLS%d-C%d", ids[0], ids[1], ids[3], ids[2]);
	}
	return xasprintf("S%d-D%d-C%d", ids[0], ids[1], ids[2]);
}

static char *name_of(const struct sheet *sheet, const struct count_place *place, const int *ids)
{
	switch (sheet->aggregation) {
	case AGGREGATE_CPU:
		return xasprintf("CPU%d", ids[0]);
	case AGGREGATE_THREAD:
		return xasprintf("%s-%d", place->thread->name, ids[0]);
	case AGGREGATE_CORE:
		return core_name(sheet, ids);
	case AGGREGATE_CLUSTER:
		return xasprintf("S%d-D%d-CLS%d", ids[0], ids[1], ids[2]);
	case AGGREGATE_DIE:
		return xasprintf("S%d-D%d", ids[0], ids[1]);
	case AGGREGATE_SOCKET:
		return xasprintf("S%d", ids[0]);
	case AGGREGATE_NODE:
		return xasprintf("N%d", ids[0]);
	default:
		return NULL;
	}
}

struct tally *sheet_tally(struct sheet *sheet, size_t line, const struct count_place *place)
{
	const struct area_key key = key_of(sheet->aggregation, place);
	const uint32_t number = intern_add(&sheet->area_numbers, &key, sizeof(key));

	if (number == sheet->areas.len)
		vec_push(&sheet->areas, {key, name_of(sheet, place, key.ids),
					 xcalloc(sheet->lines.len, sizeof(struct cell))});
	return &sheet->areas.at[number].cells[line].spans[SPAN_INTERVAL];
}

void sheet_end_interval(struct sheet *sheet)
{
	vec_each(area, &sheet->areas) {
		for (size_t i = 0; i < sheet->lines.len; i++) {
			struct tally *spans = area->cells[i].spans;

			if (sheet->lines.at[i].event->snapshot &&
			    spans[SPAN_INTERVAL].sum.running) {
				spans[SPAN_RUN].value = 0;
				spans[SPAN_RUN].sum.raw = 0;
			}
			tally_extend(&spans[SPAN_RUN], &spans[SPAN_INTERVAL]);
			spans[SPAN_INTERVAL] = (struct tally){0};
		}
	}
}

void sheet_end_run(struct sheet *sheet, bool keep)
{
	sheet->runs += keep;
	vec_each(area, &sheet->areas) {
		for (size_t i = 0; i < sheet->lines.len; i++) {
			struct cell *cell = &area->cells[i];
			struct tally *run = &cell->spans[SPAN_RUN];

			if (keep && count_has_value(tally_status(run)))
				spread_add(&cell->spread, run->value);
			if (keep)
				tally_extend(&cell->spans[SPAN_MEAN], run);
			*run = (struct tally){0};
		}
	}
}

void sheet_free(struct sheet *sheet)
{
	vec_each(area, &sheet->areas) {
		free(area->name);
		free(area->cells);
	}
	vec_free(&sheet->areas);
	vec_free(&sheet->lines);
	intern_free(&sheet->area_numbers);
}
