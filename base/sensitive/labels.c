#include "base/sensitive/labels.h"

#include "base/sensitive/spelling.h"

enum { MOST_LABEL_BYTES = 40 };

/* Endings of a label, with the words run together and with no final s. One that begins with '_'
 * must be a word of its own. */
#define ENDINGS(name, ...) static const char *const name[] = { __VA_ARGS__, NULL }

ENDINGS(cards, "_card", "creditcard", "debitcard", "bankcard", "mastercard", "cardno", "cardnum",
        "_cc", "_ccn", "ccnum", "_pan", "primaryaccount", "_visa", "_amex", "karte", "karten",
        "_carte", "tarjeta", "cartão", "cartao", "карты", "卡", "カード");
ENDINGS(other_cards, "giftcard", "loyaltycard", "membercard", "membershipcard", "_idcard",
        "identitycard", "simcard", "礼品卡", "会员卡");
ENDINGS(numbers, "number", "_no", "_nr", "_num", "_nbr", "_code", "nummer", "numero", "número",
        "numéro", "番号", "号", "号码");
ENDINGS(ids, "_id", "uid", "orderid", "orderno", "userid", "txid", "txnid", "tradeno", "identifier",
        "_key", "_ref", "reference", "order", "_po", "invoice", "_inv", "_ord", "receipt",
        "booking", "ticket", "_job", "_charge", "_refund", "subscription", "agreement", "contract",
        "mandate", "transaction", "_txn", "_tx", "trade", "barcode", "authcode", "_ean", "gtin",
        "_upc", "isbn", "_sku", "serial", "_sn", "imei", "iccid", "tracking", "shipment", "voucher",
        "coupon", "phone", "mobile", "_tel", "msisdn", "iban", "token", "alia", "fingerprint",
        "nonce", "snowflake", "timestamp", "_time", "_at", "_seq", "customer", "_user", "member",
        "policy", "bestellung", "rechnung", "commande", "pedido", "заказ", "订单", "条码",
        "付款码");
ENDINGS(security_codes, "cvc", "cvv", "_cvn", "_csc", "_cvd", "cvccode", "cvvcode", "cvvnumber",
        "securitycode", "cardcode", "verificationvalue", "cardverificationcode", "安全码");
ENDINGS(secrets, "secret", "password", "passwd", "passphrase", "accesstoken", "refreshtoken",
        "authtoken", "sessiontoken", "clienttoken", "apikey", "privatekey", "secretkey",
        "ephemeralkey", "hmacsignature", "sessiondata", "cryptogram", "_cavv", "pinblock",
        "trackdata");

/* The letters at the end of a text, in lower case. */
typedef struct {
    char letters[MOST_LABEL_BYTES];
    bool begins_word[MOST_LABEL_BYTES];
    size_t length;
} plain_label;

static bool is_letter(char character)
{
    return (unsigned char)character >= 0x80 || (unsigned)((character | 0x20) - 'a') < 26;
}

static void read_label(span text, plain_label *label)
{
    label->length = 0;
    char before = ' ';
    spelled next;
    for (size_t at = text.length > MOST_LABEL_BYTES ? text.length - MOST_LABEL_BYTES : 0;
         (next = spelling_at(text, at)).length > 0; at += next.length, before = next.character) {
        if (!is_letter(next.character))
            continue;
        bool is_capital = next.character >= 'A' && next.character <= 'Z';
        label->begins_word[label->length] =
            !is_letter(before) || (is_capital && before >= 'a' && before <= 'z');
        label->letters[label->length++] = (char)(next.character + (is_capital ? 'a' - 'A' : 0));
    }
    if (label->length > 1 && label->letters[label->length - 1] == 's')
        label->length--;
}

/* The length of the first ending that it has; 0 for none. */
static size_t ending_among(const plain_label *label, const char *const *endings)
{
    for (; *endings != NULL; endings++) {
        bool is_word = (*endings)[0] == '_';
        span ending = span_of(*endings + is_word);
        if (ending.length > label->length)
            continue;
        size_t start = label->length - ending.length;
        if (label->letters[start] == ending.bytes[0] && (!is_word || label->begins_word[start]) &&
            memcmp(label->letters + start, ending.bytes, ending.length) == 0)
            return ending.length;
    }
    return 0;
}

label_kind label_of(span words, span parent)
{
    plain_label label;
    read_label(words, &label);
    size_t number = ending_among(&label, numbers);
    label.length -= number;
    bool is_bare = number > 0 && label.length == 0;
    if (is_bare)
        read_label(parent, &label);
    if (ending_among(&label, other_cards) > 0)
        return LABEL_ID;
    if (ending_among(&label, cards) > 0)
        return LABEL_CARD;
    if (ending_among(&label, ids) > 0)
        return LABEL_ID;
    return number > 0 && !is_bare ? LABEL_NUMBER : LABEL_OTHER;
}

static bool ends_in(span words, const char *const *endings)
{
    plain_label label;
    read_label(words, &label);
    return ending_among(&label, endings) > 0;
}

bool label_is_security_code(span words)
{
    return ends_in(words, security_codes);
}

bool label_is_secret(span words)
{
    return ends_in(words, secrets);
}

bool label_has_words(span text)
{
    plain_label label;
    read_label(text, &label);
    return label.length > 0;
}
