#include "ops/postgres_rows.h"

#include <string.h>

#include "base/json.h"
#include "core/render.h"
#include "ops/parameters.h"
#include "store/jobs/gateways.h"
#include "store/recovery/spot_checks.h"

enum { MOST_ORDER_BYTES = 64 << 20, MOST_POLL_BYTES = 4 << 20 };

static const record_field row_update_fields[] = {
    RECORD_FIELD(row_update, job.value, NULL),
    RECORD_FIELD(row_update, version, NULL),
    RECORD_FIELD(row_update, id, NULL),
    RECORD_FIELD(row_update, gateway, NULL),
    RECORD_ENUM(row_update, state, NULL, JOB_STATES),
    RECORD_FIELD(row_update, attempt, NULL),
    RECORD_FIELD(row_update, gateway_id, NULL),
    RECORD_FIELD(row_update, code, NULL),
    RECORD_FIELD(row_update, undone, NULL),
    RECORD_FIELD(row_update, request, NULL),
    RECORD_FIELD(row_update, charge, NULL),
    RECORD_FIELD(row_update, digest, NULL),
    RECORD_FIELD(row_update, known_since.unix_ms, NULL),
};
const record_schema row_update_schema = RECORD_SCHEMA_WITH_SPANS(row_update_fields);

/* Takes the next struct off a body. */
static bool take_struct(span *rest, void *target, size_t size, error *problem)
{
    if (rest->length < size)
        return FAIL(problem, ERROR_INVALID, "the body is cut short");
    memcpy(target, rest->bytes, size);
    *rest = (span){ rest->bytes + size, rest->length - size };
    return true;
}

static void put_update(buffer *out, const job *subject)
{
    const job_status *status = &subject->status;
    row_update update = {
        .job = subject->number,
        .version = status->row_version,
        .id = span_of(subject->request.id.text),
        .gateway = span_of(subject->request.gateway.text),
        .state = rows_state_of(subject),
        .gateway_id = span_of(status->gateway_id.text),
        .code = span_of(status->code.text),
        .attempt = status->attempt,
        .undone = status->undo || status->compensations > 0,
    };
    if (job_state_is_open(update.state)) {
        wall_time first = status->current.first_lease_wall;
        update.known_since = first.unix_ms != 0 && first.unix_ms < status->created_at.unix_ms
                                 ? first
                                 : status->created_at;
    }
    buffer request = { 0 };
    if (subject->request.kind == KIND_REFUND && status->row_written == 0) {
        json_open(&request, NULL, '{');
        render_request_members(&request, &subject->request, NULL);
        json_close(&request, '}');
        update.request = buffer_span(&request);
        update.charge = span_of(subject->request.charge.text);
        update.digest = rows_digest(&subject->request);
    }
    record_pack(&row_update_schema, &update, out);
    buffer_free(&request);
}

static bool run_poll(op_call *call, transaction *open, const op_context *context, error *problem)
{
    ledger_figures figures = ledger_measure(open);
    rows_poll ledger_poll = { .ours = membership_read(open),
                              .origin = reservations_origin(open),
                              .is_served = context->board != NULL,
                              .takes_rows = context->takes_rows,
                              .last_job = { figures.jobs },
                              .draining = context->draining,
                              .has_leases = figures.leases > 0,
                              .is_full = figures.full };
    span body = buffer_span(&call->body);
    rows_inquiry asked;
    if (!take_struct(&body, &asked, sizeof asked, problem))
        return false;
    ledger_poll.room = asked.windows;
    for (uint32_t i = 0; i < context->config->gateway_count; i++) {
        const endpoint_name *name = &context->config->gateways[i].endpoint.name;
        endpoint_view view = context->board != NULL
                                 ? board_view_endpoint(context->board, ENDPOINT_GATEWAY, name)
                                 : (endpoint_view){ 0 };
        uint32_t *room = &ledger_poll.room.of[i];
        *room -= gateways_read(open, name).paused
                     ? *room
                     : rows_count_waiting(open, name, view.down || view.held_for.ms > 0, *room);
    }
    call->content_type = "application/octet-stream";
    buffer ids = { 0 };
    ledger_poll.ids_through = reservations_gather(
        open, asked.ids, asked.ids == IDS_AWAITED ? ledger_poll.ours.reserved : asked.told,
        ROWS_MOST_AT_ONCE, &ids);
    ledger_poll.ids = (uint32_t)(ids.length / sizeof(id_request));
    buffer_add(&call->reply, &ledger_poll, sizeof ledger_poll);
    buffer_add_span(&call->reply, buffer_span(&ids));
    buffer_free(&ids);
    job behind = { .number = { 0 } };
    for (uint32_t count = 0;
         ledger_poll.takes_rows && count < ROWS_MOST_AT_ONCE &&
         call->reply.length < MOST_POLL_BYTES && rows_next_behind(open, &behind);
         count++)
        put_update(&call->reply, &behind);
    return true;
}

