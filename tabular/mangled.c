#include "tabular/mangled.h"

#include <ctype.h>

#include "tabular/cell_text.h"

enum { SPREADSHEET_DIGITS = 15 };

#define SAVE_AS_TEXT "export it afresh, and import this column as text"

/* Spreadsheets shorten numbers of 12 digits or more, and smaller ones in a narrow column. With
 * neither decimals nor a plus, as in "12e45", it is as likely to be hexadecimal. */
static bool has_exponent(span text)
{
    if (leading_digits(text) != 1)
        return false;
    span rest = span_after(text, 1);
    bool has_decimals = span_begins_with(rest, ".") || span_begins_with(rest, ",");
    if (has_decimals)
        rest = span_after(rest, 1 + leading_digits(span_after(rest, 1)));
    if (!span_begins_with(rest, "E") && !span_begins_with(rest, "e"))
        return false;
    bool has_plus = span_begins_with(span_after(rest, 1), "+");
    rest = span_after(rest, has_plus ? 2 : 1);
    return (has_decimals || has_plus) && rest.length > 0 && leading_digits(rest) == rest.length;
}

/* "#REF!", "#NAME?" and their translations, "#N/A", and the "####" of a column too narrow. */
static bool is_formula_error(span text)
{
    if (span_begins_with(text, "Err:"))
        return text.length == 7 && leading_digits(span_after(text, 4)) == 3;
    if (text.length < 3 || text.bytes[0] != '#')
        return false;
    for (size_t i = 0; i < text.length; i++)
        if (islower((unsigned char)text.bytes[i]) || text.bytes[i] == ' ')
            return false;
    return strchr("!?#", text.bytes[text.length - 1]) != NULL ||
           word_is_among(text, " #N/A #NV #N/D #N/B #Н/Д #SAKNAS #I/T #YOK #GETTING_DATA ");
}

bool cell_check_intact(span text, error *problem)
{
    if (has_exponent(text))
        return FAIL(problem, ERROR_INVALID,
                    "\"%.*s\" is a long number that a spreadsheet has rounded: " SAVE_AS_TEXT,
                    CELL_ARGUMENTS(text));
    return !is_formula_error(text) ||
           FAIL(problem, ERROR_INVALID, "\"%.*s\" is a spreadsheet's error, and not a value",
                CELL_ARGUMENTS(text));
}

static bool is_zero_fraction(span text)
{
    return word_is_among(text, " .0 .00 ,0 ,00 ");
}

/* "1001.0", "1001,00", "1,001" or "8.815.329.842.815". */
static bool has_number_format(span text)
{
    static const struct {
        const char *mark;
        size_t least_groups; /* after the first: people, too, write ids such as "12.001" */
    } groupings[] = { { ",", 1 }, { "\u00a0", 1 }, { "\u202f", 1 }, { ".", 4 },
                      { " ", 4 }, { "'", 4 },      { "’", 4 } };
    size_t digits = leading_digits(text);
    if (digits == 0 || digits == text.length)
        return false;
    for (size_t i = 0; digits <= 3 && i < COUNT_OF(groupings); i++) {
        size_t width = strlen(groupings[i].mark);
        size_t groups = 0;
        span rest = span_after(text, digits);
        for (; span_begins_with(rest, groupings[i].mark) &&
               leading_digits(span_after(rest, width)) == 3;
             groups++)
            rest = span_after(rest, width + 3);
        if (groups >= groupings[i].least_groups && (rest.length == 0 || is_zero_fraction(rest)))
            return true;
    }
    return is_zero_fraction(span_after(text, digits));
}

static bool is_day_and_month(span day, char between, span month)
{
    return between == '-' && leading_digits(day) == day.length &&
           word_is_among(month, " Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ");
}

/* "1-Feb" or "Feb-01", which is what becomes of "1-2". */
static bool has_date_format(span text)
{
    if (text.length != 5 && text.length != 6)
        return false;
    size_t digits = text.length - 4;
    return is_day_and_month((span){ text.bytes, digits }, text.bytes[digits],
                            span_after(text, digits + 1)) ||
           (digits == 2 &&
            is_day_and_month(span_after(text, 4), text.bytes[3], (span){ text.bytes, 3 }));
}

bool cell_check_unformatted(span text, error *problem)
{
    if (!cell_check_intact(text, problem))
        return false;
    return !(has_number_format(text) || has_date_format(text)) ||
           FAIL(problem, ERROR_INVALID,
                "\"%.*s\" is an id that has been taken for a number or a date: " SAVE_AS_TEXT,
                CELL_ARGUMENTS(text));
}

bool cell_check_id(span text, error *problem)
{
    if (!cell_check_unformatted(text, problem))
        return false;
    if (span_begins_with(text, "=") || span_begins_with(text, "'"))
        return FAIL(problem, ERROR_INVALID,
                    "the %c that begins \"%.*s\" may be meant for a spreadsheet, or be part of the "
                    "id: remove it, or submit this job as JSON Lines",
                    text.bytes[0], CELL_ARGUMENTS(text));
    return text.length > 9 || has_digit(text) ||
           !word_is_among(text, " NULL null None NaN nan NA N/A n/a \\N undefined - ") ||
           FAIL(problem, ERROR_INVALID, "\"%.*s\" stands for a missing value",
                CELL_ARGUMENTS(text));
}

void long_ids_note(long_ids *seen, span id, uint64_t line)
{
    if (seen->cleared || id.length <= SPREADSHEET_DIGITS || id.bytes[0] == '0' ||
        leading_digits(id) != id.length)
        return;
    if (seen->zeros == 0)
        seen->first_line = line;
    for (size_t i = SPREADSHEET_DIGITS; i < id.length; i++, seen->zeros++)
        seen->cleared |= id.bytes[i] != '0';
}

bool long_ids_check(const long_ids *seen, error *problem)
{
    /* Three zeros come by chance once in a thousand files. */
    return seen->cleared || seen->zeros < 3 ||
           FAIL(problem, ERROR_INVALID,
                "every long number here has only zeros after its 15th digit, as when a spreadsheet "
                "has rounded it: " SAVE_AS_TEXT ", or submit the jobs as JSON Lines");
}
