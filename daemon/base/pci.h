/* PCI addresses, which every tool spells in its own way. */
#pragma once

#include "base/macros.h"

/* As sysfs has it: "0000:01:00.0". Empty where there is none. */
typedef struct PciAddress {
    char text[sizeof("ffffffff:ff:ff.f")];
} PciAddress;

/* The domain and the function may be left out, and are then 0. Returns what follows the address, or NULL. */
const char *pci_address_parse(const char *text, PciAddress *ret);
