#include "catalog/embedders.h"

static const Embedder embedders[] = {
    {"Python", .symbols = STRINGS("Py[A-Z_]*", "_Py*"), .is_program = true},
    {"Perl", .symbols = STRINGS("Perl_*", "PerlIO*", "PL_*"), .is_program = true},
    {"Ruby", .symbols = STRINGS("rb_*", "ruby_*"), .is_program = true},
    {"Lua", .symbols = STRINGS("lua_*", "luaL_*"), .is_program = true},
    {"R", .libraries = STRINGS("libR.so")},
    {"Julia", .libraries = STRINGS("libjulia.so*", "libjulia-internal.so*")},
    {"PyTorch", .libraries = STRINGS("libtorch.so", "libtorch_*.so", "libc10.so", "libc10_*.so", "libshm.so"),
     .brings_cuda = true},
    {"TensorFlow",
     .libraries = STRINGS("libtensorflow_framework.so*", "libtensorflow_cc.so*", "_pywrap_tensorflow*")},
    {"ONNX Runtime", .libraries = STRINGS("libonnxruntime_providers_shared.so"),
     .symbols = STRINGS("Provider_GetHost")},
    {"the Java virtual machine", .libraries = STRINGS("libjvm.so", "libjava.so", "libjawt.so", "libjli.so"),
     .symbols = STRINGS("JNI_GetCreatedJavaVMs", "JVM_*", "JAWT_*")},
    {"MATLAB", .plugin_names = STRINGS("*.mex", "*.mexa64", "*.mexglx"),
     .entry_points = STRINGS("mexFunction"),
     .libraries = STRINGS("libmx.so", "libmex.so", "libmat.so", "libmw*.so", "libMatlab*.so", "libut.so"),
     .symbols = STRINGS("mx[A-Z]*", "mex[A-Z]*"), .needs_mark = true},
    {"Node.js", .plugin_names = STRINGS("*.node"), .entry_points = STRINGS("napi_register_module_v1"),
     .symbols = STRINGS("napi_*", "node_*", "uv_*", "_ZN2v8*", "_ZNK2v8*", "_ZN4node*"), .needs_mark = true,
     .is_program = true},
};

const Embedder *embedder_at(size_t index) {
    return index < ARRAY_SIZE(embedders) ? &embedders[index] : NULL;
}
