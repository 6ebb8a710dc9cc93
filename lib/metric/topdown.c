/* Finds the tree that answers "where do the cycles go?" among a machine's metrics. */
#include "base/text.h"
#include "metric/definition.h"

/* A whole and its parts, with semicolons between them. A parent comes before its children. */
struct topdown_branch {
	const char *parent, *children;
};

/*
 * POWER's tables name no parents, so these are written out. Where a table defines one metric as a
 * sum or a remainder of others, the tree follows that formula; elsewhere, the events' descriptions.
 */
static const struct topdown_branch power8[] = {
	{"run_cpi", "stall_cpi;gct_empty_cpi;ntcg_all_fin_cpi;thread_block_stall_cpi;"
		    "completion_cpi;other_cpi"},
	{"stall_cpi", "bru_cru_stall_cpi;fxu_stall_cpi;vsu_stall_cpi;lsu_stall_cpi;ntcg_flush_cpi;"
		      "no_ntf_stall_cpi;other_stall_cpi"},
	{"bru_cru_stall_cpi", "bru_stall_cpi;cru_stall_cpi"},
	{"fxu_stall_cpi", "fxu_multi_cyc_cpi;fxu_stall_other_cpi"},
	{"vsu_stall_cpi", "vsu_stall_vector_cpi;vsu_stall_scalar_cpi;vsu_stall_other_cpi"},
	{"vsu_stall_vector_cpi", "vsu_stall_vector_long_cpi;vsu_stall_vector_other_cpi"},
	{"vsu_stall_scalar_cpi", "vsu_stall_scalar_long_cpi;vsu_stall_scalar_other_cpi"},
	{"lsu_stall_cpi", "lsu_stall_dcache_miss_cpi;lsu_stall_reject_cpi;lsu_stall_store_cpi;"
			  "lsu_stall_ld_fin_cpi;lsu_stall_st_fwd_cpi;lsu_stall_other_cpi"},
	{"lsu_stall_dcache_miss_cpi",
	 "lsu_stall_dcache_miss_l2l3_cpi;lsu_stall_dcache_miss_l3miss_cpi"},
	{"lsu_stall_dcache_miss_l2l3_cpi",
	 "lsu_stall_dcache_miss_l2l3_conflict_cpi;lsu_stall_dcache_miss_l2l3_noconflict_cpi"},
	{"lsu_stall_dcache_miss_l3miss_cpi",
	 "lsu_stall_dcache_miss_l21l31_cpi;lsu_stall_dcache_miss_lmem_cpi;"
	 "lsu_stall_dcache_miss_remote_cpi;lsu_stall_dcache_miss_distant_cpi"},
	{"lsu_stall_reject_cpi", "lsu_stall_lhs_cpi;lsu_stall_erat_miss_cpi;lsu_stall_lmq_full_cpi;"
				 "lsu_stall_reject_other_cpi"},
	{"gct_empty_cpi",
	 "gct_empty_ic_miss_cpi;gct_empty_br_mpred_cpi;"
	 "gct_empty_br_mpred_ic_miss_cpi;gct_empty_disp_held_cpi;gct_empty_other_cpi"},
	{"gct_empty_ic_miss_cpi", "gct_empty_ic_miss_l2l3_cpi;gct_empty_ic_miss_l3miss_cpi"},
	{"gct_empty_disp_held_cpi", "gct_empty_disp_held_map_cpi;gct_empty_disp_held_srq_cpi;"
				    "gct_empty_disp_held_issq_cpi;gct_empty_disp_held_other_cpi"},
	{"thread_block_stall_cpi", "lwsync_stall_cpi;hwsync_stall_cpi;mem_ecc_delay_stall_cpi;"
				   "flush_stall_cpi;coq_full_stall_cpi;other_block_stall_cpi"},
	{0},
};

