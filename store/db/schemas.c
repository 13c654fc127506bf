#include "store/db/schemas.h"

#include "store/db/tables.h"
#include "store/jobs/audit.h"
#include "store/jobs/gateways.h"

static const record_field identity_fields[] = {
    RECORD_FIELD(ledger_identity, format, "format"),
    RECORD_FIELD(ledger_identity, secret_seed, "secret_seed"),
    RECORD_FIELD(ledger_identity, created_at.unix_ms, "created_at.unix_ms"),
    RECORD_FIELD(ledger_identity, copied.wall.unix_ms, "copied.wall.unix_ms"),
    RECORD_FIELD(ledger_identity, copied.wall_synchronised, "copied.wall_synchronised"),
    RECORD_FIELD(ledger_identity, copied.boot_id, "copied.boot_id"),
    RECORD_FIELD(ledger_identity, copied.boot_us, "copied.boot_us"),
    RECORD_FIELD(ledger_identity, place, "place"),
    RECORD_FIELD(ledger_identity, moved_at.unix_ms, "moved_at.unix_ms"),
};
const record_schema identity_schema = RECORD_SCHEMA(identity_fields);

static const record_field head_fields[] = {
    RECORD_FIELD(ledger_head, last_job.value, "last_job.value"),
    RECORD_FIELD(ledger_head, last_history.value, "last_history.value"),
    RECORD_FIELD(ledger_head, last_event.value, "last_event.value"),
    RECORD_FIELD(ledger_head, last_fence.value, "last_fence.value"),
    RECORD_FIELD(ledger_head, last_ticket, "last_ticket"),
    RECORD_FIELD(ledger_head, leases, "leases"),
    RECORD_FIELD(ledger_head, damaged_jobs, "damaged_jobs"),
    RECORD_FIELD(ledger_head, last_journal, "last_journal"),
    RECORD_FIELD(ledger_head, lookup_entries, "lookup_entries"),
    RECORD_FIELD(ledger_head, lookup_swept, "lookup_swept"),
    RECORD_FIELD(ledger_head, boot_id, "boot_id"),
    RECORD_FIELD(ledger_head, steady_offset_ms, "steady_offset_ms"),
    RECORD_FIELD(ledger_head, boot_began.ms, "boot_began.ms"),
    RECORD_FIELD(ledger_head, last_write.ms, "last_write.ms"),
    RECORD_FIELD(ledger_head, journal_dropped, "journal_dropped"),
    RECORD_FIELD(ledger_head, last_audit, "last_audit"),
    RECORD_FIELD(ledger_head, events_pruned.value, "events_pruned.value"),
    RECORD_FIELD(ledger_head, events_skipped, "events_skipped"),
    RECORD_FIELD(ledger_head, restores, "restores"),
    RECORD_FIELD(ledger_head, recovery.first_wall.unix_ms, "recovery.first_wall.unix_ms"),
    RECORD_FIELD(ledger_head, recovery.first.ms, "recovery.first.ms"),
    RECORD_FIELD(ledger_head, recovery.first_synchronised, "recovery.first_synchronised"),
    RECORD_FIELD(ledger_head, recovery.last.ms, "recovery.last.ms"),
    RECORD_FIELD(ledger_head, restored_at.unix_ms, "restored_at.unix_ms"),
    RECORD_FIELD(ledger_head, membership.database, "membership.database"),
    RECORD_FIELD(ledger_head, membership.ledger_id, "membership.lineage"),
    RECORD_FIELD(ledger_head, membership.epoch.value, "membership.tenure.value"),
    RECORD_FIELD(ledger_head, membership.serial, "membership.serial"),
    RECORD_FIELD(ledger_head, membership.rules, "membership.rules"),
    RECORD_FIELD(ledger_head, membership.renewed.ms, "membership.renewed.ms"),
    RECORD_FIELD(ledger_head, membership.until.ms, "membership.until.ms"),
    RECORD_FIELD(ledger_head, membership.machines, "membership.machines"),
    RECORD_FIELD(ledger_head, membership.silent_machines, "membership.silent_machines"),
    RECORD_FIELD(ledger_head, membership.silent_names, "membership.silent_names"),
    RECORD_FIELD(ledger_head, membership.failure, "membership.trouble"),
    RECORD_FIELD(ledger_head, membership.holder, "membership.holder"),
    RECORD_FIELD(ledger_head, membership.holder_serial, "membership.holder_serial"),
    RECORD_FIELD(ledger_head, membership.reserved.value, "membership.reserved.value"),
    RECORD_FIELD(ledger_head, membership.has_unclaimed_rows, "membership.has_unclaimed_rows"),
    RECORD_FIELD(ledger_head, last_write_wall.unix_ms, "last_write_wall.unix_ms"),
    RECORD_FIELD(ledger_head, last_write_synchronised, "last_write_synchronised"),
    RECORD_FIELD(ledger_head, has_unknown_key, "has_unknown_key"),
    RECORD_FIELD(ledger_head, has_unknown_derived_key, "has_unknown_derived_key"),
    RECORD_FIELD(ledger_head, forgetting.value, "forgetting.value"),
    RECORD_FIELD(ledger_head, failed_spot_check.text, "failed_spot_check.text"),
    RECORD_FIELD(ledger_head, settings_entries, "settings_entries"),
    RECORD_FIELD(ledger_head, time.believed.unix_ms, "time.believed.unix_ms"),
    RECORD_FIELD(ledger_head, time.believed_at.ms, "time.believed_at.ms"),
    RECORD_FIELD(ledger_head, time.jump.ms, "time.jump.ms"),
    RECORD_FIELD(ledger_head, time.jump_seen.ms, "time.jump_seen.ms"),
    RECORD_ENUM(ledger_head, time.confirmed_by, "time.voucher", TIME_SOURCES),
    RECORD_FIELD(ledger_head, use.rehearsed, "use.rehearsed"),
    RECORD_FIELD(ledger_head, use.live, "use.live"),
    RECORD_FIELD(ledger_head, last_job_of_format_1.value, "last_job_of_format_1.value"),
};
const record_schema head_schema = RECORD_SCHEMA(head_fields);

