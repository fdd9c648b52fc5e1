/* The questions about one name, where the loader in question is that of macOS or Windows. Nothing outside
 * this folder needs another of its headers. */
#pragma once

#include "inquiry/inquiry.h"

/* Each returns false, and leaves *ret alone, if the question is about Linux. */
bool crossos_why(const Inquiry *inquiry, Answer *ret);
bool crossos_resolve(const Inquiry *inquiry, Resolved *ret);
/* Whether --for names a program of one of those systems. */
bool crossos_is_for_program(const Inquiry *inquiry);

/* What a file that Linux's loader rejects is, such as "a macOS library for arm64"; or NULL. */
const char *crossos_title(Host *host, const char *path);
