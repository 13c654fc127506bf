/* Every operation, with what it takes and what it answers. docs/api.md says the same to users.
 *
 * A "?" marks what may be left out. A parameter or member that is not named here is refused. Any
 * failure is a problem document: {"title", "status", "detail"}, with "index" if one element of a
 * batch is at fault. A JOB is what render_job_members writes. TOTALS is an array of
 * {"state", "kind", "currency", "count", "amount"}; the last is a string in major units, and for
 * calls it and the currency are null.
 *
 * Manual actions take WHY: "reason"? and "actor"?, which is recorded beside the call's own actor.
 * An empty body stands for {}. */
#pragma once

#include "master/ops/ops.h"

enum {
    OP_MOST_BODY_BYTES = 4 * 1024 * 1024, /* of a submit */
    OP_MOST_PACKED_BYTES = OP_MOST_BODY_BYTES,
    OP_MOST_ACTION_BYTES = 1024 * 1024,
    OP_MOST_BATCH_JOBS = 10000, /* in a JSON array; packed jobs are bounded by their bytes */
    OP_MOST_ACTIONS = 1000,
    OP_MOST_RESENDS = 10000,
    OP_MOST_UNPAID = 20,
    OP_USUAL_PAGE_ROWS = 100,
    OP_MOST_PAGE_ROWS = 1000,         /* a larger `limit` is taken as this */
    OP_MOST_PAGE_BYTES = 1024 * 1024, /* a page ends with the row that passes this */
    OP_MOST_WAIT_SECONDS = 120,
    OP_MOST_REASON_BYTES = 1000,
    OP_MOST_ACTOR_BYTES = 64,
};

/* POST /v1/jobs?wait=
 * One job: 201 and the JOB, or 200 for a repeat; `wait` holds the reply for the outcome.
 * An array, all or nothing: 201 {"created", "repeated"}. */
extern const operation op_submit;

/* POST /local/jobs?check=true
 * A run of request_pack records, all or nothing: 201 {"created", "repeated"}. With `check` nothing
 * is stored, the status is 200, and for the jobs that exist already there are also "totals": TOTALS
 * and "unpaid": the first OP_MOST_UNPAID JOBs that are neither succeeded nor compensated. */
extern const operation op_submit_packed;

/* POST /local/adoptions?check=true&reason=
 * The same for payments that another system made, as ledger_adopt takes them: 201 {"created",
 * "repeated"}. */
extern const operation op_adopt_packed;

/* POST /v1/jobs/ID/refund?wait= {"id", "amount"?, "amount_minor"?, "data"?, WHY}
 * A refund of that charge; with no amount, of all that is left. 201 and the refund's JOB, or 200
 * for a repeat. */
extern const operation op_refund;

/* GET /v1/jobs/ID?wait=
 * The JOB with "history", oldest first, and "refunds", the ids of its refunds and voids. Of a very
 * long history the newest entries are given, and "history_truncated" is true. */
extern const operation op_show;

/* GET /v1/jobs?state=&kind=&gateway=&gateway_id=&key=&batch=&code=&from=&to=&order=&after=&limit=
 * {"jobs": [JOB], "damaged": [sentence], "next"}, in the order submitted, or the reverse with
 * order=newest. "next" is a string to give as `after`, or null on the last page. A filter may not
 * be empty. */
extern const operation op_list;

/* GET /v1/totals?batch=
 * {"totals": TOTALS} */
extern const operation op_totals;

/* POST /v1/jobs/ID/cancel {WHY}
 * POST /v1/jobs/ID/compensate {WHY}
 * POST /v1/jobs/ID/retry {"data"?, "run_at"?, "attempt"?, WHY}
 * POST /v1/jobs/ID/resolve {"state": "succeeded" | "failed" | "not_executed", "gateway_id"?, WHY},
 *     where "reason" is required
 * Each takes ?wait=, and answers 200 and the JOB as it then stands, or 409 if it is not safe. */
extern const operation op_cancel;
extern const operation op_compensate;
extern const operation op_retry;
extern const operation op_resolve;

/* POST /v1/actions {"action": "retry" | "cancel", "jobs": [{"id", "attempt"?}], WHY}
 * Each job is judged alone; "attempt" is a precondition. 200 {"done", "refused", "results"}, with
 * one {"id", "state", "error"} for each job, in order. "error" is null if it was done, and "state"
 * is null if the job could not be read. */
extern const operation op_actions;

/* POST /v1/gateways/NAME/pause {WHY}, POST /v1/gateways/NAME/resume {WHY}
 * 200 and the gateway, as in the status. */
extern const operation op_pause;
extern const operation op_resume;

