/*
 * The registers of a Centriq's L2 PMUs, for a guest whose emulator has none.
 *
 * The kernel's own driver runs unchanged above this module. Every event occurs at a known rate
 * while its cluster has a CPU online, and /proc/l2model publishes the truth for tests to compare.
 */
#include <linux/acpi.h>
#include <linux/cpuhotplug.h>
#include <linux/interrupt.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/of_irq.h>
#include <linux/platform_device.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include <asm/cputype.h>

#include "load.h"

enum {
	CLUSTERS = 2,
	MAX_COUNTERS = 8,
	CONFIGS = 0x1000,
	CYCLES_CONFIG = 0xfe,
	CYCLES_BIT = 31,
	FIRST_SPI = 150,
	L3_SLICES = 2,
	L3_REGISTERS = 0x3e000000,
	/* The driver leaves 2^31 events of slack: 0.8 s at the highest rate. */
	POLL_MS = 100,
};

enum {
	REG_CONTROL = 0x400,
	REG_ENABLE_CLEAR = 0x403,
	REG_ENABLE_SET = 0x404,
	REG_INTERRUPT_CLEAR = 0x405,
	REG_INTERRUPT_SET = 0x406,
	REG_OVERFLOW_CLEAR = 0x407,
	REG_OVERFLOW_SET = 0x408,
	REG_CYCLES = 0x40a,
	REG_CODES = 0x410,
	REG_COUNTER_0 = 0x421,
	REG_COLUMN_0 = 0x424,
	REG_STRIDE = 0x10,
};

#define CONTROL_RUN BIT(0)
#define CONTROL_RESET_EVENTS BIT(1)
#define CONTROL_RESET_CYCLES BIT(2)
#define CONTROL_COUNTERS_SHIFT 11
#define CODES_ENABLE BIT_ULL(63)

struct cluster {
	bool running;
	u32 enabled, interrupts, overflowed;
	u64 codes, cycles;
	u32 counter[MAX_COUNTERS];
	u8 column[MAX_COUNTERS];

	unsigned int online_cpus;
	/* The clocks when they were last read, and how far they have run with a CPU online. */
	struct clocks seen, online;
	u64 counted[CONFIGS];

	int irq;
	char uid[2];
	struct acpi_device companion;
};

static const char *const names[CONFIGS] = {
	[CYCLES_CONFIG] = "cycles", [0x400] = "dcache-ops",     [0x401] = "icache-ops",
	[0x402] = "tlbi",           [0x403] = "barriers",       [0x405] = "total-reads",
	[0x406] = "total-writes",   [0x407] = "total-requests", [0x420] = "ldrex",
	[0x421] = "strex",          [0x422] = "clrex",
};

static unsigned int counters = MAX_COUNTERS;
module_param(counters, uint, 0444);

static struct cluster clusters[CLUSTERS];
static struct timer_list poll_timer;

/* The second cluster runs at three times the first, so that no wrong sum of them looks right. */
static u64 per_microsecond(const struct cluster *cluster, unsigned int config)
{
	unsigned int column = config & 0xf, code = config >> 4;
	u64 rate = config == CYCLES_CONFIG ? 1000 : 100 * (column + 1) + 25 * (code % 4);

	return cluster == clusters ? rate : 3 * rate;
}

static u64 occurred(const struct cluster *cluster, unsigned int config, struct clocks at)
{
	u64 ns = config == CYCLES_CONFIG ? at.time : at.work;

	return per_microsecond(cluster, config) * ns / NSEC_PER_USEC;
}

static u64 count_since(struct cluster *cluster, unsigned int config, struct clocks before)
{
	u64 n = occurred(cluster, config, cluster->online) - occurred(cluster, config, before);

	cluster->counted[config] += n;
	return n;
}

static unsigned int selected_config(const struct cluster *cluster, unsigned int i)
{
	unsigned int column = cluster->column[i];
	u8 code = (cluster->codes & ~CODES_ENABLE) >> (8 * column);

	return code << 4 | column;
}

/* Brings the registers up to the present. Called with the lock held, before any access. */
static void advance(struct cluster *cluster)
{
	struct clocks now = read_clocks(), before = cluster->online;
	unsigned int i;

	if (cluster->online_cpus) {
		cluster->online.time += now.time - cluster->seen.time;
		cluster->online.work += now.work - cluster->seen.work;
	}
	cluster->seen = now;
	if (!cluster->running)
		return;
	if (cluster->enabled & BIT(CYCLES_BIT))
		cluster->cycles += count_since(cluster, CYCLES_CONFIG, before);
	if (!(cluster->codes & CODES_ENABLE))
		return;
	for (i = 0; i < counters; i++) {
		u64 value = cluster->counter[i];

		if (!(cluster->enabled & BIT(i)))
			continue;
		value += count_since(cluster, selected_config(cluster, i), before);
		if (value > U32_MAX)
			cluster->overflowed |= BIT(i);
		cluster->counter[i] = value;
	}
}

