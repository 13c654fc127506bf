#include "cli/calls.h"
#include "cli/display/output.h"
#include "cli/display/table.h"
#include "cli/reply.h"
#include "master/ops/operations.h"

typedef struct {
    bool as_json;
    size_t count;
    table grid;
} stray_listing;

static bool print_strays(void *visitor, const json_t *page)
{
    stray_listing *shown = visitor;
    const json_t *strays = json_object_get(page, "callbacks");
    if (shown->as_json)
        return output_json_each(strays);
    for (size_t i = 0; i < json_array_size(strays); i++) {
        const json_t *stray = json_array_get(strays, i);
        short_text received = member_time(stray, "at");
        if (shown->count++ == 0)
            table_add_headings(&shown->grid, "NUMBER\tRECEIVED (UTC)\tBODY");
        table_printf(&shown->grid, "%lld", (long long)member_integer(stray, "number"));
        table_add_text(&shown->grid, received.text);
        table_add_text(&shown->grid,
                       received.text[0] != '\0' ? member_text(stray, "body") : "(damaged)");
    }
    buffer out = { 0 };
    table_flush(&shown->grid, &out);
    return output_take(&out);
}

static bool list_strays(invocation *given, fault *problem)
{
    stray_listing shown = { .as_json = given->json, .grid = { .layout = "rll" } };
    json_t *query = must_have(json_object());
    bool done = call_each_page(given, &op_stray_callbacks, given->arguments[0], query, print_strays,
                               &shown, problem);
    json_decref(query);
    if (done && shown.count == 0 && !given->json)
        output_note("There are no unmatched callbacks from %s.", given->arguments[0]);
    return done;
}

const command command_callbacks = {
    .name = "callbacks",
    .arguments = "GATEWAY",
    .least_arguments = 1,
    .most_arguments = 1,
    .summary = "list a gateway's callbacks that matched no job",
    .description = "Prints the callbacks that a gateway signed properly but that name no job in "
                   "this ledger, such as those for payments that another system made.",
    .examples = "bursar callbacks main\n",
    .run = list_strays,
};
