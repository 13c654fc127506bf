#include "core/slips/payer.h"

#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/json_scan.h"

enum {
    FLAG_PRESENT = 1,
    FLAG_NAMES_PAYER = 2,
    FLAG_SIMILAR_ID = 4,
    KIND_SHIFT = 3,
    CURRENCY_SHIFT = 7,
    LETTER_BITS = 5,
    DIGEST_SHIFT = CURRENCY_SHIFT + 3 * LETTER_BITS,
    PERIOD_BITS = 14,
    PERIODS = (1 << PERIOD_BITS) - 1, /* they go round in 22 years; 0 is for no run_at */
};

_Static_assert(JOB_KINDS <= 1 << (CURRENCY_SHIFT - KIND_SHIFT), "every kind fits a summary");
_Static_assert(MONEY_MOST_MINOR_UNITS <= UINT64_MAX >> PERIOD_BITS, "every amount fits one");

typedef enum { MEMBER_OTHER, MEMBER_PAYER, MEMBER_MEANS, MEMBER_DESCRIPTION } member_role;

#define MEMBER(name, role)               \
    {                                    \
        (name), sizeof(name) - 1, (role) \
    }

/* Stored digests follow from this list: a change hides the payers that it touches from their next
 * run. A means of payment names nobody by itself, since it may be as general as "card". */
static const struct {
    const char *name;
    size_t length;
    member_role role;
} members[] = {
    MEMBER("customer", MEMBER_PAYER),
    MEMBER("customer_id", MEMBER_PAYER),
    MEMBER("agreement_no", MEMBER_PAYER),
    MEMBER("contract_id", MEMBER_PAYER),
    MEMBER("auth_code", MEMBER_PAYER),
    MEMBER("payee", MEMBER_PAYER),
    MEMBER("destination", MEMBER_PAYER),
    MEMBER("iban", MEMBER_PAYER),
    MEMBER("email", MEMBER_PAYER),
    MEMBER("payment_method", MEMBER_MEANS),
    MEMBER("account", MEMBER_MEANS),
    MEMBER("card", MEMBER_MEANS),
    MEMBER("mandate", MEMBER_MEANS),
    MEMBER("source", MEMBER_MEANS),
    MEMBER("description", MEMBER_DESCRIPTION),
    MEMBER("reference", MEMBER_DESCRIPTION),
    MEMBER("subject", MEMBER_DESCRIPTION),
    MEMBER("attach", MEMBER_DESCRIPTION),
    MEMBER("goods_tag", MEMBER_DESCRIPTION),
    MEMBER("sandbox", MEMBER_DESCRIPTION),
};

static member_role role_of(span name, span value)
{
    if (span_equals(value, SPAN_LITERAL("null")) || span_equals(value, SPAN_LITERAL("\"\"")))
        return MEMBER_DESCRIPTION;
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (span_equals(name, (span){ members[i].name, members[i].length }))
            return members[i].role;
    return MEMBER_OTHER;
}

/* A CSV file gives as a string what JSON may give as a number. */
static span unquoted(span value)
{
    return value.length >= 2 && value.bytes[0] == '"' ? (span){ value.bytes + 1, value.length - 2 }
                                                      : value;
}

/* Returns whether the data names a payer. */
static bool digest_data(span data, uint64_t seed, uint64_t *digest)
{
    bool has_payer = false;
    bool only_describes = true;
    span name;
    span value;
    *digest = seed;
    for (span rest = data; json_take_member(&rest, &name, &value);) {
        member_role role = role_of(name, value);
        has_payer |= role == MEMBER_PAYER;
        only_describes &= role == MEMBER_DESCRIPTION;
        value = unquoted(value);
        if (role == MEMBER_PAYER || role == MEMBER_MEANS)
            *digest = XXH3_64bits_withSeed(value.bytes, value.length, *digest);
    }
    if (!has_payer)
        *digest = XXH3_64bits_withSeed(data.bytes, data.length, seed);
    return !only_describes;
}

bool are_in_one_run(wall_time left, wall_time right)
{
    return llabs(left.unix_ms - right.unix_ms) <= SAME_RUN.ms;
}

static uint64_t period_of(wall_time time)
{
    return (uint64_t)(time.unix_ms / SAME_RUN.ms) % PERIODS + 1;
}

job_summary summary_of(const job_request *request, uint64_t seed)
{
    uint64_t digest = 0;
    bool names_payer = job_kinds[request->kind].names_charge;
    if (names_payer)
        digest = XXH3_64bits_withSeed(request->charge.text, strlen(request->charge.text), seed);
    else
        names_payer = digest_data(request->data, seed, &digest);
    job_summary made = {
        .payer = digest << DIGEST_SHIFT | (uint64_t)request->kind << KIND_SHIFT |
                 (names_payer ? FLAG_NAMES_PAYER : 0) | FLAG_PRESENT,
        .payment = (uint64_t)request->amount.minor_units << PERIOD_BITS |
                   (request->run_at.unix_ms != 0 ? period_of(request->run_at) : 0),
    };
    for (int i = 0; i < 3 && request->amount.currency.code[i] != '\0'; i++)
        made.payer |= (uint64_t)(request->amount.currency.code[i] & ((1 << LETTER_BITS) - 1))
                      << (CURRENCY_SHIFT + i * LETTER_BITS);
    return made;
}

job_summary summary_of_unknown(void)
{
    return (job_summary){ .payer = FLAG_PRESENT };
}

job_summary summary_with_similar_id(job_summary summary)
{
    summary.payer |= FLAG_SIMILAR_ID;
    return summary;
}

bool summary_has_similar_id(job_summary summary)
{
    return (summary.payer & FLAG_SIMILAR_ID) != 0;
}

uint64_t summary_payer(job_summary summary)
{
    return summary.payer & ~(uint64_t)FLAG_SIMILAR_ID;
}

bool summary_names_payer(job_summary summary)
{
    return (summary.payer & FLAG_NAMES_PAYER) != 0;
}

job_kind summary_kind(job_summary summary)
{
    return (job_kind)((summary.payer % (1 << CURRENCY_SHIFT) >> KIND_SHIFT) % JOB_KINDS);
}

int64_t summary_minor_units(job_summary summary)
{
    return (int64_t)(summary.payment >> PERIOD_BITS);
}

money summary_amount(job_summary summary)
{
    money amount = { .minor_units = summary_minor_units(summary) };
    for (int i = 0; i < 3; i++) {
        uint64_t letter =
            (summary.payer >> (CURRENCY_SHIFT + i * LETTER_BITS)) % (1 << LETTER_BITS);
        amount.currency.code[i] = (char)(letter != 0 ? 'A' - 1 + letter : 0);
    }
    return amount;
}

static bool summary_has_run_at(job_summary summary)
{
    return (summary.payment & PERIODS) != 0;
}

bool summary_may_run_near(job_summary summary, wall_time time)
{
    uint64_t apart = ((summary.payment & PERIODS) + PERIODS - period_of(time)) % PERIODS;
    return summary_has_run_at(summary) && (apart <= 1 || apart == PERIODS - 1);
}

wall_time job_first_due(const job *subject)
{
    return (wall_time){ MAX(subject->request.run_at.unix_ms, subject->status.created_at.unix_ms) };
}

bool job_stands(const job *subject)
{
    const job_status *status = &subject->status;
    return !job_state_is_unpaid(job_state_for_row(status)) && !status->undo &&
           status->state != STATE_COMPENSATED &&
           (status->refunds.reserved_minor == 0 ||
            status->refunds.reserved_minor < subject->request.amount.minor_units);
}
