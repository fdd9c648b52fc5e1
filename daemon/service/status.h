/* What the service says about itself. */
#pragma once

#include "service/service.h"

/* What keeps the service from doing all of its job, a sentence each. */
Strings service_problems(Service *service, Arena *arena);
json_object *service_findings_to_json(Arena *arena, const Service *service);
