/* How each gateway writes a statement. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/money.h"
#include "sandbox/protocols/wallet.h"
#include "sandbox/statements/statement.h"

static currency currency_of(const char *code)
{
    currency unit = { "" };
    for (size_t i = 0; i < 3 && code[i] != '\0'; i++)
        unit.code[i] = (char)toupper((unsigned char)code[i]);
    return unit;
}

/* The books count in the gateway's own units, which are not always those of ISO 4217. */
static amount_text major(const payment_list *list, const listed_payment *payment, int sign)
{
    currency unit = currency_of(payment->currency);
    const char *two = list->units == GATEWAY_STRIPE ? "ISK UGX" : "CLP ISK";
    const char *none = list->units == GATEWAY_STRIPE ? "MGA" : "CVE IDR";
    bool departs = list->units == GATEWAY_STRIPE || list->units == GATEWAY_ADYEN;
    int decimals = currency_decimals(unit);
    if (departs && strstr(two, unit.code) != NULL)
        decimals = 2;
    else if (departs && strstr(none, unit.code) != NULL)
        decimals = 0;
    return decimal_format((minor_total)sign * payment->amount_minor, decimals);
}

/* "2030-01-31 09:00:00", so many hours ahead of UTC. */
static time_text clock_text(wall_time time, int hours)
{
    return china_time((wall_time){ time.unix_ms + HOURS(hours - 8).ms }, false);
}

static wall_time last_time(const payment_list *list)
{
    return list->count > 0 ? list->payments[list->count - 1].time : list->range.from;
}

static void write_plain(const payment_list *list, buffer *out)
{
    buffer_add_text(out, "key,gateway_id,type,amount,currency,time,charge\n");
    for (size_t i = 0; i < list->count; i++) {
        const listed_payment *each = &list->payments[i];
        buffer_printf(out, "%s,%s,%s,%s,%s,%s,%s\n", each->key, each->id,
                      each->charge != NULL ? "refund" : "charge", major(list, each, 1).text,
                      currency_of(each->currency).code, wall_time_format(each->time).text,
                      each->charge != NULL ? each->charge->key : "");
    }
    if (list->count > 0)
        buffer_printf(out, ",,fee,-0.25,EUR,%s,\n", wall_time_format(last_time(list)).text);
}

static void write_stripe(const payment_list *list, buffer *out)
{
    buffer_add_text(out, "\"balance_transaction_id\",\"created_utc\",\"currency\",\"gross\","
                         "\"reporting_category\",\"source_id\",\"payment_intent_id\","
                         "\"customer_facing_amount\",\"customer_facing_currency\","
                         "\"payment_metadata[bursar_key]\",\"refund_metadata[bursar_key]\"\n");
    for (size_t i = 0; i < list->count; i++) {
        const listed_payment *each = &list->payments[i];
        const booking *charge = each->charge;
        bool is_outgoing = charge != NULL || each->is_failure;
        const char *category = each->is_failure ? "charge_failure" : "charge";
        const char *prefix = each->is_debit ? "py_" : "ch_";
        /* The balance is in dollars, whatever the customer paid. */
        buffer_printf(out, "txn_%zu,%s,usd,%s,%s,%s%s,%s,%s,%s,%s,%s\n", i,
                      clock_text(each->time, 0).text, is_outgoing ? "-1" : "1.5",
                      charge != NULL ? "refund" : category, charge != NULL ? "" : prefix, each->id,
                      charge != NULL ? charge->id : each->id,
                      major(list, each, is_outgoing ? -1 : 1).text, each->currency,
                      charge != NULL ? charge->key : each->key, charge != NULL ? each->key : "");
    }
    if (list->count > 0)
        buffer_printf(out, "txn_fee,%s,usd,-0.25,fee,,,,,,\n", clock_text(last_time(list), 0).text);
}

static void write_adyen(const payment_list *list, buffer *out)
{
    buffer_add_text(out, "Company Account,Merchant Account,Psp Reference,Merchant Reference,"
                         "Payment Method,Creation Date,TimeZone,Type,Modification Reference,"
                         "Gross Currency,Gross Debit (GC),Gross Credit (GC),Exchange Rate,"
                         "Net Currency,Net Debit (NC),Net Credit (NC),"
                         "Modification Merchant Reference,Batch Number\r\n");
    for (size_t i = 0; i < list->count; i++) {
        const listed_payment *each = &list->payments[i];
        const booking *charge = each->charge;
        amount_text amount = major(list, each, 1);
        currency unit = currency_of(each->currency);
        const char *debit = charge != NULL ? amount.text : "";
        const char *credit = charge != NULL ? "" : amount.text;
        buffer_printf(out, "Sandbox,%s,%s,%s,visa,%s,CET,%s,%s,%s,%s,%s,1,%s,%s,%s,%s,1\r\n",
                      list->merchant, charge != NULL ? charge->id : each->id,
                      charge != NULL ? charge->key : each->key, clock_text(each->time, 1).text,
                      charge != NULL ? "Refunded" : "Settled", each->id, unit.code, debit, credit,
                      unit.code, debit, credit, charge != NULL ? each->key : "<auto>");
    }
    if (list->count > 0)
        buffer_printf(out, "Sandbox,%s,,,,%s,CET,Fee,Transaction Fees,,,,,EUR,0.25,,,1\r\n",
                      list->merchant, clock_text(last_time(list), 1).text);
}

