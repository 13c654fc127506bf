/* Accounts for the headings of a job file that are no fields. One that nothing accounts for stops
 * the file, since any column may say that a row is not to be charged, or not yet. */
#pragma once

#include "intake/job_file.h"
#include "tabular/sheet.h"

typedef enum {
    HEADING_DATA,
    HEADING_PASSED_OVER, /* the user has said so */
    HEADING_UNKNOWN,
    HEADING_REFUSED, /* as the error says */
} heading_use;

/* For HEADING_DATA, sets the empty `name` to that of its member. */
heading_use heading_account(const file_options *options, span heading, bool in_report, buffer *name,
                            error *problem);

/* Sets the error for the unknown headings, and gives the findings advice with the flags to add. */
void headings_refuse(const file_reading *reading, const cell_row *header, const cell_row *unknown,
                     error *problem);

/* Whether `adopt` takes the member, and so must never be lost on a job that is sent. */
bool is_adoption_member(const char *name);
/* Sets the error for a file that has such a member and is not being adopted. Returns false. */
bool refuse_adoption(const char *name, error *problem);

/* Notes which gateways are sent that member of `data`, to be shown to the user. */
void headings_note_member(const file_reading *reading, const char *name);

/* The gateway of a job, which may be left empty; NULL if there is none or it is not yet known. */
const gateway_settings *gateway_of_job(const settings *config, const endpoint_name *name);
