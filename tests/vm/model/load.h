/*
 * The load: how busy the modelled events are as time passes. It is shared by the register models.
 *
 * A load is a list of phases that repeats, each with a length and a percentage of the events' full
 * rates. Writing "4000:100 36000:0" to /proc/model_load starts bursts of 4 ms in every 40.
 */
#ifndef MODEL_LOAD_H
#define MODEL_LOAD_H

#include <linux/proc_fs.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/timekeeping.h>

enum {
	MAX_PHASES = 512,
	MAX_PERCENT = 100
};

struct load {
	unsigned int phases;
	u64 started_at;
	/* What load_work() gave when this load replaced the last. */
	u64 earlier_work;
	/* The time and the work from the start of a period to the start of each phase. */
	u64 time[MAX_PHASES + 1], work[MAX_PHASES + 1];
	u8 percent[MAX_PHASES];
};

/* The work done up to a time: the nanoseconds that it would have taken at the full rates. */
static inline u64 load_work(const struct load *load, u64 now)
{
	u64 elapsed = now - load->started_at, period = load->time[load->phases];
	u64 offset = elapsed % period;
	unsigned int low = 0, high = load->phases;

	while (high - low > 1) {
		unsigned int middle = (low + high) / 2;

		if (load->time[middle] <= offset)
			low = middle;
		else
			high = middle;
	}
	return load->earlier_work + elapsed / period * load->work[load->phases] + load->work[low] +
	       (offset - load->time[low]) * load->percent[low] / MAX_PERCENT;
}

/* Returns a load for the caller to free, or NULL if the text is no list of phases. */
static inline struct load *load_parse(const char *text)
{
	struct load *load = kzalloc(sizeof(*load), GFP_KERNEL);
	unsigned int microseconds, percent;
	int length;

	while (load && load->phases < MAX_PHASES &&
	       sscanf(text, "%u:%u%n", &microseconds, &percent, &length) == 2 && microseconds &&
	       percent <= MAX_PERCENT) {
		unsigned int i = load->phases++;
		u64 ns = microseconds * (u64)NSEC_PER_USEC;

		load->percent[i] = percent;
		load->time[i + 1] = load->time[i] + ns;
		load->work[i + 1] = load->work[i] + ns * percent / MAX_PERCENT;
		text = skip_spaces(text + length);
		if (!*text)
			return load;
	}
	kfree(load);
	return NULL;
}

/* The one load of the model that includes this file, and the lock over all of that model. */
static struct load model_load = {
	.phases = 1, .time = {0, 1}, .work = {0, 1}, .percent = {MAX_PERCENT}};
static DEFINE_RAW_SPINLOCK(model_lock);

/* Cycles follow the time, and other events the work. Both are in nanoseconds. */
struct clocks {
	u64 time, work;
};

static inline struct clocks read_clocks(void)
{
	u64 now = ktime_get_mono_fast_ns();

	return (struct clocks){now, load_work(&model_load, now)};
}

static ssize_t write_load(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	char *text = memdup_user_nul(from, size);
	struct load *next;
	unsigned long flags;

	if (IS_ERR(text))
		return PTR_ERR(text);
	next = load_parse(text);
	kfree(text);
	if (!next)
		return -EINVAL;
	raw_spin_lock_irqsave(&model_lock, flags);
	next->started_at = ktime_get_mono_fast_ns();
	next->earlier_work = load_work(&model_load, next->started_at);
	model_load = *next;
	raw_spin_unlock_irqrestore(&model_lock, flags);
	kfree(next);
	return size;
}

static inline int load_publish(void)
{
	static const struct proc_ops operations = {.proc_write = write_load};

	return proc_create("model_load", 0200, NULL, &operations) ? 0 : -ENOMEM;
}

#endif
