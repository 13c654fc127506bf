#include "sandbox/faults.h"

#include <string.h>
#include <xxhash.h>

#include "base/scan.h"
#include "core/money.h"

enum { PERCENT_DECIMALS = 4, WHOLE_SHARE = 1000000 };

const injected_fault named_faults[] = {
    { "ok", .effect = EFFECT_SUCCEED },
    { "decline", .effect = EFFECT_DECLINE },
    { "accept", .effect = EFFECT_SUCCEED_LATER },
    { "accept_decline", .effect = EFFECT_DECLINE_LATER },
    { "reject", .wording = SAY_INVALID },
    { "throttle", .wording = SAY_PAGE, .status = 429 },
    { "lose_request", .manner = DELIVER_NOTHING },
    { "lose_answer", .effect = EFFECT_SUCCEED, .manner = DELIVER_NOTHING },
    { "hang_before", .manner = DELIVER_NEVER },
    { "hang_after", .effect = EFFECT_SUCCEED, .manner = DELIVER_NEVER },
    { "error_before", .wording = SAY_PAGE, .status = 500 },
    { "error_after", .effect = EFFECT_SUCCEED, .wording = SAY_PAGE, .status = 500 },
    { "junk", .effect = EFFECT_SUCCEED, .wording = SAY_PAGE, .status = 200 },
    { "cut", .effect = EFFECT_SUCCEED, .manner = DELIVER_HALF },
    { "late", .effect = EFFECT_LAND_LATE, .manner = DELIVER_NOTHING },
    { "hold", .effect = EFFECT_SUCCEED, .manner = DELIVER_ON_RELEASE },
    { "wrong_amount", .effect = EFFECT_WRONG_AMOUNT },
    { "same_id", .effect = EFFECT_SAME_ID },
    { "not_found", .wording = SAY_NOT_FOUND },
};

const command_option fault_options[] = {
    { "latency", "DURATION", "delay each answer" },
    { "jitter", "DURATION", "delay each answer by up to this much more" },
    { "decline", "PERCENT", "of sends: declined" },
    { "accept", "PERCENT", "of sends: accepted now, and paid later" },
    { "accept-decline", "PERCENT", "of sends: accepted now, and declined later" },
    { "reject", "PERCENT", "of sends: refused as invalid" },
    { "throttle", "PERCENT", "of sends: turned away with 429" },
    { "lose-request", "PERCENT", "of sends: not executed, and the connection closes" },
    { "lose-answer", "PERCENT", "of sends: executed, and the connection closes" },
    { "hang-before", "PERCENT", "of sends: not executed, and never answered" },
    { "hang-after", "PERCENT", "of sends: executed, and never answered" },
    { "error-before", "PERCENT", "of sends: not executed, and answered with 500" },
    { "error-after", "PERCENT", "of sends: executed, and answered with 500" },
    { "junk", "PERCENT", "of sends: executed, and answered with a page of HTML" },
    { "cut", "PERCENT", "of sends: executed, and answered with half a body" },
    { "late", "PERCENT", "of sends: the connection closes, and they are executed later" },
    { "query-error", "PERCENT", "of queries: answered with 500" },
    { "late-by", "DURATION", "when a late request lands (1s)" },
    { "decide-after", "DURATION", "when an accepted request is decided (1s)" },
    { "retry-after", "DURATION", "the Retry-After of a 429 (1s)" },
    { "outage", "FATE", "every send and query meets this fate, such as 503" },
    { "hook", "SCRIPT", "how the event receiver answers, such as 500,500,ok" },
    { 0 },
};

static size_t number_of(span name)
{
    size_t number = 0;
    while (number < NAMED_FAULTS && !span_is(name, named_faults[number].name))
        number++;
    return number;
}

size_t fault_number(const injected_fault *met)
{
    return number_of(span_of(met->name));
}

bool fault_is_ok(const injected_fault *met)
{
    return fault_number(met) == 0;
}

const char *fault_word(const injected_fault *met)
{
    return strchr(met->name, ':') + 1;
}

