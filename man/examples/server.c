/*
 * pmutool-guide(7), A WAITING SERVER: workers update a table, and another thread keeps saving it to
 * a slow disk. Sleeps stand in for the clients and for the disk. -DFIXED mends it.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum {
	WORKERS = 4,
	REQUESTS = 300,
	KEYS = 64
};

static struct table {
	long hits[KEYS];
} table, saved;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool done;

__attribute__((noinline)) void write_to_disk(const struct table *copy)
{
	usleep(10000);
	saved = *copy;
}

__attribute__((noinline)) void checkpoint(void)
{
	pthread_mutex_lock(&lock);
#ifdef FIXED
	const struct table copy = table;

	pthread_mutex_unlock(&lock);
	write_to_disk(&copy);
#else
	write_to_disk(&table);
	pthread_mutex_unlock(&lock);
#endif
}

__attribute__((noinline)) void handle_request(int key)
{
	pthread_mutex_lock(&lock);
	table.hits[key % KEYS]++;
	pthread_mutex_unlock(&lock);
}

static void *saver(void *arg)
{
	while (!done) {
		checkpoint();
		usleep(5000);
	}
	return arg;
}

static void *worker(void *arg)
{
	for (int request = 0; request < REQUESTS; request++) {
		usleep(1000);
		handle_request(request);
	}
	return arg;
}

int main(void)
{
	pthread_t threads[1 + WORKERS];

	for (int i = 0; i <= WORKERS; i++) {
		if (pthread_create(&threads[i], NULL, i ? worker : saver, NULL))
			return 1;
	}
	for (int i = 1; i <= WORKERS; i++)
		pthread_join(threads[i], NULL);
	done = true;
	pthread_join(threads[0], NULL);
	checkpoint();
	printf("%ld hits on key 0\n", saved.hits[0]);
	return 0;
}
