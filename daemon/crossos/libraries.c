#include "crossos/libraries.h"

#include <fnmatch.h>

/* The first row that matches counts. */
static const KnownLibrary libraries[] = {
    {PLATFORM_WINDOWS, SUPPLIER_SYSTEM, "Windows",
     STRINGS("api-ms-*", "ext-ms-*", "advapi32.dll", "authz.dll", "avicap32.dll", "avrt.dll", "bcrypt*.dll",
             "cabinet.dll", "cfgmgr32.dll", "combase.dll", "comctl32.dll", "comdlg32.dll", "credui.dll",
             "crypt*32.dll", "cryptbase.dll", "cryptui.dll", "d2d1.dll", "d3d[89].dll", "d3d1[012].dll",
             "d3dcompiler_47.dll", "dbgcore.dll", "dbgeng.dll", "dbghelp.dll", "dcomp.dll", "ddraw.dll",
             "dhcpcsvc.dll", "dinput8.dll", "directml.dll", "dnsapi.dll", "dsound.dll", "dwmapi.dll",
             "dwrite.dll", "dxcore.dll", "dxgi.dll", "dxva2.dll", "evr.dll", "gdi32*.dll", "gdiplus.dll",
             "glu32.dll", "hid.dll", "httpapi.dll", "imagehlp.dll", "imm32.dll", "iphlpapi.dll",
             "kernel32.dll", "kernelbase.dll", "ksuser.dll", "mf.dll", "mfplat.dll", "mfreadwrite.dll",
             "mmdevapi.dll", "mpr.dll", "msacm32.dll", "mscoree.dll", "msi.dll", "msimg32.dll",
             "msvcp_win.dll", "msvcrt.dll", "msvfw32.dll", "mswsock.dll", "ncrypt.dll", "netapi32.dll",
             "normaliz.dll", "ntdll.dll", "odbc32.dll", "ole32.dll", "oleacc.dll", "oleaut32.dll",
             "opengl32.dll", "pdh.dll", "powrprof.dll", "propsys.dll", "psapi.dll", "rpcrt4.dll",
             "sechost.dll", "secur32.dll", "setupapi.dll", "shcore.dll", "shell32.dll", "shlwapi.dll",
             "sspicli.dll", "ucrtbase.dll", "urlmon.dll", "user32.dll", "userenv.dll", "usp10.dll",
             "uxtheme.dll", "version.dll", "wevtapi.dll", "win32u.dll", "windowscodecs.dll", "winhttp.dll",
             "wininet.dll", "winmm.dll", "winspool.drv", "wintrust.dll", "winusb.dll", "wldap32.dll",
             "ws2_32.dll", "wsock32.dll", "wtsapi32.dll", "xinput1_4.dll", "xinput9_1_0.dll", "xmllite.dll")},
    /* These are found through a manifest, in Windows\WinSxS. */
    {PLATFORM_WINDOWS, SUPPLIER_SYSTEM, "the Visual C++ Redistributable", STRINGS("msvc[mpr][89]0.dll")},
    {PLATFORM_WINDOWS, SUPPLIER_INSTALLER, "NVIDIA's display driver, and not with the CUDA Toolkit",
     STRINGS("nvcuda.dll", "nvml.dll", "nvapi.dll", "nvapi64.dll", "nvcuvid.dll", "nvencodeapi*.dll",
             "nvofapi*.dll")},
    {PLATFORM_WINDOWS, SUPPLIER_INSTALLER, "AMD's display driver", STRINGS("amdhip64*.dll", "amfrt*.dll")},
    {PLATFORM_WINDOWS, SUPPLIER_INSTALLER, "the GPU's display driver",
     STRINGS("opencl.dll", "vulkan-1.dll", "ze_loader.dll")},
    {PLATFORM_WINDOWS, SUPPLIER_KIT, "Visual Studio alone, since it serves debug builds",
     STRINGS("ucrtbased.dll", "vcruntime1*d.dll", "msvc[pr]1*d.dll", "vcomp1*d.dll")},
    {PLATFORM_WINDOWS, SUPPLIER_INSTALLER, "Microsoft's Visual C++ Redistributable",
     STRINGS("vcruntime1*.dll", "msvc[pr]1*.dll", "vcomp1*.dll", "concrt1*.dll", "mfc1*.dll")},
    {PLATFORM_WINDOWS, SUPPLIER_PLUGIN_HOST, "the program that loads the plugin",
     STRINGS("*.exe", "python[23]*.dll", "jvm.dll", "java.dll", "jawt.dll", "libmx.dll", "libmex.dll",
             "libmat.dll", "libmw*.dll", "libMatlab*.dll", "c10*.dll", "torch*.dll")},
    {PLATFORM_WINDOWS, SUPPLIER_KIT, "cuDNN", STRINGS("cudnn*.dll")},
    {PLATFORM_WINDOWS, SUPPLIER_KIT, "TensorRT", STRINGS("nvinfer*.dll", "nvonnxparser*.dll")},
    {PLATFORM_WINDOWS, SUPPLIER_KIT, "the CUDA Toolkit",
     STRINGS("cudart[36]*.dll", "cublas*.dll", "cufft*.dll", "curand*.dll", "cusolver*.dll", "cusparse*.dll",
             "cupti*.dll", "npp*[36][24]_*.dll", "nvrtc*.dll", "nvjitlink*.dll", "nvjpeg*.dll")},

    {PLATFORM_MACOS, SUPPLIER_SYSTEM, "macOS",
     STRINGS("libSystem.*", "libc++.*", "libc++abi.*", "libobjc.*", "libz.1.dylib", "libbz2.1.0.dylib",
             "libiconv.2.dylib", "libxml2.2.dylib", "libsqlite3.dylib", "libcurl.4.dylib", "libresolv.*",
             "libswift*")},
    {PLATFORM_MACOS, SUPPLIER_PLUGIN_HOST, "the program that loads the plugin",
     STRINGS("libpython[23]*.dylib", "libjvm.dylib", "libjava.dylib", "libjawt.dylib", "libmx.dylib",
             "libmex.dylib", "libmat.dylib", "libmw*.dylib", "libMatlab*.dylib", "libc10*.dylib",
             "libtorch*.dylib")},
    {PLATFORM_MACOS, SUPPLIER_INSTALLER, "NVIDIA's CUDA driver, which ended with macOS 10.13",
     STRINGS("libcuda.dylib", "CUDA")},
    {PLATFORM_MACOS, SUPPLIER_KIT, "cuDNN", STRINGS("libcudnn*.dylib")},
    {PLATFORM_MACOS, SUPPLIER_KIT, "the CUDA Toolkit, whose last release for macOS was 10.2",
     STRINGS("libcudart*.dylib", "libcublas*.dylib", "libcufft*.dylib", "libcurand*.dylib",
             "libcusolver*.dylib", "libcusparse*.dylib", "libnpp*.dylib", "libnvrtc*.dylib")},
    {PLATFORM_MACOS, SUPPLIER_KIT, "the Vulkan SDK", STRINGS("libvulkan*.dylib", "libMoltenVK.dylib")},
};

