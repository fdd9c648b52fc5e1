/* Advice where a library is not there, or cannot be: what to install, or to use instead. */
#pragma once

#include "repair/adviser.h"

void advise_no_gpu(Adviser *adviser);
void advise_older_cuda(Adviser *adviser);
void advise_installation(Adviser *adviser);
void install_unless_repaired(Adviser *adviser);
void advise_not_installed(Adviser *adviser);
void advise_search_path(Adviser *adviser);
