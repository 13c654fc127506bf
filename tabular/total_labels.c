#include "tabular/total_labels.h"

#include <ctype.h>
#include <strings.h>

#include "core/request.h"
#include "tabular/cell_text.h"

static const char total_words[] =
    " total totals subtotal subtotals grandtotal sum sums summary ttl ∑ σ totale totali subtotale"
    " somma totaux somme totales totais suma soma summe gesamt gesamtsumme gesamtbetrag insgesamt"
    " zwischensumme endsumme ergebnis gesamtergebnis teilergebnis totaal subtotaal eindtotaal"
    " totalt summa delsumma totalsumma ialt yhteensä kokku razem ogółem łącznie celkem součet spolu"
    " összesen végösszeg ukupno skupaj toplam σύνολο итого итог всего сумма разом всього общо"
    " jumlah tổng المجموع الإجمالي कुल ";

/* Scripts that do not set words apart. */
static const char *const total_signs[] = { "合计", "合計", "总计", "總計",  "総計", "小计",
                                           "小計", "总额", "總額", "汇总",  "集計", "합계",
                                           "총계", "소계", "รวม",  "סה\"כ", "סה״כ" };

/* What may stand beside such a word in a label. */
static const char companion_words[] =
    " grand sub sous gran net gross overall amount due to pay of all rows items records payments"
    " invoices charges général general generale geral genel ara ttc montant importe betrag i alt"
    " общий cộng ";

static bool is_letter(char byte)
{
    return (unsigned char)byte >= 0x80 || isalpha((unsigned char)byte);
}

/* Takes the next run of letters off `rest`. */
static span take_word(span *rest)
{
    while (rest->length > 0 && (!is_letter(rest->bytes[0]) || leading_space(*rest) > 0))
        *rest = span_after(*rest, leading_space(*rest) > 0 ? leading_space(*rest) : 1);
    span word = { rest->bytes, 0 };
    for (; rest->length > 0 && is_letter(rest->bytes[0]) && leading_space(*rest) == 0;
         word.length++)
        *rest = span_after(*rest, 1);
    return word;
}

static total_wording wording_by_sign(span text)
{
    for (size_t i = 0; i < COUNT_OF(total_signs); i++) {
        span sign = span_of(total_signs[i]);
        if (!span_contains(text, sign.bytes))
            continue;
        bool alone =
            span_begins_with(text, sign.bytes) &&
            (text.length == sign.length || word_is_among(span_after(text, sign.length), " : ： "));
        return alone ? WORDING_LABEL : WORDING_PHRASE;
    }
    return WORDING_NONE;
}

static total_wording wording_of_lower(span text, currency unit)
{
    bool says_total = false;
    bool says_more = false;
    span rest = text;
    for (span word; (word = take_word(&rest)).length > 0;) {
        if (word_is_among(word, total_words))
            says_total = true;
        else if (!says_more && !word_is_among(word, companion_words))
            says_more = word.length != 3 || strncasecmp(word.bytes, unit.code, 3) != 0;
    }
    if (!says_total)
        return span_is(text, "i alt") ? WORDING_LABEL : wording_by_sign(text);
    /* A number in brackets counts rows. Any other could be part of an id. */
    if (!says_more && (!has_digit(text) || span_has(text, '(')))
        return WORDING_LABEL;
    return span_has(text, ' ') || span_has(text, ':') ? WORDING_PHRASE : WORDING_JOINED;
}

total_wording total_wording_of(span text, currency unit)
{
    if (text.length == 0 || text.length > JOB_ID_MOST_BYTES)
        return WORDING_NONE;
    buffer lower = { 0 };
    buffer_add_lower(&lower, text);
    total_wording found = wording_of_lower(buffer_span(&lower), unit);
    buffer_free(&lower);
    return found;
}

bool is_total_label(span text, currency unit)
{
    return total_wording_of(text, unit) == WORDING_LABEL;
}
