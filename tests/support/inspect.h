/* Looking into JSON by path: "history.0.state". A negative index counts from the end. */
#pragma once

#include "base/json.h"
#include "tests/support/test_folder.h"

/* NULL if it is not JSON. */
json_t *parsed(const char *text);
/* An array of the lines that are JSON objects or arrays. */
json_t *parsed_lines(const char *text);
const char *dumped(const json_t *value);

/* NULL if there is no such member. The empty path is the value itself. */
json_t *value_at(json_t *value, const char *path);
/* A string as it is; any other value as JSON, so "null", "true" or "12"; "" if there is none. */
const char *text_at(json_t *value, const char *path);
bool is_at(json_t *value, const char *path, const char *text);
/* These fail the test if the member is missing or of another type. */
int64_t integer_at(json_t *value, const char *path);
int64_t unix_ms_at(json_t *value, const char *path);

/* The elements of an array that have `text` at `path`, and how many there are. */
json_t *rows_where(json_t *rows, const char *path, const char *text);
size_t count_where(json_t *rows, const char *path, const char *text);
/* What each element has at `path`, with spaces between: "pending processing succeeded". */
const char *column_of(json_t *rows, const char *path);

/* Compares as text_at reads, and shows the whole value on failure. */
#define assert_at(value, path, text) check_at((value), (path), (text), __FILE__, __LINE__)
void check_at(json_t *value, const char *path, const char *text, const char *file, int line);