static const record_field pinned_fields[] = {
    RECORD_FIELD(pinned_settings, id.value, "id.value"),
    RECORD_FIELD(pinned_settings, account, "account"),
    RECORD_FIELD(pinned_settings, prefix.text, "prefix.text"),
    RECORD_FIELD(pinned_settings, key_form.least_bytes, "key_form.least_bytes"),
    RECORD_FIELD(pinned_settings, key_form.most_bytes, "key_form.most_bytes"),
    RECORD_FIELD(pinned_settings, key_form.punctuation, "key_form.punctuation"),
    RECORD_FIELD(pinned_settings, capabilities.idempotency_window.ms,
                 "promises.idempotency_window.ms"),
    RECORD_FIELD(pinned_settings, capabilities.query, "promises.query"),
    RECORD_FIELD(pinned_settings, capabilities.query_window.ms, "promises.query_window.ms"),
    RECORD_FIELD(pinned_settings, capabilities.settle_time.ms, "promises.settle_time.ms"),
    RECORD_FIELD(pinned_settings, prepares, "prepares"),
};
const record_schema pinned_schema = RECORD_SCHEMA(pinned_fields);

/* What most jobs need comes first, since zeros at the end take no room. */
static const record_field status_fields[] = {
    RECORD_ENUM(job_status, state, "state", JOB_STATES),
    RECORD_FIELD(job_status, attempt, "attempt"),
    RECORD_FIELD(job_status, created_at.unix_ms, "created_at.unix_ms"),
    RECORD_FIELD(job_status, updated_at.unix_ms, "updated_at.unix_ms"),
    RECORD_ENUM(job_status, next, "next", CALL_KINDS),
    RECORD_FIELD(job_status, due.ms, "due.ms"),
    RECORD_FIELD(job_status, current.pinned.value, "current.terms.value"),
    RECORD_FIELD(job_status, current.first_lease.wall.unix_ms, "current.first_lease_wall.unix_ms"),
    RECORD_FIELD(job_status, current.first_lease.steady.ms, "current.first_lease.ms"),
    RECORD_FIELD(job_status, current.first_lease.synchronised, "current.first_lease_synchronised"),
    RECORD_FIELD(job_status, lease.fence.value, "lease.fence.value"),
    RECORD_ENUM(job_status, lease.call, "lease.call", CALL_KINDS),
    RECORD_ENUM(job_status, lease.state_before, "lease.state_before", JOB_STATES),
    RECORD_FIELD(job_status, lease.place.worker_slot, "lease.place.seat"),
    RECORD_FIELD(job_status, lease.place.slot, "lease.place.slot"),
    RECORD_FIELD(job_status, lease.began.ms, "lease.began.ms"),
    RECORD_FIELD(job_status, lease.expires.ms, "lease.expires.ms"),
    RECORD_FIELD(job_status, ledger.history.value, "history.value"),
    RECORD_FIELD(job_status, gateway_id.text, "gateway_id.text"),
    RECORD_FIELD(job_status, current.last_send_end.ms, "current.last_send_end.ms"),
    RECORD_FIELD(job_status, current.sends, "current.sends"),
    RECORD_FIELD(job_status, current.maybe_sent, "current.left"),
    RECORD_FIELD(job_status, announced[STATE_SUCCEEDED], "announced[STATE_SUCCEEDED]"),
    RECORD_FIELD(job_status, ledger.event.value, "event.value"),
    RECORD_FIELD(job_status, ledger.undelivered, "undelivered"),
    RECORD_FIELD(job_status, ledger.notified_at.unix_ms, "notified_at.unix_ms"),
    RECORD_FIELD(job_status, current.key.text, "current.key.text"),
    RECORD_FIELD(job_status, code.text, "code.text"),
    RECORD_FIELD(job_status, current.key_used_up, "current.spent"),
    RECORD_FIELD(job_status, announced[STATE_FAILED], "announced[STATE_FAILED]"),
    RECORD_FIELD(job_status, run_at.unix_ms, "run_at.unix_ms"),
    RECORD_FIELD(job_status, expires_at.unix_ms, "expires_at.unix_ms"),
    RECORD_FIELD(job_status, ledger.order_ticket, "order_ticket"),
    RECORD_ENUM(job_status, hold, "hold", JOB_HOLDS),
    RECORD_FIELD(job_status, consecutive_failures, "setbacks"),
    RECORD_FIELD(job_status, current.doubt, "current.doubt"),
    RECORD_FIELD(job_status, current.asked, "current.asked"),
    RECORD_FIELD(job_status, current.prepared, "current.prepared"),
    RECORD_FIELD(job_status, current.accepted, "current.accepted"),
    RECORD_FIELD(job_status, current.order.closing, "current.closing"),
    RECORD_FIELD(job_status, review_at.ms, "review_at.ms"),
    RECORD_ENUM(job_status, review, "review", REVIEW_REASONS),
    RECORD_FIELD(job_status, announced[STATE_REVIEW], "announced[STATE_REVIEW]"),
    RECORD_FIELD(job_status, announced[STATE_CANCELLED], "announced[STATE_CANCELLED]"),
    RECORD_FIELD(job_status, revision, "revision"),
    RECORD_FIELD(job_status, charge.value, "charge.value"),
    RECORD_FIELD(job_status, refunds.reserved_minor, "refunds_reserved_minor"),
    RECORD_FIELD(job_status, refunds.paid_minor, "refunds_paid_minor"),
    RECORD_FIELD(job_status, undo, "undo"),
    RECORD_FIELD(job_status, compensations, "compensations"),
    RECORD_FIELD(job_status, announced[STATE_COMPENSATED], "announced[STATE_COMPENSATED]"),
    RECORD_FIELD(job_status, current.interim.any, "current.interim.any"),
    RECORD_FIELD(job_status, current.interim.weakest.idempotency_window.ms,
                 "current.interim.weakest.idempotency_window.ms"),
    RECORD_FIELD(job_status, current.interim.weakest.query, "current.interim.weakest.query"),
    RECORD_FIELD(job_status, current.interim.weakest.query_window.ms,
                 "current.interim.weakest.query_window.ms"),
    RECORD_FIELD(job_status, current.interim.weakest.settle_time.ms,
                 "current.interim.weakest.settle_time.ms"),
    RECORD_FIELD(job_status, current.interim.longest_settle_time.ms,
                 "current.interim.longest_settle_time.ms"),
    RECORD_FIELD(job_status, current.request_fingerprint, "current.wording"),
    RECORD_FIELD(job_status, current.order.payable_until.unix_ms, "current.payable_until.unix_ms"),
    RECORD_FIELD(job_status, current.order.refused_outright, "current.refused_outright"),
    RECORD_FIELD(job_status, current.order.close_refused, "current.close_refused"),
    RECORD_FIELD(job_status, current.cancelling, "current.cancelling"),
    RECORD_FIELD(job_status, link.text, "link.text"),
    RECORD_FIELD(job_status, current.key_poisoned, "current.spoiled"),
    RECORD_FIELD(job_status, current.poisoned_prepares, "current.spoiled_prepares"),
    RECORD_FIELD(job_status, current.early_decline, "current.early_decline"),
    RECORD_FIELD(job_status, current.asked_with_other_fingerprint, "current.asked_in_other_words"),
    RECORD_FIELD(job_status, ledger.fingerprint, "fingerprint"),
    RECORD_FIELD(job_status, recovery_gap.first_wall.unix_ms, "blind_spot.first_wall.unix_ms"),
    RECORD_FIELD(job_status, recovery_gap.first.ms, "blind_spot.first.ms"),
    RECORD_FIELD(job_status, recovery_gap.first_synchronised, "blind_spot.first_synchronised"),
    RECORD_FIELD(job_status, recovery_gap.last.ms, "blind_spot.last.ms"),
    RECORD_FIELD(job_status, current.gap.presumed, "current.presumed"),
    RECORD_FIELD(job_status, current.gap.presumed_until.ms, "current.accounted_until.ms"),
    RECORD_FIELD(job_status, current.gap.missed_at.ms, "current.missed_at.ms"),
    RECORD_FIELD(job_status, current.order.close_refunds, "current.close_refunds"),
    RECORD_FIELD(job_status, current.order.close_may_run, "current.close_may_run"),
    RECORD_FIELD(job_status, current.order.seen_unpaid.ms, "current.seen_unpaid.ms"),
    RECORD_FIELD(job_status, current.vouched_account, "current.vouched_account"),
    RECORD_FIELD(job_status, adopted, "adopted"),
    RECORD_FIELD(job_status, epoch.value, "tenure.value"),
    RECORD_FIELD(job_status, row_version, "row_version"),
    RECORD_FIELD(job_status, row_written, "row_written"),
    RECORD_ENUM(job_status, withheld, "withheld", JOB_STATES),
    RECORD_FIELD(job_status, changes, "changes"),
    RECORD_FIELD(job_status, in_review_since.ms, "in_review_since.ms"),
    RECORD_FIELD(job_status, last_heard, "last_heard"),
    RECORD_FIELD(job_status, spot_check, "spot_check"),
    RECORD_FIELD(job_status, listed, "listed"),
    RECORD_FIELD(job_status, overruled, "overruled"),
    RECORD_FIELD(job_status, was_forgotten, "was_forgotten"),
    RECORD_ENUM(job_status, recovery_gap.attempts, "blind_spot.attempts", GAP_ATTEMPTS),
    RECORD_FIELD(job_status, current.gap.given_up, "current.given_up"),
    RECORD_FIELD(job_status, current.gap.failure_announced, "current.failure_was_told"),
    RECORD_FIELD(job_status, search.position, "search.position"),
    RECORD_FIELD(job_status, search.key.text, "search.key.text"),
    RECORD_FIELD(job_status, search.under.value, "search.under.value"),
    RECORD_ENUM(job_status, search.stage, "search.stage", PASS_STAGES),
    RECORD_FIELD(job_status, current.is_slow, "current.is_slow"),
    RECORD_FIELD(job_status, current.gateway_may_retry_until.ms,
                 "current.gateway_may_retry_until.ms"),
    RECORD_FIELD(job_status, refunds.turn.last_key, "refund_turn.last_key"),
    RECORD_FIELD(job_status, refunds.turn.next_at.ms, "refund_turn.next_at.ms"),
    RECORD_FIELD(job_status, awaits_refund_turn, "awaits_refund_turn"),
    RECORD_FIELD(job_status, had_news_in_review, "had_news_in_review"),
};
const record_schema status_schema = RECORD_SCHEMA(status_fields);

