#include "cli/display/totals.h"

#include "base/output.h"
#include "cli/display/table.h"
#include "client/reply.h"

void totals_add_table(buffer *out, const json_t *totals)
{
    table grid = { .layout = "llrr" };
    table_add_headings(&grid, "STATE\tKIND\tJOBS\tAMOUNT");
    for (job_state state = 0; state < JOB_STATES; state++) {
        for (size_t i = 0; i < json_array_size(totals); i++) {
            const json_t *total = json_array_get(totals, i);
            if (member_state(total) != state)
                continue;
            table_add_text(&grid, job_state_name(state));
            table_add_text(&grid, member_text(total, "kind"));
            table_add_text(&grid, group_count(member_integer(total, "count")).text);
            table_add_text(&grid, member_money(total).text);
        }
    }
    table_flush(&grid, out);
}

int64_t totals_count(const json_t *totals, job_state state)
{
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(totals); i++)
        if (member_state(json_array_get(totals, i)) == state)
            count += member_integer(json_array_get(totals, i), "count");
    return count;
}
