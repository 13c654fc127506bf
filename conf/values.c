#include "conf/values.h"

#include <confuse.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "conf/text_file.h"
#include "core/money.h"

bool setting_require(const section *part, const char *name, error *problem)
{
    return section_text(part, name) != NULL ||
           REFUSE(part, name, problem, "the section %s needs it", part->form->name);
}

bool setting_text(const section *part, const char *name, char *value, size_t size, error *problem)
{
    const char *text = section_text(part, name);
    return text == NULL || text_copy(value, size, span_of(text)) ||
           REFUSE(part, name, problem, "it is over %zu bytes", size - 1);
}

bool setting_switch(const section *part, const char *name, bool *value, error *problem)
{
    const char *text = section_text(part, name);
    if (text == NULL)
        return true;
    int truth = cfg_parse_boolean(text);
    *value = truth == cfg_true;
    return truth != CFG_FAIL || REFUSE(part, name, problem, "it must be true or false");
}

bool setting_count(const section *part, const char *name, uint32_t most, uint32_t *value,
                   error *problem)
{
    const char *text = section_text(part, name);
    int64_t count = *value;
    if (text != NULL && !span_to_integer(span_of(text), 1, most, &count))
        return REFUSE(part, name, problem, "it must be a whole number from 1 to %u", most);
    *value = (uint32_t)count;
    return true;
}

bool setting_decimal(const section *part, const char *name, int decimals, int64_t *value,
                     error *problem)
{
    const char *text = section_text(part, name);
    if (text == NULL)
        return true;
    if (!decimal_parse(span_of(text), decimals, false, value, problem))
        return REFUSE(part, name, problem,
                      "it must be a number such as 100 or 0.5, with at most %d decimals", decimals);
    return *value > 0 ||
           REFUSE(part, name, problem, "it must be more than 0; for no limit, leave it out");
}

bool setting_amount_limit(const section *part, const char *name, amount_limit *value,
                          error *problem)
{
    const char *text = NULL;
    for (uint32_t i = 0; (text = section_item(part, name, i)) != NULL; i++)
        if (!amount_limit_add(value, span_of(text), problem))
            return BLAME(part, name, problem);
    return true;
}

bool setting_duration(const section *part, const char *name, duration least, duration *value,
                      error *problem)
{
    const char *text = section_text(part, name);
    if (text == NULL)
        return true;
    if (!duration_parse(span_of(text), value, problem))
        return BLAME(part, name, problem);
    return value->ms >= least.ms ||
           REFUSE(part, name, problem, "it must be at least %s", duration_format(least).text);
}

bool setting_path(const section *part, const char *name, char value[PATH_MAX], error *problem)
{
    const char *text = section_text(part, name);
    if (text != NULL && text[0] == '~')
        return REFUSE(part, name, problem, "~ is not expanded here: write ${HOME}");
    return text == NULL || section_resolve(part, text, value) ||
           REFUSE(part, name, problem, "the path is too long");
}

bool setting_file(const section *part, const char *name, char value[PATH_MAX], error *problem)
{
    struct stat about;
    if (section_text(part, name) == NULL)
        return true;
    if (!setting_path(part, name, value, problem))
        return false;
    if (stat(value, &about) != 0)
        return REFUSE(part, name, problem, "%s: %s", value, strerror(errno));
    return S_ISREG(about.st_mode) || REFUSE(part, name, problem, "%s is not a regular file", value);
}

static bool copy_secret(span text, char value[SETTINGS_SECRET_BYTES], error *problem)
{
    if (text.length == 0)
        return FAIL(problem, ERROR_INVALID, "the secret is empty");
    if (!text_is_printable(text))
        return FAIL(problem, ERROR_INVALID, "the secret must be one line of printable text");
    /* HTTP drops them from a header, so the secret would never match. */
    if (text.bytes[0] == ' ' || text.bytes[text.length - 1] == ' ')
        return FAIL(problem, ERROR_INVALID, "the secret begins or ends with a space");
    return text_copy(value, SETTINGS_SECRET_BYTES, text) ||
           FAIL(problem, ERROR_INVALID, "the secret is over %d bytes", SETTINGS_SECRET_BYTES - 1);
}

typedef struct {
    char text[64];
} setting_name;

/* Whichever of NAME and NAME_file the section has. */
static setting_name secret_source(const section *part, const char *name)
{
    setting_name source;
    snprintf(source.text, sizeof source.text, "%s_file", name);
    if (section_text(part, source.text) == NULL)
        TEXT_COPY(source.text, span_of(name));
    return source;
}

static bool is_set(const section *part, const char *name)
{
    return section_text(part, secret_source(part, name).text) != NULL;
}

static bool blame_source(const section *part, const char *name, error *problem)
{
    return BLAME(part, secret_source(part, name).text, problem);
}

bool setting_require_secret(const section *part, const char *name, error *problem)
{
    return is_set(part, name) || REFUSE(part, name, problem, "the section %s needs it, or %s_file",
                                        part->form->name, name);
}

bool setting_pem(const section *part, const char *name, buffer *value, error *problem)
{
    const char *text = section_text(part, name);
    setting_name source = secret_source(part, name);
    if (strcmp(source.text, name) == 0) {
        buffer_add_span(value, span_of(text));
        return true;
    }
    if (text != NULL)
        return REFUSE(part, source.text, problem, "%s is set too: keep one of them", name);
    char path[PATH_MAX];
    if (!setting_path(part, source.text, path, problem))
        return false;
    /* The error leaves out the path, which may be the secret itself under the wrong name. */
    if (!text_file_read(path, value, problem))
        return blame_source(part, name, problem);
    while (value->length > 0 && strchr("\r\n", value->bytes[value->length - 1]) != NULL)
        buffer_cut(value, value->length - 1);
    return true;
}

bool setting_secret(const section *part, const char *name, char value[SETTINGS_SECRET_BYTES],
                    error *problem)
{
    buffer text = { 0 };
    bool good =
        !is_set(part, name) ||
        (setting_pem(part, name, &text, problem) &&
         (copy_secret(buffer_span(&text), value, problem) || blame_source(part, name, problem)));
    buffer_free(&text);
    return good;
}

bool setting_rsa_key(const section *part, const char *name, rsa_half half, rsa_key *value,
                     error *problem)
{
    buffer text = { 0 };
    bool good = !is_set(part, name) || (setting_pem(part, name, &text, problem) &&
                                        (rsa_key_parse(buffer_span(&text), half, value, problem) ||
                                         blame_source(part, name, problem)));
    buffer_free(&text);
    return good;
}

bool setting_webhook_secret(const section *part, const char *name, webhook_secret *value,
                            error *problem)
{
    char text[SETTINGS_SECRET_BYTES] = "";
    return setting_secret(part, name, text, problem) &&
           (text[0] == '\0' || webhook_secret_parse(span_of(text), value, problem) ||
            blame_source(part, name, problem));
}
