#include "store/jobs/order.h"

#include "store/db/tables.h"

static table_key line_key(const job *subject)
{
    table_key key = key_named(TAG_ORDER, subject->request.order_key.text);
    key_add_number(&key, subject->status.ledger.order_ticket);
    key_add_number(&key, subject->number.value);
    return key;
}

bool order_keep(transaction *open, job *subject)
{
    uint64_t *ticket = &subject->status.ledger.order_ticket;
    bool belongs = job_stands_in_line(subject);
    if (belongs && *ticket == 0) {
        *ticket = ++open->head.last_ticket;
        order_restore(open, subject);
    }
    if (belongs || *ticket == 0)
        return false;
    table_key key = line_key(subject);
    table_delete(open, TABLE_LINKS, &key);
    *ticket = 0;
    return true;
}

void order_restore(transaction *open, const job *subject)
{
    table_key key = line_key(subject);
    if (subject->status.ledger.order_ticket != 0)
        table_put(open, TABLE_LINKS, &key, (span){ 0 });
}

bool order_holds(transaction *open, const job *subject)
{
    table_key key = line_key(subject);
    return table_get(open, TABLE_LINKS, &key, NULL);
}

job_number order_first(transaction *open, const label *order_key)
{
    table_key key = key_named(TAG_ORDER, order_key->text);
    bool found = table_seek(open, TABLE_LINKS, &key, key.length, NULL);
    return (job_number){ found ? key_number_from_end(&key, 0) : 0 };
}
