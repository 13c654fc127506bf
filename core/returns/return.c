#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/json.h"
#include "core/returns/returns.h"

typedef enum {
    WORD_DISPUTE,
    WORD_SECOND_CHARGEBACK,
    WORD_BANK_RETURN,
    WORD_OUTSIDE_REFUND,
    WORD_FORGOTTEN_REFUND,
    WORD_INQUIRY,
    WORD_PENDING,
    WORD_CLOSED,
    WORD_OPEN,
    WORD_LOST,
    WORD_WON,
    WORD_COMPLETED,
    WORD_REVERSED,
} return_word;

const char *const return_words[RETURN_WORDS] = {
    "dispute", "second_chargeback", "bank_return", "outside_refund", "forgotten_refund",
    "inquiry", "pending",           "closed",      "open",           "lost",
    "won",     "completed",         "reversed",
};

bool job_kind_has_returns(job_kind kind)
{
    return job_kind_has_amount(kind) && !job_kinds[kind].names_charge;
}

bool return_is_shown(const return_facts *facts)
{
    return facts->nth != 0 &&
           (facts->standing == STANDING_OUTSIDE || facts->standing == STANDING_FORGOTTEN);
}

money return_taken(const return_facts *facts)
{
    bool moved = return_is_shown(facts) && facts->stage >= STAGE_TAKEN;
    return (money){ moved ? facts->amount.minor_units : 0, facts->amount.currency };
}

money return_restored(const return_facts *facts)
{
    money back = return_taken(facts);
    if (facts->stage != STAGE_RESTORED)
        back.minor_units = 0;
    else if (facts->restored_minor != 0 && facts->restored_minor < back.minor_units)
        back.minor_units = facts->restored_minor;
    return back;
}

static return_word kind_word(const return_facts *facts)
{
    static const return_word words[RETURN_KINDS] = {
        [RETURN_DISPUTE] = WORD_DISPUTE,
        [RETURN_SECOND_CHARGEBACK] = WORD_SECOND_CHARGEBACK,
        [RETURN_BY_BANK] = WORD_BANK_RETURN,
        [RETURN_REFUND] = WORD_OUTSIDE_REFUND,
    };
    return facts->standing == STANDING_FORGOTTEN ? WORD_FORGOTTEN_REFUND : words[facts->kind];
}

static return_word state_word(const return_facts *facts)
{
    static const return_word words[RETURN_STAGES][2] = {
        [STAGE_INQUIRY] = { WORD_INQUIRY, WORD_INQUIRY },
        [STAGE_PENDING] = { WORD_PENDING, WORD_PENDING },
        [STAGE_CLOSED] = { WORD_CLOSED, WORD_CLOSED },
        [STAGE_TAKEN] = { WORD_COMPLETED, WORD_OPEN },
        [STAGE_LOST] = { WORD_COMPLETED, WORD_LOST },
        [STAGE_RESTORED] = { WORD_REVERSED, WORD_WON },
    };
    bool is_contested = facts->kind == RETURN_DISPUTE || facts->kind == RETURN_SECOND_CHARGEBACK;
    return words[facts->stage][is_contested];
}

static const char *return_kind_name(const return_facts *facts)
{
    return return_words[kind_word(facts)];
}

static const char *return_state_name(const return_facts *facts)
{
    return facts->standing == STANDING_OURS ? "own_refund" : return_words[state_word(facts)];
}

return_word_set return_words_of(const return_facts *facts)
{
    return return_is_shown(facts) ? 1U << kind_word(facts) | 1U << state_word(facts) : 0;
}

bool return_word_parse(span text, return_word_set *words, error *problem)
{
    return_word_set found = 0;
    buffer all = { 0 };
    for (size_t i = 0; i < RETURN_WORDS; i++) {
        if (span_is(text, return_words[i]) || span_is(text, "any"))
            found |= 1U << i;
        buffer_printf(&all, ", %s", return_words[i]);
    }
    if (found == 0)
        error_set(problem, ERROR_INVALID, "it must be one of any%s", buffer_text(&all));
    buffer_free(&all);
    *words |= found;
    return found != 0;
}

static bool is_announced(const return_facts *facts)
{
    return facts->nth != 0 && facts->standing == STANDING_OUTSIDE;
}

static bool has_reached(const return_facts *facts, return_stage stage)
{
    return is_announced(facts) && facts->stage >= stage;
}

static bool is_still_taken(const return_facts *facts)
{
    return has_reached(facts, STAGE_TAKEN) && facts->stage != STAGE_RESTORED;
}

/* A dispute that is first heard of as won has both movements, so that a receiver's sums agree. */
bool return_has_event(const return_facts *before, const return_facts *after, return_change change)
{
    bool is_taken = has_reached(after, STAGE_TAKEN) && !has_reached(before, STAGE_TAKEN);
    bool is_reversed = (is_taken || is_still_taken(before)) && !is_still_taken(after);
    if (change != RETURN_WAS_UPDATED)
        return change == RETURN_WAS_TAKEN ? is_taken : is_reversed;
    if (is_taken || is_reversed || is_announced(before) != is_announced(after))
        return !is_taken && !is_reversed;
    return is_announced(after) && (state_word(before) != state_word(after) ||
                                   !money_equals(before->amount, after->amount) ||
                                   !money_equals(return_restored(before), return_restored(after)));
}

uint64_t return_event_digest(const return_facts *facts, return_change change)
{
    const char *name = facts->id.text[0] != '\0' ? facts->id.text : facts->key.text;
    buffer text = { 0 };
    buffer_printf(&text, "%d %d %u %s", facts->kind == RETURN_REFUND,
                  facts->kind == RETURN_SECOND_CHARGEBACK, name[0] != '\0' ? 0 : facts->nth, name);
    if (change == RETURN_WAS_UPDATED)
        buffer_printf(&text, " %s %s %s %s", return_state_name(facts),
                      money_format(facts->amount).text, facts->amount.currency.code,
                      money_format(return_restored(facts)).text);
    uint64_t digest = XXH3_64bits(text.bytes, text.length);
    buffer_free(&text);
    return digest;
}

void render_return(buffer *out, const char *name, const return_facts *facts)
{
    json_open(out, name, '{');
    json_put_integer(out, "number", facts->nth);
    json_put_word(out, "kind", return_kind_name(facts));
    json_put_word(out, "state", return_state_name(facts));
    json_put_word(out, "amount", money_format(facts->amount).text);
    json_put_integer(out, "amount_minor", facts->amount.minor_units);
    json_put_word(out, "currency", facts->amount.currency.code);
    json_put_integer(out, "restored_minor", return_restored(facts).minor_units);
    json_put_text(out, "gateway_id", facts->id.text);
    json_put_text(out, "key", facts->key.text);
    json_put_text(out, "reason", facts->reason.text);
    json_put_time(out, "taken_at", facts->taken_at);
    json_put_time(out, "restored_at", facts->restored_at);
    json_close(out, '}');
}
