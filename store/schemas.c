#include "store/schemas.h"

#include "store/audit.h"
#include "store/gateways.h"
#include "store/tables.h"

static const record_field identity_fields[] = {
    RECORD_FIELD(RECORD_UNSIGNED, ledger_identity, format, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_identity, secret_seed, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_identity, created_at.unix_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_identity, copied.wall.unix_ms, 0),
    RECORD_FIELD(RECORD_BOOL, ledger_identity, copied.wall_synchronised, 0),
    RECORD_FIELD(RECORD_TEXT, ledger_identity, copied.boot_id, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_identity, copied.boot_us, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_identity, place, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_identity, moved_at.unix_ms, 0),
};
const record_schema identity_schema = RECORD_SCHEMA(identity_fields);

static const record_field head_fields[] = {
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, last_job.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, last_history.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, last_event.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, last_fence.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, last_ticket, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, leases, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, damaged_jobs, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, last_journal, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, lookup_entries, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, lookup_swept, 0),
    RECORD_FIELD(RECORD_TEXT, ledger_head, boot_id, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, steady_offset_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, boot_began.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, last_write.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, journal_dropped, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, last_audit, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, events_pruned.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, events_skipped, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, restores, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, recovery.first_wall.unix_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, recovery.first.ms, 0),
    RECORD_FIELD(RECORD_BOOL, ledger_head, recovery.first_synchronised, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, recovery.last.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, restored_at.unix_ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, membership.database, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, membership.lineage, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, membership.tenure.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, membership.serial, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, membership.rules, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, membership.renewed.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, membership.until.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, membership.machines, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, membership.silent_machines, 0),
    RECORD_FIELD(RECORD_TEXT, ledger_head, membership.silent_names, 0),
    RECORD_FIELD(RECORD_TEXT, ledger_head, membership.trouble, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, membership.holder, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, membership.holder_serial, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, membership.reserved.value, 0),
    RECORD_FIELD(RECORD_BOOL, ledger_head, membership.has_unclaimed_rows, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, last_write_wall.unix_ms, 0),
    RECORD_FIELD(RECORD_BOOL, ledger_head, last_write_synchronised, 0),
    RECORD_FIELD(RECORD_BOOL, ledger_head, has_unknown_key, 0),
    RECORD_FIELD(RECORD_BOOL, ledger_head, has_unknown_derived_key, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, forgetting.value, 0),
    RECORD_FIELD(RECORD_TEXT, ledger_head, failed_spot_check.text, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, settings_entries, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, time.believed.unix_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, time.believed_at.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, time.jump.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, ledger_head, time.jump_seen.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, ledger_head, time.voucher, VOUCHERS),
    RECORD_FIELD(RECORD_BOOL, ledger_head, use.rehearsed, 0),
    RECORD_FIELD(RECORD_BOOL, ledger_head, use.live, 0),
};
const record_schema head_schema = RECORD_SCHEMA(head_fields);

static const record_field terms_fields[] = {
    RECORD_FIELD(RECORD_UNSIGNED, terms, id.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, terms, account, 0),
    RECORD_FIELD(RECORD_TEXT, terms, prefix.text, 0),
    RECORD_FIELD(RECORD_UNSIGNED, terms, key_form.least_bytes, 0),
    RECORD_FIELD(RECORD_UNSIGNED, terms, key_form.most_bytes, 0),
    RECORD_FIELD(RECORD_TEXT, terms, key_form.punctuation, 0),
    RECORD_FIELD(RECORD_SIGNED, terms, promises.idempotency_window.ms, 0),
    RECORD_FIELD(RECORD_BOOL, terms, promises.query, 0),
    RECORD_FIELD(RECORD_SIGNED, terms, promises.query_window.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, terms, promises.settle_time.ms, 0),
    RECORD_FIELD(RECORD_BOOL, terms, prepares, 0),
};
const record_schema terms_schema = RECORD_SCHEMA(terms_fields);

