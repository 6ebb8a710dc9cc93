# shellcheck shell=bash disable=SC2034
# The Intel and AMD guests. They are slow to boot, so each is booted once, with gdb playing its PMU,
# and is saved at the point where it waits for a run's files. A run resumes it, and sends the files
# through a virtio port.

# Vendor, family, model and stepping; then the PMU's version, and its general and fixed counters.
declare -A X86_CPUS=(
	[skylake]='GenuineIntel 6 85 4 4 4 3'
	[icelake]='GenuineIntel 6 106 6 5 8 4'
	[sapphirerapids]='GenuineIntel 6 143 8 5 8 4'
	[alderlake]='GenuineIntel 6 151 2 5 6 3'
	[zen3]='AuthenticAMD 25 1 1 0 6 0'
)

# x86_board MACHINE CPUS: sets "board", which also expects the character device "files".
x86_board() {
	local vendor family model stepping
	# Five levels of page tables are slow to emulate, and so are copies a byte at a time (erms).
	# In a virtual machine the drivers would test more registers. Hybrid CPUs need CPUID's leaf 26.
	local features=la57=off,erms=off,hypervisor=off,level=26
	need qemu-system-x86_64 qemu-system-x86
	read -r vendor family model stepping _ <<<"${X86_CPUS[$1]}"
	board=(qemu-system-x86_64 -machine 'q35,sata=off,smbus=off' -smp "$2"
		-cpu "max,vendor=$vendor,family=$family,model=$model,stepping=$stepping,$features"
		-serial chardev:console -serial chardev:stdout -serial chardev:stderr
		-device virtio-serial -device 'virtserialport,chardev=files'
		-global migration.store-global-state=off)
}

# make_x86_kernel KERNEL_FOLDER: unpacks the image, which the guest would do far more slowly, and
# boots it once to learn the addresses that model/x86boot.gdb needs.
make_x86_kernel() {
	local sectors offset length base
	local wanted='native_(cpuid|read_msr|read_msr_safe|write_msr_safe)|arch_cpu_finalize_init'
	wanted+='|init_hw_perf_events|sched_init_smp|port_fops_read'
	base=$(base_layer amd64)
	cp "$1/release" .
	# The boot header gives the size of the set-up code, and the payload's place after it.
	sectors=$(od -An -tu1 -j $((0x1f1)) -N 1 "$1/image")
	read -r offset length < <(od -An -tu4 --endian=little -j $((0x248)) -N 8 "$1/image")
	# The payload ends with four bytes of its unpacked size.
	dd if="$1/image" iflag=skip_bytes,count_bytes skip=$(((sectors + 1) * 512 + offset)) \
		count=$((length - 4)) status=none | zstd -dq >image
	timeout 600 qemu-system-x86_64 -m 512 -nodefaults -nic none -display none -no-reboot \
		-serial file:console -kernel image -initrd "$base/layer.cpio" \
		-append "console=ttyS0 quiet panic=-1 cryptomgr.notests rdinit=/bin/busybox -- sh -c \
			\"/bin/busybox --install -s /bin; mkdir /proc; mount -t proc proc /proc; \
			grep -Ew '$wanted' /proc/kallsyms; poweroff -f\"" </dev/null
	tr -d '\r' <console | sed -En 's/^([0-9a-f]{16}) [tT] (.*)/set $\2 = 0x\1/p' >addresses.gdb
	[[ $(wc -l <addresses.gdb) == 8 ]] || die "this kernel lacks one of $wanted: $(head -n 5 console)"
	rm console
}

# x86_kernel VERSION
x86_kernel() {
	local packed
	need zstd zstd
	packed=$(kernel amd64 "$1")
	cached "vmlinux-$1-amd64" make_x86_kernel "$packed"
}

# make_snapshot KERNEL_FOLDER PMU DIGEST QEMU_COMMAND...: the digest only names the result.
make_snapshot() {
	local version general fixed hybrid base
	local options="console=ttyS0 $KERNEL_OPTIONS mitigations=off nmi_watchdog=0 rdinit=/resume"
	options+=' tsc=reliable tsc_early_khz=1000000 no_timer_check'
	need gdb-multiarch gdb-multiarch
	read -r version general fixed hybrid <<<"$2"
	base=$(base_layer amd64)
	install -D "$VM/guest/resume" root/resume
	{ cat "$base/layer.cpio" && archive root; } >initrd
	mkfifo files
	{
		timeout 60 sh -c 'until [ -S gdb ]; do sleep 0.05; done'
		gdb-multiarch -nx -batch -x "$1/addresses.gdb" -ex "set \$version = $version" \
			-ex "set \$general = $general" -ex "set \$fixed = $fixed" \
			-ex "set \$hybrid = $hybrid" -x "$VM/model/x86boot.gdb" </dev/null >/dev/null &&
			printf '%s\n' stop 'migrate "exec:cat >state"'
		echo quit
	} 2>>log | timeout 600 "${@:4}" -chardev file,id=console,path=console -chardev null,id=stdout \
		-chardev null,id=stderr -chardev pipe,id=files,path=files -initrd initrd \
		-append "$options" -S -gdb unix:gdb,server=on,wait=off -monitor stdio >/dev/null 2>>log ||
		rm -f state
	[[ -s state ]] || die "the guest did not boot: $(tail -qn 30 log console)"
	rm -rf root initrd files gdb log console
}

# x86_snapshot MACHINE KERNEL_FOLDER QEMU_COMMAND...
x86_snapshot() {
	local pmu digest hybrid=0
	[[ $1 != alderlake ]] || hybrid=1
	read -r _ _ _ _ pmu <<<"${X86_CPUS[$1]}"
	digest=$({
		cat "$VM/guest/resume" "$VM/model/x86boot.gdb"
		base_layer amd64
		echo "$KERNEL_OPTIONS"
		"$3" --version
	} | sha256sum)
	cached "booted-$1" make_snapshot "$2" "$pmu $hybrid" "$digest" "${@:3}"
}

# without_trailer ARCHIVE: prints it without the entry that ends it. BusyBox's cpio stops at the
# first such entry, and the layers are sent one after another.
without_trailer() {
	local name header=110
	name=$(tail -c 1024 "$1" | grep -abo 'TRAILER!!!' | tail -n 1)
	head -c -$((1024 - ${name%:*} + header)) "$1"
}
