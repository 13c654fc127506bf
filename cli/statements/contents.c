#include "cli/statements/contents.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "cli/files/words.h"
#include "store/statements.h"

enum { CHUNK_MOST_BYTES = 1024 * 1024 };

const char result_matched[] = "matched", result_repeated[] = "repeated",
           result_reversed[] = "reversed", result_other[] = "other";

static bool close_chunk(statement *contents, row_store *store, fault *problem)
{
    uint64_t length = store->open.length;
    contents->digest = XXH3_64bits_withSeed(store->open.bytes, length, contents->digest);
    bool added =
        length == 0 ||
        (scratch_add(&store->chunks, (span){ (const char *)&length, sizeof length }, problem) &&
         scratch_add(&store->chunks, buffer_span(&store->open), problem));
    buffer_cut(&store->open, 0);
    store->open_rows = 0;
    return added;
}

static bool note_row(statement *contents, wall_time at, fault *problem)
{
    period *spanned = &contents->spanned;
    /* Times are given to the second. */
    int64_t end_ms = at.unix_ms - at.unix_ms % 1000 + 1000;
    if (at.unix_ms != 0 && (spanned->to.unix_ms == 0 || at.unix_ms < spanned->from.unix_ms))
        spanned->from = at;
    if (at.unix_ms != 0 && end_ms > spanned->to.unix_ms)
        spanned->to.unix_ms = end_ms;
    return contents->row_count++ < STATEMENT_MOST_ROWS ||
           FAIL(problem, FAULT_TOO_LARGE, "a statement may have at most %d rows",
                STATEMENT_MOST_ROWS);
}

static void add_to_total(statement *contents, const char *result, const char *type, money amount,
                         int sign)
{
    size_t at = 0;
    while (at < contents->total_count &&
           (contents->totals[at].result != result ||
            !currency_equals(contents->totals[at].currency, amount.currency) ||
            strcmp(contents->totals[at].type.text, type) != 0))
        at++;
    if (at == contents->total_count) {
        contents->totals = must_have(
            reallocarray(contents->totals, ++contents->total_count, sizeof(result_total)));
        contents->totals[at] = (result_total){ .result = result, .currency = amount.currency };
        TEXT_COPY(contents->totals[at].type.text, span_of(type));
    }
    contents->totals[at].count += sign;
    contents->totals[at].sum += (minor_total)sign * amount.minor_units;
}

static const char *type_of(const statement_row *row)
{
    return row->standing == STANDING_REVERSAL ? "reversal" : job_kind_name(row->kind);
}

void statement_count(statement *contents, const char *result, const statement_row *row)
{
    add_to_total(contents, result, type_of(row), row->amount, 1);
}

void statement_recount(statement *contents, const char *result, const statement_row *row)
{
    add_to_total(contents, result_matched, type_of(row), row->amount, -1);
    statement_count(contents, result, row);
}

bool statement_add_row(statement *contents, const statement_row *row, fault *problem)
{
    row_store *store = row->standing == STANDING_REVERSAL ? &contents->reversals : &contents->rows;
    statement_row_pack(row, &store->open);
    statement_count(contents, result_matched, row);
    contents->has_derived_key = contents->has_derived_key || key_is_derived(row->key.text);
    bool full = ++store->open_rows == STATEMENT_CHUNK_ROWS || store->open.length > CHUNK_MOST_BYTES;
    return note_row(contents, row->at, problem) && (!full || close_chunk(contents, store, problem));
}

bool statement_add_other(statement *contents, span type, money amount, wall_time at, fault *problem)
{
    buffer lower = { 0 };
    row_type name;
    buffer_add_lower(&lower, type);
    bool is_word =
        type.length > 0 && text_is_printable(type) && TEXT_COPY(name.text, buffer_span(&lower));
    buffer_free(&lower);
    if (!is_word)
        return FAIL(problem, FAULT_INVALID, "\"%.*s\" is not a type of row", CELL_ARGUMENTS(type));
    size_t same = 0;
    while (same < contents->total_count && strcmp(contents->totals[same].type.text, name.text) != 0)
        same++;
    if (same == contents->total_count && contents->other_types++ == STATEMENT_MOST_TYPES)
        return FAIL(problem, FAULT_TOO_LARGE, "a statement may have at most %d types of row",
                    STATEMENT_MOST_TYPES);
    add_to_total(contents, result_other, name.text, amount, 1);
    return note_row(contents, at, problem);
}

bool statement_finish(statement *contents, fault *problem)
{
    return close_chunk(contents, &contents->reversals, problem) &&
           close_chunk(contents, &contents->rows, problem);
}

static void free_store(row_store *store)
{
    scratch_free(&store->chunks);
    buffer_free(&store->open);
}

void statement_free(statement *contents)
{
    free_store(&contents->reversals);
    free_store(&contents->rows);
    free(contents->totals);
    *contents = (statement){ 0 };
}

static bool each_chunk_of(const scratch *chunks, chunk_visitor *visit, void *visitor,
                          fault *problem)
{
    scratch_window window = { .ahead = 0 };
    bool going = true;
    for (uint64_t at = 0, length = 0; going && at < scratch_length(chunks);
         at += sizeof length + length) {
        const char *bytes = scratch_view(chunks, &window, at, sizeof length, problem);
        if (bytes != NULL) {
            memcpy(&length, bytes, sizeof length);
            bytes = scratch_view(chunks, &window, at + sizeof length, length, problem);
        }
        going = bytes != NULL && visit(visitor, (span){ bytes, length }, problem);
    }
    buffer_free(&window.bytes);
    return going;
}

bool statement_each_chunk(const statement *contents, chunk_visitor *visit, void *visitor,
                          fault *problem)
{
    return each_chunk_of(&contents->reversals.chunks, visit, visitor, problem) &&
           each_chunk_of(&contents->rows.chunks, visit, visitor, problem);
}
