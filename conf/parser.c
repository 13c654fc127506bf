#include "conf/parser.h"

#include <confuse.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMES = 128, MOST_ITEMS = 64 };

/* libconfuse gives its callbacks no pointer of ours, and its scanner is global too. */
static struct {
    parsed_text *result;
    const section_form *const *forms;
    cfg_t *top;
    const cfg_t *entered[PARSER_MOST_SECTIONS]; /* by the index of their section */
} pass;

static bool is_first_error(void)
{
    bool first = !pass.result->failed;
    pass.result->failed = true;
    return first;
}

#define STOP(...) (is_first_error() && FAIL(&pass.result->problem, ERROR_INVALID, __VA_ARGS__))

static uint32_t index_of(const cfg_t *part)
{
    uint32_t index = 0;
    while (index < pass.result->section_count && pass.entered[index] != part)
        index++;
    return index;
}

static const section_form *form_of(const cfg_t *part)
{
    const section_form *const *form = pass.forms;
    while (part != pass.top && ((*form)->name == NULL || strcmp((*form)->name, part->name) != 0))
        form++;
    return *form;
}

static bool enter_within(const cfg_t *part, const cfg_t *parent)
{
    parsed_text *result = pass.result;
    if (index_of(part) < result->section_count)
        return true;
    const section_form *form = form_of(part);
    for (uint32_t i = 0; i < result->section_count; i++)
        if (result->sections[i].form == form && !form->titled)
            return STOP("there is a section %s already", part->name);
    if (!text_is_printable(span_of(part->title)))
        return STOP("the section's name is not printable; is a closing quote missing?");
    if (result->section_count == PARSER_MOST_SECTIONS)
        return STOP("there are too many sections");
    pass.entered[result->section_count] = part;
    result->sections[result->section_count] = (section){
        .form = form,
        .title = part->title != NULL ? must_have(strdup(part->title)) : NULL,
        .statement = ++result->statements,
        .parent = index_of(parent),
    };
    result->section_count++;
    return true;
}

/* libconfuse does not announce a section, so each callback that may be its first comes here. */
static bool enter(const cfg_t *part)
{
    const char *outer = form_of(part)->within;
    if (outer == NULL)
        return enter_within(part, pass.top);
    const cfg_t *parent = cfg_getnsec(pass.top, outer, cfg_size(pass.top, outer) - 1);
    return enter_within(parent, pass.top) && enter_within(part, parent);
}

static const char *const *nth_list(const section_form *form, size_t nth)
{
    if (nth == 0)
        return form->settings;
    return form->further != NULL ? form->further[nth - 1] : NULL;
}

/* Where the form first lists `name`; NULL if it does not. */
static const char *const *list_with(const section_form *form, const char *name)
{
    const char *const *list = NULL;
    for (size_t i = 0; (list = nth_list(form, i)) != NULL && name_in_list(list, name) == NULL;)
        i++;
    return list;
}

static bool add_setting(uint32_t index, const char *name, uint32_t nth, const char *text)
{
    parsed_text *result = pass.result;
    if (parsed_text_find(result, &result->sections[index], name, nth) != NULL)
        return STOP("%s: it is set twice", name);
    if (nth == MOST_ITEMS)
        return STOP("%s: it has over %d values", name, MOST_ITEMS);
    if (text[0] == '\0')
        return STOP("%s: it is empty; if it names a ${VARIABLE}, that is not set", name);
    if (!text_is_printable(span_of(text)))
        return STOP("%s: it holds a line break, a control character or bad UTF-8%s", name,
                    strchr(text, '\n') != NULL ? "; is a closing quote missing?" : "");
    /* Pasted text has these, which libconfuse takes as part of an unquoted value. */
    static const char *const marks[] = { NO_BREAK_SPACE, "\u2018", "\u201c", "\u201d", "\u201e" };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strncmp(text, marks[i], strlen(marks[i])) == 0)
            return STOP("%s: it begins with a curly quote or a non-breaking space", name);
    const char *const *known = list_with(result->sections[index].form, name);
    /* libconfuse lets a path such as "api=0|token" reach into a section from outside it. */
    if (known == NULL)
        return STOP("%s: it belongs inside its section", name);
    parsed_setting added = { index, name_in_list(known, name), must_have(strdup(text)),
                             ++result->statements };
    ARRAY_ADD(&result->settings, added);
    return true;
}

static int on_setting(cfg_t *part, cfg_opt_t *option, const char *text, void *kept)
{
    *(const char **)kept = "";
    if (!enter(part))
        return CFG_FAIL;
    uint32_t nth = (option->flags & CFGF_LIST) != 0 ? cfg_opt_size(option) - 1 : 0;
    return add_setting(index_of(part), option->name, nth, text) ? CFG_SUCCESS : CFG_FAIL;
}

static int on_section_end(cfg_t *top, cfg_opt_t *option)
{
    (void)top;
    cfg_t *part = cfg_opt_getnsec(option, cfg_opt_size(option) - 1);
    bool good = enter(part);
    /* An empty list has no callback of its own, and would pass for one that is not set. */
    for (cfg_opt_t *list = part->opts; good && list->name != NULL; list++)
        if ((list->flags & CFGF_LIST) != 0 && (list->flags & CFGF_MODIFIED) != 0 &&
            cfg_opt_size(list) == 0)
            good = STOP("%s: the list in this section is empty", list->name);
    return good ? CFG_SUCCESS : CFG_FAIL;
}

