/* gpulibctl report: the answers of doctor, list and perhaps why, as Markdown for a forum or an administrator.
 */
#pragma once

#include "arguments.h"

/* Returns the exit status. */
int write_report(const Arguments *arguments);
