/* The parts of `type = "alipay"`, which docs/reference/gateways/alipay.md describes. */
#pragma once

#include "gateway/amounts.h"
#include "gateway/descriptor.h"
#include "gateway/wallet/bill.h"

enum { CERTIFICATE_NAME_BYTES = 33 };

typedef struct {
    wallet_settings wallet;
    char seller_id[WALLET_ID_BYTES];    /* may be empty */
    char product_code[WALLET_ID_BYTES]; /* of a mandate, unless its job has one */
    /* Alipay's names for our certificate and for its roots. Both are empty in public-key mode. */
    char app_certificate[CERTIFICATE_NAME_BYTES];
    char root_certificates[8 * CERTIFICATE_NAME_BYTES];
} alipay_settings;
ASSERT_OWN_SETTINGS_FIT(alipay_settings);
_Static_assert(offsetof(alipay_settings, wallet) == 0, "wallet.c finds it there");
#define ALIPAY_SETTINGS(gateway) OWN_SETTINGS(alipay_settings, gateway)

extern const adapter alipay_adapter;
extern const statement_format alipay_statement_format;
extern const statement_source alipay_statements;

/* Of what is not UTF-8. It includes GBK, and no '&' or '=' is a part of any of its characters. */
#define ALIPAY_ENCODING "GB18030"

extern const wallet_protocol alipay_wallet;

/* The `variant` of a charge's calls. */
typedef enum { ALIPAY_BY_AGREEMENT, ALIPAY_BY_BARCODE } alipay_way;

extern const decline_meaning alipay_declines[];
extern const code_meaning alipay_common_errors[]; /* that any call can meet */
extern const code_meaning alipay_payment_errors[];
extern const code_meaning alipay_look_up_errors[];
extern const code_meaning alipay_refund_errors[];
extern const code_meaning alipay_transfer_errors[];
extern const code_meaning alipay_transfer_look_up_errors[];

#define ALIPAY_MOST_FEN INT64_C(10000000000)

failure_class alipay_read_reply(const call_summary *about, const incoming_message *reply,
                                answer *said);
bool alipay_read_callback(const gateway_settings *gateway, const incoming_message *callback,
                          callback_taker *take, void *taker);
bool alipay_is_paid(json_t *trade);
verdict alipay_read_status(const call_summary *about, json_t *body, answer *said);
bool alipay_read_yuan(json_t *body, const char *pointer, answer *said);

/* transfers.c. The last is false if the message names no transfer. */
bool alipay_build_transfer(call_order *order, outgoing_request *request, error *problem);
verdict alipay_read_transfer(const call_summary *about, json_t *body, answer *said);
bool alipay_read_transfer_message(json_t *content, answer *said);

/* funds.c. `change_minor` is what the row does to the balance. */
extern const sheet_names alipay_funds_names;
bool alipay_take_funds_row(table_reading *reading, int64_t *change_minor, error *problem);

/* commas.c. Only text can hold a comma. */
typedef enum { SHAPE_TEXT, SHAPE_WORD, SHAPE_AMOUNT, SHAPE_TIME } cell_shape;

/* If the row has more cells than the header, finds the text columns that the commas are in, from
 * where the amounts and times then fall, and leaves one cell for each column. Refuses the row if
 * there is no such way, or if two differ in a column of `names`. `shapes` is by column. */
bool commas_rejoin(bill_table *grid, const cell_shape *shapes, const sheet_names *names,
                   error *problem);