static bool read_worded_fault(span name, injected_fault *met)
{
    static const char alphabet[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    span word = name;
    span head = span_take_until(&word, ":");
    int64_t status = 0;
    if (span_is(head, "state"))
        *met = (injected_fault){ .effect = EFFECT_STAY_UNDECIDED, .wording = SAY_STATE };
    else if (span_to_integer(head, 400, 599, &status))
        *met = (injected_fault){ .wording = SAY_ERROR, .status = (unsigned)status };
    else
        return false;
    return word.length > 0 && TEXT_COPY(met->name, name) &&
           strspn(fault_word(met), alphabet) == word.length;
}

/* Takes the first fault of `rest`, and the comma after it. */
static bool take_fault(const char **rest, injected_fault *met)
{
    const char *start = *rest + strspn(*rest, " ");
    span name = { start, strcspn(start, ", ") };
    *rest = start + name.length + strspn(start + name.length, " ");
    *rest += **rest == ',';

    size_t number = number_of(name);
    int64_t status = 0;
    if (number < NAMED_FAULTS) {
        *met = named_faults[number];
        return true;
    }
    if (span_has(name, ':'))
        return read_worded_fault(name, met);
    if (!span_to_integer(name, 300, 599, &status))
        return false;
    *met = (injected_fault){ .wording = SAY_PAGE, .status = (unsigned)status };
    return TEXT_COPY(met->name, name);
}

bool script_parse(span text, script *steps, error *problem)
{
    bool good = text.length > 0 && TEXT_COPY(steps->text, text);
    injected_fault met;
    for (const char *rest = steps->text; good && *rest != '\0';)
        good = take_fault(&rest, &met);
    if (good)
        return true;
    buffer names = { 0 };
    for (size_t i = 0; i < NAMED_FAULTS; i++)
        buffer_printf(&names, "%s, ", named_faults[i].name);
    error_set(problem, ERROR_INVALID,
              "a script is under %zu bytes of fates with commas between: %sSTATUS:CODE, "
              "state:NAME, or a status of 300 to 599",
              sizeof steps->text, buffer_text(&names));
    buffer_free(&names);
    return false;
}

injected_fault script_step(const script *steps, uint64_t nth)
{
    injected_fault met = named_faults[0];
    const char *rest = steps->text;
    for (uint64_t i = 0; i <= nth && *rest != '\0'; i++)
        take_fault(&rest, &met);
    return met;
}

faults faults_none(uint64_t seed)
{
    return (faults){ .seed = seed,
                     .late_by = SECONDS(1),
                     .decide_after = SECONDS(1),
                     .retry_after = SECONDS(1),
                     .hook = { "ok" } };
}

static bool parse_share(span text, int64_t *share, error *problem)
{
    if (text.length > 0 && text.bytes[text.length - 1] == '%')
        text.length--;
    return (decimal_parse(text, PERCENT_DECIMALS, true, share, problem) && *share <= WHOLE_SHARE) ||
           FAIL(problem, ERROR_INVALID, "it must be a percentage from 0 to 100, such as 2.5");
}

static bool parse_outage(span text, script *outage, error *problem)
{
    *outage = (script){ "" };
    return span_is(text, "none") || script_parse(text, outage, problem);
}

bool faults_set(faults *plan, const char *name, span value, error *problem)
{
    char word[32];
    TEXT_COPY(word, span_of(name));
    for (char *dash = word; (dash = strchr(dash, '-')) != NULL;)
        *dash = '_';

    const struct {
        const char *name;
        duration *length;
    } lengths[] = {
        { "latency", &plan->latency },         { "jitter", &plan->jitter },
        { "late_by", &plan->late_by },         { "decide_after", &plan->decide_after },
        { "retry_after", &plan->retry_after },
    };
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        if (strcmp(word, lengths[i].name) == 0)
            return duration_parse(value, lengths[i].length, problem);
    if (strcmp(word, "outage") == 0)
        return parse_outage(value, &plan->outage, problem);
    if (strcmp(word, "hook") == 0)
        return script_parse(value, &plan->hook, problem);
    if (strcmp(word, "query_error") == 0)
        return parse_share(value, &plan->query_error_share, problem);
    size_t number = number_of(span_of(word));
    if (number == NAMED_FAULTS)
        return FAIL(problem, ERROR_INVALID, "there is no such fault");
    return parse_share(value, &plan->shares[number], problem);
}

bool faults_check(const faults *plan, error *problem)
{
    int64_t total = 0;
    for (size_t i = 0; i < NAMED_FAULTS; i++)
        total += plan->shares[i];
    return total <= WHOLE_SHARE ||
           FAIL(problem, ERROR_INVALID, "the percentages of sends add up to more than 100");
}

typedef enum { THROW_SEND, THROW_QUERY, THROW_DELAY } throw_purpose;

/* From 0 to one less than `sides`. */
static int64_t throw_dice(const faults *plan, throw_purpose purpose, const char *subject,
                          uint64_t nth, int64_t sides)
{
    const uint64_t parts[] = { plan->seed, purpose, nth };
    uint64_t dice =
        XXH3_64bits_withSeed(subject, strlen(subject), XXH3_64bits(parts, sizeof parts));
    return (int64_t)(dice % (uint64_t)sides);
}

static const script *ruling_script(const faults *plan, const script *own)
{
    return plan->outage.text[0] != '\0' ? &plan->outage : own;
}

injected_fault faults_for_send(const faults *plan, const script *own, const char *subject,
                               uint64_t nth)
{
    const script *ruling = ruling_script(plan, own);
    if (ruling->text[0] != '\0')
        return script_step(ruling, nth);
    int64_t dice = throw_dice(plan, THROW_SEND, subject, nth, WHOLE_SHARE);
    for (size_t i = 0; i < NAMED_FAULTS; i++) {
        dice -= plan->shares[i];
        if (dice < 0)
            return named_faults[i];
    }
    return named_faults[0];
}

injected_fault faults_for_query(const faults *plan, const script *own, const char *subject,
                                uint64_t nth)
{
    const script *ruling = ruling_script(plan, own);
    if (ruling->text[0] != '\0')
        return script_step(ruling, nth);
    bool fails = throw_dice(plan, THROW_QUERY, subject, nth, WHOLE_SHARE) < plan->query_error_share;
    return named_faults[fails ? number_of(SPAN_LITERAL("error_before")) : 0];
}

duration faults_delay(const faults *plan, const char *subject, uint64_t nth)
{
    return (duration){ plan->latency.ms +
                       throw_dice(plan, THROW_DELAY, subject, nth, plan->jitter.ms + 1) };
}

void faults_spoil(const faults *plan, const injected_fault *met, sandbox_reply *reply)
{
    reply->manner = met->manner;
    if (met->wording != SAY_PAGE)
        return;
    reply->status = met->status;
    reply->content_type = "text/html";
    buffer_cut(&reply->body, 0);
    buffer_printf(&reply->body, "<html><body><h1>%u</h1></body></html>\n", met->status);
    if (met->status == 429)
        reply->retry_after = plan->retry_after;
}
