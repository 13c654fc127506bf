#include "master/api/description.h"

__asm__(".pushsection .rodata\n"
        ".globl openapi_document\n"
        ".hidden openapi_document\n"
        "openapi_document:\n"
        ".incbin \"master/api/openapi.json\"\n"
        ".byte 0\n"
        ".popsection");
extern const char openapi_document[];

static bool describe(op_call *call, const settings *config, fault *problem)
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
