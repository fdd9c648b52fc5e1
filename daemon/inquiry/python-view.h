/* Seeing a library as its Python package does: opened by the interpreter, after its framework. */
#pragma once

#include "inquiry/inquiry.h"

/* The variant for a library of this package, which may be NULL. There has to be a Python environment. */
const Inquiry *view_as_package(const Inquiry *inquiry, const Package *package, const char *library);
/* That variant if the question is about a package's library or a framework's extension; else the inquiry. */
const Inquiry *view_as_extension(const Inquiry *inquiry);
