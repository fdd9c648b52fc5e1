/* Which vendors are tried, and in which children. */
#pragma once

#include "probe/report.h"

void try_vendors(Report *report, bool leave_asleep);
