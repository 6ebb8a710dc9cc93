#!/bin/sh
# rival.sh TOOL before|during [OPTION]...: in a guest, counts four events that need all of four
# counters, while another user holds one. It prints the least share of the time, in percent.
set -eu
tool=$1 when=$2
shift 2

case $(uname -m) in
x86_64) events=r01d1,r02d1,r04d1,r08d1 rival=r10d1 ;;
*) events=r4088,r4888,r488c,r409c rival=r40ac ;;
esac

(
	[ "$when" = before ] || sleep 0.1
	exec pmutool stat -o /dev/null -a -e "$rival" sleep 100
) &
[ "$when" = during ] || sleep 0.1
"$tool" stat -x ';' -o rows -e "$events" "$@" deeds spin=400
kill $!
wait
awk -F ';' '$3 ~ /^r/ { print $1 ~ /^</ ? 0 : $5 }' rows | sort -n | head -n 1