static const record_field revision_fields[] = {
    RECORD_FIELD(revised_data, data, "data"),
};
const record_schema revision_schema = RECORD_SCHEMA_WITH_SPANS(revision_fields);

static const record_field history_fields[] = {
    RECORD_FIELD(history_entry, previous.value, "previous.value"),
    RECORD_FIELD(history_entry, at.unix_ms, "at.unix_ms"),
    RECORD_ENUM(history_entry, kind, "kind", INPUT_KINDS),
    RECORD_ENUM(history_entry, state, "state", JOB_STATES),
    RECORD_FIELD(history_entry, attempt, "attempt"),
    RECORD_ENUM(history_entry, call, "call", CALL_KINDS),
    RECORD_ENUM(history_entry, verdict, "verdict", VERDICTS),
    RECORD_FIELD(history_entry, details.began.unix_ms, "particulars.began.unix_ms"),
    RECORD_FIELD(history_entry, details.took_us, "particulars.took_us"),
    RECORD_FIELD(history_entry, details.worker_pid, "particulars.worker_pid"),
    RECORD_FIELD(history_entry, details.http_status, "particulars.http_status"),
    RECORD_FIELD(history_entry, details.request_line, "particulars.request_line"),
    RECORD_FIELD(history_entry, details.request_body, "particulars.request_body"),
    RECORD_FIELD(history_entry, details.answer_body, "particulars.answer_body"),
    RECORD_FIELD(history_entry, code.text, "code.text"),
    RECORD_FIELD(history_entry, key.text, "key.text"),
    RECORD_FIELD(history_entry, details.note, "particulars.note"),
    RECORD_FIELD(history_entry, details.actor, "particulars.actor"),
    RECORD_FIELD(history_entry, stale, "stale"),
};
const record_schema history_schema = RECORD_SCHEMA_WITH_SPANS(history_fields);

