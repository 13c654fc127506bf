/* Adyen's settlement details report. */
#include "cli/files/words.h"
#include "cli/statements/table.h"

enum {
    PSP_REFERENCE,
    MERCHANT_REFERENCE,
    TYPE,
    MODIFICATION,
    GROSS_CURRENCY,
    GROSS_DEBIT,
    GROSS_CREDIT,
    MODIFICATION_KEY,
    NET_CURRENCY,
    NET_DEBIT,
    NET_CREDIT,
    CREATED,
    ZONE,
    COLUMNS
};

/* Not CST or IST, which each stand for several. */
static const struct {
    const char *names;
    const char *offset;
} zones[] = {
    { " UTC GMT WET ", "Z" },
    { " CET BST WEST ", "+01:00" },
    { " CEST EET SAST ", "+02:00" },
    { " EEST MSK ", "+03:00" },
    { " SGT HKT MYT AWST ", "+08:00" },
    { " JST KST ", "+09:00" },
    { " AEST ", "+10:00" },
    { " AEDT ", "+11:00" },
    { " NZST ", "+12:00" },
    { " NZDT ", "+13:00" },
    { " BRT ", "-03:00" },
    { " EDT ", "-04:00" },
    { " EST CDT ", "-05:00" },
    { " MDT ", "-06:00" },
    { " MST PDT ", "-07:00" },
    { " PST ", "-08:00" },
};

static bool read_time(const table_reading *reading, wall_time *time, fault *problem)
{
    span name = table_cell(reading, ZONE);
    const char *zone = NULL;
    for (size_t i = 0; i < COUNT_OF(zones) && zone == NULL; i++)
        zone = word_is_among(name, zones[i].names) ? zones[i].offset : NULL;
    if (zone == NULL && reading->zone == NULL && name.length > 0)
        return FAIL(problem, FAULT_INVALID,
                    "the time zone \"%.*s\" is not known, or could be several: give its offset "
                    "with --zone",
                    CELL_ARGUMENTS(name));
    return table_time(reading, CREATED, zone != NULL ? zone : reading->zone, time, problem);
}

/* A currency's column is followed by those of its debit and its credit. */
static bool read_amount(const table_reading *reading, size_t code, money *amount, fault *problem)
{
    currency unit;
    money debit;
    if (!table_blame(currency_parse(table_cell(reading, code), &unit, problem), reading, code,
                     problem) ||
        !table_amount(reading, code + 1, unit, &debit, problem) ||
        !table_amount(reading, code + 2, unit, amount, problem))
        return false;
    amount->minor_units -= debit.minor_units;
    return true;
}

static bool read_refund(const table_reading *reading, statement_row *row, fault *problem)
{
    return (span_is(table_cell(reading, MODIFICATION_KEY), "<auto>") ||
            TABLE_TEXT(reading, MODIFICATION_KEY, row->key.text, problem)) &&
           TABLE_TEXT(reading, MODIFICATION, row->id.text, problem) &&
           TABLE_TEXT(reading, MERCHANT_REFERENCE, row->charge_key.text, problem) &&
           TABLE_TEXT(reading, PSP_REFERENCE, row->charge_id.text, problem);
}

static bool take_row(table_reading *reading, void *state, fault *problem)
{
    (void)state;
    span type = table_cell(reading, TYPE);
    bool is_charge = word_is_among(type, " Settled SettledExternally SettledReversed ");
    bool is_job =
        is_charge || word_is_among(type, " Refunded RefundedExternally RefundedReversed ");
    statement_row row = {
        .kind = is_charge ? KIND_CHARGE : KIND_REFUND,
        .standing = word_is_among(type, " SettledReversed RefundedReversed ") ? STANDING_REVERSAL
                                                                              : STANDING_SETTLED,
    };
    bool has_net = table_cell(reading, NET_CURRENCY).length > 0;
    if (!read_amount(reading, is_job || !has_net ? GROSS_CURRENCY : NET_CURRENCY, &row.amount,
                     problem) ||
        !read_time(reading, &row.at, problem))
        return false;
    if (!is_job)
        return statement_add_other(reading->into, type, row.amount, row.at, problem);
    return (is_charge ? TABLE_TEXT(reading, MERCHANT_REFERENCE, row.key.text, problem) &&
                            TABLE_TEXT(reading, PSP_REFERENCE, row.id.text, problem)
                      : read_refund(reading, &row, problem)) &&
           table_add_row(reading, &row, problem);
}

bool adyen_statement_read(table_reading *reading, fault *problem)
{
    static const sheet_layout layout = {
        .names = { { "psp_reference", "merchant_reference", "type", "modification_reference",
                     "gross_currency", "gross_debit_(gc)", "gross_credit_(gc)",
                     "modification_merchant_reference", "net_currency", "net_debit_(nc)",
                     "net_credit_(nc)", "creation_date", "time_zone" },
                   COLUMNS },
        .needed = GROSS_CREDIT + 1,
        .take_row = take_row,
    };
    return table_read_sheet(reading, &layout, NULL, problem);
}
