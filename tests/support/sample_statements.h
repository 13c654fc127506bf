/* A small statement in each format, in UTF-8, with what is odd about that format. */
#pragma once

#include "tests/support/harness.h"

const char *sample_statement(const char *format);
