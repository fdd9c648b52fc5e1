/* Compressed streams. zlib and zstd are opened when they are first needed. */
#pragma once

#include "base/span.h"

/* Both return the part of the buffer that was filled: nothing without the library, or for damage at the
 * start. */
Span unpack_zlib_start(Span packed, void *buffer, size_t size);
Span unpack_zstd_start(Span packed, void *buffer, size_t size);
/* A whole stream without a header, as in a zip archive. The data is NULL unless it fills the buffer exactly.
 */
Span unpack_deflated(Span packed, void *buffer, size_t size);
