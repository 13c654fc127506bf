#include "store/db/record.h"

#include <endian.h>
#include <msgpack.h>
#include <pthread.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static uint32_t checksum(span key, span content)
{
    XXH64_hash_t seed = XXH3_64bits(key.bytes, key.length);
    return htole32((uint32_t)XXH3_64bits_withSeed(content.bytes, content.length, seed));
}

void record_add_checksum(span key, buffer *out, size_t start)
{
    uint32_t sum = checksum(key, (span){ buffer_text(out) + start, out->length - start });
    buffer_add(out, &sum, sizeof sum);
}

bool record_strip_checksum(span key, span *record)
{
    uint32_t sum = 0;
    if (record->length < sizeof sum)
        return false;
    record->length -= sizeof sum;
    memcpy(&sum, record->bytes + record->length, sizeof sum);
    return sum == checksum(key, *record);
}

static span text_at(const record_field *field, const char *member)
{
    span text;
    if (field->type == RECORD_TEXT)
        return (span){ member, strnlen(member, field->size) };
    memcpy(&text, member, sizeof text);
    return text;
}

/* The bits of a number or a bool, widened with their sign. */
static uint64_t number_at(const record_field *field, const char *member)
{
    uint64_t wide = 0;
    uint32_t narrow = 0;
    if (field->type == RECORD_BOOL)
        return *member != 0;
    if (field->size == sizeof wide) {
        memcpy(&wide, member, sizeof wide);
        return wide;
    }
    memcpy(&narrow, member, sizeof narrow);
    return field->type == RECORD_SIGNED ? (uint64_t)(int32_t)narrow : narrow;
}

static bool is_text(const record_field *field)
{
    return field->type == RECORD_TEXT || field->type == RECORD_SPAN;
}

static record_value field_value(const record_field *field, const void *source)
{
    const char *member = (const char *)source + field->offset;
    return is_text(field) ? (record_value){ .text = text_at(field, member) }
                          : (record_value){ .number = number_at(field, member) };
}

static bool is_zero(const record_field *field, const char *source)
{
    const char *member = source + field->offset;
    if (field->type == RECORD_TEXT)
        return *member == '\0';
    return is_text(field) ? text_at(field, member).length == 0 : number_at(field, member) == 0;
}

/* Into room that has been made. */
static int add_piece(void *end, const char *bytes, size_t length)
{
    *(char **)end = mempcpy(*(char **)end, bytes, length);
    return 0;
}

static void encode_field(const record_field *field, const char *member, msgpack_packer *packer)
{
    if (is_text(field)) {
        span text = text_at(field, member);
        msgpack_pack_str(packer, text.length);
        if (text.length > 0)
            msgpack_pack_str_body(packer, text.bytes, text.length);
    } else if (field->type == RECORD_SIGNED) {
        msgpack_pack_int64(packer, (int64_t)number_at(field, member));
    } else {
        msgpack_pack_uint64(packer, number_at(field, member));
    }
}

/* Flattened, the packer's callback becomes a plain store. */
__attribute__((flatten)) void record_encode(const record_schema *schema, span key,
                                            const void *source, buffer *out)
{
    size_t start = out->length;
    size_t count = schema->count;
    while (count > 0 && is_zero(&schema->fields[count - 1], source))
        count--;
    enum { MOST_HEAD_BYTES = 9 }; /* of an array, a text or a number */
    size_t most = (count + 1) * MOST_HEAD_BYTES;
    for (const record_field *field = schema->fields; field < schema->fields + count; field++)
        most += field->type == RECORD_SPAN ? field_value(field, source).text.length : field->size;
    char *end = buffer_reserve(out, most);
    msgpack_packer packer = { .data = (void *)&end, .callback = add_piece };
    msgpack_pack_array(&packer, count);
    for (size_t i = 0; i < count; i++)
        encode_field(&schema->fields[i], (const char *)source + schema->fields[i].offset, &packer);
    out->length = (size_t)(end - out->bytes);
    record_add_checksum(key, out, start);
}

static bool number_fits(const record_field *field, uint64_t number)
{
    bool wide = field->size == sizeof number;
    if (field->type == RECORD_BOOL)
        return number <= 1;
    if (field->type == RECORD_SIGNED)
        return wide || ((int64_t)number >= INT32_MIN && (int64_t)number <= INT32_MAX);
    return field->limit != 0 ? number < field->limit : wide || number <= UINT32_MAX;
}

__attribute__((flatten)) const record_field *record_next_set_field(const record_schema *schema,
                                                                   const record_field *last,
                                                                   const void *source,
                                                                   record_value *value)
{
    const record_field *field = last != NULL ? last + 1 : schema->fields;
    for (; field < schema->fields + schema->count; field++)
        if (!is_zero(field, source)) {
            *value = field_value(field, source);
            return field;
        }
    return NULL;
}

bool record_field_set(const record_field *field, record_value value, void *target)
{
    char *member = (char *)target + field->offset;
    uint32_t narrow = (uint32_t)value.number;
    if (field->type == RECORD_TEXT)
        return text_copy(member, field->size, value.text);
    if (field->type == RECORD_SPAN)
        memcpy(member, &value.text, sizeof value.text);
    else if (!number_fits(field, value.number))
        return false;
    else if (field->type == RECORD_BOOL)
        *member = (char)narrow;
    else if (field->size == sizeof narrow)
        memcpy(member, &narrow, sizeof narrow);
    else
        memcpy(member, &value.number, sizeof value.number);
    return true;
}

