/*
 * Waits whose cause is known. In each scenario a function named for its wait is kept waiting by one
 * named release_*, for ROUNDS times HOLD_US. Several scenarios may be named, and run side by side.
 */
#include "tests/programs/scenario.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
	ROUNDS = 5,
	HOLD_US = 40000,
	QUEUE = 4,
	TURNS = 2000,
};

BURNER(compute)

/* What the two sides of a scenario share. It may be in two processes. */
struct scene {
	sem_t held, done, inner_held;
	pthread_mutex_t lock, inner;
	pthread_cond_t news;
	int pending, ends[2], back[2];
};

static struct scene *new_scene(void)
{
	struct scene *scene = mmap(NULL, sizeof(*scene), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	must(scene != MAP_FAILED && !sem_init(&scene->held, 1, 0) &&
	     !sem_init(&scene->done, 1, 0) && !sem_init(&scene->inner_held, 1, 0) &&
	     !pipe(scene->ends));
	return scene;
}

static pthread_t start(void *(*body)(void *), void *arg)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, body, arg));
	return thread;
}

DISTINCT static void await(sem_t *news, int times)
{
	while (times--)
		must(!sem_wait(news));
}

DISTINCT static void hold(void)
{
	must(!usleep(HOLD_US));
}

DISTINCT static void on_mutex(struct scene *scene)
{
	must(!pthread_mutex_lock(&scene->lock));
}

DISTINCT static void release_mutex(struct scene *scene)
{
	must(!pthread_mutex_unlock(&scene->lock));
}

static void *mutex_waiter(void *arg)
{
	struct scene *scene = arg;

	await(&scene->held, 1);
	on_mutex(scene);
	must(!pthread_mutex_unlock(&scene->lock));
	return arg;
}

/* The holder wakes only the first in the queue, and each of those wakes the next. */
static void mutex(struct scene *scene)
{
	for (int round = 0; round < ROUNDS; round++) {
		pthread_t waiters[QUEUE];

		must(!pthread_mutex_lock(&scene->lock));
		for (int i = 0; i < QUEUE; i++) {
			waiters[i] = start(mutex_waiter, scene);
			sem_post(&scene->held);
		}
		hold();
		release_mutex(scene);
		for (int i = 0; i < QUEUE; i++)
			pthread_join(waiters[i], NULL);
	}
}

DISTINCT static void *on_condition(void *arg)
{
	struct scene *scene = arg;

	must(!pthread_mutex_lock(&scene->lock));
	while (scene->pending < ROUNDS)
		must(!pthread_cond_wait(&scene->news, &scene->lock));
	must(!pthread_mutex_unlock(&scene->lock));
	return arg;
}

DISTINCT static void release_condition(struct scene *scene)
{
	must(!pthread_mutex_lock(&scene->lock));
	scene->pending++;
	must(!pthread_mutex_unlock(&scene->lock) && !pthread_cond_signal(&scene->news));
}

static void condition(struct scene *scene)
{
	const pthread_t waiter = start(on_condition, scene);

	for (int round = 0; round < ROUNDS; round++) {
		hold();
		release_condition(scene);
	}
	pthread_join(waiter, NULL);
}

DISTINCT static void *on_read(void *arg)
{
	const struct scene *scene = arg;
	char byte;

	for (int round = 0; round < ROUNDS; round++)
		must(read(scene->ends[0], &byte, 1) == 1);
	return arg;
}

DISTINCT static void release_read(const struct scene *scene)
{
	must(write(scene->ends[1], "", 1) == 1);
}

/* Its culprit works all the while, where the others sleep. */
static void through_pipe(struct scene *scene)
{
	const pthread_t waiter = start(on_read, scene);

	for (int round = 0; round < ROUNDS; round++) {
		burn(compute, HOLD_US / 1e6);
		release_read(scene);
	}
	pthread_join(waiter, NULL);
}