/* "[2030年01月31日 00:00:00]" */
static void add_chinese_time(buffer *out, wall_time time)
{
    time_text plain = clock_text(time, 8);
    buffer_printf(out, "[%.4s年%.2s月%.2s日%s]", plain.text, plain.text + 5, plain.text + 8,
                  plain.text + 10);
}

const char alipay_summary_text[] =
    "#支付宝业务汇总查询\r\n门店编号,门店名称,交易订单总笔数\r\n合计,,0\r\n";

static void write_alipay(const payment_list *list, buffer *out)
{
    int64_t counts[2] = { 0 };
    int64_t sums[2] = { 0 };
    bool has_end = list->range.to.unix_ms != 0;
    buffer_add_text(out, "#支付宝业务明细查询\r\n#账号：[20880000000000000156]\r\n#起始日期：");
    add_chinese_time(out, has_end ? list->range.from : (wall_time){ DAYS(1).ms });
    buffer_add_text(out, "   终止日期：");
    add_chinese_time(out,
                     has_end ? list->range.to : (wall_time){ clock_wall().unix_ms + DAYS(1).ms });
    buffer_add_text(out,
                    "\r\n#-----业务明细列表-----\r\n支付宝交易号,商户订单号,业务类型,商品名称,"
                    "创建时间,完成时间,对方账户,订单金额（元）,商家实收（元）,退款批次号/请求号,"
                    "服务费（元）,备注\r\n");
    for (size_t i = 0; i < list->count; i++) {
        const listed_payment *each = &list->payments[i];
        const booking *charge = each->charge;
        amount_text amount = major(list, each, charge != NULL ? -1 : 1);
        counts[charge != NULL]++;
        sums[charge != NULL] += charge != NULL ? -each->amount_minor : each->amount_minor;
        buffer_printf(out,
                      "%s\t,%s\t,%s\t,会员 \"金卡\",%s,%s,*三(138****00)\t,%s,%s,%s\t,0.00,\r\n",
                      charge != NULL ? charge->id : each->id,
                      charge != NULL ? charge->key : each->key, charge != NULL ? "退款" : "交易",
                      clock_text(charge != NULL ? charge->time : each->time, 8).text,
                      clock_text(each->time, 8).text, amount.text, amount.text,
                      charge != NULL ? each->key : "");
    }
    buffer_printf(out,
                  "#-----业务明细列表结束-----\r\n"
                  "#交易合计：%" PRId64 "笔，商家实收共%s元，商家优惠共0.00元\r\n"
                  "#退款合计：%" PRId64 "笔，商家实收退款共%s元，商家优惠退款共0.00元\r\n",
                  counts[0], decimal_format(sums[0], 2).text, counts[1],
                  decimal_format(sums[1], 2).text);
}

static void write_wechatpay(const payment_list *list, buffer *out)
{
    int64_t sums[2] = { 0 };
    buffer_add_text(out,
                    "\xef\xbb\xbf交易时间,商户号,微信订单号,商户订单号,交易类型,交易状态,货币种类,"
                    "应结订单金额,微信退款单号,商户退款单号,退款金额,退款状态,商品名称,手续费,"
                    "订单金额,申请退款金额,费率备注\r\n");
    for (size_t i = 0; i < list->count; i++) {
        const listed_payment *each = &list->payments[i];
        const booking *charge = each->charge;
        amount_text amount = major(list, each, 1);
        const char *paid = charge != NULL ? "0.00" : amount.text;
        const char *refunded = charge != NULL ? amount.text : "0.00";
        sums[charge != NULL] += each->amount_minor;
        buffer_printf(out,
                      "`%s,`%s,`%s,`%s,`NATIVE,`%s,`%s,`%s,`%s,`%s,`%s,`%s,`会员, \"金卡\","
                      "`0.00000,`%s,`%s,`\r\n",
                      clock_text(each->time, 8).text, list->merchant,
                      charge != NULL ? charge->id : each->id,
                      charge != NULL ? charge->key : each->key,
                      charge != NULL ? "REFUND" : "SUCCESS", currency_of(each->currency).code, paid,
                      charge != NULL ? each->id : "0", charge != NULL ? each->key : "0", refunded,
                      charge != NULL ? "SUCCESS" : "", paid, refunded);
    }
    amount_text paid = decimal_format(sums[0], 2);
    amount_text refunded = decimal_format(sums[1], 2);
    buffer_printf(out,
                  "总交易单数,应结订单总金额,退款总金额,手续费总金额,订单总金额,申请退款总金额\r\n"
                  "`%zu,`%s,`%s,`0.00000,`%s,`%s\r\n",
                  list->count, paid.text, refunded.text, paid.text, refunded.text);
}

void statement_write_text(gateway_type format, const payment_list *list, buffer *out)
{
    static void (*const writers[GATEWAY_TYPES])(const payment_list *, buffer *) = {
        [GATEWAY_HTTP] = write_plain,          [GATEWAY_STRIPE] = write_stripe,
        [GATEWAY_ADYEN] = write_adyen,         [GATEWAY_ALIPAY] = write_alipay,
        [GATEWAY_WECHATPAY] = write_wechatpay,
    };
    writers[format](list, out);
}
