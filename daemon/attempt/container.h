/* Why a container lacks a library of NVIDIA's driver. */
#pragma once

#include "attempt/fault.h"

typedef enum GapKind {
    GAP_NOT_ASKED_FOR, /* it has none of the driver, and nothing shows a request */
    GAP_NOT_ACTED_ON,  /* it has none, though NVIDIA_VISIBLE_DEVICES asks */
    GAP_NO_CAPABILITY, /* it has some, and did not ask for this one's capability */
    GAP_ON_HOST,       /* it has some, and would have got this one too if the host had it */
    GAP_INSIDE,        /* its runtime hands no library in */
} GapKind;

typedef struct DriverGap {
    GapKind kind;
    const ContainerKind *container;
    const char *capability; /* that the library belongs to */
    Strings capabilities;   /* that were asked for, or are the default */
    bool by_cdi;            /* which hands in the whole driver */
    bool is_32_bit;
} DriverGap;

/* Also for an image, which is taken for a container of an unknown runtime. */
DriverGap driver_gap(const Attempt *attempt, const char *name);
