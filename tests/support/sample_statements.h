/* A small statement in each format, in UTF-8, with what is odd about that format. */
#pragma once

#include "conf/settings.h"
#include "tests/support/harness.h"

const char *sample_statement(gateway_type format);