static void network(struct scene *scene)
{
	struct sockaddr_in place = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	struct sockaddr *address = (struct sockaddr *)&place;

	scene->ends[0] = socket(AF_INET, SOCK_DGRAM, 0);
	scene->ends[1] = socket(AF_INET, SOCK_DGRAM, 0);
	must(!bind(scene->ends[0], address, sizeof(place)) &&
	     !getsockname(scene->ends[0], address, &(socklen_t){sizeof(place)}) &&
	     !connect(scene->ends[1], address, sizeof(place)));

	const pthread_t waiter = start(on_read, scene);

	for (int round = 0; round < ROUNDS; round++) {
		hold();
		release_read(scene);
	}
	pthread_join(waiter, NULL);
}

DISTINCT static void on_file(int file)
{
	must(!flock(file, LOCK_EX));
}

DISTINCT static void release_file(int file)
{
	must(!flock(file, LOCK_UN));
}

/* The waiter is another process, whose id it prints. It starts once the file "go" is there. */
static void file_lock(struct scene *scene, bool attached)
{
	const pid_t waiter = fork();
	const int file = open("lock", O_CREAT | O_RDWR, 0666);

	if (!waiter) {
		prctl(PR_SET_NAME, "waiter");
		for (int round = 0; round < ROUNDS; round++) {
			await(&scene->held, 1);
			on_file(file);
			must(!flock(file, LOCK_UN) && !sem_post(&scene->done));
		}
		_exit(0);
	}
	if (attached)
		must(dprintf(STDOUT_FILENO, "%d\n", waiter) > 0);
	while (attached && access("go", F_OK))
		usleep(2000);
	for (int round = 0; round < ROUNDS; round++) {
		/* Or the waiter might find its turn there already, and not block. */
		must(!attached || !usleep(HOLD_US / 4));
		must(!flock(file, LOCK_EX) && !sem_post(&scene->held));
		hold();
		release_file(file);
		await(&scene->done, 1);
	}
	must(waitpid(waiter, NULL, 0) == waiter);
}

static void file(struct scene *scene)
{
	file_lock(scene, false);
}

/* It stays, as a server would, so that its names can still be read. */
static void outsider(struct scene *scene)
{
	alarm(300);
	file_lock(scene, true);
	pause();
}

DISTINCT static void *lookup(void *arg)
{
	struct scene *scene = arg;

	prctl(PR_SET_NAME, "reader");
	for (int round = 0; round < ROUNDS; round++) {
		await(&scene->held, 1);
		must(!pthread_mutex_lock(&scene->lock) && !pthread_mutex_unlock(&scene->lock));
		must(!sem_post(&scene->done));
	}
	return arg;
}

DISTINCT static void *refresh(void *arg)
{
	struct scene *scene = arg;

	prctl(PR_SET_NAME, "refresher");
	for (int round = 0; round < ROUNDS; round++) {
		await(&scene->inner_held, 1);
		must(!pthread_mutex_lock(&scene->lock) && !sem_post(&scene->held));
		must(!pthread_mutex_lock(&scene->inner) && !pthread_mutex_unlock(&scene->inner));
		must(!pthread_mutex_unlock(&scene->lock));
	}
	return arg;
}

DISTINCT static void release_store(struct scene *scene)
{
	must(!pthread_mutex_unlock(&scene->inner));
}