static const struct topdown_branch power9[] = {
	{"run_cpi",
	 "stall_cpi;nothing_dispatched_cpi;thread_block_stall_cpi;completion_cpi;other_cpi"},
	{"stall_cpi",
	 "ntc_disp_fin_stall_cpi;ntc_flush_stall_cpi;lsu_stall_cpi;exec_unit_stall_cpi;"
	 "bru_stall_cpi;other_stall_cpi"},
	{"lsu_stall_cpi", "lsu_fin_stall_cpi;store_finish_stall_cpi;srq_stall_cpi;"
			  "load_finish_stall_cpi;dcache_miss_stall_cpi;lrq_stall_cpi;emq_stall_cpi;"
			  "lsaq_stall_cpi;lsu_other_stall_cpi"},
	{"srq_stall_cpi", "store_data_stall_cpi;eieio_stall_cpi;stcx_stall_cpi;slb_stall_cpi;"
			  "tend_stall_cpi;paste_stall_cpi;tlbie_stall_cpi;store_pipe_arb_stall_cpi;"
			  "store_fin_arb_stall_cpi"},
	{"dcache_miss_stall_cpi", "dmiss_l2l3_stall_cpi;dmiss_l3miss_stall_cpi"},
	{"dmiss_l2l3_stall_cpi", "dmiss_l2l3_conflict_stall_cpi;dmiss_l2l3_noconflict_stall_cpi"},
	{"dmiss_l3miss_stall_cpi",
	 "dmiss_l21_l31_stall_cpi;dmiss_lmem_stall_cpi;dmiss_non_local_stall_cpi"},
	{"dmiss_non_local_stall_cpi", "dmiss_remote_stall_cpi;dmiss_distant_stall_cpi"},
	{"lrq_stall_cpi", "lmq_full_stall_cpi;st_fwd_stall_cpi;lhs_stall_cpi;lsu_mfspr_stall_cpi;"
			  "larx_stall_cpi;lrq_other_stall_cpi"},
	{"emq_stall_cpi", "erat_miss_stall_cpi;emq_full_stall_cpi"},
	{"lsaq_stall_cpi", "lrq_full_stall_cpi;srq_full_stall_cpi;lsaq_arb_stall_cpi"},
	{"exec_unit_stall_cpi", "scalar_stall_cpi;vector_stall_cpi;exec_unit_other_stall_cpi"},
	{"scalar_stall_cpi",
	 "fxu_stall_cpi;dp_stall_cpi;dfu_stall_cpi;pm_stall_cpi;crypto_stall_cpi"},
	{"fxu_stall_cpi", "fxlong_stall_cpi;fxu_other_stall_cpi"},
	{"dp_stall_cpi", "dplong_stall_cpi;dp_other_stall_cpi"},
	{"dfu_stall_cpi", "dflong_stall_cpi;dfu_other_stall_cpi"},
	{"vector_stall_cpi", "vfxu_stall_cpi;vdp_stall_cpi"},
	{"vfxu_stall_cpi", "vfxlong_stall_cpi;vfxu_other_stall_cpi"},
	{"vdp_stall_cpi", "vdplong_stall_cpi;vdp_other_stall_cpi"},
	{"nothing_dispatched_cpi",
	 "ict_noslot_ic_miss_cpi;ict_noslot_br_mpred_icmiss_cpi;ict_noslot_br_mpred_cpi;"
	 "ict_noslot_disp_held_cpi;ict_noslot_cyc_other_cpi"},
	{"ict_noslot_ic_miss_cpi",
	 "ict_noslot_ic_l2_cpi;ict_noslot_ic_l3_cpi;ict_noslot_ic_l3miss_cpi"},
	{"ict_noslot_disp_held_cpi",
	 "ict_noslot_disp_held_hb_full_cpi;ict_noslot_disp_held_sync_cpi;"
	 "ict_noslot_disp_held_tbegin_cpi;ict_noslot_disp_held_issq_cpi;"
	 "ict_noslot_disp_held_other_cpi"},
	{"thread_block_stall_cpi",
	 "exception_stall_cpi;any_sync_stall_cpi;sync_pmu_int_stall_cpi;spec_finish_stall_cpi;"
	 "flush_any_thread_stall_cpi;lsu_flush_next_stall_cpi;nested_tbegin_stall_cpi;"
	 "nested_tend_stall_cpi;mtfpscr_stall_cpi"},
	{"other_cpi", "issue_hold_cpi"},
	{"issue_hold_cpi",
	 "ntc_issue_held_darq_full_cpi;ntc_issue_held_arb_cpi;ntc_issue_held_other_cpi"},
	{0},
};

