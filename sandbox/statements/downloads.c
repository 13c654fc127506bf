#include "sandbox/statements/downloads.h"

#include <openssl/sha.h>
#include <string.h>

#include "base/json.h"
#include "gateway/form.h"
#include "sandbox/statements/statement.h"
#include "tabular/cell_text.h"

static void put_link(const mock_gateway *gateway, const sandbox_request *request, const char *name,
                     const char *path, const char *ending, buffer *out)
{
    buffer link = { 0 };
    statement_add_origin(gateway, request, &link);
    buffer_printf(&link, "%s%s", path, ending);
    json_put_span(out, name, buffer_span(&link));
    buffer_free(&link);
}

/* A run's id, and its file's, is its interval: "1893456000-1893542400". */
static bool read_interval(span id, statement_range *range)
{
    span from = { id.bytes, leading_digits(id) };
    span to = span_after(id, from.length + 1);
    to.length = leading_digits(to);
    bool whole = span_to_integer(from, 0, INT32_MAX * INT64_C(2), &range->from.unix_ms) &&
                 span_to_integer(to, 1, INT32_MAX * INT64_C(2), &range->to.unix_ms);
    range->from.unix_ms *= 1000;
    range->to.unix_ms *= 1000;
    return whole;
}

static void order_report(const sandbox_request *request, sandbox_reply *reply)
{
    json_t *form = form_read(request->body);
    buffer id = { 0 };
    statement_range range = { .to = { 0 } };
    buffer_printf(&id, "%.*s-%.*s",
                  SPAN_ARGUMENTS(json_span(json_object_get(form, "parameters[interval_start]"))),
                  SPAN_ARGUMENTS(json_span(json_object_get(form, "parameters[interval_end]"))));
    if (json_object_get(form, "report_type") == NULL || !read_interval(buffer_span(&id), &range))
        reply->status = 400;
    json_put_span(&reply->body, "id", buffer_span(&id));
    json_put_word(&reply->body, "status", "pending");
    buffer_free(&id);
    json_decref(form);
}

bool stripe_serve_reports(const mock_gateway *gateway, const sandbox_request *request,
                          sandbox_reply *reply)
{
    static const char runs[] = "/v1/reporting/report_runs";
    static const char files[] = "/v1/files/";
    span path = span_of(request->path);
    bool is_file = span_begins_with(path, files);
    if (!is_file && !span_begins_with(path, runs))
        return false;
    span id = span_after(path, is_file ? strlen(files) : strlen(runs) + 1);
    statement_range range = { .to = { 0 } };
    buffer *out = &reply->body;
    reply->status = request_has_bearer(request, gateway->credentials.api_key) ? 200 : 401;
    if (reply->status == 200 && (is_file || id.length > 0) && !read_interval(id, &range))
        reply->status = 404;
    if (reply->status == 200 && is_file) {
        reply->content_type = "text/csv";
        statement_write(gateway, GATEWAY_STRIPE, range, PACK_NONE, out);
        return true;
    }
    json_open(out, NULL, '{');
    if (reply->status == 200 && id.length == 0) {
        order_report(request, reply);
    } else if (reply->status == 200) {
        json_put_word(out, "status", "succeeded");
        json_open(out, "result", '{');
        put_link(gateway, request, "url", files, id.bytes, out);
        json_close(out, '}');
    }
    json_close(out, '}');
    return true;
}

/* It is kept where the key of a payment would be. */
bool bill_read_date(visit *call, error *problem)
{
    json_t *query = request_query(call->request);
    span date = json_span(json_object_get(query, "bill_date"));
    statement_range range;
    bool good = has_digit(date) && statement_range_of(date, GATEWAY_ALIPAY, &range) &&
                TEXT_COPY(call->asked.instruction.key, date);
    json_decref(query);
    return good || FAIL(problem, ERROR_INVALID, "bill_date must be like 2030-01-31");
}

static size_t write_bill(const visit *call, buffer *out)
{
    statement_range range;
    (void)statement_range_of(span_of(call->asked.instruction.key), GATEWAY_ALIPAY, &range);
    return statement_write(call->gateway, call->gateway->type, range, PACK_NONE, out);
}

/* Begins the answer, unless the day has no trades. */
static bool open_answer(visit *call, const char *empty_code, buffer *bill)
{
    if (write_bill(call, bill) == 0)
        return visit_refuse(call, (wallet_error){ 400, empty_code }, "there were no trades");
    json_open(&call->reply->body, NULL, '{');
    return true;
}

void alipay_answer_bill(visit *call)
{
    buffer bill = { 0 };
    if (open_answer(call, "NO_BILL_DATA", &bill)) {
        put_link(call->gateway, call->request, "bill_download_url",
                 "/sandbox/statement?pack=zip&date=", call->asked.instruction.key,
                 &call->reply->body);
        json_close(&call->reply->body, '}');
    }
    buffer_free(&bill);
}

void wechatpay_answer_bill(visit *call)
{
    buffer bill = { 0 };
    buffer hash = { 0 };
    buffer *out = &call->reply->body;
    if (open_answer(call, "NO_STATEMENT_EXIST", &bill)) {
        unsigned char sum[SHA_DIGEST_LENGTH];
        SHA1((const unsigned char *)bill.bytes, bill.length - call->gateway->planted.wrong_hash,
             sum);
        buffer_add_hex(&hash, sum, sizeof sum);
        json_put_word(out, "hash_type", "SHA1");
        json_put_span(out, "hash_value", buffer_span(&hash));
        put_link(call->gateway, call->request, "download_url",
                 "/v3/billdownload/file?bill_date=", call->asked.instruction.key, out);
        json_close(out, '}');
    }
    buffer_free(&bill);
    buffer_free(&hash);
}

void wechatpay_answer_download(visit *call)
{
    call->reply->content_type = "text/plain";
    write_bill(call, &call->reply->body);
}
