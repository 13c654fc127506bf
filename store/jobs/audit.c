#include "store/jobs/audit.h"

#include "store/db/schemas.h"
#include "store/db/tables.h"

void audit_add(transaction *open, const audit_entry *entry)
{
    audit_entry dated = *entry;
    dated.at = open->now.wall;
    table_key key = key_numbered(TAG_AUDIT, ++open->head.last_audit);
    table_write(open, TABLE_META, &key, &audit_schema, &dated);
}

uint64_t audit_last(transaction *open)
{
    return open->head.last_audit;
}

bool audit_read(transaction *open, uint64_t number, audit_entry *found)
{
    table_key key = key_numbered(TAG_AUDIT, number);
    return table_read(open, TABLE_META, &key, &audit_schema, found) == ERROR_NONE;
}