/* What most jobs need comes first, since zeros at the end take no room. */
static const record_field status_fields[] = {
    RECORD_FIELD(RECORD_UNSIGNED, job_status, state, JOB_STATES),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, attempt, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, created_at.unix_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, updated_at.unix_ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, next, CALL_KINDS),
    RECORD_FIELD(RECORD_SIGNED, job_status, due.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, current.terms.value, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.first_lease_wall.unix_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.first_lease.ms, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.first_lease_synchronised, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, lease.fence.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, lease.call, CALL_KINDS),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, lease.state_before, JOB_STATES),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, lease.place.seat, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, lease.place.slot, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, lease.began.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, lease.expires.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, history.value, 0),
    RECORD_FIELD(RECORD_TEXT, job_status, gateway_id.text, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.last_send_end.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, current.sends, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.left, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, announced[STATE_SUCCEEDED], 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, event.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, undelivered, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, notified_at.unix_ms, 0),
    RECORD_FIELD(RECORD_TEXT, job_status, current.key.text, 0),
    RECORD_FIELD(RECORD_TEXT, job_status, code.text, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.spent, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, announced[STATE_FAILED], 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, run_at.unix_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, expires_at.unix_ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, order_ticket, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, hold, JOB_HOLDS),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, setbacks, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.doubt, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.asked, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.prepared, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.accepted, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.closing, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, review_at.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, review, REVIEW_REASONS),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, announced[STATE_REVIEW], 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, announced[STATE_CANCELLED], 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, revision, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, charge.value, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, refunds_reserved_minor, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, refunds_paid_minor, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, undo, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, compensations, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, announced[STATE_COMPENSATED], 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.interim.any, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.interim.weakest.idempotency_window.ms, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.interim.weakest.query, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.interim.weakest.query_window.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.interim.weakest.settle_time.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.interim.longest_settle_time.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, current.wording, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.payable_until.unix_ms, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.refused_outright, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.close_refused, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.cancelling, 0),
    RECORD_FIELD(RECORD_TEXT, job_status, link.text, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.spoiled, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, current.spoiled_prepares, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, current.early_decline, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.asked_in_other_words, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, fingerprint, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, blind_spot.first_wall.unix_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, blind_spot.first.ms, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, blind_spot.first_synchronised, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, blind_spot.last.ms, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.presumed, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.accounted_until.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.missed_at.ms, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.close_refunds, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.close_may_run, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.seen_unpaid.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, current.vouched_account, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, adopted, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, tenure.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, row_version, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, row_written, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, withheld, JOB_STATES),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, changes, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, in_review_since.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, last_heard, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, spot_check, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, listed, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, overruled, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, was_forgotten, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, blind_spot.attempts, BLIND_ATTEMPTS),
    RECORD_FIELD(RECORD_BOOL, job_status, current.given_up, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.failure_was_told, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, search.position, 0),
    RECORD_FIELD(RECORD_TEXT, job_status, search.key.text, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, search.under.value, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, search.is_proof, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, search.is_complete, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, sends_details, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, current.is_slow, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, current.gateway_may_retry_until.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, job_status, refund_turn.last_key, 0),
    RECORD_FIELD(RECORD_SIGNED, job_status, refund_turn.next_at.ms, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, awaits_refund_turn, 0),
    RECORD_FIELD(RECORD_BOOL, job_status, had_news_in_review, 0),
};
const record_schema status_schema = RECORD_SCHEMA(status_fields);

static const record_field revision_fields[] = {
    RECORD_FIELD(RECORD_SPAN, revised_data, data, 0),
};
const record_schema revision_schema = RECORD_SCHEMA_WITH_SPANS(revision_fields);

static const record_field history_fields[] = {
    RECORD_FIELD(RECORD_UNSIGNED, history_entry, previous.value, 0),
    RECORD_FIELD(RECORD_SIGNED, history_entry, at.unix_ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, history_entry, kind, FACT_KINDS),
    RECORD_FIELD(RECORD_UNSIGNED, history_entry, state, JOB_STATES),
    RECORD_FIELD(RECORD_UNSIGNED, history_entry, attempt, 0),
    RECORD_FIELD(RECORD_UNSIGNED, history_entry, call, CALL_KINDS),
    RECORD_FIELD(RECORD_UNSIGNED, history_entry, verdict, VERDICTS),
    RECORD_FIELD(RECORD_SIGNED, history_entry, particulars.began.unix_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, history_entry, particulars.took_us, 0),
    RECORD_FIELD(RECORD_UNSIGNED, history_entry, particulars.worker_pid, 0),
    RECORD_FIELD(RECORD_UNSIGNED, history_entry, particulars.http_status, 0),
    RECORD_FIELD(RECORD_SPAN, history_entry, particulars.request_line, 0),
    RECORD_FIELD(RECORD_SPAN, history_entry, particulars.request_body, 0),
    RECORD_FIELD(RECORD_SPAN, history_entry, particulars.answer_body, 0),
    RECORD_FIELD(RECORD_TEXT, history_entry, code.text, 0),
    RECORD_FIELD(RECORD_TEXT, history_entry, key.text, 0),
    RECORD_FIELD(RECORD_SPAN, history_entry, particulars.note, 0),
    RECORD_FIELD(RECORD_SPAN, history_entry, particulars.actor, 0),
    RECORD_FIELD(RECORD_BOOL, history_entry, stale, 0),
};
const record_schema history_schema = RECORD_SCHEMA_WITH_SPANS(history_fields);