static bool matches_in_any_case(const char *name, const char *const *patterns) {
    FOR_STRINGS (pattern, patterns)
        if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

const KnownLibrary *known_library(Platform platform, const char *file_name) {
    FOR_ROWS (row, libraries)
        if (row->platform == platform && matches_in_any_case(file_name, row->names))
            return row;
    return NULL;
}

bool is_supplied_by(Platform platform, const char *file_name, Supplier supplier) {
    const KnownLibrary *library = known_library(platform, file_name);
    return library && library->supplier == supplier;
}

Platform platform_by_name(const char *path) {
    if (matches_in_any_case(path, STRINGS("*.dylib", "*.jnilib", "*.mexmac*", "*.framework/*")))
        return PLATFORM_MACOS;
    return matches_in_any_case(path, STRINGS("*.dll", "*.exe", "*.pyd", "*.mexw[36][24]")) ? PLATFORM_WINDOWS
                                                                                           : PLATFORM_NONE;
}

const char *const *platform_places(Platform platform) {
    static const char *const macos[] = {"/usr/local",    "/Developer", "/opt", "/Library/Frameworks",
                                        "/Applications", "/Users",     "/",    NULL};
    static const char *const windows[] = {"/Program Files/NVIDIA GPU Computing Toolkit",
                                          "/Program Files/NVIDIA",
                                          "/Program Files/NVIDIA Corporation",
                                          "/Program Files",
                                          "/Users",
                                          "/",
                                          NULL};
    return platform == PLATFORM_MACOS ? macos : windows;
}
