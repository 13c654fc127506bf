/* What a member's name, or the words before a value, say that it is. The last word decides, in any
 * case and spelling: "cardNumber", "card[number]" and "Card no." are one label. */
#pragma once

#include "base/text.h"

typedef enum {
    LABEL_OTHER,
    LABEL_CARD,
    LABEL_ID,     /* of something that is known not to be a payment card */
    LABEL_NUMBER, /* the number or code of something that is not known, such as "account_no" */
} label_kind;

/* `parent` is what a bare "number" is the number of; it may be empty. */
label_kind label_of(span words, span parent);

bool label_is_security_code(span words);
bool label_is_secret(span words);
bool label_has_words(span text);
