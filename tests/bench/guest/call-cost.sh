#!/bin/sh
# In a POWER9 guest, where a nanosecond is an instruction. Prints what a counted call costs each way.
set -eu
events=PM_CYC,PM_RUN_INST_CMPL,PM_ST_FIN,PM_BR_MPRED_CMPL

counted() {
	pmutool stat --function empty -j -o rows "$@" pair_cost function
}

echo "ebb $(counted -e $events)"
grep -q '"method":"ebb"' rows
echo "probe $(counted -e $events --function-by probe)"
echo "read $(counted -e page-faults)"
