#include "base/sensitive/sensitive.h"

#include <ctype.h>

#include "base/scan.h"
#include "base/sensitive/card.h"
#include "base/sensitive/labels.h"
#include "base/sensitive/spelling.h"

enum { LEAST_PART_DIGITS = 7, GROUP_DIGITS = 4, MOST_GROUP_DIGITS = 6, LEAST_SECRET_BYTES = 12 };
enum { UUID_FIRST_GROUP = 8 };

static spelled peek(const sensitive_search *search, size_t at)
{
    return spelling_at(search->text, at);
}

static span between(const sensitive_search *search, size_t start, size_t end)
{
    return (span){ search->text.bytes + start, end - start };
}

static bool is_digit(char character)
{
    return (unsigned)(character - '0') < 10;
}

static bool is_of_word(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static label_kind label_here(const sensitive_search *search)
{
    label_kind near = label_of(between(search, search->phrase, search->at), (span){ 0 });
    return near != LABEL_OTHER
               ? near
               : label_of(search->levels[search->depth].name, search->levels[search->depth].parent);
}

/* Digits from the search's place on, as far as they have been read. */
typedef struct {
    char digits[CARD_MOST_DIGITS];
    size_t count;
    size_t end;
    char separator;     /* 0 while there is one group */
    bool grouped_oddly; /* not as on a card */
} number;

/* False if it is too long, or is only the start of a word. */
static bool add_group(const sensitive_search *search, size_t at, number *read)
{
    size_t before = read->count;
    spelled next;
    for (; is_digit((next = peek(search, at)).character); at += next.length) {
        if (read->count == CARD_MOST_DIGITS)
            return false;
        read->digits[read->count++] = next.character;
    }
    read->end = at;
    read->grouped_oddly |=
        before > 0 && (before < GROUP_DIGITS || read->count - before > MOST_GROUP_DIGITS);
    return !is_of_word(next.character);
}

/* Where the next group begins; 0 if there is none. */
static size_t next_group(const sensitive_search *search, const number *read, char *separator)
{
    spelled gap = peek(search, read->end);
    *separator = gap.character;
    bool parts = gap.character == ' ' || gap.character == '-' || gap.character == '+' ||
                 gap.character == '.';
    return parts && (read->separator == 0 || read->separator == gap.character) &&
                   is_digit(peek(search, read->end + gap.length).character)
               ? read->end + gap.length
               : 0;
}

/* Whether its groups are only some of a longer code's, such as an IBAN's. */
static bool is_within_code(const sensitive_search *search, const number *read)
{
    char separator = 0;
    number further = { .separator = read->separator };
    size_t next = next_group(search, read, &separator);
    spelled gap = peek(search, search->run_end);
    return (search->run_end != 0 && search->run_end + gap.length == search->at &&
            gap.character == read->separator) ||
           (next != 0 && add_group(search, next, &further) && further.count == GROUP_DIGITS);
}

static sensitive_kinds judge_long(const sensitive_search *search, const number *read)
{
    span digits = { read->digits, read->count };
    bool is_whole = read->count >= CARD_LEAST_DIGITS;
    bool is_sound = is_whole && card_passes_luhn(digits);
    bool may_be_part = (search->wanted & SENSITIVE_POSSIBLE_CARD) != 0 &&
                       (is_whole || read->end == search->text.length);
    if (!is_sound && !may_be_part)
        return SENSITIVE_NONE;
    label_kind label = label_here(search);
    if (label == LABEL_CARD)
        return is_sound ? SENSITIVE_LABELLED_CARD : SENSITIVE_POSSIBLE_CARD;
    if (!is_sound || !card_has_issuer(digits) ||
        (read->separator != 0 && (read->grouped_oddly || is_within_code(search, read))))
        return SENSITIVE_NONE;
    if (label == LABEL_OTHER || read->separator == ' ')
        return SENSITIVE_UNLABELLED_CARD;
    return label == LABEL_NUMBER ? SENSITIVE_POSSIBLE_CARD : SENSITIVE_NONE;
}

static bool is_security_code(const sensitive_search *search, const number *read)
{
    if ((search->wanted & SENSITIVE_SECURITY_CODE) == 0 || read->count < 3 || read->count > 4)
        return false;
    span near = between(search, search->phrase, search->at);
    return label_is_security_code(label_has_words(near) ? near
                                                        : search->levels[search->depth].name);
}

/* Of the ways to read the groups that begin here, the longest that is sensitive. */
static sensitive_part judge_number(const sensitive_search *search)
{
    sensitive_part found = { SENSITIVE_NONE, search->at, search->at };
    number read = { .count = 0 };
    for (size_t at = search->at; add_group(search, at, &read);) {
        sensitive_kinds kind = SENSITIVE_NONE;
        if (read.count >= LEAST_PART_DIGITS)
            kind = judge_long(search, &read);
        else if (read.separator == 0 && is_security_code(search, &read))
            kind = SENSITIVE_SECURITY_CODE;
        if ((kind & search->wanted) != 0)
            found = (sensitive_part){ kind, search->at, read.end };
        char separator = 0;
        if ((at = next_group(search, &read, &separator)) == 0)
            break;
        read.separator = separator;
    }
    return found;
}

/* Stripe's client secrets, such as pi_1_secret_2, show in its messages too. */
static bool is_secret_word(span word)
{
    span rest = span_after(word, span_find(word, "_secret_") + strlen("_secret_"));
    return rest.length >= LEAST_SECRET_BYTES && !span_has(rest, '_');
}

/* By chance, some of a UUID's groups are all digits, and others read as a label, such as "a2cc". */
static bool skip_uuid(sensitive_search *search, size_t start)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    span rest = span_after(search->text, start);
    size_t length = sizeof shape - 1;
    if (rest.length < length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (shape[i] == '-' ? rest.bytes[i] != '-' : !isxdigit((unsigned char)rest.bytes[i]))
            return false;
    if (is_of_word(peek(search, start + length).character))
        return false;
    search->at = start + length;
    search->run_end = 0;
    return true;
}

static sensitive_part take_word(sensitive_search *search, bool is_number)
{
    size_t start = search->at;
    bool is_fraction = start >= 2 && search->text.bytes[start - 1] == '.' &&
                       is_digit(search->text.bytes[start - 2]);
    sensitive_part found = { SENSITIVE_NONE, start, start };
    if (skip_uuid(search, start))
        return found;
    if (is_number && !is_fraction)
        found = judge_number(search);
    search->at = found.end;
    if (found.kind != SENSITIVE_NONE)
        return found;
    spelled next;
    bool has_digit = false;
    for (; is_of_word((next = peek(search, search->at)).character); search->at += next.length)
        has_digit |= is_digit(next.character);
    found.end = search->at;
    bool is_group = has_digit || (search->run_end != 0 && search->run_end + 1 == start &&
                                  isupper((unsigned char)search->text.bytes[start]));
    /* A UUID may follow a prefix, as in "inv_". */
    if (found.end - start > UUID_FIRST_GROUP && skip_uuid(search, found.end - UUID_FIRST_GROUP))
        return (sensitive_part){ SENSITIVE_NONE, start, start };
    search->run_end = is_group && found.end - start == GROUP_DIGITS ? found.end : 0;
    if ((search->wanted & SENSITIVE_SECRET) != 0 && found.end - start > LEAST_SECRET_BYTES &&
        is_secret_word(between(search, start, found.end)))
        found.kind = SENSITIVE_SECRET;
    return found;
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* The value that follows a secret's name. In quotes it ends at one that is spelled as the first. */
static sensitive_part take_secret(sensitive_search *search, bool needs_quotes)
{
    size_t at = search->at;
    spelled first;
    while ((first = peek(search, at)).character == ' ' && needs_quotes)
        at += first.length;
    bool is_quoted = is_quote(first.character);
    if (needs_quotes && !is_quoted)
        return (sensitive_part){ SENSITIVE_NONE, at, at };
    size_t start = at + (is_quoted ? first.length : 0);
    spelled next;
    for (at = start; (next = peek(search, at)).length > 0; at += next.length)
        if (is_quoted ? next.character == first.character && next.length == first.length
                      : search->text.bytes[at] != '%' && strchr("&\"'< ", next.character) != NULL)
            break;
    search->in_string ^= first.character == '"' && first.length == 1;
    search->at = at;
    return (sensitive_part){ at > start ? SENSITIVE_SECRET : SENSITIVE_NONE, start, at };
}

static void follow_structure(sensitive_search *search, char mark)
{
    size_t depth = search->depth;
    if ((mark == '{' || mark == '[') && depth + 1 < COUNT_OF(search->levels)) {
        search->levels[++search->depth] = search->levels[depth];
        search->levels[search->depth].is_array = mark == '[';
        if (mark == '{') {
            search->levels[search->depth].parent = search->levels[depth].name;
            search->levels[search->depth].name = (span){ 0 };
        }
    } else if ((mark == '}' || mark == ']') && depth > 0) {
        search->depth--;
    } else if (mark == ',' && !search->levels[depth].is_array) {
        search->levels[depth].name = (span){ 0 };
    }
}

static bool is_blank(span text)
{
    while (text.length > 0 && isspace((unsigned char)text.bytes[text.length - 1]))
        text.length--;
    return text.length == 0;
}

static sensitive_part take_mark(sensitive_search *search, spelled mark)
{
    span near = between(search, search->phrase, search->at);
    search->at += mark.length;
    bool assigns = mark.character == '=' || mark.character == '>' || mark.character == ':';
    if (mark.character == ':' && search->phrase > 0 && is_blank(near)) {
        near = between(search, search->quoted, search->phrase);
        search->levels[search->depth].name = near;
    }
    if (is_quote(mark.character) || mark.character == '&' || mark.character == '<') {
        search->in_string ^= mark.character == '"' && mark.length == 1;
        search->quoted = search->phrase;
        search->phrase = search->at;
    } else if (!search->in_string) {
        follow_structure(search, mark.character);
    }
    if (assigns && (search->wanted & SENSITIVE_SECRET) != 0 && !span_begins_with(near, "/") &&
        label_is_secret(near))
        return take_secret(search, mark.character == ':');
    return (sensitive_part){ SENSITIVE_NONE, search->at, search->at };
}

sensitive_part sensitive_next(sensitive_search *search, size_t limit)
{
    while (search->at < limit && search->at < search->text.length) {
        spelled next = peek(search, search->at);
        sensitive_part found = is_of_word(next.character)
                                   ? take_word(search, is_digit(next.character))
                                   : take_mark(search, next);
        if (found.kind != SENSITIVE_NONE)
            return found;
    }
    return (sensitive_part){ SENSITIVE_NONE, search->text.length, search->text.length };
}

/* A JSON number becomes a string, whole. */
static sensitive_part widen_to_number(span json, sensitive_part part)
{
    static const char signs[] = "0123456789+-.eE";
    while (part.start > 0 && strchr(signs, json.bytes[part.start - 1]) != NULL)
        part.start--;
    while (part.end < json.length && strchr(signs, json.bytes[part.end]) != NULL)
        part.end++;
    return part;
}

static void mask(span text, bool is_json, buffer *out)
{
    sensitive_search search = { .text = text, .wanted = SENSITIVE_CARD_DATA };
    size_t copied = 0;
    for (sensitive_part found;
         (found = sensitive_next(&search, text.length)).kind != SENSITIVE_NONE;) {
        bool is_number = is_json && !search.in_string;
        if (is_number)
            found = widen_to_number(text, found);
        buffer_add_span(out, between(&search, copied, found.start));
        buffer_add_text(out, is_number ? "\"" SENSITIVE_MASK "\"" : SENSITIVE_MASK);
        search.at = copied = found.end;
    }
    buffer_add_span(out, span_after(text, copied));
}

/* A quick look that clears most ids and data: it may say yes in vain, but never no. */
static bool may_have(span text, sensitive_kinds wanted)
{
    size_t digits = 0; /* in the numbers since the last other word */
    for (size_t at = 0; at < text.length; at++) {
        size_t start = at;
        while (at < text.length && is_digit(text.bytes[at]))
            at++;
        size_t count = at - start;
        while (at < text.length && is_of_word(text.bytes[at]))
            at++;
        digits = at == start + count ? digits + count : 0;
        char gap = (char)(at < text.length ? text.bytes[at] : ' ');
        if (digits >= CARD_LEAST_DIGITS || gap == '\\' || gap == '%' || (unsigned char)gap >= 0x80)
            return true;
        if ((count == 3 || count == 4) && digits > 0 && (wanted & SENSITIVE_SECURITY_CODE) != 0 &&
            label_is_security_code((span){ text.bytes, start }))
            return true;
    }
    return false;
}

void sensitive_mask_json(span json, buffer *out)
{
    if (may_have(json, SENSITIVE_CARD_DATA))
        mask(json, true, out);
    else
        buffer_add_span(out, json);
}

void sensitive_mask(span text, buffer *out)
{
    mask(text, false, out);
}

void sensitive_mask_in_place(char *text, size_t size)
{
    if (!may_have(span_of(text), SENSITIVE_CARD_DATA))
        return;
    buffer masked = { 0 };
    sensitive_mask(span_of(text), &masked);
    span kept = buffer_span(&masked);
    /* Not in the middle of a character. */
    while (kept.length >= size || (kept.length > 0 && (masked.bytes[kept.length] & 0xc0) == 0x80))
        kept.length--;
    text_copy(text, size, kept);
    buffer_free(&masked);
}

bool sensitive_refuse(span text, sensitive_kinds wanted, error *problem)
{
    if (!may_have(text, wanted))
        return true;
    sensitive_search search = { .text = text, .wanted = wanted };
    sensitive_kinds kind = sensitive_next(&search, text.length).kind;
    if (kind == SENSITIVE_NONE)
        return true;
    span name = search.levels[search.depth].name;
    buffer subject = { 0 };
    /* A name is kept with its closing quote. */
    bool is_named = name.length > 0 && name.length <= 64;
    buffer_add_text(&subject, is_named ? "\"" : "it");
    buffer_add_printable(&subject, is_named ? name : (span){ 0 });
    error_set(problem, ERROR_INVALID,
              "%s holds %s, which must not be stored: use the gateway's token for the card%s",
              subject.bytes,
              kind == SENSITIVE_SECURITY_CODE ? "a card's security code" : "a card number",
              kind == SENSITIVE_UNLABELLED_CARD
                  ? ". If it is some other number, say so in its name or in the word before it, as "
                    "with order_id or \"order\""
                  : "");
    buffer_free(&subject);
    return false;
}
