# shellcheck shell=bash disable=SC2034
# Describes the machines. The scripts in tests/vm source this file, which sources the others here.

set -euo pipefail
shopt -s inherit_errexit nullglob

VM=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TOP=${VM%/tests/vm}
MACHINES=(centriq power8 power9 power10 power11 arm64 armv9 skylake icelake sapphirerapids alderlake zen3)
# QEMU numbers 16 CPUs to a cluster, so the second cluster's two are its 17th and 18th.
CENTRIQ_BOARD=(-machine 'virt,gic-version=3' -cpu cortex-a57 -smp 18)
# One instruction is one nanosecond and idle time is skipped, so counts do not depend on the host.
QEMU_OPTIONS=(-icount 'shift=0,sleep=off' -nodefaults -nic none -display none -no-reboot)
KERNEL_OPTIONS='quiet panic=-1 oops=panic cryptomgr.notests rodata=off'

# shellcheck source=tests/vm/host/cache.sh
. "$VM/host/cache.sh"
# shellcheck source=tests/vm/host/image.sh
. "$VM/host/image.sh"
# shellcheck source=tests/vm/host/x86.sh
. "$VM/host/x86.sh"

is_machine() {
	[[ " ${MACHINES[*]} " == *" $1 "* ]]
}

machine_arch() {
	case $1 in
	power*) echo ppc64el ;;
	centriq | arm*) echo arm64 ;;
	*) echo amd64 ;;
	esac
}

# The arm64 machine tests per-CPU variables, and needs 6.12: Debian's 6.1 has no data in kallsyms.
machine_kernel() {
	case $1 in
	power* | centriq) echo 6.1 ;;
	*) echo 6.12 ;;
	esac
}

# machine_board MACHINE CPUS
# Sets "board" to QEMU's command line, wired to the character devices "console", "stdout" and
# "stderr", and "ports" to the guest's names for those three.
machine_board() {
	local uarts=(-serial chardev:console -device 'pci-serial-2x,chardev1=stdout,chardev2=stderr')
	ports=(ttyAMA0 ttyS0 ttyS1)
	case $1 in
	power*)
		need qemu-system-ppc64 qemu-system-ppc
		[[ $1 != power11 ]] || need gdb-multiarch gdb-multiarch
		board=(qemu-system-ppc64 -machine 'pseries,x-vof=on' -cpu "${1/power11/power10}" -smp "$2"
			-device 'spapr-vty,chardev=console'
			-device 'spapr-vty,chardev=stdout'
			-device 'spapr-vty,chardev=stderr')
		ports=(hvc0 hvc1 hvc2)
		;;
	centriq)
		need qemu-system-aarch64 qemu-system-arm
		board=(qemu-system-aarch64 "${CENTRIQ_BOARD[@]}" "${uarts[@]}")
		;;
	arm*)
		# The architecture's own way to sign a pointer is slow to emulate.
		local cpu=cortex-a57
		[[ $1 == arm64 ]] || cpu=max,pauth-impdef=on,sve256=on
		need qemu-system-aarch64 qemu-system-arm
		board=(qemu-system-aarch64 -machine 'virt,gic-version=3' -cpu "$cpu" -smp 4
			"${uarts[@]}")
		;;
	*)
		x86_board "$1" "$2"
		ports=(ttyS0 ttyS1 ttyS2)
		;;
	esac
}

# become_power11 SOCKET: QEMU 7.2 has no POWER11, which to the kernel is a POWER10 with another id.
become_power11() {
	# shellcheck disable=SC2016 # The inner shell and gdb expand these.
	timeout 60 sh -c 'until [ -S "$1" ]; do sleep 0.05; done' - "$1" &&
		timeout 60 gdb-multiarch -nx -batch -ex 'set architecture powerpc:common64' -ex 'set endian big' \
			-ex "target remote $1" -ex 'thread apply all set $pvr = 0x820200' -ex detach </dev/null
}

# qemu_version PROGRAM: prints MAJOR.MINOR.
qemu_version() {
	"$1" --version | sed -n '1s/.*version \([0-9]*\.[0-9]*\).*/\1/p'
}
