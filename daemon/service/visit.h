/* Why and Doctor, whose context may have "on": a thing of this machine, on the machine of a snapshot. */
#pragma once

#include "service/call.h"

json_object *method_why_anywhere(Call *call);
json_object *method_doctor_anywhere(Call *call);
