#include "ops/operations.h"

#include <string.h>

#include "ops/postgres_rows.h"

const operation *const operations[] = {
    &op_submit,
    &op_show,
    &op_list,
    &op_submit_packed,
    &op_refund,
    &op_cancel,
    &op_compensate,
    &op_retry,
    &op_resolve,
    &op_actions,
    &op_totals,
    &op_events,
    &op_resend,
    &op_pause,
    &op_resume,
    &op_stray_callbacks,
    &op_callback,
    &op_status,
    &op_health,
    &op_job_events,
    &op_end_recovery,
    &op_confirm_clock,
    &op_audit,
    &op_metrics,
    &op_adopt_packed,
    &op_statement_keys,
    &op_statement_rows,
    &op_statement_missing,
    &op_statement_unpaid,
    &op_reconciliation_keep,
    &op_reconciliations,
    &op_reconciliation,
    &op_rows_poll,
    &op_rows_take,
};

const size_t operation_count = COUNT_OF(operations);

bool op_has_path(const operation *candidate, span path, span *subject)
{
    *subject = (span){ 0 };
    const char *star = strchr(candidate->path, '*');
    if (star == NULL)
        return span_is(path, candidate->path);
    span before = { candidate->path, (size_t)(star - candidate->path) };
    span after = span_of(star + 1);
    if (path.length <= before.length + after.length)
        return false;
    *subject = (span){ path.bytes + before.length, path.length - before.length - after.length };
    return span_equals(before, (span){ path.bytes, before.length }) &&
           span_equals(after, (span){ subject->bytes + subject->length, after.length }) &&
           memchr(subject->bytes, '/', subject->length) == NULL;
}
