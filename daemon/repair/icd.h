/* Hints for what is wrong with an API loader's vendors. */
#pragma once

#include "attempt/icd.h"

Hints icd_hints(const IcdFault *fault);
