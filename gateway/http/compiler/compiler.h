/* Compiling the table of `type = "http"`. */
#pragma once

#include "conf/profile.h"
#include "gateway/http/settings.h"

extern const section_form operation_form;

typedef uint64_t fill_set;
#define FILL_BIT(fill) (UINT64_C(1) << (fill))
/* From one to another, both included. */
#define FILL_RANGE(first, last) (FILL_BIT((last) + 1) - FILL_BIT(first))

typedef enum { AS_PATH, AS_HEADER, AS_FORM_FIELD, AS_JSON, AS_XML, AS_MESSAGE } template_kind;

/* placeholders.c. These errors, and those of rules.c, have no place in the file yet. */
bool http_add_text(http_settings *table, span text, http_text *place, error *problem);
bool http_table_is_full(error *problem);
/* Those that the text names. */
fill_set template_fills(const char *text);
/* Adds the text's pieces to `run`, which is empty or ends the table. */
bool template_compile(http_settings *table, const char *text, template_kind kind, fill_set allowed,
                      http_run *run, error *problem);
/* A JSON Pointer, as a condition on its own. */
bool http_add_pointer(http_settings *table, span pointer, http_run *run, error *problem);

/* rules.c: adds a line of `answers` to `run`, unless it could make a guess of an outcome. */
bool rule_compile(http_settings *table, const char *text, call_kind call, bool closes,
                  http_run *run, error *problem);

/* forms.c: the gateway's settings for keys, and for currencies. */
bool key_form_read(const section *part, key_form *form, error *problem);
bool currencies_read(const section *part, gateway_settings *gateway, error *problem);

/* defaults.c */
typedef struct {
    const char *name;
    call_kind call;
    job_kind kind;
    const char *method; /* each of these is NULL if there is none */
    const char *path;
    const char *header;
    const char *json;
    const char *const *answers;
    uint32_t step; /* of a step: how many come before it */
} operation_defaults;

typedef struct {
    const char *name;
    const char *pointer; /* or NULL */
} field_defaults;

extern const operation_defaults http_defaults[HTTP_OPERATIONS];
extern const field_defaults http_fields[ANSWER_FIELDS];

/* One operation, while it is read. */
typedef struct {
    gateway_settings *gateway;
    const operation_defaults *usual;
    const section *own;   /* NULL if it has no section */
    const section *all;   /* the same for the section "all" */
    const section *place; /* its own, or else the gateway's: where its errors are */
    const char *authorization;
    http_operation *made;
    fill_set fills; /* that its request has */
} operation_reading;

/* requests.c */
bool says_none(const char *text);
/* From its own section; NULL if that does not set it. */
const char *operation_text(const operation_reading *at, const char *name);
bool request_read(operation_reading *at, error *problem);
/* Whether both have the same method and path; and whether they have the same body. */
bool requests_share_target(const operation_reading *one, const operation_reading *other);
bool requests_share_body(const operation_reading *one, const operation_reading *other);

/* checks.c. Each is for an operation that has been read; `all` has every one before it. */
bool check_send(const operation_reading *at, error *problem);
bool check_steps(const operation_reading *all, const operation_reading *send, error *problem);
/* Sets the policy's queried_by_id and queried_by_step. It comes before check_follow_up. */
void note_what_a_query_goes_by(operation_reading *at);
bool check_follow_up(const operation_reading *at, const operation_reading *send, error *problem);

/* operations.c */
const section *operation_section(const section *gateway, const char *title);
/* Reads the gateway's `operation` sections over the defaults. `authorization` is a header for all
 * of them, or empty. */
bool operations_read(const section *part, const char *authorization, gateway_settings *gateway,
                     error *problem);
