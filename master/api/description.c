#include "master/api/description.h"

#include "base/embed.h"

EMBED_TEXT(openapi_document, "master/api/openapi.json");

static bool describe(op_call *call, const settings *config, error *problem)
{
    (void)config;
    (void)problem;
    call->status = 200;
    buffer_add_text(&call->reply, openapi_document);
    return true;
}

const operation op_description = {
    .method = "GET",
    .path = "/v1/openapi.json",
    .prepare = describe,
};