/* `refresh` spends longer between rounds than in them, and that must not be blamed. */
static void chain(struct scene *scene)
{
	const pthread_t first = start(lookup, scene), second = start(refresh, scene);

	for (int round = 0; round < ROUNDS; round++) {
		must(!usleep(HOLD_US * 3 / 2));
		must(!pthread_mutex_lock(&scene->inner) && !sem_post(&scene->inner_held));
		hold();
		release_store(scene);
		await(&scene->done, 1);
	}
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

DISTINCT static void save(int file)
{
	must(pwrite(file, "x", 1, 0) == 1 && !fsync(file));
}

/* Many short waits for the disk lie within each wait for the lock, and a sleep before them. */
static void disk(struct scene *scene)
{
	const int file = open("saved", O_CREAT | O_RDWR, 0666);

	for (int round = 0; round < ROUNDS; round++) {
		hold();
		must(!pthread_mutex_lock(&scene->lock) && !sem_post(&scene->held));

		const pthread_t waiter = start(mutex_waiter, scene);
		const double end = clock_seconds(CLOCK_MONOTONIC) + HOLD_US / 1e6;

		while (clock_seconds(CLOCK_MONOTONIC) < end)
			save(file);
		release_mutex(scene);
		pthread_join(waiter, NULL);
	}
}

static struct timespec soon(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	now.tv_nsec += 1000 * HOLD_US / 4;
	return (struct timespec){now.tv_sec + now.tv_nsec / 1000000000, now.tv_nsec % 1000000000};
}

DISTINCT static void *on_timed_lock(void *arg)
{
	struct scene *scene = arg;
	struct timespec limit;
	int attempts = 0;

	/* Halfway it stops timing out, since a release between two attempts would wake nobody. */
	do {
		limit = soon();
		limit.tv_sec += ++attempts > 4 * ROUNDS ? 60 : 0;
	} while (pthread_mutex_timedlock(&scene->lock, &limit));
	return arg;
}

DISTINCT static void *tick(void *arg)
{
	struct scene *scene = arg;
	struct timespec limit;

	do
		limit = soon();
	while (sem_timedwait(&scene->done, &limit));
	return arg;
}

/* Both wait with a time limit, again and again. Only one of them is being kept waiting. */
static void impatient(struct scene *scene)
{
	must(!pthread_mutex_lock(&scene->lock));

	const pthread_t waiter = start(on_timed_lock, scene), ticker = start(tick, scene);

	for (int round = 0; round < 2 * ROUNDS; round++)
		hold();
	release_mutex(scene);
	must(!sem_post(&scene->done));
	pthread_join(waiter, NULL);
	pthread_join(ticker, NULL);
}

DISTINCT static void *take_job(void *arg)
{
	struct scene *scene = arg;

	must(!pthread_mutex_lock(&scene->lock));
	while (!pthread_cond_wait(&scene->news, &scene->lock))
		scene->pending++;
	return arg;
}

DISTINCT static void *event_loop(void *arg)
{
	const int events = epoll_create1(0);

	while (epoll_wait(events, &(struct epoll_event){0}, 1, 50) == 0)
		;
	return arg;
}

DISTINCT static void *helper(void *arg)
{
	struct scene *scene = arg;

	while (!sem_wait(&scene->held))
		;
	return arg;
}

DISTINCT static void stall(void)
{
	must(!usleep(ROUNDS * HOLD_US));
}

/* One thread works, stalls and works, beside a pool and a helper that get a job or two. */
static void pool(struct scene *scene)
{
	start(event_loop, NULL);
	start(helper, scene);
	for (int i = 0; i < QUEUE; i++)
		start(take_job, scene);
	burn(compute, 0.1);
	pthread_cond_signal(&scene->news);
	must(!sem_post(&scene->held));
	stall();
	pthread_cond_signal(&scene->news);
	burn(compute, 0.1);
}

/* A barrier of the program's own, which no name gives away. */
DISTINCT static void meet(struct scene *scene)
{
	must(!pthread_mutex_lock(&scene->lock));
	if (++scene->pending % QUEUE)
		must(!pthread_cond_wait(&scene->news, &scene->lock));
	else
		must(!pthread_cond_broadcast(&scene->news));
	must(!pthread_mutex_unlock(&scene->lock));
}

static void *teammate(void *arg)
{
	struct scene *scene = arg;
	const bool is_slow = !sem_trywait(&scene->held);

	for (int round = 0; round < ROUNDS; round++) {
		if (is_slow)
			hold();
		meet(scene);
	}
	return arg;
}

/* The slow one of a team is always the last, so it never waits for the others. */
static void team(struct scene *scene)
{
	pthread_t threads[QUEUE];

	must(!sem_post(&scene->held));
	for (int i = 0; i < QUEUE; i++)
		threads[i] = start(teammate, scene);
	for (int i = 0; i < QUEUE; i++)
		pthread_join(threads[i], NULL);
}

#define SPARE(name) \
	DISTINCT static void *name(void *news) \
	{ \
		must(!sem_wait(news)); \
		return news; \
	}

SPARE(spare_collector)
SPARE(spare_compiler)
SPARE(spare_cleaner)

/* Unlike helpers, which are woken only to end. */
static void spares(struct scene *scene)
{
	const pthread_t threads[] = {start(spare_collector, &scene->done),
				     start(spare_compiler, &scene->done),
				     start(spare_cleaner, &scene->done)};

	for (int round = 0; round < 2 * ROUNDS; round++)
		hold();
	for (int i = 0; i < 3; i++)
		must(!sem_post(&scene->done));
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

DISTINCT static void *nap(void *arg)
{
	struct scene *scene = arg;

	must(!sem_post(&scene->held) && !usleep(HOLD_US / 4));
	return arg;
}

/* On one CPU, a sleeper is woken beside a thread of its own real-time rank, which does not yield.
 */
static void starved(struct scene *scene)
{
	cpu_set_t cpus = {0};

	CPU_SET((size_t)sched_getcpu(), &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus));
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}));

	const pthread_t sleeper = start(nap, scene);

	await(&scene->held, 1);
	burn(compute, ROUNDS * HOLD_US / 1e6);
	pthread_join(sleeper, NULL);
}

