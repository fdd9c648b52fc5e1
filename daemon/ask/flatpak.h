/* What keeps Flatpak's applications from the GPU. */
#pragma once

#include "ask/survey.h"

/* On the host: NVIDIA's extension against the loaded module. */
void examine_flatpak(Doctor *doctor);
/* Inside a sandbox: the same, and the permission for the devices. `attempt` is NULL for doctor. */
void check_flatpak_sandbox(const Inquiry *inquiry, const Attempt *attempt, Answer *answer);