static struct cluster *this_cluster(void)
{
	return &clusters[MPIDR_AFFINITY_LEVEL(read_cpuid_mpidr(), 1) % CLUSTERS];
}

/* Returns which counter's register of the given kind this is, or -1. */
static int counter_of(u64 reg, u64 first)
{
	u64 offset = reg - first;

	return offset % REG_STRIDE == 0 && offset / REG_STRIDE < counters ? offset / REG_STRIDE
									  : -1;
}

static u64 load(const struct cluster *cluster, u64 reg)
{
	int i = counter_of(reg, REG_COUNTER_0);

	switch (reg) {
	case REG_CONTROL:
		return counters << CONTROL_COUNTERS_SHIFT | cluster->running;
	case REG_OVERFLOW_SET:
		return cluster->overflowed;
	case REG_CYCLES:
		return cluster->cycles;
	case REG_CODES:
		return cluster->codes;
	default:
		return i < 0 ? 0 : cluster->counter[i];
	}
}

static void store(struct cluster *cluster, u64 reg, u64 value)
{
	int counter = counter_of(reg, REG_COUNTER_0), column = counter_of(reg, REG_COLUMN_0);

	switch (reg) {
	case REG_CONTROL:
		cluster->running = value & CONTROL_RUN;
		if (value & CONTROL_RESET_EVENTS)
			memset(cluster->counter, 0, sizeof(cluster->counter));
		if (value & CONTROL_RESET_CYCLES)
			cluster->cycles = 0;
		break;
	case REG_ENABLE_CLEAR:
		cluster->enabled &= ~value;
		break;
	case REG_ENABLE_SET:
		cluster->enabled |= value;
		break;
	case REG_INTERRUPT_CLEAR:
		cluster->interrupts &= ~value;
		break;
	case REG_INTERRUPT_SET:
		cluster->interrupts |= value;
		break;
	case REG_OVERFLOW_CLEAR:
		cluster->overflowed &= ~value;
		break;
	case REG_CYCLES:
		cluster->cycles = value;
		break;
	case REG_CODES:
		cluster->codes = value;
		break;
	default:
		if (counter >= 0)
			cluster->counter[counter] = value;
		if (column >= 0)
			cluster->column[column] = value & 7;
	}
}

static unsigned long lock_and_advance(void)
{
	unsigned long flags;
	unsigned int i;

	raw_spin_lock_irqsave(&model_lock, flags);
	for (i = 0; i < CLUSTERS; i++)
		advance(&clusters[i]);
	return flags;
}

static u64 read_register(u64 reg)
{
	unsigned long flags = lock_and_advance();
	u64 value = load(this_cluster(), reg);

	raw_spin_unlock_irqrestore(&model_lock, flags);
	return value;
}

static void write_register(u64 reg, u64 value)
{
	unsigned long flags = lock_and_advance();

	store(this_cluster(), reg, value);
	raw_spin_unlock_irqrestore(&model_lock, flags);
}

/* The probes sit on the accessors' first instruction, so a jump there is a tail call. */
static int divert_read(struct kprobe *probe, struct pt_regs *regs)
{
	instruction_pointer_set(regs, (unsigned long)read_register);
	return 1;
}

static int divert_write(struct kprobe *probe, struct pt_regs *regs)
{
	instruction_pointer_set(regs, (unsigned long)write_register);
	return 1;
}

static struct kprobe *probes[] = {
	&(struct kprobe){.symbol_name = "kryo_l2_get_indirect_reg", .pre_handler = divert_read},
	&(struct kprobe){.symbol_name = "kryo_l2_set_indirect_reg", .pre_handler = divert_write},
};

static void raise_overflows(struct timer_list *timer)
{
	unsigned long flags = lock_and_advance();
	unsigned int i;

	for (i = 0; i < CLUSTERS; i++)
		if (clusters[i].overflowed & clusters[i].interrupts)
			irq_set_irqchip_state(clusters[i].irq, IRQCHIP_STATE_PENDING, true);
	raw_spin_unlock_irqrestore(&model_lock, flags);
	mod_timer(timer, jiffies + msecs_to_jiffies(POLL_MS));
}

/* Hotplug callbacks run on the CPU that comes or goes. */
static int add_online_cpus(int n)
{
	unsigned long flags = lock_and_advance();

	this_cluster()->online_cpus += n;
	raw_spin_unlock_irqrestore(&model_lock, flags);
	return 0;
}

static int cpu_came(unsigned int cpu)
{
	return add_online_cpus(1);
}

static int cpu_went(unsigned int cpu)
{
	return add_online_cpus(-1);
}

