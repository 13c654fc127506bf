/* The sandbox's statements: its books in each gateway's format, with differences planted on
 * request. They share nothing with the readers that they are to test. */
#pragma once

#include "sandbox/mock_gateway.h"

/* Takes {"difference", "key", "amount_minor"?, "currency"?} or {"link"?, "wrong_hash"?}. */
bool statements_plant(mock_gateway *gateway, json_t *order, error *problem);

/* A day's beginning and end; `to` is 0 for all time. */
typedef struct {
    wall_time from;
    wall_time to;
} statement_range;

/* False unless it is like "2030-01-31". The day is China's for its two formats, else UTC's. */
bool statement_range_of(span date, gateway_type format, statement_range *range);

typedef enum { PACK_NONE, PACK_GZIP, PACK_ZIP } statement_packing;

/* Adds the file, and returns how many payments it lists. */
size_t statement_write(const mock_gateway *gateway, gateway_type format, statement_range range,
                       statement_packing packing, buffer *out);

/* GET /sandbox/statement?format=&date=&pack= */
void statement_serve(const mock_gateway *gateway, const sandbox_request *request,
                     sandbox_reply *reply);

/* Adds the start of a link to this sandbox, or to wherever it was told to send downloads. */
void statement_add_origin(const mock_gateway *gateway, const sandbox_request *request, buffer *out);

/* A payment as it is listed. */
typedef struct {
    const char *key;
    const char *id;
    const booking *charge; /* NULL unless it is a refund */
    int64_t amount_minor;
    const char *currency;
    wall_time time;
    bool is_debit;   /* only in Stripe's format, which lists one before it is decided */
    bool is_failure; /* the second row of such a debit */
} listed_payment;

/* formats.c. Each adds a whole file, in UTF-8. */
typedef struct {
    const listed_payment *payments;
    size_t count;
    statement_range range;
    gateway_type units;   /* of the amounts in the books */
    const char *merchant; /* empty if the sandbox takes any */
} payment_list;

void statement_write_text(gateway_type format, const payment_list *list, buffer *out);
/* The other file in Alipay's ZIP. */
extern const char alipay_summary_text[];
