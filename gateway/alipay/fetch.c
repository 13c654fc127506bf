/* Where Alipay keeps a day's bill of trades. */
#include "gateway/alipay/parts.h"
#include "gateway/wallet/bill.h"

static void ask(const statement_order *order, outgoing_request *request)
{
    request->method = "GET";
    buffer_printf(&request->path,
                  "/v3/alipay/data/dataservice/bill/downloadurl/query?bill_type=trade&bill_date=%s",
                  order->date);
    wallet_add_json_headers(request);
}

static fetch_step read_reply(statement_order *order, const incoming_message *reply, error *problem)
{
    json_t *body = json_read(reply->body, problem);
    proof proved =
        wallet_proof(&ALIPAY_SETTINGS(order->gateway)->wallet, &alipay_proof_headers, reply);
    fetch_step step =
        bill_read_link(order, reply, body, proved, "NO_BILL_DATA", "/bill_download_url", problem);
    json_decref(body);
    return step;
}

const statement_source alipay_statements = { ask, read_reply, NULL, "" };
