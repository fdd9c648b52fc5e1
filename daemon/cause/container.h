/* The words for a container that lacks a library of NVIDIA's driver, or has one of another version. */
#pragma once

#include "attempt/container.h"
#include "cause/diagnosis.h"

/* Writes the summary too. */
GapKind write_driver_gap(Writer *writer);
/* These write nothing outside a container. The first is for an API's driver, which may not be NVIDIA's. */
void write_driver_gap_as_evidence(Writer *writer, const char *name);
void write_where_driver_came_from(Writer *writer);
