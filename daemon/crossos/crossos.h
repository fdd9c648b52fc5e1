/* The questions about one name, where the loader in question is that of macOS or Windows. */
#pragma once

#include "diagnose/why.h"

/* Each returns false, and leaves *ret alone, if the question is about Linux. */
bool why_foreign(Inquiry *inquiry, Answer *ret);
bool resolve_foreign(Inquiry *inquiry, Resolved *ret);

/* What a file that Linux's loader rejects is, such as "a macOS library for arm64"; or NULL. */
const char *foreign_title(Host *host, const char *path);
