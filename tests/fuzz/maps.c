/* A process's list of mappings in /proc, and what is then found at the edges of each. */
#include "tests/support/fuzz.h"

#include "arch/unwind.h"
#include "process/processes.h"

enum {
	PID = 1
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(procfs_maps_free) struct procfs_maps maps = {
		.text.at = xstrndup((const char *)data, size), .with_data = true};
	struct processes *processes = processes_new(&(struct sample_host){.arch = UNWIND_NATIVE});

	procfs_parse_maps(&maps);
	vec_each(map, &maps) {
		const struct sink_mapping mapping = processes_mapping_of(map);

		processes_change(processes,
				 &(struct sink_change){map->shared || !map->offset ? SINK_MAP_DATA
										   : SINK_MAP,
						       PID, .mapping = &mapping});
	}
	vec_each(map, &maps) {
		const uint64_t edges[] = {map->start - 1, map->start, map->end - 1, map->end};

		for (size_t i = 0; i < ARRAY_LEN(edges); i++) {
			struct process *process = processes_find(processes, PID, PID).process;
			const uint32_t datum = processes_datum(processes, process, edges[i]);

			if (!datum || !processes_datum_at(processes, datum).path ||
			    processes_frame(processes, process, edges[i]) >=
				    processes_frame_count(processes))
				abort();
		}
	}
	processes_free(processes);
	return 0;
}
