/* One job, with its history and its refunds. */

#include "base/json.h"
#include "core/render.h"
#include "ops/replies.h"
#include "store/jobs/jobs.h"

/* Over ten thousand ordinary entries. */
enum { MOST_HISTORY_BYTES = 8 * 1024 * 1024 };

static size_t size_of(const history_entry *entry)
{
    const input_details *detail = &entry->details;
    return sizeof *entry + detail->request_line.length + detail->request_body.length +
           detail->answer_body.length + detail->note.length;
}

/* Collects the entries, newest first. False if there are older ones that it had to leave. */
static bool collect_history(transaction *open, const job *subject, buffer *entries)
{
    size_t size = 0;
    for (history_number at = subject->status.ledger.history; at.value != 0;) {
        history_entry entry;
        error unread;
        if (size > MOST_HISTORY_BYTES || !jobs_history(open, at, &entry, &unread))
            return false;
        buffer_add(entries, &entry, sizeof entry);
        size += size_of(&entry);
        at = entry.previous;
    }
    return true;
}

static void put_history(buffer *out, transaction *open, const job *subject)
{
    buffer entries = { 0 };
    bool whole = collect_history(open, subject, &entries);
    history_entry submission = jobs_submission(subject);
    buffer_add(&entries, &submission, sizeof submission);

    json_open(out, "history", '[');
    for (size_t left = entries.length / sizeof submission; left > 0; left--)
        render_history_entry(out, subject, (history_entry *)entries.bytes + left - 1);
    json_close(out, ']');
    json_put_bool(out, "history_truncated", !whole);
    buffer_free(&entries);
}

static void put_refunds(buffer *out, transaction *open, job_number charge)
{
    json_open(out, "refunds", '[');
    for (job_number at = jobs_next_refund(open, charge, (job_number){ 0 }); at.value != 0;
         at = jobs_next_refund(open, charge, at)) {
        job refund;
        error unread;
        if (jobs_read(open, at, &refund, &unread))
            json_put_text(out, NULL, refund.request.id.text);
    }
    json_close(out, ']');
}

static void put_whole_job(buffer *out, transaction *open, const op_context *context,
                          const job *subject)
{
    json_open(out, NULL, '{');
    output_job_members(out, open, context, subject);
    put_refunds(out, open, subject->number);
    put_history(out, open, subject);
    json_close(out, '}');
}

static bool await_show(op_call *call, transaction *open, const op_context *context, bool last)
{
    return output_await_outcome(call, open, context, last, put_whole_job);
}

static bool run_show(op_call *call, transaction *open, const op_context *context, error *problem)
{
    job subject;
    if (!jobs_find(open, &call->subject, &subject, problem))
        return false;
    put_whole_job(&call->reply, open, context, &subject);
    call->job = subject.number;
    if (!job_state_is_outcome(subject.status.state))
        output_hold(call, await_show);
    return true;
}

const operation op_show = {
    .method = "GET",
    .path = "/v1/jobs/*",
    .access = LEDGER_READ,
    .parameters = NAMES("wait"),
    .run = run_show,
};
