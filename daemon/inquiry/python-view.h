/* Seeing a library as its Python package does: opened by the interpreter, after its framework. */
#pragma once

#include "inquiry/inquiry.h"

/* The environment that was named, or else the caller's; NULL if there is none. Once asked for, it is named in
 * the answer. */
const Python *inquiry_python(Inquiry *inquiry);
Packages inquiry_packages(Inquiry *inquiry);

/* Turns a --for that names an environment into its interpreter. */
void take_named_python(Inquiry *inquiry);
/* Uses the environment in whose site-packages the path lies, and says whether there is one. */
bool take_python_around(Inquiry *inquiry, const char *path, const char *found_by);
/* If the question is about a package's library or a framework's extension, sets the scene for it. */
void take_extensions_view(Inquiry *inquiry);
/* The same for a library of this package, which may be NULL. */
void view_as_package(Inquiry *inquiry, const Package *package, const char *library);

/* The names of the packages that load a copy of this library by themselves. */
Strings packages_that_reach(Inquiry *inquiry, const char *name);
/* The package, other than the question's, that loads a wheel with another major version of this library; or
 * NULL. */
const char *package_with_rival_wheel(Inquiry *inquiry, const char *name);
void describe_python(const Inquiry *inquiry, Answer *answer);
