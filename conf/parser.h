/* One pass of libconfuse over a text. Only document.c uses this. */
#pragma once

#include "base/array.h"
#include "conf/document.h"

#define NO_BREAK_SPACE "\xc2\xa0"

enum { PARSER_MOST_SECTIONS = 512 };

typedef struct {
    uint32_t section; /* an index into the sections */
    const char *name;
    char *text;
    uint32_t statement;
} parsed_setting;

typedef struct {
    section sections[PARSER_MOST_SECTIONS]; /* the first is the top of the file */
    uint32_t section_count;
    ARRAY(parsed_setting) settings;
    uint32_t statements; /* settings and sections that were taken */

    bool failed;           /* at the next statement */
    bool ends_early;       /* which is why, in a section that has lists */
    error problem;         /* has no place yet, and none of the text's values */
    char unknown_word[33]; /* what stood in place of a setting's name, if that was the error */
} parsed_text;

/* Free the result even if it failed. */
void parse_text(span text, const section_form *const *forms, parsed_text *result);
void parsed_text_free(parsed_text *parsed);

/* NULL if the section, which is one of `parsed`'s, has no `nth` value of `name`. */
const parsed_setting *parsed_text_find(const parsed_text *parsed, const section *part,
                                       const char *name, uint32_t nth);
