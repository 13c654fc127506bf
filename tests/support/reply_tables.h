/* Tables of what a gateway may reply, and how its adapter must read that. */
#pragma once

#include "tests/support/adapters.h"

/* The verdict, then the code if there is one, then "+ask" and "+poisoned" if those are set. */
const char *reading_of(answer said);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a row reads in this order. */
typedef struct {
    uint32_t status;
    const char *body; /* with ' for " */
    const char *reading;
    failure_class cause;
} reply_row;

/* `header` is "Name: value", which every reply has; or NULL. */
#define CHECK_REPLIES(about, header, rows) check_replies((about), (header), (rows), COUNT_OF(rows))
void check_replies(call_summary about, const char *header, const reply_row *rows, size_t count);
