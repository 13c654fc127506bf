#include "store/jobs/reports.h"

#include "store/db/record.h"
#include "store/jobs/apply.h"

static const record_field report_fields[] = {
    RECORD_FIELD(report, job.value, NULL),
    RECORD_ENUM(report, happened.kind, NULL, FACT_KINDS),
    RECORD_FIELD(report, happened.lease.fence.value, NULL),
    RECORD_ENUM(report, happened.lease.call, NULL, CALL_KINDS),
    RECORD_FIELD(report, happened.attempt, NULL),
    RECORD_FIELD(report, happened.left, NULL),
    RECORD_ENUM(report, happened.answer.verdict, NULL, VERDICTS),
    RECORD_FIELD(report, happened.answer.id.text, NULL),
    RECORD_FIELD(report, happened.particulars.began.unix_ms, NULL),
    RECORD_FIELD(report, happened.particulars.took_us, NULL),
    RECORD_FIELD(report, happened.particulars.worker_pid, NULL),
    RECORD_FIELD(report, happened.particulars.http_status, NULL),
    RECORD_FIELD(report, happened.particulars.request_line, NULL),
    RECORD_FIELD(report, happened.particulars.request_body, NULL),
    RECORD_FIELD(report, happened.particulars.answer_body, NULL),
    RECORD_FIELD(report, happened.answer.has_amount, NULL),
    RECORD_FIELD(report, happened.answer.amount.minor_units, NULL),
    RECORD_FIELD(report, happened.answer.amount.currency.code, NULL),
    RECORD_FIELD(report, happened.answer.key.text, NULL),
    RECORD_FIELD(report, happened.answer.code.text, NULL),
    RECORD_FIELD(report, happened.particulars.note, NULL),
    RECORD_FIELD(report, delivery.receiver.text, NULL),
    RECORD_FIELD(report, delivery.event.value, NULL),
    RECORD_FIELD(report, delivery.fence.value, NULL),
    RECORD_ENUM(report, outcome, NULL, DELIVERY_NOT_BEGUN + 1),
    RECORD_FIELD(report, happened.answer.ask_now, NULL),
    RECORD_FIELD(report, happened.answer.link.text, NULL),
    RECORD_FIELD(report, happened.answer.key_is_spoiled, NULL),
    RECORD_FIELD(report, happened.answer.close_refunds, NULL),
    RECORD_FIELD(report, happened.answer.is_replay, NULL),
    RECORD_FIELD(report, happened.answer.is_slow, NULL),
};
static const record_schema report_schema = RECORD_SCHEMA_WITH_SPANS(report_fields);

void report_encode(const report *told, buffer *out)
{
    record_encode(&report_schema, (span){ 0 }, told, out);
}

bool report_apply(transaction *open, span message)
{
    report told = { .job = { 0 } };
    if (!record_decode(&report_schema, (span){ 0 }, message, &told))
        return false;
    if (told.job.value == 0) {
        outbox_settle(open, &told.delivery, told.outcome, &told.happened.answer.code);
        return true;
    }
    if (told.happened.kind != FACT_ANSWER && told.happened.kind != FACT_LEASE_RETURNED)
        return false;
    job subject;
    (void)ledger_apply_to(open, told.job, &told.happened, &subject);
    return true;
}
