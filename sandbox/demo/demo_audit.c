#include "sandbox/demo/demo_audit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "client/reply.h"

static const char id_mark[] = "invoice-";
static const char currency_code[] = "EUR";

/* What each side says of one payment. */
typedef struct {
    uint32_t charges;
    uint32_t declines;
    uint32_t jobs;
    job_state state;
    bool differs; /* a side has another amount, or the books have not decided */
    uint64_t booked_id;
    uint64_t recorded_id;
} payment_trace;

struct demo_audit {
    int64_t count;
    int64_t unexpected;
    payment_trace traces[];
};

static int64_t amount_of(int64_t number)
{
    return 100 + number * 7919 % 24900;
}

void demo_write_payments(buffer *out, int64_t count)
{
    buffer_add_text(out, "id,amount,currency\n");
    for (int64_t number = 1; number <= count; number++)
        buffer_printf(out, "%s%" PRId64 ",%s,%s\n", id_mark, number,
                      decimal_format(amount_of(number), 2).text, currency_code);
}

demo_audit *audit_begin(int64_t count)
{
    demo_audit *audit = must_have(calloc(1, sizeof *audit + (size_t)count * sizeof *audit->traces));
    audit->count = count;
    return audit;
}

/* Finds the payment that a booking or job is for, and holds its amount against the file's. */
static payment_trace *trace_of(demo_audit *audit, const json_t *row, const char *id_member)
{
    const char *id = member_text(row, id_member);
    int64_t number = 0;
    if (strncmp(id, id_mark, strlen(id_mark)) != 0 ||
        !span_to_integer(span_of(id + strlen(id_mark)), 1, audit->count, &number)) {
        audit->unexpected++;
        return NULL;
    }
    payment_trace *trace = &audit->traces[number - 1];
    if (member_integer(row, "amount_minor") != amount_of(number) ||
        strcmp(member_text(row, "currency"), currency_code) != 0)
        trace->differs = true;
    return trace;
}

static uint64_t digest_of(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}

void audit_add_booking(demo_audit *audit, const json_t *entry)
{
    payment_trace *trace = trace_of(audit, entry, "reference");
    if (trace == NULL)
        return;
    const char *status = member_text(entry, "status");
    if (strcmp(status, "succeeded") == 0) {
        trace->charges++;
        trace->booked_id = digest_of(member_text(entry, "id"));
    } else if (strcmp(status, "failed") == 0) {
        trace->declines++;
    } else {
        trace->differs = true;
    }
}

void audit_add_job(demo_audit *audit, const json_t *listed)
{
    payment_trace *trace = trace_of(audit, listed, "id");
    if (trace == NULL)
        return;
    trace->jobs++;
    trace->state = member_state(listed);
    trace->recorded_id = digest_of(member_text(listed, "gateway_id"));
}

static bool sides_agree(const payment_trace *trace)
{
    if (trace->differs || trace->jobs != 1)
        return false;
    if (trace->state == STATE_SUCCEEDED)
        return trace->charges == 1 && trace->booked_id == trace->recorded_id;
    return trace->charges == 0 && trace->declines > 0;
}

demo_findings audit_end(demo_audit *audit)
{
    demo_findings found = { .disagreeing = audit->unexpected };
    for (int64_t number = 1; number <= audit->count; number++) {
        const payment_trace *trace = &audit->traces[number - 1];
        if (trace->charges > 1) {
            found.charged_twice++;
        } else if (trace->jobs == 0) {
            found.lost++;
        } else if (trace->state != STATE_SUCCEEDED && trace->state != STATE_FAILED) {
            found.unsettled++;
        } else if (!sides_agree(trace)) {
            found.disagreeing++;
        } else if (trace->state == STATE_FAILED) {
            found.declined++;
        } else {
            found.paid++;
            found.paid_minor += amount_of(number);
        }
    }
    free(audit);
    return found;
}

bool findings_are_clean(const demo_findings *found)
{
    return found->charged_twice + found->lost + found->unsettled + found->disagreeing == 0;
}
