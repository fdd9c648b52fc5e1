/* The words for a container that lacks a library of NVIDIA's driver, or has one of another version. */
#pragma once

#include "attempt/container.h"
#include "cause/diagnosis.h"

/* Writes the summary too. */
GapKind write_driver_gap(Writer *writer);
/* Nothing outside a container. */
void write_where_driver_came_from(Writer *writer);