static bool decode_field(const record_field *field, const msgpack_object *value, void *target)
{
    if (is_text(field))
        return value->type == MSGPACK_OBJECT_STR &&
               record_field_set(
                   field, (record_value){ .text = { value->via.str.ptr, value->via.str.size } },
                   target);
    bool negative = field->type == RECORD_SIGNED && value->via.i64 < 0;
    return value->type ==
               (negative ? MSGPACK_OBJECT_NEGATIVE_INTEGER : MSGPACK_OBJECT_POSITIVE_INTEGER) &&
           record_field_set(field, (record_value){ .number = value->via.u64 }, target);
}

__attribute__((flatten)) static bool decode_fields(const record_schema *schema,
                                                   msgpack_object_array values, char *target)
{
    for (size_t i = 0; i < values.size && i < schema->count; i++)
        if (!decode_field(&schema->fields[i], &values.ptr[i], target))
            return false;
    for (size_t i = values.size; i < schema->count; i++)
        record_field_set(&schema->fields[i], (record_value){ .number = 0 }, target);
    return true;
}

static pthread_key_t zone_owner;

static void free_zone(void *zone)
{
    msgpack_zone_free(zone);
}

static void make_zone_owner(void)
{
    INVARIANT(pthread_key_create(&zone_owner, free_zone) == 0, "a thread key is to be had");
}

/* Each thread has one for decoding, which is freed when the thread ends. */
static msgpack_zone *own_zone(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local msgpack_zone *zone;
    if (zone == NULL) {
        zone = must_have(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
        pthread_once(&once, make_zone_owner);
        pthread_setspecific(zone_owner, zone);
    }
    return zone;
}

static bool decode(const record_schema *schema, span key, span record, size_t most_fields,
                   void *target)
{
    /* msgpack allocates whatever a header declares, so it sees only what passed the checksum. */
    if (record.length > RECORD_MOST_BYTES || !record_strip_checksum(key, &record))
        return false;
    msgpack_zone *zone = own_zone();
    msgpack_object array;
    size_t used = 0;
    bool whole = msgpack_unpack(record.bytes, record.length, &used, zone, &array) ==
                     MSGPACK_UNPACK_SUCCESS &&
                 array.type == MSGPACK_OBJECT_ARRAY && array.via.array.size <= most_fields &&
                 decode_fields(schema, array.via.array, target);
    msgpack_zone_clear(zone);
    return whole;
}

bool record_decode(const record_schema *schema, span key, span record, void *target)
{
    return decode(schema, key, record, schema->count, target);
}

bool record_decode_known_fields(const record_schema *schema, span key, span record, void *target)
{
    return decode(schema, key, record, SIZE_MAX, target);
}

static const record_field request_fields[] = {
    RECORD_FIELD(job_request, id.text, "id.text"),
    RECORD_ENUM(job_request, kind, "kind", JOB_KINDS),
    RECORD_FIELD(job_request, amount.minor_units, "amount.minor_units"),
    RECORD_FIELD(job_request, amount.currency.code, "amount.currency.code"),
    RECORD_FIELD(job_request, gateway.text, "gateway.text"),
    RECORD_FIELD(job_request, data, "data"),
    RECORD_FIELD(job_request, batch.text, "batch.text"),
    RECORD_FIELD(job_request, charge.text, "charge.text"),
    RECORD_FIELD(job_request, priority, "priority"),
    RECORD_FIELD(job_request, order_key.text, "order_key.text"),
    RECORD_FIELD(job_request, run_at.unix_ms, "run_at.unix_ms"),
    RECORD_FIELD(job_request, expires_at.unix_ms, "expires_at.unix_ms"),
    RECORD_FIELD(job_request, trace.text, "trace.text"),
    RECORD_FIELD(job_request, submitter.text, "submitter.text"),
    RECORD_FIELD(job_request, part.value, "part.value"),
    RECORD_FIELD(job_request, retry_declines.text, "retry_declines.text"),
};

const record_schema request_schema = RECORD_SCHEMA_WITH_SPANS(request_fields);

void record_pack(const record_schema *schema, const void *source, buffer *out)
{
    uint32_t length = 0;
    size_t start = out->length;
    buffer_add(out, &length, sizeof length);
    record_encode(schema, (span){ 0 }, source, out);
    length = (uint32_t)(out->length - start - sizeof length);
    memcpy(out->bytes + start, &length, sizeof length);
}

bool record_take(span *rest, span *record)
{
    uint32_t length = 0;
    if (rest->length < sizeof length)
        return false;
    memcpy(&length, rest->bytes, sizeof length);
    if (length > rest->length - sizeof length)
        return false;
    *record = (span){ rest->bytes + sizeof length, length };
    *rest = (span){ record->bytes + length, rest->length - sizeof length - length };
    return true;
}

span record_take_many(span *rest, uint64_t most)
{
    span all = *rest;
    for (span record; most > 0 && record_take(rest, &record);)
        most--;
    return (span){ all.bytes, all.length - rest->length };
}

bool record_unpack(const record_schema *schema, span *rest, void *target)
{
    span record;
    return record_take(rest, &record) && record_decode(schema, (span){ 0 }, record, target);
}

void request_pack(const job_request *request, buffer *out)
{
    record_pack(&request_schema, request, out);
}

bool request_unpack(span *rest, job_request *request)
{
    return record_unpack(&request_schema, rest, request);
}

size_t request_count(span packed)
{
    size_t count = 0;
    for (span record; record_take(&packed, &record);)
        count++;
    return count;
}
