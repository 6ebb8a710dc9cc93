/* A known number of page faults. */
#pragma once

#include "tests/programs/scenario.h"

#include <sys/mman.h>

enum {
	PAGES = 12000 /* for each thread */
};

static __thread char *fresh;
static __thread size_t page_size;

/* Each call takes exactly that many page faults, once the thread has made one call. */
DISTINCT __attribute__((unused)) static void touch(int pages)
{
	if (!fresh) {
		page_size = (size_t)getpagesize();
		fresh = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		must(fresh != MAP_FAILED);
		madvise(fresh, PAGES * page_size, MADV_NOHUGEPAGE);
	}
	for (int i = 0; i < pages; i++, fresh += page_size)
		*(volatile char *)fresh = 1;
	/* So many would add up to gigabytes where a page has 64 KiB. */
	if (pages >= 1000) {
		fresh -= (size_t)pages * page_size;
		madvise(fresh, (size_t)pages * page_size, MADV_DONTNEED);
	}
}
