#!/usr/bin/env bash
# How many stacks are whole, and how many wrong without a mark, against programs' own records.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

tangle=$ROOT/tests/programs/tangle
seed=${SEED:-100}

# build FOLDER [TRIPLET DEBIAN_ARCH]: a program of its own for each compiler and way of building.
build() {
	local gcc=(gcc) clang=(clang) libraries level pointers
	if (($# > 1)); then
		libraries=$("$ROOT/tests/vm/sysroot" "$3")
		gcc=("$2-gcc" --sysroot="$libraries" -B"$libraries/usr/lib/$2")
		clang=(clang --target="$2" "${gcc[@]:1}")
	fi
	for level in O0 O2 Os; do
		for pointers in omit no-omit; do
			"$tangle/build" $((++seed)) "$1/gcc-$level-$pointers" "${gcc[@]}" -$level -f$pointers-frame-pointer
			"$tangle/build" $((++seed)) "$1/clang-$level-$pointers" "${clang[@]}" -$level -f$pointers-frame-pointer
		done
	done
	"$tangle/build" $((++seed)) "$1/gcc-bare-omit" "${gcc[@]}" -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables
}

# record.sh FOLDER MILLISECONDS PERIOD WAY...
cat >record.sh <<'END'
folder=$1 milliseconds=$2 period=$3
shift 3
mkdir "$folder.out"
for program in "$folder"/*omit; do
	for way; do
		time=$milliseconds
		case $way in
		perf) options="--backend perf -e cpu-clock -c $period -g" ;;
		fp) options="--backend perf -e cpu-clock -c $period --call-graph fp" ;;
		ebb) options="--backend ebb -c $period -g" ;;
		timer) options="--backend timer -F 1000 -g" time=$((milliseconds * 5)) ;;
		esac
		name=$folder.out/${program##*/}.$way
		taskset 1 pmutool record -q --all-user --no-inline $options -o "$name.folded" \
			"$program" "$time" "$name.seen" || exit
	done
done
tar c "$folder.out"
END

# verdict FOLDED...: the samples, and the two percentages, of them all.
verdict() {
	local file
	for file; do
		echo "$("$tangle/judge" "${file%folded}seen" "$file") ${file##*/}"
	done | tee -a verdicts | awk '{ all += $1; whole += $1 * $2; wrong += $1 * $3 }
		END { printf "%d %.2f %.3f\n", all, whole / all, wrong / all }'
}

# report FOLDER WAY...
report() {
	local way samples whole wrong
	for way in "${@:2}"; do
		read -r samples whole wrong < <(verdict "$1".out/*."$way".folded)
		figure "$1, $way: % of $samples stacks wrong without a mark" "$wrong" at-most 0.1
		# A chain cannot be whole without frame pointers.
		[[ $way != fp ]] || read -r samples whole wrong < <(verdict "$1".out/*no-omit.fp.folded)
		figure "$1, $way: % of $samples stacks whole" "$whole" at-least 99
	done
}

build host
sh record.sh host 400 100003 perf fp timer >/dev/null
report host perf fp timer
while read -r machine triplet arch ways; do
	build "$machine" "$triplet" "$arch"
	# shellcheck disable=SC2086 # It is a list.
	"$ROOT/tests/vm/run" "$machine" --timeout 1500 --file "$machine" --file record.sh -- \
		sh record.sh "$machine" 60 20011 $ways </dev/null | tar x
	# shellcheck disable=SC2086
	report "$machine" $ways
done <<'END'
centriq aarch64-linux-gnu arm64 perf fp timer
power9 powerpc64le-linux-gnu ppc64el perf fp timer ebb
END
