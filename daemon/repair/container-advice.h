/* Advice about NVIDIA's driver in a container, in the words of its runtime. */
#pragma once

#include "repair/adviser.h"

/* For missing libraries of the driver, of which there is at least one. */
Hint container_driver_hint(const Attempt *attempt, Strings names);
void advise_container(Adviser *adviser);
void advise_container_mismatch(Adviser *adviser);
