#include "store/recovery.h"

#include "store/gateways.h"
#include "store/jobs.h"
#include "store/reconciliations.h"
#include "store/tables.h"
#include "store/totals.h"

recovery_figures recovery_measure(transaction *open)
{
    const ledger_head *head = &open->head;
    return (recovery_figures){ blind_spot_exists(&head->recovery), head->recovery.first_wall,
                               head->restored_at };
}

blind_spot recovery_blind_spot(transaction *open)
{
    return open->head.recovery;
}

bool recovery_is_reconciled(transaction *open, const party_name *gateway)
{
    recovery_figures gap = recovery_measure(open);
    return reconciliations_cover(open, gateway, gap.since, gap.restored_at);
}

static void keep_pause_if_used(void *open, const job_total *total)
{
    gateways_keep_pause(open, &total->gateway);
}

void recovery_end(transaction *open)
{
    const rulebook *rules = ledger_rules(open);
    for (uint32_t i = 0; i < rules->gateway_count; i++)
        gateways_keep_pause(open, &rules->gateways[i].name);
    totals_visit(open, NULL, keep_pause_if_used, open);
    open->head.recovery = (blind_spot){ 0 };
    open->head.restored_at = (wall_time){ 0 };
    open->written = true;
}