static const record_field event_fields[] = {
    RECORD_ENUM(stored_event, kind, "kind", EVENT_KINDS),
    RECORD_FIELD(stored_event, at.unix_ms, "at.unix_ms"),
    RECORD_FIELD(stored_event, job.value, "job.value"),
    RECORD_FIELD(stored_event, status, "status"),
    RECORD_FIELD(stored_event, gateway.text, "gateway.text"),
    RECORD_FIELD(stored_event, cause.text, "cause.text"),
    RECORD_FIELD(stored_event, previous.value, "previous.value"),
};
const record_schema event_schema = RECORD_SCHEMA_WITH_SPANS(event_fields);

static const record_field owed_fields[] = {
    RECORD_FIELD(owed_delivery, due.ms, "due.ms"),
    RECORD_FIELD(owed_delivery, consecutive_failures, "setbacks"),
};
const record_schema owed_schema = RECORD_SCHEMA(owed_fields);

static const record_field delivery_lease_fields[] = {
    RECORD_FIELD(lease_slot, worker_slot, "seat"),
    RECORD_FIELD(lease_slot, slot, "slot"),
};
const record_schema delivery_lease_schema = RECORD_SCHEMA(delivery_lease_fields);

static const record_field gateway_fields[] = {
    RECORD_FIELD(gateway_record, paused, "paused"),
    RECORD_FIELD(gateway_record, paused_at.unix_ms, "paused_at.unix_ms"),
    RECORD_FIELD(gateway_record, paused_by, "paused_by"),
    RECORD_FIELD(gateway_record, pause_reason, "pause_reason"),
    RECORD_FIELD(gateway_record, down, "down"),
    RECORD_FIELD(gateway_record, stray_callbacks, "stray_callbacks"),
    RECORD_FIELD(gateway_record, restores, "restores"),
    RECORD_FIELD(gateway_record, halted, "halted"),
    RECORD_FIELD(gateway_record, spot_checks.owed, "spot_checks.owed"),
    RECORD_FIELD(gateway_record, spot_checks.any_passed, "spot_checks.any_passed"),
    RECORD_FIELD(gateway_record, decides_later, "decides_later"),
    RECORD_FIELD(gateway_record, decides_slowly, "decides_slowly"),
};
const record_schema gateway_schema = RECORD_SCHEMA(gateway_fields);

static const record_field stray_fields[] = {
    RECORD_FIELD(stray_callback, number, "number"),
    RECORD_FIELD(stray_callback, at.unix_ms, "at.unix_ms"),
    RECORD_FIELD(stray_callback, body, "body"),
};
const record_schema stray_schema = RECORD_SCHEMA_WITH_SPANS(stray_fields);

static const record_field audit_fields[] = {
    RECORD_FIELD(audit_entry, at.unix_ms, "at.unix_ms"),
    RECORD_FIELD(audit_entry, action, "action"),
    RECORD_FIELD(audit_entry, subject, "subject"),
    RECORD_FIELD(audit_entry, actor, "actor"),
    RECORD_FIELD(audit_entry, reason, "reason"),
};
const record_schema audit_schema = RECORD_SCHEMA_WITH_SPANS(audit_fields);

static const record_field jump_fields[] = {
    RECORD_FIELD(event_number, value, "value"),
};
const record_schema jump_schema = RECORD_SCHEMA(jump_fields);
