/* What the unit tests share: an arena, assertions on our own types, damaged input and a temporary tree. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "formats/architecture.h"
#include "host/host.h"

/* Emptied after each test. An allocation ends where its heap block does, so ASan sees any overrun. */
extern Arena *const arena;

int test_done(void **state);
#define TEST(function) cmocka_unit_test_teardown(function, test_done)

/* A string literal that may hold NULs, without the last one. */
#define BYTES(literal) ((Span){(const unsigned char *)(literal), sizeof(literal) - 1})

/* As assert_true(), but the static analyser knows that it does not return. */
#define require(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
void give_up(const char *condition, const char *file, int line) __attribute__((noreturn));

/* Either side may be NULL. */
#define assert_text(actual, expected) assert_string_equal(printable(actual), printable(expected))
#define assert_strings(actual, expected) assert_string_equal(strings_join(arena, actual, "|"), expected)
const char *printable(const char *text);

/* Copies of exactly that size. */
Span cut_bytes(Span bytes, size_t size);
const char *cut_text(const char *text, size_t length);
/* A copy with one to four bytes changed. */
Span flip_bytes(Span bytes);
/* Every test gets the same sequence on every run. */
size_t random_below(size_t limit);
/* Whether the text and its NUL lie within the bytes. */
bool lies_within(const char *text, Span bytes);

/* A directory that is removed after each test. Paths start with a slash; missing parents are made. */
const char *tree_path(const char *path);
void tree_directory(const char *path);
void tree_bytes(const char *path, Span bytes);
void tree_file(const char *path, const char *content);
void tree_link(const char *path, const char *target);
/* A host whose root is that directory. It is closed after the test. */
Host *tree_host(HostOptions options);
const Architecture *own_architecture(void);
/* The names in a directory of the host. */
Strings names_in(Host *host, const char *path);
