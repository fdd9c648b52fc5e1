#include "base/pci.h"

#include <stdio.h>

#include "base/text.h"

#define HEX_DIGITS DIGITS "abcdefABCDEF"

static const char *hex_field(const char *text, size_t digits_min, size_t digits_max, unsigned *ret) {
    size_t length = text ? strspn(text, HEX_DIGITS) : 0;
    if (length < digits_min || length > digits_max)
        return NULL;
    char digits[sizeof("ffffffff")] = "";
    memcpy(digits, text, length);
    *ret = (unsigned)strtoul(digits, NULL, 16);
    return text + length;
}

static const char *after_colon(const char *text) {
    return text ? starts_with(text, ":") : NULL;
}

const char *pci_address_parse(const char *text, PciAddress *ret) {
    unsigned domain = 0;
    unsigned bus = 0;
    unsigned slot = 0;
    unsigned function = 0;
    const char *rest = after_colon(hex_field(text, 4, 8, &domain)) ?: text;
    rest = after_colon(hex_field(rest, 2, 2, &bus));
    rest = hex_field(rest, 2, 2, &slot);
    if (!rest)
        return NULL;

    if (rest[0] == '.')
        rest = hex_field(rest + 1, 1, 1, &function) ?: rest;
    snprintf(ret->text, sizeof(ret->text), "%04x:%02x:%02x.%x", domain, bus & 0xff, slot & 0xff,
             function & 0xf);
    return rest;
}
