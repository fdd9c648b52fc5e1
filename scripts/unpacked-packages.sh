# Build packages for a user who cannot install any: apt downloads them, and they are unpacked into the build
# directory. Sourced by try, after packages.sh.
# shellcheck shell=sh

# These do not run from another place.
can_unpack_packages() {
    has_apt && command -v "${CC:-cc}" >/dev/null && command -v "${CXX:-c++}" >/dev/null && [ -x /usr/bin/python3 ]
}

# The machine's own lists may be old, or absent.
apt_as_user() {
    apt-get -qq -o Dir::State::Lists="$PWD/apt" -o Dir::Cache="$PWD/apt" "$@"
}

# unpack_packages DIRECTORY PACKAGE...: those that are not installed, with what they depend on.
unpack_packages() (
    directory=$1
    shift
    rm -rf "$directory.part"
    mkdir -p "$directory.part/apt/partial" && cd "$directory.part" && apt_as_user update || exit
    # A line with a version in brackets is an upgrade, and the installed version will do.
    absent=$(LC_ALL=C apt_as_user --simulate --no-install-recommends install "$@" | sed -n 's/^Inst \([^ ]*\) (.*/\1/p')
    # shellcheck disable=SC2086 # a list of words
    [ -n "$absent" ] && apt_as_user download $absent || exit
    for file in ./*.deb; do dpkg-deb --extract "$file" files || exit; done

    # libNAME.so leads to the library itself, which may be installed, or else is unpacked here.
    find files -name '*.so' -type l | while read -r link; do
        target=$(realpath --canonicalize-missing --no-symlinks "$(readlink "$link" | sed "\|^/|!s|^|${link%/*}/|")")
        target=${target#"$(pwd -P)/files"}
        if [ -e "files$target" ]; then ln -sfr "files$target" "$link"; else ln -sf "$target" "$link"; fi
    done
    rm -rf "$directory" && mv files "$directory" && rm -rf "$directory.part"
)

# Shows DIRECTORY to the compiler and the tools. Sets $rpath, for a program that is built in the directory above it.
use_unpacked_packages() {
    triplet=$("${CC:-cc}" -print-multiarch)
    PATH=$1/usr/bin:$PATH
    export PYTHONPATH="$1/usr/lib/python3/dist-packages"
    export PKG_CONFIG_PATH="$1/usr/lib/$triplet/pkgconfig:$1/usr/share/pkgconfig"
    export C_INCLUDE_PATH="$1/usr/include:$1/usr/include/$triplet"
    export CPLUS_INCLUDE_PATH="$C_INCLUDE_PATH"
    export LIBRARY_PATH="$1/usr/lib/$triplet:$1/lib/$triplet"
    export LD_LIBRARY_PATH="$LIBRARY_PATH"
    # shellcheck disable=SC2034 # for the caller
    rpath="\$ORIGIN/${1##*/}/usr/lib/$triplet:\$ORIGIN/${1##*/}/lib/$triplet"
}
