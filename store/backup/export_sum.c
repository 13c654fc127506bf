#include <endian.h>
#include <string.h>
#include <xxhash.h>

#include "store/backup/copies.h"

static uint64_t sum_of_fields(const record_schema *schema, const any_struct *source)
{
    uint64_t sum = 0;
    for (const record_field *field = schema->fields; field < schema->fields + schema->count;
         field++) {
        record_value value = record_field_value(field, source);
        if ((value.number == 0 && value.text.length == 0) || holds_a_status(schema, field, source))
            continue;
        uint64_t number = htole64(value.number);
        span bytes =
            value.text.length > 0 ? value.text : (span){ (const char *)&number, sizeof number };
        sum += XXH3_64bits_withSeed(bytes.bytes, bytes.length,
                                    XXH3_64bits(field->name, strlen(field->name)));
    }
    return sum;
}

void export_sum_add(export_sum *sum, const record_kind *kind, const table_key *key, span record)
{
    any_struct decoded;
    any_struct status;
    INVARIANT(record_decode(kind->schema, key_span(key), record, &decoded),
              "only a sound record is summed");
    uint64_t checksum = sum->checksum + sum_of_fields(kind->schema, &decoded);
    checksum = XXH3_64bits_withSeed(kind->name, strlen(kind->name), checksum);
    if (kind->schema == &event_schema && status_of_event(&decoded.event, &status))
        checksum += sum_of_fields(&status_schema, &status);
    sum->checksum = XXH3_64bits_withSeed(key->bytes, key->length, checksum);
    sum->records++;
}
