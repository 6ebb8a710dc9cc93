/* The ranks of an MPI job together: how much of their time is MPI's, and how even the rest is. */
#include "render/profile_words.h"

#include <inttypes.h>
#include <math.h>

struct balance {
	size_t ranks;
	uint64_t parts[MPI_PARTS], whole;
	struct {
		uint64_t rank, own;
	} least, most;
};

static struct balance find_balance(const struct query *query)
{
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, BY_RANK, false);
	struct balance balance = {0};

	vec_each(row, &rows) {
		const __typeof__(balance.most) one = {row->key.task.rank - 1, row->parts[PART_OWN]};

		if (!row->key.task.rank || !breakdown_is_parted(row))
			continue;
		if (!balance.ranks || one.own < balance.least.own)
			balance.least = one;
		if (!balance.ranks || one.own > balance.most.own)
			balance.most = one;
		for (size_t i = 0; i < MPI_PARTS; i++)
			balance.parts[i] += row->parts[i];
		balance.whole += row->now.self.weight;
		balance.ranks++;
	}
	return balance;
}

static double imbalance(const struct balance *balance)
{
	return percent_of(balance->most.own, balance->parts[PART_OWN]) * (double)balance->ranks /
	       100;
}

void profile_print_ranks(const struct query *query, bool listed, FILE *out)
{
	const struct balance balance = find_balance(query);

	if (balance.ranks < 2 || !balance.most.own)
		return;

	scoped(freep) char *least = words_amount(query->profile, query->weight, balance.least.own);
	scoped(freep) char *most = words_amount(query->profile, query->weight, balance.most.own);
	const double mpi = percent_of(balance.parts[PART_MPI], balance.whole);
	const double unsure = percent_of(balance.parts[PART_UNSURE], balance.whole);
	scoped(freep) char *upper = unsure < 1 ? NULL : xasprintf(" to %.0f%%", mpi + unsure);

	fputc('\n', out);
	terminal_paragraph(out, "",
			   "The %zu ranks spend %.0f%%%s in MPI. Their own work goes from %s (rank "
			   "%" PRIu64 ") to %s (rank %" PRIu64 "), which is %.2f times the mean.%s",
			   balance.ranks, mpi, upper ?: "", least, balance.least.rank, most,
			   balance.most.rank, imbalance(&balance),
			   listed ? "" : " --sort rank shows each.");
}

void profile_add_parts(const uint64_t parts[MPI_PARTS], json *object)
{
	json_add_uint(object, "own_weight", parts[PART_OWN]);
	json_add_uint(object, "mpi_weight", parts[PART_MPI]);
	json_add_uint(object, "unsure_weight", parts[PART_UNSURE]);
}

void profile_add_ranks(const struct query *query, json *root)
{
	const struct balance balance = find_balance(query);

	if (!balance.ranks)
		return;

	json *object = json_add_object(root, "mpi");

	json_add_uint(object, "ranks", balance.ranks);
	profile_add_parts(balance.parts, object);
	json_add_real(object, "imbalance", balance.most.own ? imbalance(&balance) : NAN, 2);
}