static const record_field event_fields[] = {
    RECORD_FIELD(RECORD_UNSIGNED, stored_event, kind, EVENT_KINDS),
    RECORD_FIELD(RECORD_SIGNED, stored_event, at.unix_ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, stored_event, job.value, 0),
    RECORD_FIELD(RECORD_SPAN, stored_event, status, 0),
    RECORD_FIELD(RECORD_TEXT, stored_event, gateway.text, 0),
    RECORD_FIELD(RECORD_TEXT, stored_event, cause.text, 0),
    RECORD_FIELD(RECORD_UNSIGNED, stored_event, previous.value, 0),
};
const record_schema event_schema = RECORD_SCHEMA_WITH_SPANS(event_fields);

static const record_field owed_fields[] = {
    RECORD_FIELD(RECORD_SIGNED, owed_delivery, due.ms, 0),
    RECORD_FIELD(RECORD_UNSIGNED, owed_delivery, setbacks, 0),
};
const record_schema owed_schema = RECORD_SCHEMA(owed_fields);

static const record_field delivery_lease_fields[] = {
    RECORD_FIELD(RECORD_UNSIGNED, board_place, seat, 0),
    RECORD_FIELD(RECORD_UNSIGNED, board_place, slot, 0),
};
const record_schema delivery_lease_schema = RECORD_SCHEMA(delivery_lease_fields);

static const record_field gateway_fields[] = {
    RECORD_FIELD(RECORD_BOOL, gateway_record, paused, 0),
    RECORD_FIELD(RECORD_SIGNED, gateway_record, paused_at.unix_ms, 0),
    RECORD_FIELD(RECORD_TEXT, gateway_record, paused_by, 0),
    RECORD_FIELD(RECORD_TEXT, gateway_record, pause_reason, 0),
    RECORD_FIELD(RECORD_BOOL, gateway_record, down, 0),
    RECORD_FIELD(RECORD_UNSIGNED, gateway_record, stray_callbacks, 0),
    RECORD_FIELD(RECORD_UNSIGNED, gateway_record, restores, 0),
    RECORD_FIELD(RECORD_BOOL, gateway_record, halted, 0),
    RECORD_FIELD(RECORD_UNSIGNED, gateway_record, spot_checks.owed, 0),
    RECORD_FIELD(RECORD_BOOL, gateway_record, spot_checks.any_passed, 0),
    RECORD_FIELD(RECORD_BOOL, gateway_record, decides_later, 0),
    RECORD_FIELD(RECORD_BOOL, gateway_record, decides_slowly, 0),
};
const record_schema gateway_schema = RECORD_SCHEMA(gateway_fields);

static const record_field stray_fields[] = {
    RECORD_FIELD(RECORD_UNSIGNED, stray_callback, number, 0),
    RECORD_FIELD(RECORD_SIGNED, stray_callback, at.unix_ms, 0),
    RECORD_FIELD(RECORD_SPAN, stray_callback, body, 0),
};
const record_schema stray_schema = RECORD_SCHEMA_WITH_SPANS(stray_fields);

static const record_field audit_fields[] = {
    RECORD_FIELD(RECORD_SIGNED, audit_entry, at.unix_ms, 0),
    RECORD_FIELD(RECORD_SPAN, audit_entry, action, 0),
    RECORD_FIELD(RECORD_SPAN, audit_entry, subject, 0),
    RECORD_FIELD(RECORD_SPAN, audit_entry, actor, 0),
    RECORD_FIELD(RECORD_SPAN, audit_entry, reason, 0),
};
const record_schema audit_schema = RECORD_SCHEMA_WITH_SPANS(audit_fields);

static const record_field jump_fields[] = {
    RECORD_FIELD(RECORD_UNSIGNED, event_number, value, 0),
};
const record_schema jump_schema = RECORD_SCHEMA(jump_fields);
