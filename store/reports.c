#include "store/reports.h"

#include "store/apply.h"
#include "store/record.h"

static const record_field report_fields[] = {
    RECORD_FIELD(RECORD_UNSIGNED, report, job.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, report, happened.kind, FACT_KINDS),
    RECORD_FIELD(RECORD_UNSIGNED, report, happened.lease.fence.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, report, happened.lease.call, CALL_KINDS),
    RECORD_FIELD(RECORD_UNSIGNED, report, happened.attempt, 0),
    RECORD_FIELD(RECORD_BOOL, report, happened.left, 0),
    RECORD_FIELD(RECORD_UNSIGNED, report, happened.answer.verdict, VERDICTS),
    RECORD_FIELD(RECORD_TEXT, report, happened.answer.id.text, 0),
    RECORD_FIELD(RECORD_SIGNED, report, happened.particulars.began.unix_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, report, happened.particulars.took_us, 0),
    RECORD_FIELD(RECORD_UNSIGNED, report, happened.particulars.worker_pid, 0),
    RECORD_FIELD(RECORD_UNSIGNED, report, happened.particulars.http_status, 0),
    RECORD_FIELD(RECORD_SPAN, report, happened.particulars.request_line, 0),
    RECORD_FIELD(RECORD_SPAN, report, happened.particulars.request_body, 0),
    RECORD_FIELD(RECORD_SPAN, report, happened.particulars.answer_body, 0),
    RECORD_FIELD(RECORD_BOOL, report, happened.answer.has_amount, 0),
    RECORD_FIELD(RECORD_SIGNED, report, happened.answer.amount.minor_units, 0),
    RECORD_FIELD(RECORD_TEXT, report, happened.answer.amount.currency.code, 0),
    RECORD_FIELD(RECORD_TEXT, report, happened.answer.key.text, 0),
    RECORD_FIELD(RECORD_TEXT, report, happened.answer.code.text, 0),
    RECORD_FIELD(RECORD_SPAN, report, happened.particulars.note, 0),
    RECORD_FIELD(RECORD_TEXT, report, delivery.receiver.text, 0),
    RECORD_FIELD(RECORD_UNSIGNED, report, delivery.event.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, report, delivery.fence.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, report, outcome, DELIVERY_NOT_BEGUN + 1),
    RECORD_FIELD(RECORD_BOOL, report, happened.answer.ask_now, 0),
    RECORD_FIELD(RECORD_TEXT, report, happened.answer.link.text, 0),
    RECORD_FIELD(RECORD_BOOL, report, happened.answer.key_is_spoiled, 0),
    RECORD_FIELD(RECORD_BOOL, report, happened.answer.close_refunds, 0),
    RECORD_FIELD(RECORD_BOOL, report, happened.answer.is_replay, 0),
    RECORD_FIELD(RECORD_BOOL, report, happened.answer.is_slow, 0),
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
