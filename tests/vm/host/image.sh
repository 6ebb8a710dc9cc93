# shellcheck shell=bash
# What a guest is made of. Each function without "make_" prints a folder in the cache.

RUNTIME_PACKAGES=(busybox jq libc6 libgcc-s1 libstdc++6 libelf1 libdw1 libsmartcols1 libjson-c5
	zlib1g libpfm4)
SYSROOT_PACKAGES=(libc6-dev libgcc-s1 libelf-dev libdw-dev libsmartcols-dev libjson-c-dev
	zlib1g-dev libpfm4-dev)

triplet() {
	case $1 in
	arm64) echo aarch64-linux-gnu ;;
	ppc64el) echo powerpc64le-linux-gnu ;;
	*) die "unknown architecture '$1': use arm64 or ppc64el" ;;
	esac
}

# archive DIR: writes DIR as an initramfs. Uncompressed, since the guest inflates slowly.
archive() {
	(cd "$1" && find . -mindepth 1 -print0 | cpio --quiet -0 -o -H newc -R 0:0)
}

make_sysroot() {
	local link
	with_apt "$1" download_closure "${@:2}" | unpack .
	# An absolute link would lead the linker to the host's library.
	find . -type l -lname '/*' | while read -r link; do
		ln -sfnr ".$(readlink "$link")" "$link"
	done
}

sysroot() {
	cached "sysroot-$1" make_sysroot "$1" "${SYSROOT_PACKAGES[@]}"
}

# make_layer ARCH HELD PACKAGE...: packs PACKAGE..., less the package files listed in HELD.
make_layer() {
	with_apt "$1" download_closure "${@:3}" | grep -vxFf "$2" >debs || [[ ${PIPESTATUS[0]} == 0 ]]
	unpack root <debs
	rm -rf root/usr/share/{doc,info,lintian,locale,man,perl} root/usr/lib/*/{gconv,perl} \
		root/usr/lib/python3*/test
	archive root >layer.cpio
	rm -rf root
}

base_layer() {
	cached "base-$1" make_layer "$1" /dev/null "${RUNTIME_PACKAGES[@]}"
}

# package_layer ARCH PACKAGE
package_layer() {
	local base
	base=$(base_layer "$1")
	cached "with-$2-$1" make_layer "$1" "$base/debs" "$2"
}

# make_kernel ARCH META: exact versions leave the archive, so a meta-package names the kernel.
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
	[[ $2 == 6.1 ]] || flavour=$2-$flavour
	cached "linux-$2-$1" make_kernel "$1" "linux-image-$flavour"
}

make_headers() {
	local host common kbuild
	host=$(dpkg --print-architecture)
	common=$(with_apt arm64 dependency "linux-headers-$1" linux-headers-)
	kbuild=$(with_apt arm64 dependency "linux-headers-$1" linux-kbuild-)
	{
		with_apt arm64 download_alone "linux-headers-$1"
		with_apt arm64 download_alone "$common"
		with_apt "$host" download_alone "$kbuild"
	} | unpack .
	# Debian's makefile includes the common one by its installed path.
	sed -i "s|/usr/src/|\$(HEADERS)/usr/src/|" "usr/src/linux-headers-$1/Makefile"
}

# make_model RELEASE DIGEST: the digest of the sources is there only to name the result.
make_model() {
	local headers
	need dtc device-tree-compiler
	headers=$(cached "headers-$1" make_headers "$1")
	cp -r "$VM/model" src
	env -i PATH="$PATH" make -s -C "$headers/usr/src/linux-headers-$1" HEADERS="$headers" \
		M="$PWD/src" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- CONFIG_DEBUG_INFO_BTF_MODULES= \
		modules
	cp src/l2model.ko .
	qemu-system-aarch64 "${CENTRIQ_BOARD[@]}" -nodefaults -display none \
		-machine dumpdtb=virt.dtb 2>/dev/null
	dtc -q -I dtb -O dts virt.dtb | cat - src/clusters.dts | dtc -q -o board.dtb
	rm -r src virt.dtb
}

# model KERNEL_FOLDER: the register model for that kernel, and the board that it expects.
model() {
	local release digest
	release=$(<"$1/release")
	digest=$({ cat "$VM"/model/* && echo "${CENTRIQ_BOARD[*]}"; } | sha256sum)
	cached "model-$release" make_model "$release" "$digest"
}
