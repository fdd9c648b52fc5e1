/* What someone who mistyped a name may have meant. */
#pragma once

#include "cause/diagnosis.h"

/* A library's name or a program's path, or NULL. */
const char *suggest_name(const Diagnosis *diagnosis);
