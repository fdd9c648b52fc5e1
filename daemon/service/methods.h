/* The methods of io.gpulib.Host. */
#pragma once

#include "service/call.h"

json_object *method_resolve(Call *call);
json_object *method_why(Call *call);
json_object *method_list(Call *call);
json_object *method_status(Call *call);
