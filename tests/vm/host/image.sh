# shellcheck shell=bash
# What a guest is made of. Each function without "make_" prints a folder in the cache.

# gojq stands in for jq, whose release 1.6 takes 200 million instructions to start.
RUNTIME_PACKAGES=(busybox gojq libc6 libgcc-s1 libstdc++6 libelf1 libdw1 libjson-c5
	zlib1g libpfm4)
SYSROOT_PACKAGES=(libc6-dev libgcc-s1 libstdc++6 libelf-dev libdw-dev libncurses-dev libjson-c-dev
	zlib1g-dev libpfm4-dev libiberty-dev libzstd-dev)

triplet() {
	case $1 in
	amd64) echo x86_64-linux-gnu ;;
	arm64) echo aarch64-linux-gnu ;;
	ppc64el) echo powerpc64le-linux-gnu ;;
	*) die "unknown architecture '$1': use amd64, arm64 or ppc64el" ;;
	esac
}

# archive DIR: writes DIR as an initramfs. Uncompressed, since the guest inflates slowly.
archive() {
	(cd "$1" && find . -mindepth 1 -print0 | cpio --quiet -0 -o -H newc -R 0:0)
}

# From Debian 13 on, packages put every file under /usr, and expect /bin and /lib to be links to it.
merge_usr() {
	local name
	for name in bin lib lib64; do
		[[ -e $1/$name || ! -d $1/usr/$name ]] || ln -s "usr/$name" "$1/$name"
	done
}

make_sysroot() {
	local link
	with_apt "$1" download_closure "${@:2}" | unpack .
	merge_usr .
	# An absolute link would lead the linker to the host's library.
	find . -type l -lname '/*' | while read -r link; do
		ln -sfnr ".$(readlink "$link")" "$link"
	done
}

sysroot() {
	local packages=("${SYSROOT_PACKAGES[@]}")
	# Only amd64 gets Zydis, so the other guests show that pmutool builds and runs without it.
	[[ $1 != amd64 ]] || packages+=(libzydis-dev)
	cached "sysroot-$1" make_sysroot "$1" "${packages[@]}"
}

# make_layer ARCH HELD PACKAGE...: makes layer.cpio, a part of an initramfs, from the packages and
# their dependencies. HELD is a list of the package files that a lower layer holds already.
make_layer() {
	with_apt "$1" download_closure "${@:3}" | grep -vxFf "$2" >debs || [[ ${PIPESTATUS[0]} == 0 ]]
	unpack root <debs
	[[ $2 != /dev/null ]] || merge_usr root
	rm -rf root/usr/share/{doc,info,lintian,locale,man,perl} root/usr/lib/*/{gconv,perl} \
		root/usr/lib/python3*/test
	archive root >layer.cpio
	rm -rf root
}

base_layer() {
	local packages=("${RUNTIME_PACKAGES[@]}")
	# A pattern, since the name holds the minor release. Only these guests read x86 code.
	[[ $1 != amd64 ]] || packages+=('^libzydis4\.[0-9]+$')
	cached "base-$1" make_layer "$1" /dev/null "${packages[@]}"
}

# package_layer ARCH PACKAGE
package_layer() {
	local base
	base=$(base_layer "$1")
	cached "with-$2-$1" make_layer "$1" "$base/debs" "$2"
}

# make_kernel ARCH META: Debian's archive drops old kernels, so a meta-package names the latest.
make_kernel() {
	local package deb
	package=$(with_apt "$1" dependency "$2" linux-image-)
	deb=$(with_apt "$1" download_alone "$package")
	# The image comes before the modules, which take long to inflate and are not needed.
	tar -x -O --occurrence --wildcards './boot/vmlinu[xz]-*' >image \
		< <(dpkg-deb --fsys-tarfile "$deb" 2>/dev/null)
	echo "${package#linux-image-}" >release
	rm "$deb"
}

# kernel ARCH VERSION
kernel() {
	local flavour=${1/ppc64el/powerpc64le}
	# Debian 12 has 6.12 beside its own 6.1. Debian 13 has only its own, which stands for both.
	[[ $2 == 6.1 ]] || ! grep -qsx 'VERSION_ID="12"' /etc/os-release || flavour=$2-$flavour
	cached "linux-$2-$1" make_kernel "$1" "linux-image-$flavour"
}

# make_headers ARCH RELEASE
make_headers() {
	local host common kbuild
	host=$(dpkg --print-architecture)
	common=$(with_apt "$1" dependency "linux-headers-$2" linux-headers-)
	kbuild=$(with_apt "$1" dependency "linux-headers-$2" linux-kbuild-)
	{
		with_apt "$1" download_alone "linux-headers-$2"
		with_apt "$1" download_alone "$common"
		with_apt "$host" download_alone "$kbuild"
	} | unpack .
	# Debian's makefile includes the common one by its installed path.
	sed -i "s|/usr/src/|\$(HEADERS)/usr/src/|" "usr/src/linux-headers-$2/Makefile"
}

# make_model ARCH RELEASE DIGEST: the digest of the sources is there only to name the result.
make_model() {
	local headers
	headers=$(cached "headers-$2" make_headers "$1" "$2")
	cp -r "$VM/model" src
	env -i PATH="$PATH" make -s -C "$headers/usr/src/linux-headers-$2" HEADERS="$headers" \
		M="$PWD/src" ARCH="${1/amd64/x86}" CROSS_COMPILE="$(triplet "$1")-" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	cp src/*.ko model.ko
	if [[ $1 == arm64 ]]; then
		need dtc device-tree-compiler
		qemu-system-aarch64 "${CENTRIQ_BOARD[@]}" -nodefaults -display none \
			-machine dumpdtb=src/virt.dtb 2>/dev/null
		dtc -q -I dtb -O dts src/virt.dtb | cat - src/clusters.dts | dtc -q -o board.dtb
	fi
	rm -r src
}

# model ARCH KERNEL_FOLDER: the register model for that kernel, and any board that it expects.
model() {
	local release digest
	release=$(<"$2/release")
	digest=$({ cat "$VM"/model/* && echo "${CENTRIQ_BOARD[*]}"; } | sha256sum)
	cached "model-$release" make_model "$1" "$release" "$digest"
}