static const struct topdown_branch power10[] = {
	{"RUN_CPI", "DISPATCH_STALL_CPI;ISSUE_STALL_CPI;EXECUTION_STALL_CPI;COMPLETION_STALL_CPI"},
	{"DISPATCH_STALL_CPI",
	 "DISPATCH_STALL_FLUSH_CPI;DISPATCH_STALL_FETCH_CPI;DISPATCH_STALL_TRANSLATION_CPI;"
	 "DISPATCH_STALL_IC_MISS_CPI;DISPATCH_STALL_BR_MPRED_ICMISS_CPI;"
	 "DISPATCH_STALL_BR_MPRED_CPI;DISPATCH_STALL_HELD_CPI"},
	{"DISPATCH_STALL_TRANSLATION_CPI",
	 "DISPATCH_STALL_IERAT_ONLY_MISS_CPI;DISPATCH_STALL_ITLB_MISS_CPI"},
	{"DISPATCH_STALL_IC_MISS_CPI",
	 "DISPATCH_STALL_IC_L2_CPI;DISPATCH_STALL_IC_L3_CPI;DISPATCH_STALL_IC_L3MISS_CPI"},
	{"DISPATCH_STALL_BR_MPRED_ICMISS_CPI",
	 "DISPATCH_STALL_BR_MPRED_IC_L2_CPI;DISPATCH_STALL_BR_MPRED_IC_L3_CPI;"
	 "DISPATCH_STALL_BR_MPRED_IC_L3MISS_CPI"},
	{"DISPATCH_STALL_HELD_CPI",
	 "DISPATCH_STALL_HELD_SYNC_CPI;DISPATCH_STALL_HELD_SCOREBOARD_CPI;"
	 "DISPATCH_STALL_HELD_ISSQ_FULL_CPI;DISPATCH_STALL_HELD_RENAME_CPI;"
	 "DISPATCH_STALL_HELD_HALT_CPI;DISPATCH_STALL_HELD_OTHER_CPI"},
	{"DISPATCH_STALL_HELD_RENAME_CPI",
	 "DISPATCH_STALL_HELD_STF_MAPPER_CPI;DISPATCH_STALL_HELD_XVFC_MAPPER_CPI"},
	{"EXECUTION_STALL_CPI",
	 "NTC_FLUSH_STALL_CPI;FIN_AT_DISP_STALL_CPI;BRU_STALL_CPI;SIMPLE_FX_STALL_CPI;"
	 "VSU_STALL_CPI;TRANSLATION_STALL_CPI;LSU_STALL_CPI;EXEC_STALL_UNKOWN_CPI"},
	{"TRANSLATION_STALL_CPI", "DERAT_ONLY_MISS_STALL_CPI;DERAT_DTLB_MISS_STALL_CPI"},
	{"LSU_STALL_CPI", "LOAD_STALL_CPI;STORE_STALL_CPI"},
	{"LOAD_STALL_CPI", "DMISS_L2L3_STALL_CPI;DMISS_L3MISS_STALL_CPI;TLBIEL_STALL_CPI;"
			   "LOAD_FINISH_STALL_CPI"},
	{"DMISS_L2L3_STALL_CPI", "DMISS_L2L3_CONFLICT_STALL_CPI;DMISS_L2L3_NOCONFLICT_STALL_CPI"},
	{"DMISS_L3MISS_STALL_CPI", "DMISS_L21_L31_STALL_CPI;DMISS_LMEM_STALL_CPI;"
				   "DMISS_OFF_CHIP_STALL_CPI;DMISS_OFF_NODE_STALL_CPI"},
	{"STORE_STALL_CPI",
	 "STORE_PIPE_STALL_CPI;STORE_MISS_STALL_CPI;TLBIE_STALL_CPI;PTESYNC_STALL_CPI"},
	{"COMPLETION_STALL_CPI",
	 "EXCEPTION_COMPLETION_STALL_CPI;MEM_ECC_COMPLETION_STALL_CPI;STCX_COMPLETION_STALL_CPI;"
	 "LWSYNC_COMPLETION_STALL_CPI;HWSYNC_COMPLETION_STALL_CPI;SPECIAL_COMPLETION_STALL_CPI"},
	{0},
};

static void adopt(struct metric_definition *child, const struct metric_definition *parent)
{
	child->in_tree = true;
	child->parent = parent;
	child->level = parent ? parent->level + 1 : 1;
}

static struct metric_definition *vendor_metric_named(const struct metric_library *library,
						     const char *name)
{
	vec_each(definition, library)
		if (definition->source == METRIC_VENDOR && text_equal(definition->name, name))
			return definition;
	return NULL;
}

/* A stack is this machine's if its table has every one of the stack's parents. */
static bool use_stack(struct metric_library *library, const struct topdown_branch *stack)
{
	struct metric_definition *total = vendor_metric_named(library, stack->parent);

	for (const struct topdown_branch *branch = stack; total && branch->parent; branch++)
		if (!vendor_metric_named(library, branch->parent))
			total = NULL;
	if (!total)
		return false;
	total->in_tree = true;
	for (const struct topdown_branch *branch = stack; branch->parent; branch++)
		vec_each(child, library)
			if (child->source == METRIC_VENDOR &&
			    metric_groups_have(branch->children, child->name))
				adopt(child, vendor_metric_named(library, branch->parent));
	return true;
}

/* Intel and AMD put the children of NAME in a group called NAME_group. */
static void adopt_children(struct metric_library *library, const struct metric_definition *parent)
{
	scoped(freep) char *group = xasprintf("%s_group", parent->name);

	vec_each(child, library) {
		if (child->in_tree || parent->level == TOPDOWN_MAX_LEVEL ||
		    !text_equal(child->pmu, parent->pmu) ||
		    !metric_groups_have(child->groups, group))
			continue;
		adopt(child, parent);
		adopt_children(library, child);
	}
}

static bool use_group(struct metric_library *library, const char *top)
{
	bool found = false;

	vec_each(definition, library) {
		if (!metric_groups_have(definition->groups, top))
			continue;
		adopt(definition, NULL);
		found = true;
	}
	vec_each(definition, library)
		if (definition->level == 1)
			adopt_children(library, definition);
	return found;
}

void metric_library_find_tree(struct metric_library *library)
{
	if (use_group(library, "TopdownL1") || use_group(library, "PipelineL1") ||
	    use_stack(library, power10) || use_stack(library, power9) || use_stack(library, power8))
		return;
	/* Where the vendor gives no tree, the generic stall events still give one level. */
	use_group(library, "stalls");
}

bool metric_is_useful_work(const char *name)
{
	scoped(freep) char *plain = xstrndup(name, strcspn(name, "["));

	return text_glob("*retiring", plain) || text_equal(plain, "completion_cpi") ||
	       text_equal(plain, "not_stalled");
}
