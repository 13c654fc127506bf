#include "store/upgrade.h"

#include <string.h>

#include "store/backup/staging.h"
#include "store/db/blocks.h"
#include "store/db/file_identity.h"
#include "store/jobs/jobs.h"
#include "store/jobs/totals.h"
#include "store/recovery/settings_log.h"

typedef ARRAY(endpoint_name) gateway_names;

static void add_gateway(void *visitor, const job_total *total)
{
    gateway_names *names = visitor;
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i].text, total->gateway.text) == 0)
            return;
    ARRAY_ADD(names, total->gateway);
}

/* Of the newest job in each state, the one that was first leased last. */
static void infer_settings(transaction *open, const endpoint_name *gateway)
{
    job latest = { .number = { 0 } };
    for (job_state state = 0; state < JOB_STATES; state++) {
        job_filter filter = { .states = STATE_BIT(state), .gateways = { *gateway } };
        job newest;
        error unreadable;
        if (jobs_read(open, jobs_previous(open, &filter, (job_number){ 0 }), &newest,
                      &unreadable) &&
            newest.status.current.pinned.value != 0 &&
            newest.status.current.first_lease.steady.ms >=
                latest.status.current.first_lease.steady.ms)
            latest = newest;
    }
    if (latest.number.value != 0)
        settings_log_infer(open, &latest);
}

/* Format 2 keeps its gateways' settings, the file that it is in, and what it has seen of keys. */
static void upgrade_from_1(transaction *open)
{
    open->head.last_job_of_format_1 = open->head.last_job;
    gateway_names names = { 0 };
    totals_visit(open, NULL, add_gateway, &names);
    for (size_t i = 0; i < names.count; i++)
        infer_settings(open, &names.items[i]);
    ARRAY_FREE(&names);
    table_key key = key_tagged(TAG_SEEN_ROW);
    open->head.has_unknown_key = table_seek_after(open, TABLE_META, &key, 1, NULL);
    open->head.has_unknown_derived_key |=
        open->head.has_unknown_key || set_next(open, (set_name){ SET_FOREIGN_KEY, "" }, 1) != 0;
}

void upgrade_format(transaction *open)
{
    ledger_identity identity = open->book->identity;
    if (identity.format == LEDGER_FORMAT)
        return;
    upgrade_from_1(open);
    identity.format = LEDGER_FORMAT;
    identity.place = file_identity_of(open->book);
    ledger_set_identity(open, &identity);
}
