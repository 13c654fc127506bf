/* What Alipay and WeChat Pay have in common: orders in yuan, answers that are signed if they are
 * good news, and errors that go by a code and not by their status. */
#pragma once

#include "gateway/adapter.h"
#include "gateway/reading.h"
#include "gateway/wallet/settings.h"

/* Refuses any currency but CNY. */
bool wallet_takes(const call_summary *about, error *problem);

/* Puts a member of the job's data under `name`. The second does so only if there is one. */
bool wallet_put(call_order *order, const char *member, size_t most_bytes, const char *name,
                buffer *body, error *problem);
bool wallet_put_any(call_order *order, const char *member, size_t most_bytes, const char *name,
                    buffer *body, error *problem);

/* "2026-03-01T18:00:00+08:00", rounded up to a second. */
time_text beijing_time(wall_time time);

void wallet_add_json_headers(outgoing_request *request);

typedef enum { PROOF_ABSENT, PROOF_GOOD, PROOF_FALSE, PROOF_STALE } proof;

/* The headers that sign a message. */
typedef struct {
    const char *timestamp;
    const char *nonce;
    const char *signature;
} proof_headers;

bool wallet_verify(const wallet_settings *own, span text, span signature);
proof wallet_proof(const wallet_settings *own, const proof_headers *names,
                   const incoming_message *message);

/* A table of these ends with { 0 }. */
typedef struct {
    /* With spaces between. A final '*' stands for any ending. Underscores do not count, since their
     * use varies from one call to the next. */
    const char *codes;
    verdict verdict;
    failure_class cause;
} code_meaning;

/* How the reply to one kind of call is read. Zero for a call that is never made. */
typedef struct {
    /* Of a 2xx that is proved genuine. Fills in all but the verdict. `body` is NULL if it is empty.
     */
    verdict (*read)(const call_summary *about, json_t *body, answer *said);
    const code_meaning *errors;
} reply_reader;

/* `admission_errors` has the errors that any call can meet. */
failure_class wallet_read_reply(const reply_reader *reader, const code_meaning *admission_errors,
                                proof proved, const call_summary *about,
                                const incoming_message *reply, answer *said);

/* Copies a key, id or link that must be there. */
bool read_given(json_t *body, const char *pointer, char *name, size_t size);
#define READ_GIVEN(body, pointer, array) read_given((body), (pointer), (array), sizeof(array))
