#include "store/db/table_keys.h"

#include <endian.h>
#include <string.h>

static void key_add(table_key *key, const void *bytes, size_t length)
{
    INVARIANT(key->length + length <= sizeof key->bytes, "every key fits its type");
    memcpy(key->bytes + key->length, bytes, length);
    key->length += length;
}

void key_start(table_key *key, key_tag tag)
{
    key->length = 0;
    key_add_byte(key, tag);
}

void key_add_byte(table_key *key, unsigned value)
{
    key_add(key, &(uint8_t){ (uint8_t)value }, 1);
}

void key_add_number(table_key *key, uint64_t value)
{
    key_add(key, &(uint64_t){ htobe64(value) }, sizeof value);
}

void key_add_text(table_key *key, const char *text)
{
    key_add(key, text, strlen(text) + 1);
}

table_key key_tagged(key_tag tag)
{
    table_key key;
    key_start(&key, tag);
    return key;
}

table_key key_numbered(key_tag tag, uint64_t number)
{
    table_key key = key_tagged(tag);
    key_add_number(&key, number);
    return key;
}

table_key key_named(key_tag tag, const char *name)
{
    table_key key = key_tagged(tag);
    key_add_text(&key, name);
    return key;
}

table_key key_of_number(uint64_t value)
{
    table_key key;
    key.length = 0;
    key_add_number(&key, value);
    return key;
}

span key_span(const table_key *key)
{
    return (span){ key->bytes, key->length };
}

uint64_t key_number_from_end(const table_key *key, size_t back)
{
    uint64_t value = 0;
    size_t distance = (back + 1) * sizeof value;
    if (distance <= key->length)
        memcpy(&value, key->bytes + key->length - distance, sizeof value);
    return be64toh(value);
}

bool key_is_after(const table_key *key, const table_key *other)
{
    int order =
        memcmp(key->bytes, other->bytes, key->length < other->length ? key->length : other->length);
    return order != 0 ? order > 0 : key->length > other->length;
}

endpoint_name key_endpoint(const table_key *key)
{
    endpoint_name name;
    TEXT_COPY(name.text, ((span){ key->bytes + 1, strnlen(key->bytes + 1, key->length - 1) }));
    return name;
}
