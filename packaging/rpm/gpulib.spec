# By default this builds from source, with the distribution's libraries. With "--with archive", as in
# scripts/make-rpm, it packs the programs of the portable archive, which run on RHEL 8 and all that came after.
#
# It uses no macro of Red Hat's, systemd's or meson's, so that Debian's rpmbuild makes the same package.
%bcond_with archive

%global unit_directory %{_prefix}/lib/systemd/system
%global preset_directory %{_prefix}/lib/systemd/system-preset
%global sysusers_file %{_prefix}/lib/sysusers.d/gpulib.conf
%global so ()(%{__isa_bits}bit)

# RHEL 8's rpm reads these, in FIPS mode too.
%global _binary_payload w6.gzdio
%global _binary_filedigest_algorithm 8

%if %{with archive}
%global debug_package %{nil}
%global _build_id_links none
# The programs stay as the archive has them.
%global __os_install_post %{nil}
%endif

Name:           gpulib
Version:        0.1.0
Release:        1%{?dist}
Summary:        Diagnoses why a GPU library does not load or work

%if %{with archive}
License:        MIT AND %{linked_licences}
Source0:        gpulib-%{version}-%{_target_cpu}.tar.gz
%else
License:        MIT
Source0:        gpulib-%{version}.tar.gz
BuildRequires:  gcc gcc-c++ meson >= 0.62 scdoc
BuildRequires:  pkgconfig(json-c) >= 0.14 pkgconfig(libelf) pkgconfig(libuv) >= 1.40 pkgconfig(sqlite3)
BuildRequires:  pkgconfig(libarchive) pkgconfig(libkmod) pkgconfig(libsystemd) pkgconfig(libzstd)
BuildRequires:  pkgconfig(tomlplusplus) >= 3.3 pkgconfig(yaml-0.1) pkgconfig(zlib)
# Opened at first use, so rpm does not see them. Images and snapshots need libarchive and libzstd.
Requires:       libarchive.so.13%{so} libyaml-0.so.2%{so} libz.so.1%{so} libzstd.so.1%{so}
%endif
Requires:       libkmod.so.2%{so} libsystemd.so.0%{so}
Requires(post): systemd
Requires(preun): systemd findutils
Requires(postun): systemd

%description
gpulibctl says why a CUDA, OpenCL, Vulkan or ROCm library does not load or
work on this host, and gives a repair that it has checked by simulation. It
covers the dynamic loader, ICD manifests, the kernel driver and the devices.

The gpulibd service keeps a live index of these libraries, and a history of
what changed and when.

%prep
%setup -q %{?with_archive:-n gpulib-%{version}-%{_target_cpu}}

%build
%if %{without archive}
%{?set_build_flags}
meson setup build-rpm --prefix=%{_prefix} --buildtype=plain -Dstatic_client=disabled
meson compile -C build-rpm
%endif

%install
%if %{with archive}
mkdir -p %{buildroot}%{_prefix}
cp -r bin lib share %{buildroot}%{_prefix}
rm %{buildroot}%{_bindir}/gpulib-install-service %{buildroot}%{_datadir}/gpulib/files
sed -i 's|/usr/local/bin/|%{_bindir}/|' %{buildroot}%{unit_directory}/* %{buildroot}%{_datadir}/gpulib/*.json
%else
meson install -C build-rpm --no-rebuild --destdir %{buildroot}
install -D -m 644 LICENSE %{buildroot}%{_datadir}/licenses/gpulib/LICENSE
%endif
# A preset of the administrator's, with a lower number, wins. Every other unit stays off.
mkdir -p %{buildroot}%{preset_directory}
printf 'enable gpulibd.service\nenable gpulibd.socket\n' >%{buildroot}%{preset_directory}/80-gpulib.preset

%pre
if [ -e /usr/local/share/gpulib/files ]; then
    echo "gpulib's archive is installed, and would hide this package." >&2
    echo "First run: /usr/local/bin/gpulib-install-service --remove" >&2
    exit 1
fi

%post
SYSTEMD_LOG_LEVEL=warning systemd-sysusers %{sysusers_file} || :
if [ "$1" -eq 1 ]; then
    systemctl --quiet --no-reload preset gpulibd.socket gpulibd.service || :
fi
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    if [ "$1" -eq 1 ] && systemctl --quiet is-enabled gpulibd.service; then
        systemctl start gpulibd.service || :
    fi
fi

%preun
if [ "$1" -eq 0 ]; then
    if [ -d /run/systemd/system ]; then
        systemctl stop gpulibd.socket gpulibd.service gpulib-probe.timer gpulib-probe.service || :
    fi
    # Also the links of `systemctl add-requires`: a unit that requires a missing one would not start.
    find /etc/systemd/system -lname '*/lib/systemd/system/gpulib*' -delete || :
    rm -rf /run/gpulib /run/gpulib-probe
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    if [ "$1" -ge 1 ]; then
        systemctl try-restart gpulibd.service || :
    fi
fi

%files
%license %{_datadir}/licenses/gpulib
%doc %{_datadir}/doc/gpulib
%{_bindir}/gpulib*
%{unit_directory}/gpulib*
%{preset_directory}/80-gpulib.preset
%{sysusers_file}
%{_datadir}/gpulib
%{_mandir}/man*/gpulib*
# The package needs none of the programs that these belong to, so it owns their directories too.
%{_datadir}/bash-completion
%{_datadir}/fish
%{_datadir}/nvim
%{_datadir}/zsh

%changelog
* Thu Dec 31 2026 the gpulib authors <packages@gpulib.invalid> - 0.1.0-1
- First package.
