#include "base/sensitive/card.h"

bool card_passes_luhn(span digits)
{
    int sum = 0;
    for (size_t i = 0; i < digits.length; i++) {
        int digit = digits.bytes[digits.length - 1 - i] - '0';
        sum += i % 2 == 0 ? digit : digit * 2 % 10 + digit / 5;
    }
    return sum % 10 == 0;
}

bool card_has_issuer(span digits)
{
    static const struct {
        char first[5];
        char last[5];
        size_t length;
    } ranges[] = {
        { "2200", "2204", 16 }, /* Mir */
        { "2221", "2720", 16 }, /* Mastercard */
        { "3000", "3059", 14 }, /* Diners Club */
        { "3400", "3499", 15 }, /* American Express */
        { "3528", "3589", 16 }, /* JCB */
        { "3600", "3699", 14 }, /* Diners Club */
        { "3700", "3799", 15 }, /* American Express */
        { "3800", "3999", 14 }, /* Diners Club */
        { "4000", "5599", 16 }, /* Visa, Maestro, Mastercard */
        { "6000", "6099", 16 }, /* Discover, RuPay */
        { "6200", "6799", 16 }, /* UnionPay, Maestro, Discover */
        { "6200", "6299", 19 }, /* UnionPay */
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (digits.length == ranges[i].length && memcmp(digits.bytes, ranges[i].first, 4) >= 0 &&
            memcmp(digits.bytes, ranges[i].last, 4) <= 0)
            return true;
    return false;
}
