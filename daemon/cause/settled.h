/* Words for the faults whose cause the attempt has named already. */
#pragma once

#include "cause/diagnosis.h"

void describe_other_libc(Writer *writer);
