/* A snapshot is taken before anybody has pasted a message. */
#pragma once

#include "inquiry/inquiry.h"

/* Reads what the known messages would lead to, beyond what `why` and `doctor` read. */
void rehearse_explanations(const Inquiry *inquiry);