/* GET /v1/gateways/NAME/callbacks?after=&limit=
 * Those that matched no job: {"callbacks": [{"number", "at", "body"}], "next"}, paged as the jobs
 * are. "at" and "body" are null if the record is damaged. */
extern const operation op_stray_callbacks;

/* POST /callbacks/NAME
 * A gateway's callback: 200 {"stored": true}, or 401 if it is badly signed. */
extern const operation op_callback;

/* GET /v1/events?after=&limit=&wait=
 * {"events": [what render_event writes], "damaged": [sentence], "next", "last", "pruned"}.
 * "next" is the number to give as `after`, and "last" that of the newest event. `wait` holds an
 * empty page. 410 if retention has pruned an event after `after`, unless that is 0. */
extern const operation op_events;

/* GET /v1/jobs/ID/events?after=&limit=
 * One job's, newest first: {"events", "damaged", "next"}, paged as the jobs are. */
extern const operation op_job_events;

/* POST /v1/receivers/NAME/resend {"from", "to"?, WHY}
 * Has those events, both ends included, sent again; "to" is the newest unless given. It takes up to
 * OP_MOST_RESENDS at a time: 200 {"resent", "next"}, where "next" is the "from" that is left to do,
 * or null. */
extern const operation op_resend;

/* POST /v1/recovery/end {"force"?, WHY}
 * 200 {"ended"}, which is false if there was no recovery. Without "force": true, 409 while the
 * status has "unreconciled" gateways. */
extern const operation op_end_recovery;

/* GET /v1/audit?after=&limit=
 * The manual actions that belong to no job: {"actions": [{"number", "at", "action", "subject",
 * "actor", "reason"}], "next"}, paged as the jobs are. */
extern const operation op_audit;

/* POST /local/statements/keys, /local/statements/rows, /local/statements/missing
 * The steps of store/statements.h. The body is an encoded step, and the reply an encoded result. */
extern const operation op_statement_keys;
extern const operation op_statement_rows;
extern const operation op_statement_missing;

/* POST /local/reconciliations {"digest", "summary", "differences", "reason"?}
 * Keeps a run's result: 201 and its SUMMARY, which is the one given with "number", "at" and
 * "actor". If the gateway has one with that digest: 200 and its SUMMARY. */
extern const operation op_reconciliation_keep;

/* GET /v1/reconciliations?gateway=&order=&after=&limit=
 * {"reconciliations": [SUMMARY], "damaged": [sentence], "next"}, ordered as the jobs are. */
extern const operation op_reconciliations;

/* GET /v1/reconciliations/NUMBER
 * The SUMMARY with "differences", the first that were found. */
extern const operation op_reconciliation;

/* GET /v1/status is op_status, in ops.h:
 *   "jobs"        {state: count} for every state
 *   "totals"      TOTALS
 *   "busy"        leases_work_remains
 *   "now"         the time
 *   "read_only"   whether the caller's token can only read
 *   "oldest_undecided", "oldest_unknown"  {"id", "state", "since", "age_seconds"}, or null
 *   "supervisor"  {"pid", "started_at", "draining", "store_fault", "worker_restarts",
 *                  "commit_latency": HISTOGRAM}, or null
 *   "workers"     [{"pid", "in_flight", "leased", "calls", "draining"}]
 *   "gateways"    [{PARTY, "configured", "paused", "paused_at", "paused_by", "pause_reason",
 *                   "stray_callbacks", "calls": {verdict: count}, "latency": HISTOGRAM}],
 *                 with those that are gone but still have open jobs
 *   "receivers"   [{PARTY, "delivered", "failures", "last_error", "oldest_seq"}]
 *   "ledger"      {"used_bytes", "allocated_bytes", "jobs", "events", "leases", "damaged_jobs",
 *                  "full"}
 *   "recovery"    {"since", "restored_at", "unreconciled": [gateway]}, or null
 * PARTY is "name", "health" ("up", "down", or "unknown" with no supervisor), "cause", "in_flight",
 * "concurrency", "rate" (or null), "backlog" (open jobs outside review, or deliveries owed) and
 * "waiting_for" (a sentence, or null). HISTOGRAM is what output_histogram writes. */

/* GET /healthz
 * 200 {"status": "ok"} while the ledger can store, else 503. */
extern const operation op_health;

/* GET /metrics
 * Prometheus's text format; docs/operations.md lists them. */
extern const operation op_metrics;

/* All of the above. */
extern const operation *const operations[];
extern const size_t operation_count;

/* Whether `path`, with its percent escapes still in it, is the operation's. If so, `subject` is the
 * segment that stands for "*", also undecoded, or is empty. */
bool op_has_path(const operation *candidate, span path, span *subject);
