#include "tests/sim/coverage.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { LINE_COLUMNS = 100, TITLE_COLUMNS = 9 };

#define FAULT_TEXT(name, most) #name,
#define SIGHT_TEXT(name) #name,

const char *fault_name(sim_fault which)
{
    static const char *const names[] = { EACH_FAULT(FAULT_TEXT) };
    return names[which];
}

static const char *sight_name(sight which)
{
    static const char *const names[] = { EACH_SIGHT(SIGHT_TEXT) };
    return names[which];
}

/* The history has one word for all of these. */
static const char *exact_input_name(input_kind kind)
{
    static const char *const names[INPUT_KINDS] = {
        [INPUT_LEASE] = "lease",
        [INPUT_LEASE_RETURNED] = "lease_returned",
        [INPUT_RECONSIDER] = "reconsider",
        [INPUT_REFUND_MOVED] = "refund_moved",
    };
    return names[kind] != NULL ? names[kind] : input_kind_name(kind);
}

typedef struct {
    FILE *out;
    int column;
    uint32_t zeros;
} page;

static void print_count(page *sheet, const char *name, uint64_t count)
{
    char text[80];
    int length = snprintf(text, sizeof text, " %s=%" PRIu64, name, count);
    for (char *letter = text; *letter != '\0'; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (sheet->column + length > LINE_COLUMNS)
        sheet->column = fprintf(sheet->out, "\n%*s", TITLE_COLUMNS, "") - 1;
    sheet->column += fprintf(sheet->out, "%s", text);
    sheet->zeros += count == 0 ? 1 : 0;
}

#define PRINT_GROUP(sheet, title, array, first, name_of)                         \
    do {                                                                         \
        (sheet)->column = fprintf((sheet)->out, "%-*s", TITLE_COLUMNS, (title)); \
        for (unsigned i = (first); i < COUNT_OF(array); i++)                     \
            print_count((sheet), (name_of)(i), (array)[i]);                      \
        fputc('\n', (sheet)->out);                                               \
    } while (false)

uint32_t coverage_print(const coverage_counts *counts, FILE *out)
{
    page sheet = { .out = out };
    PRINT_GROUP(&sheet, "inputs", counts->inputs, 0, exact_input_name);
    PRINT_GROUP(&sheet, "calls", counts->calls, CALL_NONE + 1, call_kind_name);
    PRINT_GROUP(&sheet, "verdicts", counts->verdicts, 0, verdict_name);
    PRINT_GROUP(&sheet, "states", counts->states, 0, job_state_name);
    PRINT_GROUP(&sheet, "reviews", counts->reviews, REVIEW_NONE + 1, review_reason_name);
    PRINT_GROUP(&sheet, "paid", counts->paid, 0, job_kind_name);
    PRINT_GROUP(&sheet, "mishaps", counts->faults, 0, fault_name);
    PRINT_GROUP(&sheet, "seen", counts->sights, 0, sight_name);
    fprintf(out,
            "%" PRIu64 " steps, %" PRIu64 " commits and %" PRIu64 " jobs in %" PRIu64 " seeds\n",
            counts->steps, counts->commits, counts->jobs, counts->seeds);
    return sheet.zeros;
}
