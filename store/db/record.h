/* Records: a struct as a MessagePack array, followed by a checksum.
 *
 * A schema lists the struct's fields in their stored order. Fields may only be added at the end;
 * those that a record lacks read as zero, and zeros at the end are not written. The checksum also
 * covers the record's key, so that a record in the wrong place is noticed. */
#pragma once

#include "core/request.h"

typedef enum {
    RECORD_UNSIGNED, /* of 4 or 8 bytes, or an enum */
    RECORD_SIGNED,   /* of 4 or 8 bytes */
    RECORD_BOOL,
    RECORD_TEXT, /* a terminated array of char */
    RECORD_SPAN,
} record_type;

typedef struct {
    record_type type;
    uint16_t offset;
    uint16_t size;
    uint32_t limit;   /* an unsigned field must be below it; 0 for no limit */
    const char *name; /* exports and their checksums have it, so it never changes; NULL if the
                         record is never stored */
} record_field;

typedef struct {
    const record_field *fields;
    size_t count;
    bool borrows; /* it has spans */
} record_schema;

/* Well above the largest record that the limits on jobs and answers allow. */
enum { RECORD_MOST_BYTES = 256 * 1024 };

/* clang-format off */
#define RECORD_TYPE_OF(member) \
    _Generic((member), uint32_t: RECORD_UNSIGNED, uint64_t: RECORD_UNSIGNED, int32_t: RECORD_SIGNED, \
             int64_t: RECORD_SIGNED, bool: RECORD_BOOL, char *: RECORD_TEXT, span: RECORD_SPAN)
/* clang-format on */
#define RECORD_ENUM(owner, member, name, limit)                           \
    {                                                                     \
        RECORD_TYPE_OF(((owner *)NULL)->member), offsetof(owner, member), \
            sizeof(((owner *)NULL)->member), (limit), (name)              \
    }
#define RECORD_FIELD(owner, member, name) RECORD_ENUM(owner, member, name, 0)
#define RECORD_SCHEMA(fields)             \
    {                                     \
        (fields), COUNT_OF(fields), false \
    }
#define RECORD_SCHEMA_WITH_SPANS(fields) \
    {                                    \
        (fields), COUNT_OF(fields), true \
    }

/* Adds the record to `out`. */
void record_encode(const record_schema *schema, span key, const void *source, buffer *out);

/* Sets every field of the schema. False if the record is damaged. Spans point into `record`. */
bool record_decode(const record_schema *schema, span key, span record, void *target);
/* The same, but passes over fields that a later format has added. */
bool record_decode_known_fields(const record_schema *schema, span key, span record, void *target);

/* One field of a struct: a text, or else the bits of a number, widened with their sign. */
typedef struct {
    span text;
    uint64_t number;
} record_value;

/* The first field after `last`, or of all if that is NULL, that is not zero, and its value. */
const record_field *record_next_set_field(const record_schema *schema, const record_field *last,
                                          const void *source, record_value *value);
/* False if the field cannot hold it. A span borrows the text. */
bool record_field_set(const record_field *field, record_value value, void *target);

/* For bytes with a layout of their own: adds a checksum of `out` from `start` on, and checks and
 * strips one. */
void record_add_checksum(span key, buffer *out, size_t start);
bool record_strip_checksum(span key, span *record);

/* A run of records, each after its length. These add one, and take the first off `rest`: false if
 * it is damaged or cut short. Spans point into `rest`. */
void record_pack(const record_schema *schema, const void *source, buffer *out);
bool record_unpack(const record_schema *schema, span *rest, void *target);
/* Takes the first off without decoding it. */
bool record_take(span *rest, span *record);
/* Takes up to `most` off, as a run of their own. */
span record_take_many(span *rest, uint64_t most);

/* A job_request, as it is stored and as commands hand it to the supervisor. */
extern const record_schema request_schema;

/* A run of requests, each after its length. `request_pack` adds one. */
void request_pack(const job_request *request, buffer *out);
/* As record_unpack. */
bool request_unpack(span *rest, job_request *request);
size_t request_count(span packed);