const operation op_rows_poll = {
    .method = "POST",
    .path = "/local/rows/survey",
    .access = LEDGER_READ,
    .audience = AUDIENCE_LOCAL,
    .most_body_bytes = sizeof(rows_inquiry),
    .run = run_poll,
};

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

static void write_membership(transaction *open, const rows_order *order)
{
    membership before = membership_read(open);
    membership next = order->next;
    TERMINATE(next.silent_names);
    TERMINATE(next.failure);
    next.renewed = next.until = (steady_time){ 0 };
    if (next.epoch.value == before.epoch.value) {
        next.serial = next.serial > before.serial ? next.serial : before.serial;
        next.renewed = before.renewed;
        next.until = before.until;
    }
    if (next.holder == before.holder && next.reserved.value < before.reserved.value)
        next.reserved = before.reserved;
    if (order->until_us != 0) {
        next.renewed = ledger_now(open).steady;
        next.until.ms = next.renewed.ms +
                        (order->until_us - ledger_steady_as_boot_us(open, next.renewed)) / 1000;
    } else {
        next.rules = before.rules;
    }
    membership_write(open, &next);
}

static void put_refusal(void *out, uint64_t index, const error *why)
{
    json_open(out, NULL, '{');
    json_put_integer(out, "index", (int64_t)index);
    json_put_text(out, "cause", why->text);
    json_put_bool(out, "in_doubt", why->kind == ERROR_DAMAGED);
    json_close(out, '}');
}

static bool take_rows(transaction *open, row_intake *rows, span takeovers, span packed,
                      error *problem)
{
    for (inherited_row row; take_struct(&takeovers, &row, sizeof row, problem);) {
        TERMINATE(row.left.gateway_id.text);
        row.left.claim.review %= REVIEW_REASONS;
        if (!rows_admit(open, rows, record_take_many(&packed, row.index - rows->taken), problem) ||
            !rows_inherit(open, rows, record_take_many(&packed, 1), &row.left, problem))
            return false;
    }
    return rows_admit(open, rows, packed, problem);
}

static bool run_take(op_call *call, transaction *open, const op_context *context, error *problem)
{
    span rest = buffer_span(&call->body);
    rows_order order;
    if (!take_struct(&rest, &order, sizeof order, problem))
        return false;
    size_t inherited_bytes = order.takeovers * sizeof(inherited_row);
    if (rest.length <
        order.rulings * sizeof(id_ruling) + order.receipts * sizeof(row_receipt) + inherited_bytes)
        return FAIL(problem, ERROR_INVALID, "the body is cut short");
    if (order.epoch.value != membership_read(open).epoch.value || order.next.epoch.value == 0)
        return FAIL(problem, ERROR_CONFLICT, "the ledger has another tenure");
    if (order.doubt.ms > 0)
        membership_doubt(open, order.doubt);
    for (id_ruling ruling;
         order.rulings-- > 0 && take_struct(&rest, &ruling, sizeof ruling, problem);) {
        TERMINATE(ruling.machine);
        TERMINATE(ruling.gateway_id.text);
        reservations_take_ruling(open, &ruling);
    }
    write_membership(open, &order);
    if (order.checks_anew)
        spot_checks_begin(open);
    for (row_receipt receipt;
         order.receipts-- > 0 && take_struct(&rest, &receipt, sizeof receipt, problem);)
        rows_note_written(open, &receipt);

    buffer *out = &call->reply;
    row_intake rows = { .intake = { .vet = param_vet, .vetter = context->config },
                        .refuse = put_refusal,
                        .db_client = out };
    json_open(out, NULL, '{');
    json_open(out, "refused", '[');
    job_number last_before = { ledger_measure(open).jobs };
    bool stored =
        take_rows(open, &rows, (span){ rest.bytes, inherited_bytes },
                  (span){ rest.bytes + inherited_bytes, rest.length - inherited_bytes }, problem);
    membership_pass_rows(open, last_before);
    json_close(out, ']');
    json_put_text(out, "unstored", stored ? NULL : problem->text);
    json_close(out, '}');
    return true;
}

const operation op_rows_take = {
    .method = "POST",
    .path = "/local/rows",
    .access = LEDGER_WRITE,
    .audience = AUDIENCE_LOCAL,
    .most_body_bytes = MOST_ORDER_BYTES,
    .run = run_take,
};

void rows_put_status(buffer *out, transaction *open, const settings *config)
{
    membership ours = membership_read(open);
    if (!settings_have_postgres(config) && ours.epoch.value == 0) {
        json_put_null(out, "postgres");
        return;
    }
    json_open(out, "postgres", '{');
    json_put_text(out, "machine", config->postgres.machine);
    json_put_bool(out, "member", membership_is_current(open));
    json_put_text(out, "trouble", ours.failure);
    json_put_integer(out, "machines", ours.machines);
    json_put_integer(out, "silent_machines", ours.silent_machines);
    json_put_text(out, "silent_names", ours.silent_names);
    json_put_bool(out, "has_unclaimed_rows", ours.has_unclaimed_rows);
    json_close(out, '}');
}
