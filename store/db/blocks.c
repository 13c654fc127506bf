#include "store/db/blocks.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { MOST_CELLS = 192, PLACES = 512, WORD_BITS = 64, CELL_WORDS = CELL_BYTES / 8 };

typedef struct {
    alignas(16) uint64_t words[CELL_WORDS];
    table_key key;
    bool changed;
} cell;

struct cell_cache {
    cell cells[MOST_CELLS];
    size_t count;
    uint8_t places[PLACES]; /* by the key's hash: a cell's index plus one */
};

cell_cache *cells_new(void)
{
    return must_have(calloc(1, sizeof(cell_cache)));
}

static void write_cell(transaction *open, const cell *held)
{
    size_t words = CELL_WORDS;
    while (words > 0 && held->words[words - 1] == 0)
        words--;
    if (words == 0) {
        table_delete(open, TABLE_CELLS, &held->key);
        return;
    }
    buffer record = { 0 };
    buffer_add(&record, held->words, words * sizeof held->words[0]);
    record_seal(key_span(&held->key), &record, 0);
    table_put(open, TABLE_CELLS, &held->key, buffer_span(&record));
    buffer_free(&record);
}

static void load_cell(transaction *open, cell *held)
{
    span record;
    if (!table_get(open, TABLE_CELLS, &held->key, &record))
        return;
    if (record.length <= CELL_BYTES + sizeof(uint32_t) &&
        record_unseal(key_span(&held->key), &record))
        memcpy(held->words, record.bytes, record.length);
    else
        transaction_damaged(open, "an index or a counter");
}

void cells_flush(transaction *open)
{
    cell_cache *cache = open->book->cells;
    for (cell *held = cache->cells; held < cache->cells + cache->count; held++) {
        if (held->changed)
            write_cell(open, held);
        held->changed = false;
    }
}

void cells_forget(cell_cache *cache)
{
    cache->count = 0;
    memset(cache->places, 0, sizeof cache->places);
}

static cell *find_cell(transaction *open, const table_key *key)
{
    cell_cache *cache = open->book->cells;
    if (cache->count == MOST_CELLS) {
        cells_flush(open);
        cells_forget(cache);
    }
    size_t place = XXH3_64bits(key->bytes, key->length) % PLACES;
    for (; cache->places[place] != 0; place = (place + 1) % PLACES) {
        cell *held = &cache->cells[cache->places[place] - 1];
        if (span_equals(key_span(&held->key), key_span(key)))
            return held;
    }
    cell *held = &cache->cells[cache->count++];
    cache->places[place] = (uint8_t)cache->count;
    *held = (cell){ .key.length = key->length };
    memcpy(held->key.bytes, key->bytes, key->length);
    load_cell(open, held);
    return held;
}

const void *cell_read(transaction *open, const table_key *key)
{
    return find_cell(open, key)->words;
}

void *cell_change(transaction *open, const table_key *key)
{
    cell *held = find_cell(open, key);
    held->changed = true;
    return held->words;
}

bool cells_seek(transaction *open, table_key *key, size_t prefix)
{
    cells_flush(open);
    return table_seek(open, TABLE_CELLS, key, prefix, NULL);
}

static void set_key(table_key *key, set_name name, uint64_t number)
{
    bool is_primary = name.kind == SET_STATED || name.kind == SET_STATED_ELSEWHEN;
    key_start(key, is_primary ? TAG_STATED : TAG_SET);
    key_add_byte(key, name.kind);
    key_add_text(key, name.text);
    key_add_number(key, number / SET_CELL_NUMBERS);
}

bool set_mark(transaction *open, set_name name, uint64_t number, bool member)
{
    table_key key;
    set_key(&key, name, number);
    uint64_t *word = (uint64_t *)cell_change(open, &key) + number % SET_CELL_NUMBERS / WORD_BITS;
    uint64_t before = *word;
    uint64_t bit = UINT64_C(1) << number % WORD_BITS;
    *word = member ? before | bit : before & ~bit;
    return *word != before;
}

static uint64_t bits_from(const uint64_t *words, uint64_t from)
{
    return words[from % SET_CELL_NUMBERS / WORD_BITS] >> from % WORD_BITS;
}

uint64_t set_bits(transaction *open, set_name name, uint64_t from)
{
    table_key key;
    set_key(&key, name, from);
    return bits_from(cell_read(open, &key), from);
}

set_words set_read(transaction *open, set_name name, uint64_t number)
{
    table_key key;
    set_key(&key, name, number);
    return *(const set_words *)cell_read(open, &key);
}

void set_words_add(set_words *words, set_words others)
{
    for (size_t i = 0; i < CELL_WORDS; i++)
        words->of[i] |= others.of[i];
}

void set_words_keep(set_words *words, set_words others)
{
    for (size_t i = 0; i < CELL_WORDS; i++)
        words->of[i] &= others.of[i];
}

void set_words_remove(set_words *words, set_words others)
{
    for (size_t i = 0; i < CELL_WORDS; i++)
        words->of[i] &= ~others.of[i];
}

uint64_t set_words_next(const set_words *words, uint64_t from)
{
    do {
        uint64_t rest = bits_from(words->of, from);
        if (rest != 0)
            return from + (uint64_t)__builtin_ctzll(rest);
        from += WORD_BITS - from % WORD_BITS;
    } while (from % SET_CELL_NUMBERS != 0);
    return 0;
}

static uint64_t next_in_cell(transaction *open, set_name name, uint64_t from)
{
    set_words words = set_read(open, name, from);
    return set_words_next(&words, from);
}

uint64_t set_next(transaction *open, set_name name, uint64_t from)
{
    uint64_t found = next_in_cell(open, name, from);
    table_key key;
    set_key(&key, name, from + SET_CELL_NUMBERS);
    if (found == 0 && cells_seek(open, &key, key.length - sizeof from))
        found = next_in_cell(open, name, key_number_from_end(&key, 0) * SET_CELL_NUMBERS);
    return found;
}

uint64_t set_next_absent(transaction *open, set_name name, uint64_t from)
{
    for (;; from += WORD_BITS - from % WORD_BITS) {
        uint64_t absent = ~set_bits(open, name, from) & UINT64_MAX >> from % WORD_BITS;
        if (absent != 0)
            return from + (uint64_t)__builtin_ctzll(absent);
    }
}

bool set_has(transaction *open, set_name name, uint64_t number)
{
    return (set_bits(open, name, number) & 1) != 0;
}
