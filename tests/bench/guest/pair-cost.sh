#!/bin/sh
# In a POWER9 guest, where a nanosecond is an instruction. Prints what each kind of pair costs.
set -eu
# PAPI refuses PM_CYC with PM_INST_CMPL.
events=PM_CYC,PM_RUN_INST_CMPL,PM_ST_FIN,PM_BR_MPRED_CMPL

counted() {
	pmutool stat --regions -j -o rows "$@"
}

echo "alone $(pair_cost regions)"
echo "ebb $(counted -e $events pair_cost regions)"
grep -q '"method":"ebb"' rows
echo "long $(counted -e $events pair_cost long-names)"
echo "read $(counted -e page-faults pair_cost regions)"
# At Debian's default, PAPI refuses even root.
echo 2 >/proc/sys/kernel/perf_event_paranoid
# shellcheck disable=SC2046 # One word for each event.
echo "papi $(pair_cost papi $(echo $events | tr , ' '))"