DISTINCT static void on_turn(int end)
{
	char byte;

	must(read(end, &byte, 1) == 1);
}

static void *answer(void *arg)
{
	const struct scene *scene = arg;

	for (int turn = 0; turn < TURNS; turn++) {
		on_turn(scene->ends[0]);
		must(write(scene->back[1], "", 1) == 1);
	}
	return arg;
}

/* Thousands of waits a second, and a long one among them. It prints how often it was blocked. */
static void hurried(struct scene *scene)
{
	struct rusage usage;

	must(!pipe(scene->back));

	const pthread_t other = start(answer, scene);

	for (int turn = 0; turn < TURNS; turn++) {
		must(!usleep(1));
		if (turn == TURNS - 1)
			hold();
		release_read(scene);
		on_turn(scene->back[0]);
	}
	pthread_join(other, NULL);
	must(!getrusage(RUSAGE_SELF, &usage));
	printf("%ld\n", usage.ru_nvcsw);
}

DISTINCT static void *last_job(void *arg)
{
	struct scene *scene = arg;

	while (!sem_wait(&scene->held)) {
		hold();
		must(!sem_post(&scene->done));
	}
	return arg;
}

/* A worker is busy for most of the run, and then waits for more until the process ends. */
static void finished(struct scene *scene)
{
	start(last_job, scene);
	for (int round = 0; round < ROUNDS; round++) {
		must(!usleep(HOLD_US / 8) && !sem_post(&scene->held));
		await(&scene->done, 1);
	}
	hold();
}

static const struct play {
	const char *name;
	void (*run)(struct scene *scene);
} plays[] = {{"mutex", mutex},         {"condition", condition},
	     {"pipe", through_pipe},   {"network", network},
	     {"file", file},           {"outsider", outsider},
	     {"chain", chain},         {"disk", disk},
	     {"pool", pool},           {"team", team},
	     {"spares", spares},       {"starved", starved},
	     {"impatient", impatient}, {"hurried", hurried},
	     {"finished", finished},   {0}};

static void *perform(void *name)
{
	const struct play *play = plays;

	while (play->name && strcmp(play->name, name) != 0)
		play++;
	must(play->name);
	prctl(PR_SET_NAME, "culprit");
	play->run(new_scene());
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[sizeof(plays) / sizeof(*plays)];

	must(argc > 1 && argc < (int)(sizeof(threads) / sizeof(*threads)));

	for (int i = 2; i < argc; i++)
		threads[i] = start(perform, argv[i]);
	perform(argv[1]);
	for (int i = 2; i < argc; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
