#include "tests/support/reply_tables.h"

#include <string.h>

const char *reading_of(answer said)
{
    return formatted("%s%s%s%s%s", verdict_name(said.verdict), said.code.text[0] != '\0' ? " " : "",
                     said.code.text, said.ask_now ? " +ask" : "",
                     said.key_is_poisoned ? " +poisoned" : "");
}

void check_replies(call_summary about, const char *header, const reply_row *rows, size_t count)
{
    for (const reply_row *row = rows; row < rows + count; row++) {
        read_answer read =
            answer_to(&about, message_with(row->status, requoted(row->body), WORDS(header)));
        if (strcmp(reading_of(read.said), row->reading) != 0 || read.cause != row->cause)
            give_up("%u %s: read as \"%s\", with failure class %d", row->status, row->body,
                    reading_of(read.said), read.cause);
    }
}
