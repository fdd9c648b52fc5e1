# Installs Debian packages that are missing. Sourced by try, tests/run and .ci/run; it prints on standard error only.
# shellcheck shell=sh

BUILD_PACKAGES="gcc g++ libc6-dev meson ninja-build pkg-config libuv1-dev libjson-c-dev libelf-dev libsqlite3-dev
    libsystemd-dev libkmod-dev libarchive-dev libyaml-dev libtomlplusplus-dev libzstd-dev zlib1g-dev"

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        return 1
    fi
}

has_apt() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

install_packages() {
    missing=
    for package in "$@"; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0

    if has_apt; then
        echo "Installing$missing" >&2
        # shellcheck disable=SC2086 # a list of words
        as_root apt-get update -qq >&2 &&
            as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >&2 </dev/null &&
            return 0
    fi
    echo "Please install these packages, or what your distribution calls them:$missing" >&2
    return 1
}

can_build() {
    command -v "${CC:-cc}" >/dev/null && command -v "${CXX:-c++}" >/dev/null &&
        command -v meson >/dev/null && command -v ninja >/dev/null &&
        pkg-config --exists libuv json-c libelf sqlite3 libsystemd libkmod libarchive yaml-0.1 tomlplusplus \
            libzstd zlib 2>/dev/null
}

install_build_packages() {
    # shellcheck disable=SC2086 # a list of words
    can_build || install_packages $BUILD_PACKAGES
}

install_analysis_packages() {
    install_packages git libcmocka-dev libdrm-dev clang lld binutils clang-tidy
    [ "$(uname -m)" != x86_64 ] || install_packages linux-headers-amd64
}
