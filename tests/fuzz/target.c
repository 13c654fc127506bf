#include "tests/fuzz/target.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/render.h"
#include "store/db/record.h"

const fuzz_target *const fuzz_targets[] = {
    &fuzz_amount, &fuzz_export,   &fuzz_file,      &fuzz_gateway, &fuzz_job, &fuzz_record,
    &fuzz_report, &fuzz_settings, &fuzz_statement, &fuzz_time,    NULL,
};

void give_texts(seed_taker *take, bool sound, const char *const *texts)
{
    for (; *texts != NULL; texts++)
        take(span_of(requoted(*texts)), sound);
}

span take_until(span *rest, char separator)
{
    const char *found = rest->length > 0 ? memchr(rest->bytes, separator, rest->length) : NULL;
    span taken = { rest->bytes, found != NULL ? (size_t)(found - rest->bytes) : rest->length };
    *rest = found != NULL ? (span){ found + 1, rest->length - taken.length - 1 } : (span){ 0 };
    return taken;
}

const char *as_file(span content)
{
    static int file = -1;
    static char path[32];
    if (file < 0) {
        file = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    INVARIANT(ftruncate(file, 0) == 0 &&
                  pwrite(file, content.bytes, content.length, 0) == (ssize_t)content.length,
              "the input can be written to memory");
    /* A reader waits to see whether a new file grows. */
    INVARIANT(futimens(file, (struct timespec[2]){ 0 }) == 0, "the input can be made old");
    return path;
}

void check_error(const error *problem)
{
    INVARIANT(problem->kind == ERROR_INVALID || problem->kind == ERROR_TOO_LARGE,
              "a refusal blames the input");
    INVARIANT(problem->text[0] != '\0', "a refusal gives its cause");
}

void check_money(money amount)
{
    error problem;
    money again = { 0 };
    currency unit;
    INVARIANT(amount.minor_units > 0 && amount.minor_units <= MONEY_MOST_MINOR_UNITS,
              "an amount is positive and within the limit");
    INVARIANT(currency_parse(span_of(amount.currency.code), &unit, &problem) &&
                  money_parse(span_of(money_format(amount).text), unit, &again, &problem) &&
                  money_equals(amount, again),
              "an amount reads back as it is shown");
}

void check_json(span text)
{
    error problem;
    json_t *value = json_read(text, &problem);
    INVARIANT(value != NULL, "what we write is JSON that we would take");
    json_decref(value);
}

static void check_packing(const job_request *request)
{
    buffer packed = { 0 };
    request_pack(request, &packed);
    span rest = buffer_span(&packed);
    job_request again;
    INVARIANT(request_unpack(&rest, &again) && rest.length == 0 &&
                  request_difference(request, &again) == REQUEST_FIELDS,
              "a job is the same after packing and unpacking");
    buffer_free(&packed);
}

static void check_resubmitting(const job_request *request)
{
    buffer shown = { 0 };
    buffer storage = { 0 };
    json_open(&shown, NULL, '{');
    render_request_members(&shown, request, NULL);
    json_close(&shown, '}');
    error problem;
    job_request again;
    json_t *object = json_read(buffer_span(&shown), &problem);
    INVARIANT(object != NULL && request_from_json(object, NULL, &again, &storage, &problem) &&
                  request_difference(request, &again) == REQUEST_FIELDS,
              "a job that is submitted as it is shown is the same job");
    json_decref(object);
    buffer_free(&storage);
    buffer_free(&shown);
}

static void check_announcing(const job_request *request)
{
    event told = { .job = { .request = *request, .status = { .state = STATE_SUCCEEDED } } };
    buffer page = { 0 };
    json_open(&page, NULL, '{');
    json_open(&page, "events", '[');
    render_event(&page, &told);
    buffer_add_text(&page, "]}");
    check_json(buffer_span(&page));
    buffer_free(&page);
}

void check_request(const job_request *request)
{
    span id = span_of(request->id.text);
    INVARIANT(id.length > 0 && text_is_printable(id) && !text_is_padded(id),
              "an id can be seen whole");
    INVARIANT((request->kind == KIND_REFUND) == (request->charge.text[0] != '\0'),
              "a refund, and nothing else, names a charge");
    if (request->kind != KIND_CALL)
        check_money(request->amount);
    else
        INVARIANT(request->amount.minor_units == 0, "a call has no amount");
    INVARIANT(request->data.length <= JOB_DATA_MOST_BYTES, "data is within its limit");
    check_packing(request);
    check_resubmitting(request);
    check_announcing(request);
}
