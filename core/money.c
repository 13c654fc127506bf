#include "core/money.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* ISO 4217, sorted: each entry is a code and its number of decimals. Codes withdrawn lately stay,
 * since their charges can still be refunded. Metals and units of account are left out. */
static const char currencies[][5] = {
    "AED2", "AFN2", "ALL2", "AMD2", "ANG2", "AOA2", "ARS2", "AUD2", "AWG2", "AZN2", "BAM2", "BBD2",
    "BDT2", "BGN2", "BHD3", "BIF0", "BMD2", "BND2", "BOB2", "BOV2", "BRL2", "BSD2", "BTN2", "BWP2",
    "BYN2", "BZD2", "CAD2", "CDF2", "CHE2", "CHF2", "CHW2", "CLF4", "CLP0", "CNY2", "COP2", "COU2",
    "CRC2", "CUP2", "CVE2", "CZK2", "DJF0", "DKK2", "DOP2", "DZD2", "EGP2", "ERN2", "ETB2", "EUR2",
    "FJD2", "FKP2", "GBP2", "GEL2", "GHS2", "GIP2", "GMD2", "GNF0", "GTQ2", "GYD2", "HKD2", "HNL2",
    "HTG2", "HUF2", "IDR2", "ILS2", "INR2", "IQD3", "IRR2", "ISK0", "JMD2", "JOD3", "JPY0", "KES2",
    "KGS2", "KHR2", "KMF0", "KPW2", "KRW0", "KWD3", "KYD2", "KZT2", "LAK2", "LBP2", "LKR2", "LRD2",
    "LSL2", "LYD3", "MAD2", "MDL2", "MGA2", "MKD2", "MMK2", "MNT2", "MOP2", "MRU2", "MUR2", "MVR2",
    "MWK2", "MXN2", "MXV2", "MYR2", "MZN2", "NAD2", "NGN2", "NIO2", "NOK2", "NPR2", "NZD2", "OMR3",
    "PAB2", "PEN2", "PGK2", "PHP2", "PKR2", "PLN2", "PYG0", "QAR2", "RON2", "RSD2", "RUB2", "RWF0",
    "SAR2", "SBD2", "SCR2", "SDG2", "SEK2", "SGD2", "SHP2", "SLE2", "SOS2", "SRD2", "SSP2", "STN2",
    "SVC2", "SYP2", "SZL2", "THB2", "TJS2", "TMT2", "TND3", "TOP2", "TRY2", "TTD2", "TWD2", "TZS2",
    "UAH2", "UGX0", "USD2", "USN2", "UYI0", "UYU2", "UYW4", "UZS2", "VED2", "VES2", "VND0", "VUV0",
    "WST2", "XAF0", "XCD2", "XCG2", "XOF0", "XPF0", "YER2", "ZAR2", "ZMW2", "ZWG2",
};

static int compare_codes(const void *left, const void *right)
{
    return memcmp(left, right, 3);
}

static const char *find_currency(currency unit)
{
    return bsearch(unit.code, currencies, COUNT_OF(currencies), sizeof currencies[0],
                   compare_codes);
}

bool currency_parse(span text, currency *unit, error *problem)
{
    *unit = (currency){ { 0 } };
    for (size_t i = 0; i < 3 && text.length == 3; i++)
        unit->code[i] = (char)toupper((unsigned char)text.bytes[i]);
    return find_currency(*unit) != NULL ||
           FAIL(problem, ERROR_INVALID, "\"%.*s\" is not an ISO 4217 currency code such as USD",
                SPAN_ARGUMENTS(text));
}

int currency_decimals(currency unit)
{
    const char *entry = find_currency(unit);
    return entry != NULL ? entry[3] - '0' : 0;
}

bool currency_equals(currency left, currency right)
{
    return strcmp(left.code, right.code) == 0;
}

static bool is_digits(span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!isdigit((unsigned char)text.bytes[i]))
            return false;
    return text.length > 0;
}

