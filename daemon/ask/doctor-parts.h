/* Shared by the doctor*.c files alone. */
#pragma once

#include "attempt/attempt.h"

typedef struct Doctor {
    Inquiry *inquiry;
    const Process *plain;
    Answer answer;
} Doctor;

/* Of two findings about one thing, the first stays, with the worse severity. */
void doctor_add_finding(Doctor *doctor, Finding finding);
bool doctor_knows(const Doctor *doctor, const Fault *fault);

/* doctor-python.c */
void examine_python(Doctor *doctor);
