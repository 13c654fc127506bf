/* The plain CSV statement. */
#include "sandbox/protocols.h"

static void write_plain(const payment_list *list, buffer *out)
{
    buffer_add_text(out, "key,gateway_id,type,amount,currency,time,charge\n");
    for (size_t i = 0; i < list->count; i++) {
        const listed_payment *each = &list->payments[i];
        buffer_printf(out, "%s,%s,%s,%s,%s,%s,%s\n", each->key, each->id,
                      each->charge != NULL ? "refund" : "charge", listed_amount(list, each, 1).text,
                      listed_currency(each).code, wall_time_format(each->time).text,
                      each->charge != NULL ? each->charge->key : "");
    }
    if (list->count > 0)
        buffer_printf(out, ",,fee,-0.25,EUR,%s,\n", wall_time_format(listed_last_time(list)).text);
}

const statement_writer http_statement_writer = {
    .name = "csv",
    .zone = { .name = "UTC" },
    .write = write_plain,
};
