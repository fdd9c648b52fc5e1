/* The forms in which container engines, NVIDIA's toolkit and Kubernetes say that a container gets no GPU. */
#pragma once

#include "explain/symptom-forms.h"

size_t runtime_form_count(void);
const Form *runtime_form_at(size_t index);
