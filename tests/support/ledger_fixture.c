#include "tests/support/ledger_fixture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/db/record.h"

static void assert_done(bool done, const error *problem)
{
    if (!done)
        give_up("%s", problem->text);
}

static clock_reading read_clock(void *source)
{
    return ((const ledger_fixture *)source)->clock;
}

static void begin(ledger_fixture *at)
{
    if (at->book == NULL)
        at->book = ledger_open("ledger", &at->rules, &at->problem);
    assert_done(at->book != NULL, &at->problem);
    ledger_set_clock(at->book, read_clock, at);
    ledger_set_rules(at->book, &at->rules);
    at->open = ledger_begin(at->book, LEDGER_WRITE, &at->problem);
    assert_done(at->open != NULL, &at->problem);
}

static bool end(ledger_fixture *at)
{
    transaction *open = at->open;
    at->open = NULL;
    return open == NULL || ledger_end(open, &at->problem);
}

static void release(void *thing)
{
    ledger_fixture *at = thing;
    (void)end(at);
    ledger_close(at->book);
    free(at);
}

ledger_fixture *fixture_new(void)
{
    ledger_fixture *at = keep(must_have(calloc(1, sizeof *at)), release);
    policy usual = {
        .pinned = { .account = 1,
                    .key_form = { 1, 128, "-" },
                    .capabilities = { HOURS(1), true, DAYS(1), MINUTES(5) } },
        .max_sends = 5,
        .timeout = SECONDS(30),
        .lease_grace = SECONDS(5),
        .review_after = HOURS(24),
        .backoff = { SECONDS(1), SECONDS(8) },
    };
    pinned_set_id(&usual.pinned);
    at->rules = (policies){
        .gateway_count = 2,
        .gateways = { { { "main" }, usual }, { { "spare" }, usual } },
        .receiver_count = 1,
        .receivers = { { { "shop" }, { SECONDS(5), SECONDS(5) } } },
    };
    at->clock = (clock_reading){ "first", 1000000, { 1700000000000 }, true };
    bool created = false;
    assert_done(ledger_create("ledger", &created, &at->problem), &at->problem);
    begin(at);
    return at;
}

void fixture_commit(ledger_fixture *at)
{
    assert_done(end(at), &at->problem);
    begin(at);
}

void fixture_wait(ledger_fixture *at, duration length)
{
    at->clock.boot_us += length.ms * 1000;
    at->clock.wall.unix_ms += length.ms;
    fixture_commit(at);
}

void fixture_reopen(ledger_fixture *at)
{
    assert_done(end(at), &at->problem);
    ledger_close(at->book);
    at->book = NULL;
    begin(at);
}

void fixture_leave(ledger_fixture *at)
{
    assert_done(end(at), &at->problem);
}

void fixture_verify(ledger_fixture *at)
{
    verification *found = keep(calloc(1, sizeof *found), free);
    fixture_leave(at);
    assert_true(verify_ledger(at->book, found, &at->problem));
    assert_string_equal(found->damage.sentences[0], "");
    assert_true(verification_is_clean(found));
    fixture_commit(at);
}

void fixture_restore(ledger_fixture *at, restoration *order)
{
    fixture_leave(at);
    ledger_close(at->book);
    at->book = NULL;
    assert_int_equal(unlink("ledger/ledger.mdb"), 0);
    order->rules = &at->rules;
    order->read_clock = read_clock;
    order->clock_source = at;
    assert_done(ledger_restore("ledger", order, &at->problem), &at->problem);
    begin(at);
}

bool fixture_try_admit(ledger_fixture *at, const char *jobs)
{
    const request_texts defaults = {
        .of = { [FIELD_CURRENCY] = SPAN_LITERAL("USD"), [FIELD_GATEWAY] = SPAN_LITERAL("main") }
    };
    json_t *array = parsed(requoted(formatted("[%s]", jobs)));
    assert_non_null(array);
    buffer packed = { 0 };
    buffer storage = { 0 };
    for (size_t i = 0; i < json_array_size(array); i++) {
        job_request request;
        assert_done(request_from_json(json_array_get(array, i), &defaults, &request, &storage,
                                      &at->problem),
                    &at->problem);
        request_pack(&request, &packed);
    }
    at->intake.packed = buffer_span(&packed);
    bool admitted = ledger_admit(at->open, &at->intake, &at->problem);
    buffer_free(&packed);
    buffer_free(&storage);
    return admitted;
}

void fixture_admit(ledger_fixture *at, const char *jobs)
{
    assert_done(fixture_try_admit(at, jobs), &at->problem);
}

void fixture_charge(ledger_fixture *at, const char *ids, const char *members)
{
    for (size_t length = 0; *ids != '\0'; ids += length + strspn(ids + length, " ")) {
        length = strcspn(ids, " ");
        fixture_admit(at, formatted("{'id': '%.*s', 'amount': '10.00'%s%s}", (int)length, ids,
                                    members[0] != '\0' ? ", " : "", members));
    }
}

