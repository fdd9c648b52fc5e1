# Meets the terms of the libraries in the archive and the image. Their scripts set $top and $work, and source it.
# shellcheck shell=sh disable=SC2154

# Takes the linker's trace, and prints "SOURCE VERSION PACKAGE" for each library that gave code. The start-up files
# of a sysroot's glibc are left out: their licence lets a program that links them be passed on without restriction.
linked_libraries() {
    # toml++ is all headers, so no linker sees it.
    # shellcheck disable=SC2016 # dpkg's own placeholders
    { sed -n 's/^(\(\/.*\.a\)).*/\1/p' "$1" | sort -u | xargs -d '\n' realpath | grep -vF "${sysroot:-//}/" |
        xargs -d '\n' dpkg-query --search | sed 's/: .*//' && echo libtomlplusplus-dev; } |
        xargs dpkg-query --show --showformat '${source:Package} ${source:Version} ${Package}\n' | sort -u -k 1,1
}

licence_of() {
    sed -n "s/^$1  *//p" "$top/packaging/archive/libraries" | grep . ||
        fail "$1 is linked in. Read its licence, and add it to packaging/archive/libraries."
}

lgpl_libraries() {
    while read -r library release _; do
        case $(licence_of "$library") in LGPL*) echo "$library $release" ;; esac
    done <"$1"
}

# write_notices LIBRARIES DIRECTORY
write_notices() {
    mkdir -p "$2"
    while read -r library release package; do
        licence=$(licence_of "$library")
        printf '    %-36s %s\n' "$library=$release" "$licence"
        cp "/usr/share/doc/$package/copyright" "$2/$library.copyright"
    done <"$1" >"$work/rows"
    sed -e "s/@version@/$version/; s/@sources@/$name-sources.tar/" -e "/@libraries@/{r $work/rows" -e 'd;}' \
        "$top/packaging/archive/NOTICE.in" >"$2/README"
    # Debian's copyright files leave the common licences out, and name the file that has each.
    grep -oh '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$2"/*.copyright | sort -u |
        xargs cp --dereference --target-directory "$2"
    cp "$top/LICENSE" "$2"
}

# It needs neither root nor a deb-src line in the machine's own settings.
apt_for_sources() {
    apt-get -qq -o Dir::Etc::SourceList="$work/apt/sources.list" -o Dir::Etc::SourceParts="$work/apt/none" \
        -o Dir::State::Lists="$work/apt/lists" -o Dir::Cache="$work/apt" -o APT::Sandbox::User="$(id -un)" \
        -o Acquire::Retries=3 -o Acquire::http::Timeout=20 "$@"
}

# Into the current directory. A mirror that lacks a source package may still have it as a binary one, NAME-source.
fetch_source() {
    mkdir "$work/$1"
    if (cd "$work/$1" && apt_for_sources source --download-only --only-source "$1=$2" >/dev/null 2>&1); then
        mv "$work/$1"/* .
    else
        apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 -o Acquire::http::Timeout=20 \
            download "$1-source=$2"
    fi
}

# fetch_sources DIRECTORY: takes lines that start with "SOURCE VERSION" on standard input.
fetch_sources() (
    mkdir -p "$work/apt/lists/partial" "$work/apt/none"
    # shellcheck disable=SC2016 # apt's own placeholders
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Identifier: Packages' 'Origin: Debian' |
        sort -u >"$work/apt/sources.list"
    cd "$1" && apt_for_sources update </dev/null || exit
    while read -r library release _; do
        fetch_source "$library" "$release" </dev/null || exit
    done
)
