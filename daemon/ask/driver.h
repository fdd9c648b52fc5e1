/* doctor's questions about NVIDIA's driver as a whole. */
#pragma once

#include "ask/survey.h"
#include "catalog/places.h"
#include "inquiry/list.h"

/* Where a platform such as NixOS keeps the driver off the search path, or NULL on any other host. */
const PlatformDriver *platform_driver_of(const Inquiry *inquiry);
/* The same question from the point of view of that platform's programs. */
const Inquiry *view_of_platform(const Inquiry *inquiry, const PlatformDriver *place);

void examine_nvidia(Doctor *doctor, ListedLibraries libraries);
/* The vendor's CDI files. examine_nvidia() does this for NVIDIA's. */
void examine_container_specs(Doctor *doctor, unsigned vendor);