/* libconfuse's own messages quote the text, which may be a secret. */
static const char *explain(const char *pattern)
{
    static const struct {
        const char *fragment;
        const char *words;
    } causes[] = {
        { "duplicate title", "an earlier section has this name" },
        { "missing title", "this section needs a name, as in: gateway \"main\" {" },
        { "opening brace", "a { must come next" },
        { "closing brace", "this } closes nothing" },
        { "end of file", "a value or a closing quote is missing" },
        { "unterminated", "a closing quote is missing" },
        { "escape", "write a backslash as \\\\, or use single quotes" },
        { "octal", "write a backslash as \\\\, or use single quotes" },
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (strstr(pattern, causes[i].fragment) != NULL)
            return causes[i].words;
    return "expected name = \"value\", with the value in quotes and nothing after it";
}

static bool has_begun_a_list(const cfg_t *part)
{
    for (const cfg_opt_t *option = part->opts; option->name != NULL; option++)
        if ((option->flags & CFGF_LIST) != 0 && (option->flags & CFGF_MODIFIED) != 0)
            return true;
    return false;
}

static void on_error(cfg_t *part, const char *pattern, va_list arguments)
{
    if (!enter(part) || !is_first_error())
        return;
    error *problem = &pass.result->problem;
    pass.result->ends_early = has_begun_a_list(part) && strstr(pattern, "end of file") != NULL;
    if (strcmp(pattern, "no such option '%s'") != 0) {
        error_set(problem, ERROR_INVALID, "%s", explain(pattern));
        return;
    }
    TEXT_COPY(pass.result->unknown_word, span_of(va_arg(arguments, const char *)));
    buffer known = { 0 };
    const section_form *form = form_of(part);
    for (const cfg_opt_t *option = part->opts; option->name != NULL; option++)
        if (option->type == CFGT_SEC || name_in_list(form->settings, option->name) != NULL)
            buffer_printf(&known, "%s%s", known.length > 0 ? ", " : "", option->name);
    if (form->further != NULL)
        buffer_add_text(&known, ", and those of its type");
    error_set(problem, ERROR_INVALID, "no such setting in %s%s, which takes: %s",
              part == pass.top ? "the top level" : "the section ",
              part == pass.top ? "" : part->name, buffer_text(&known));
    buffer_free(&known);
}

/* Every value is taken as text, since libconfuse would read 010 as eight. */
static size_t declare_settings(const section_form *form, cfg_opt_t *options)
{
    size_t count = 0;
    const char *const *list = NULL;
    for (size_t i = 0; (list = nth_list(form, i)) != NULL; i++) {
        for (const char *const *name = list; *name != NULL; name++) {
            INVARIANT(count + DOCUMENT_MOST_FORMS < MOST_NAMES, "a section's settings fit");
            bool is_list = form->lists != NULL && name_in_list(form->lists, *name) != NULL;
            if (list_with(form, *name) == list)
                options[count++] = (cfg_opt_t)CFG_STR_CB(
                    *name, NULL, CFGF_NODEFAULT | (is_list ? CFGF_LIST : 0), on_setting);
        }
    }
    return count;
}

static cfg_t *new_parser(const section_form *const *forms)
{
    cfg_opt_t(*options)[MOST_NAMES] = must_have(calloc(DOCUMENT_MOST_FORMS, sizeof *options));
    size_t counts[DOCUMENT_MOST_FORMS] = { declare_settings(forms[0], options[0]) };
    for (size_t i = 1; forms[i] != NULL; i++) {
        INVARIANT(i < DOCUMENT_MOST_FORMS, "the kinds of section fit");
        counts[i] = declare_settings(forms[i], options[i]);
        size_t outer = i - 1;
        while (outer > 0 && !span_is(span_of(forms[i]->within), forms[outer]->name))
            outer--;
        int flags = CFGF_MULTI | (forms[i]->titled ? CFGF_TITLE | CFGF_NO_TITLE_DUPES : 0);
        options[outer][counts[outer]] = (cfg_opt_t)CFG_SEC(forms[i]->name, options[i], flags);
        options[outer][counts[outer]++].validcb = on_section_end;
    }
    cfg_t *top = must_have(cfg_init(options[0], CFGF_NONE));
    free(options);
    cfg_set_error_function(top, on_error);
    return top;
}

void parse_text(span text, const section_form *const *forms, parsed_text *result)
{
    *result = (parsed_text){ .sections = { { .form = forms[0] } }, .section_count = 1 };
    buffer terminated = { 0 };
    buffer_add_span(&terminated, text);
    buffer_add_text(&terminated, "\n");

    cfg_t *top = new_parser(forms);
    pass.result = result;
    pass.forms = forms;
    pass.entered[0] = pass.top = top;
    if (cfg_parse_buf(top, terminated.bytes) != CFG_SUCCESS && is_first_error())
        error_set(&result->problem, ERROR_INVALID, "%s", explain(""));
    pass.result = NULL;
    cfg_free(top);
    buffer_free(&terminated);
}

void parsed_text_free(parsed_text *parsed)
{
    for (uint32_t i = 0; i < parsed->section_count; i++)
        free(parsed->sections[i].title);
    for (uint32_t i = 0; i < parsed->settings.count; i++)
        free(parsed->settings.items[i].text);
    ARRAY_FREE(&parsed->settings);
}

const parsed_setting *parsed_text_find(const parsed_text *parsed, const section *part,
                                       const char *name, uint32_t nth)
{
    for (uint32_t i = 0; i < parsed->settings.count; i++) {
        const parsed_setting *setting = &parsed->settings.items[i];
        if (&parsed->sections[setting->section] == part && strcmp(setting->name, name) == 0 &&
            nth-- == 0)
            return setting;
    }
    return NULL;
}

const char *name_in_list(const char *const *list, const char *name)
{
    while (*list != NULL && strcmp(*list, name) != 0)
        list++;
    return *list;
}
