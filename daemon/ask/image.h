/* What doctor examines in a root alone. */
#pragma once

#include "ask/survey.h"
#include "inquiry/list.h"

/* Its command, the stubs on its search path, and its libraries that hold GPU code. */
void examine_image(Doctor *doctor, ListedLibraries libraries);