job fixture_job(ledger_fixture *at, const char *id)
{
    job_id wanted;
    job found;
    TEXT_COPY(wanted.text, span_of(id));
    assert_done(jobs_find(at->open, &wanted, &found, &at->problem), &at->problem);
    return found;
}

bool fixture_try(ledger_fixture *at, const char *id, job_input input)
{
    job subject = fixture_job(at, id);
    return ledger_apply(at->open, &subject, &input, &at->problem);
}

bool fixture_resolve(ledger_fixture *at, const char *id, resolution as)
{
    job seen = fixture_job(at, id);
    return fixture_try(at, id,
                       (job_input){ .kind = INPUT_RESOLVE,
                                    .action.resolution = as,
                                    .action.seen = job_version_of(&seen.status) });
}

static bool place_lease(void *worker, fence number, lease_slot *place)
{
    (void)number;
    const ledger_fixture *at = worker;
    *place = (lease_slot){ .slot = at->count };
    return at->count < FIXTURE_MOST_LEASES;
}

static void take_job(void *worker, const job *leased, const job *charge)
{
    ledger_fixture *at = worker;
    assert_int_equal(charge != NULL, leased->request.charge.text[0] != '\0');
    at->leased[at->count++] = *leased;
}

static bool take_delivery(void *worker, const delivery *leased, const event *told)
{
    ledger_fixture *at = worker;
    assert_int_equal(told->number.value, leased->event.value);
    at->deliveries[at->count++] = *leased;
    return true;
}

static lease_request request_for(ledger_fixture *at, endpoint_name endpoint, uint32_t most)
{
    at->count = 0;
    return (lease_request){ .endpoint = endpoint,
                            .most = most,
                            .turn = at->turn++,
                            .worker = at,
                            .place = place_lease,
                            .take_job = take_job,
                            .take_delivery = take_delivery };
}

static void add_word(buffer *list, const char *word)
{
    buffer_printf(list, "%s%s", list->length > 0 ? " " : "", word);
}

const char *fixture_lease(ledger_fixture *at, uint32_t most)
{
    lease_request request = request_for(at, (endpoint_name){ "main" }, most);
    uint32_t taken = leases_take_jobs(at->open, &request);
    assert_int_equal(taken, at->count);
    buffer list = { 0 };
    for (uint32_t i = 0; i < taken; i++)
        add_word(&list, at->leased[i].request.id.text);
    return keep_text(&list);
}

const char *fixture_lease_deliveries(ledger_fixture *at)
{
    lease_request request = request_for(at, (endpoint_name){ "shop" }, FIXTURE_MOST_LEASES);
    uint32_t taken = leases_take_deliveries(at->open, &request);
    assert_int_equal(taken, at->count);
    buffer list = { 0 };
    for (uint32_t i = 0; i < taken; i++)
        add_word(&list, formatted("%" PRIu64, at->deliveries[i].event.value));
    return keep_text(&list);
}

job_input fixture_answer_to(const job *leased, verdict said)
{
    job_input answered = { .kind = INPUT_ANSWER,
                           .result.fence = leased->status.lease.fence,
                           .result.call = leased->status.lease.call,
                           .result.news.attempt = leased->status.attempt,
                           .result.news.answer.verdict = said,
                           .result.maybe_sent = true };
    if (said == VERDICT_SUCCEEDED)
        TEXT_COPY(answered.result.news.answer.id.text,
                  span_of(formatted("g-%s", leased->request.id.text)));
    else
        TEXT_COPY(answered.result.news.answer.code.text, span_of(verdict_name(said)));
    return answered;
}

void fixture_answer(ledger_fixture *at, const char *id, verdict said)
{
    job leased = fixture_job(at, id);
    assert_true(job_is_leased(&leased));
    assert_done(fixture_try(at, id, fixture_answer_to(&leased, said)), &at->problem);
}

const char *fixture_list(ledger_fixture *at, job_filter filter)
{
    buffer list = { 0 };
    job found = { .number = { 0 } };
    for (job_number next; (next = jobs_next(at->open, &filter, found.number)).value != 0;) {
        assert_done(jobs_read(at->open, next, &found, &at->problem), &at->problem);
        add_word(&list, found.request.id.text);
    }
    return keep_text(&list);
}

const char *fixture_events(ledger_fixture *at)
{
    buffer list = { 0 };
    for (event_number next = { 1 }; next.value <= events_last(at->open).value; next.value++) {
        event told;
        assert_done(events_read(at->open, next, &told, &at->problem), &at->problem);
        const char *health = told.kind == EVENT_GATEWAY_DOWN ? "down" : "up";
        if (told.kind == EVENT_GATEWAY_LIMITED)
            health = "limited";
        if (told.kind != EVENT_JOB)
            add_word(&list, formatted("%s:%s", told.gateway.text, health));
        else
            add_word(&list, formatted("%s:%s", told.job.request.id.text,
                                      told.is_restated ? "restated"
                                                       : job_state_name(told.job.status.state)));
    }
    return keep_text(&list);
}