static int show_truth(struct seq_file *out, void *unused)
{
	unsigned long flags = lock_and_advance();
	unsigned int i, config;

	seq_puts(out, "cluster config name rate occurred counted\n");
	for (i = 0; i < CLUSTERS; i++) {
		const struct cluster *cluster = &clusters[i];

		for (config = 0; config < CONFIGS; config++)
			if (names[config] || cluster->counted[config])
				seq_printf(out, "%u 0x%x %s %llu %llu %llu\n", i, config,
					   names[config] ?: "-",
					   per_microsecond(cluster, config) * USEC_PER_SEC,
					   occurred(cluster, config, cluster->online),
					   cluster->counted[config]);
	}
	raw_spin_unlock_irqrestore(&model_lock, flags);
	return 0;
}

static int map_interrupt(unsigned int spi)
{
	struct of_phandle_args spec = {
		.np = of_find_node_by_path("/intc@8000000"),
		.args_count = 3,
		.args = {0, spi, IRQ_TYPE_EDGE_RISING},
	};
	int irq = irq_create_of_mapping(&spec);

	of_node_put(spec.np);
	return irq;
}

/* The driver takes a cluster's number from its ACPI companion, and this board has no ACPI. */
static int add_cluster(struct device *parent, unsigned int i)
{
	struct cluster *cluster = &clusters[i];
	struct resource irq = {.flags = IORESOURCE_IRQ};
	struct platform_device *child;

	irq.start = irq.end = cluster->irq = map_interrupt(FIRST_SPI + i);
	if (!cluster->irq)
		return -ENXIO;
	child = platform_device_register_resndata(parent, "l2model-cluster", i, &irq, 1, NULL, 0);
	if (IS_ERR(child))
		return PTR_ERR(child);
	cluster->uid[0] = '0' + i;
	cluster->companion.pnp.unique_id = cluster->uid;
	fwnode_init(&cluster->companion.fwnode, &acpi_device_fwnode_ops);
	child->dev.fwnode = &cluster->companion.fwnode;
	return 0;
}

static int attach_driver(void)
{
	struct platform_device *pmu = platform_device_register_simple("l2model", -1, NULL, 0);
	int err = PTR_ERR_OR_ZERO(pmu);
	unsigned int i;

	for (i = 0; i < CLUSTERS && !err; i++)
		err = add_cluster(&pmu->dev, i);
	if (err)
		return err;
	/* The driver matches this name, and must not see it before the clusters are there. */
	pmu->name = "qcom-l2cache-pmu";
	return device_attach(&pmu->dev) == 1 ? 0 : -ENODEV;
}

/*
 * Slices of L3, for trying which groups their driver takes. Their registers lie in an unused part
 * of the PCI window, so their counts mean nothing.
 */
static int add_slice(unsigned int i)
{
	static struct acpi_device socket = {.pnp.unique_id = "0"}, slices[L3_SLICES];
	struct acpi_device *companion = &slices[i];
	const struct resource resources[] = {
		DEFINE_RES_MEM(L3_REGISTERS + i * SZ_64K, SZ_64K),
		DEFINE_RES_IRQ(map_interrupt(FIRST_SPI + CLUSTERS + i)),
	};
	struct platform_device *slice =
		platform_device_register_simple("l3model", i, resources, ARRAY_SIZE(resources));

	if (IS_ERR(slice))
		return PTR_ERR(slice);
	companion->pnp.unique_id = kasprintf(GFP_KERNEL, "%u", i);
	companion->dev.parent = &socket.dev;
	INIT_LIST_HEAD(&companion->pnp.ids);
	INIT_LIST_HEAD(&companion->physical_node_list);
	mutex_init(&companion->physical_node_lock);
	fwnode_init(&companion->fwnode, &acpi_device_fwnode_ops);
	slice->dev.fwnode = &companion->fwnode;
	slice->name = "qcom-l3cache-pmu";
	return device_attach(&slice->dev) == 1 ? 0 : -ENODEV;
}

static int add_l3(const char *text, const struct kernel_param *parameter)
{
	static unsigned int added;
	int err = 0;

	while (added < L3_SLICES && !err)
		err = add_slice(added++);
	return err;
}
module_param_call(l3, add_l3, NULL, NULL, 0200);

/* The driver cannot be unbound, so there is no way back: a failure here ends the guest. */
static int __init l2model_init(void)
{
	int err = counters && counters <= MAX_COUNTERS ? 0 : -EINVAL;

	if (!err)
		err = min(cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "l2model", cpu_came, cpu_went), 0);
	if (!err)
		err = register_kprobes(probes, ARRAY_SIZE(probes));
	if (!err)
		err = attach_driver();
	if (!err)
		err = load_publish();
	if (!err && !proc_create_single("l2model", 0444, NULL, show_truth))
		err = -ENOMEM;
	if (err)
		panic("l2model: cannot start: error %d", err);
	timer_setup(&poll_timer, raise_overflows, 0);
	raise_overflows(&poll_timer);
	return 0;
}
module_init(l2model_init);

MODULE_DESCRIPTION("A model of the Centriq L2 PMU's registers");
/* The kernel offers kprobes only to a module that declares a compatible licence. */
MODULE_LICENSE("Dual MIT/GPL");
