/* How the sandbox misbehaves: the fates that a request can meet, and which one it does. */
#pragma once

#include "cli/command.h"
#include "sandbox/mock_exchange.h"

/* What becomes of a send in the books. */
typedef enum {
    EFFECT_NONE,
    EFFECT_SUCCEED,
    EFFECT_DECLINE,
    EFFECT_SUCCEED_LATER,
    EFFECT_DECLINE_LATER,
    EFFECT_LAND_LATE,
    EFFECT_WRONG_AMOUNT,
    EFFECT_SAME_ID,
    EFFECT_STAY_UNDECIDED,
} fate_effect;

typedef enum {
    SAY_TRUTH,
    SAY_PAGE, /* the fate's status, and HTML */
    SAY_INVALID,
    SAY_NOT_FOUND,
    SAY_ERROR, /* the fate's status, and its word as the code */
    SAY_STATE, /* the truth, but with its word as the state */
} fate_wording;

typedef struct {
    char name[80];
    fate_effect effect;
    fate_wording wording;
    unsigned status;
    delivery_manner manner;
} fate;

enum { NAMED_FATES = 19 };
extern const fate named_fates[NAMED_FATES];

/* Its place in named_fates; NAMED_FATES for a bare status, or one with a word. */
size_t fate_number(const fate *met);
bool fate_is_ok(const fate *met);
/* What follows the colon in "400:CODE" or "state:NAME". */
const char *fate_word(const fate *met);

/* Fates with commas between them, checked. Empty for no script. */
typedef struct {
    char text[256];
} script;

bool script_parse(span text, script *steps, fault *problem);
/* The fate of the `nth` time, from 0. The script is not empty. */
fate script_step(const script *steps, uint64_t nth);

typedef struct {
    uint64_t seed;
    duration latency;
    duration jitter;
    duration late_by;
    duration decide_after;
    duration retry_after;
    script outage; /* one fate */
    script hook;
    int64_t shares[NAMED_FATES]; /* of the sends, in millionths */
    int64_t query_error_share;
} faults;

/* The flags that faults_set takes. */
extern const command_option fault_options[];

faults faults_none(uint64_t seed);
/* `name` is a flag's, with '-' or '_'. The fault's text does not repeat it. */
bool faults_set(faults *plan, const char *name, span value, fault *problem);
/* Whether the shares add up to no more than the whole. */
bool faults_check(const faults *plan, fault *problem);

/* These depend only on the seed and their arguments, and so not on the order of arrivals. `subject`
 * is a reference or a key, `nth` counts its earlier sends or queries, and `own` may be empty. */
fate faults_fate_of_send(const faults *plan, const script *own, const char *subject, uint64_t nth);
fate faults_fate_of_query(const faults *plan, const script *own, const char *subject, uint64_t nth);
duration faults_delay(const faults *plan, const char *subject, uint64_t nth);

/* Sets how the reply is delivered, and replaces it if the fate is a page. */
void faults_spoil(const faults *plan, const fate *met, sandbox_reply *reply);
