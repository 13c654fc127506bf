/* The calls that a job makes, and what a gateway says to them, in terms that hold for every
 * gateway. */
#pragma once

#include "core/key.h"

/* Stored: add at the end. */
typedef enum {
    CALL_NONE,
    CALL_SEND,    /* the one that moves money */
    CALL_QUERY,   /* asks what became of the send */
    CALL_PREPARE, /* comes before the send and moves no money */
    CALL_CLOSE,   /* makes an order that could still be paid unpayable */
    CALL_KINDS
} call_kind;

/* Stored: add at the end. */
typedef enum {
    VERDICT_UNKNOWN,      /* all else: the default */
    VERDICT_SUCCEEDED,    /* executed */
    VERDICT_DECLINED,     /* this key can never execute */
    VERDICT_ACCEPTED,     /* the gateway has it and decides later */
    VERDICT_REJECTED,     /* this request was invalid */
    VERDICT_NOT_EXECUTED, /* it never left, or was turned away at the door */
    VERDICT_NOT_FOUND,    /* queries only; never from a search that can lag */
    VERDICT_PREPARED,     /* the order exists, and the send has not run so far */
    VERDICT_UNPAID,       /* refused, but the order could still be paid until it is closed */
    VERDICT_REVERSED,     /* a success was undone by the gateway */
    VERDICTS
} verdict;

/* The gateway's own name for a payment. Printable; empty if it gave none. */
typedef struct {
    char text[256];
} gateway_id;

/* Why, in a word: "insufficient_funds", "expired". Printable; empty for none. */
typedef struct {
    char text[65];
} outcome_code;

/* What the customer must open or scan to pay. Printable; empty for none. */
typedef struct {
    char text[513];
} payment_link;

typedef struct {
    verdict verdict;
    gateway_id id;
    outcome_code code;
    /* What the gateway repeated of the request, to be held against the job. */
    bool has_amount;
    money amount;        /* its currency is empty if none was repeated */
    idempotency_key key; /* the attempt's; empty if none was repeated */

    payment_link link; /* with VERDICT_ACCEPTED to a send */
    bool ask_now;      /* of a send or a callback: a query would tell more at once */
    /* With VERDICT_UNKNOWN: this request must not be made again under its key. A prepare then takes
     * another; a send is left to queries, callbacks and people. */
    bool key_is_spoiled;
    bool close_refunds; /* closing this order gives the money back, if it has been paid */
    bool is_replay;     /* the gateway says that it has answered this key before */
    /* Of a callback only. */
    kind_set kinds;     /* those that it can be about; 0 for any */
    bool even_if_paid;  /* with VERDICT_DECLINED: for a paid job it means VERDICT_REVERSED */
    bool if_accepted;   /* with VERDICT_DECLINED: it may be of a send that was turned away */
    bool key_is_a_hint; /* the key counts only if its job has no id, and no other has this one */
} answer;

/* What an exchange says of the gateway as a whole. */
typedef enum {
    TROUBLE_NONE,
    TROUBLE_UNREACHABLE,   /* the request could not leave */
    TROUBLE_SILENT,        /* no whole reply came */
    TROUBLE_FAILING,       /* a reply came that says nothing */
    TROUBLE_THROTTLING,    /* it asks us to slow down */
    TROUBLE_MISCONFIGURED, /* it refuses our credentials or URL */
    TROUBLES
} trouble;

const char *trouble_name(trouble cause);
const char *call_kind_name(call_kind call);
const char *verdict_name(verdict said);
