/*
 * ring-cost reader|flat|stacks CPUS RECORDS: a simulated machine on which each CPU runs a thread of
 * its own, and is sampled at the default rate. The records are copies of real ones, which the
 * kernel took of this program. With "reader" they are only ordered and decoded, and make no
 * profile.
 *
 * It prints the nanoseconds for a record, their percentage of one CPU, and how full a ring would
 * get, in percent.
 */
#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "sample/sampler.h"
#include "tests/support/kernel_rings.h"
#include "tests/support/random.h"

#include <regex.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
	/* As in the perf back end. */
	RING_BYTES = 512 << 10,
	STACK_RING_BYTES = 4 << 20, /* for up to 32 CPUs */
	STACK_BYTES = 32768,
	DRAIN_NS = 20 * 1000 * 1000,

	ORIGINALS = 2000,
	TASK_WORD = 2,
	TIME_WORD = 3,
};

struct originals {
	VEC(struct bytes);
};

static int compare_texts(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* Some hundreds of addresses in the C library, under stacks of many shapes. */
static void work(void)
{
	char texts[50][32];
	regex_t pattern;

	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		snprintf(texts[i], sizeof(texts[i]), "%g", (double)random() / 7);
	qsort(texts, ARRAY_LEN(texts), sizeof(*texts), compare_texts);
	if (regcomp(&pattern, "^([0-9]+)\\.([0-9]*)(e[+-][0-9]+)?$", REG_EXTENDED) ||
	    regexec(&pattern, "1.5e+08", 0, NULL, 0))
		abort();
	regfree(&pattern);
}

static bool sample_self(uint64_t fields, struct originals *originals)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 100000,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | fields,
		.exclude_kernel = 1,
		.sample_regs_user = fields ? UNWIND_NATIVE->perf_mask : 0,
		.sample_stack_user = fields ? STACK_BYTES : 0};
	const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	const size_t page_size = (size_t)getpagesize();
	struct perf_event_mmap_page *page =
		mmap(NULL, page_size + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return false;
	for (const char *ring = (char *)page + page_size; originals->len < ORIGINALS;) {
		const uint64_t tail = page->data_tail;

		while (__atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) == tail)
			work();

		const struct perf_event_header *header = (const void *)(ring + tail % RING_BYTES);

		if (header->type == PERF_RECORD_SAMPLE &&
		    tail % RING_BYTES + header->size <= RING_BYTES)
			vec_push(originals, {memcpy(xcalloc(header->size, 1), header, header->size),
					     header->size});
		__atomic_store_n(&page->data_tail, tail + header->size, __ATOMIC_RELEASE);
	}
	munmap(page, page_size + RING_BYTES);
	close(fd);
	return true;
}

/* The kernel does not write the unused part of a stack copy either. */
static void put_copy(struct kernel_rings *machine, size_t cpu, const struct bytes *original,
		     uint64_t time_ns)
{
	const uint64_t *words = (const void *)original->at;
	const size_t count = original->len / sizeof(*words);
	const size_t unused =
		original->len > STACK_BYTES ? (STACK_BYTES - words[count - 1]) / sizeof(*words) : 0;
	__u64 *head = &machine->pages[cpu].data_head;

	for (size_t i = 0; i < count - unused - 1; i++)
		*kernel_rings_word(machine, cpu, *head + 8 * i) = words[i];
	*kernel_rings_word(machine, cpu, *head + 8 * (count - 1)) = words[count - 1];
	*kernel_rings_word(machine, cpu, *head + 8 * (size_t)TASK_WORD) += (uint64_t)cpu << 32;
	*kernel_rings_word(machine, cpu, *head + 8 * (size_t)TIME_WORD) = time_ns;
	*head += original->len;
}

static bool holds_all(struct collector *collector, uint64_t written)
{
	scoped(profile_freep) struct profile *profile = feed_snapshot(collector);

	return profile->totals[0] == written &&
	       samples_in(profile, "libc.so.6", COLUMN_SAMPLES) > written / 2;
}

static uint64_t counted;

static void pass_over(struct sink *sink, const struct sink_change *change)
{
	(void)sink;
	(void)change;
}

static void count(struct sink *sink, const struct sink_sample *sample)
{
	(void)sink;
	(void)sample;
	counted++;
}

int main(int argc, char **argv)
{
	struct originals originals = {0};
	struct random random = random_seeded(1);
	uint64_t cpus = 0, records = 0, written = 0, spent_ns = 0, longest_ns = 0, now_ns = 0;

	if (argc != 4 || !number_parse(argv[2], &cpus) || !number_parse(argv[3], &records))
		return 2;

	const bool only_reader = text_equal(argv[1], "reader");
	const bool copying = text_equal(argv[1], "stacks");
	const uint64_t fields = copying ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0;
	const size_t ring_bytes = copying && cpus <= 32 ? STACK_RING_BYTES : RING_BYTES;
	const uint64_t period_ns = NS_PER_SECOND / sampler_usual_frequency(cpus, copying);

	if (!sample_self(fields, &originals)) {
		perror("ring-cost: cannot sample");
		return 1;
	}

	scoped(kernel_rings_freep) struct kernel_rings *machine = kernel_rings_new(
		(struct kernel_rings_options){cpus, ring_bytes / sizeof(uint64_t),
					      .period = period_ns, .fields = fields,
					      .attached = true},
		only_reader ? &(struct sink){.change = pass_over, .add = count} : NULL);

	for (uint64_t drain_ns = DRAIN_NS; written < records; drain_ns += DRAIN_NS) {
		for (; now_ns < drain_ns; now_ns += period_ns, written += cpus) {
			for (size_t cpu = 0; cpu < cpus; cpu++)
				put_copy(machine, cpu,
					 &originals.at[random_below(&random, ORIGINALS)],
					 1 + now_ns + random_below(&random, period_ns));
		}

		const uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		perf_rings_drain(machine->reader);
		spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - began;
		longest_ns = MAX(longest_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
	}

	/* The thread that thins is part of the cost. */
	collector_settle(machine->collector);
	spent_ns += clock_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (only_reader ? counted != written : !holds_all(machine->collector, written)) {
		fputs("ring-cost: samples were lost, or have no name\n", stderr);
		return 1;
	}
	/* A ring goes unread for as long as the longest drain takes, and for the wait before it. */
	printf("%.0f %.1f %.0f\n", (double)spent_ns / (double)written,
	       100.0 * (double)spent_ns / (double)now_ns,
	       100.0 * (double)(longest_ns + DRAIN_NS) / (double)period_ns *
		       (double)originals.at[0].len / (double)ring_bytes);
	vec_each(original, &originals)
		bytes_free(original);
	vec_free(&originals);
	return 0;
}