/* False if there is no point, and then all of `text` is the whole part. */
static bool split_at_point(span text, span *whole, span *fraction)
{
    const char *point = text.length > 0 ? memchr(text.bytes, '.', text.length) : NULL;
    *whole = (span){ text.bytes, point != NULL ? (size_t)(point - text.bytes) : text.length };
    *fraction =
        point != NULL ? (span){ point + 1, text.length - whole->length - 1 } : SPAN_LITERAL("");
    return point != NULL;
}

bool decimal_parse(span text, int decimals, bool spare_zeros, int64_t *minor_units, error *problem)
{
    span whole;
    span fraction;
    bool has_point = split_at_point(text, &whole, &fraction);
    if (!is_digits(whole) || (has_point && !is_digits(fraction)))
        return FAIL(problem, ERROR_INVALID, "\"%.*s\" is not an amount such as 19.99",
                    SPAN_ARGUMENTS(text));
    for (size_t i = (size_t)decimals; i < fraction.length; i++)
        if (!spare_zeros || fraction.bytes[i] != '0')
            return FAIL(
                problem, ERROR_INVALID,
                "\"%.*s\" has too many decimals: its currency has %d, and nothing is rounded",
                SPAN_ARGUMENTS(text), decimals);
    bool fits = span_to_integer(whole, 0, MONEY_MOST_MINOR_UNITS, minor_units);
    for (size_t i = 0; fits && i < (size_t)decimals; i++) {
        *minor_units = *minor_units * 10 + (i < fraction.length ? fraction.bytes[i] - '0' : 0);
        fits = *minor_units <= MONEY_MOST_MINOR_UNITS;
    }
    return fits || FAIL(problem, ERROR_INVALID, "\"%.*s\" is too large: the limit is 15 digits",
                        SPAN_ARGUMENTS(text));
}

bool money_parse(span text, currency unit, money *amount, error *problem)
{
    if (text.length > 0 && text.bytes[0] == '-')
        return FAIL(problem, ERROR_INVALID,
                    "\"%.*s\" is negative: to give money back, submit a refund",
                    SPAN_ARGUMENTS(text));
    span whole;
    span fraction;
    split_at_point(text, &whole, &fraction);
    bool could_mark_thousands = fraction.length == 3 && whole.length <= 3;
    int64_t minor_units = 0;
    return decimal_parse(text, currency_decimals(unit), !could_mark_thousands, &minor_units,
                         problem) &&
           money_from_minor(minor_units, unit, amount, problem);
}

bool money_from_minor(int64_t minor_units, currency unit, money *amount, error *problem)
{
    if (minor_units == 0)
        return FAIL(problem, ERROR_INVALID, "the amount is zero");
    if (minor_units < 0)
        return FAIL(problem, ERROR_INVALID,
                    "the amount is negative: to give money back, submit a refund");
    if (minor_units > MONEY_MOST_MINOR_UNITS)
        return FAIL(problem, ERROR_INVALID, "the amount is too large: the limit is 15 digits");
    *amount = (money){ minor_units, unit };
    return true;
}

bool money_equals(money left, money right)
{
    return left.minor_units == right.minor_units && currency_equals(left.currency, right.currency);
}

amount_text decimal_format(minor_total minor_units, int decimals)
{
    amount_text result;
    char *first = result.text + sizeof result.text;
    minor_total rest = minor_units < 0 ? -minor_units : minor_units;
    *--first = '\0';
    for (int place = 0; rest > 0 || place <= decimals; place++, rest /= 10) {
        if (place == decimals && place > 0)
            *--first = '.';
        *--first = (char)('0' + (int)(rest % 10));
    }
    if (minor_units < 0)
        *--first = '-';
    memmove(result.text, first, strlen(first) + 1);
    return result;
}

amount_text money_format(money amount)
{
    return decimal_format(amount.minor_units, currency_decimals(amount.currency));
}
