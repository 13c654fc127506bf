/* Which settings differ between two readings of the file. */
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "conf/sections.h"
#include "conf/text_file.h"

enum { MOST_CHANGES_BYTES = 16 * 1024 };

/* For the settings that find no place of their own. */
static const char other_settings[] = "other settings";

static uint32_t place_of(const setting_digests *digests, const char *name)
{
    uint32_t place = 0;
    while (place < digests->count && strcmp(digests->items[place].name, name) != 0)
        place++;
    return place;
}

static void add_value(setting_digests *digests, const char *name, span value)
{
    uint32_t place = place_of(digests, name);
    if (place == digests->count &&
        (place + 1 >= COUNT_OF(digests->items) || strlen(name) >= sizeof digests->items->name)) {
        name = other_settings;
        place = place_of(digests, name);
    }
    if (place == digests->count) {
        TEXT_COPY(digests->items[place].name, span_of(name));
        digests->count++;
    }
    uint64_t *digest = &digests->items[place].digest;
    *digest = XXH3_64bits_withSeed(value.bytes, value.length, *digest);
}

static bool names_a_file(const char *name)
{
    static const char *const others[] = { "tls_cert", "tls_key", "client_cert", "client_key",
                                          NULL };
    const char *ending = strrchr(name, '_');
    return (ending != NULL && strcmp(ending, "_file") == 0) || name_in_list(others, name) != NULL;
}

/* A token or a certificate is mostly replaced in its file, under the same path. */
static void add_file(setting_digests *digests, const char *name, const section *part,
                     const char *path)
{
    char absolute[PATH_MAX];
    struct stat about;
    if (!section_resolve(part, path, absolute) || stat(absolute, &about) != 0 ||
        !S_ISREG(about.st_mode))
        return;
    buffer contents = { 0 };
    if (text_file_read(absolute, &contents, &(error){ 0 }))
        add_value(digests, name, buffer_span(&contents));
    else
        add_value(digests, name, (span){ (const char *)&about.st_mtim, sizeof about.st_mtim });
    buffer_free(&contents);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the forms, of which one may stand in another */
static void add_section(setting_digests *digests, const section *part, buffer *name)
{
    size_t start = name->length;
    /* An empty section has a meaning too. */
    if (start > 0 && section_setting(part, 0) == NULL)
        add_value(digests, name->bytes, SPAN_LITERAL(""));
    const char *dot = start > 0 ? "." : "";
    const char *setting = NULL;
    const char *last = NULL;
    for (uint32_t i = 0, item = 0; (setting = section_setting(part, i)) != NULL; i++) {
        item = setting == last ? item + 1 : 0;
        last = setting;
        const char *text = section_item(part, setting, item);
        buffer_printf(name, "%s%s", dot, setting);
        add_value(digests, name->bytes, span_of(text));
        if (names_a_file(setting))
            add_file(digests, name->bytes, part, text);
        buffer_cut(name, start);
    }
    const section *inner = NULL;
    for (uint32_t i = 0; (inner = section_within(part, i)) != NULL; i++) {
        buffer_printf(name, "%s%s", dot, inner->form->name);
        if (inner->title != NULL)
            buffer_printf(name, ".%s", inner->title);
        add_section(digests, inner, name);
        buffer_cut(name, start);
    }
}

void setting_digests_read(const section *top, setting_digests *digests)
{
    buffer name = { 0 };
    add_section(digests, top, &name);
    buffer_free(&name);
}

/* Returns 1 if there is no room for it. */
static uint32_t add_name(buffer *names, const char *name)
{
    if (names->length > MOST_CHANGES_BYTES)
        return 1;
    buffer_printf(names, "%s%s", names->length > 0 ? ", " : "", name);
    return 0;
}

void settings_name_changes(const settings *before, const settings *after, buffer *names)
{
    const setting_digests *old = &before->digests;
    const setting_digests *fresh = &after->digests;
    uint32_t left_out = 0;
    for (uint32_t i = 0; i < fresh->count; i++) {
        uint32_t place = place_of(old, fresh->items[i].name);
        if (place == old->count || old->items[place].digest != fresh->items[i].digest)
            left_out += add_name(names, fresh->items[i].name);
    }
    for (uint32_t i = 0; i < old->count; i++)
        if (place_of(fresh, old->items[i].name) == fresh->count)
            left_out += add_name(names, old->items[i].name);
    if (left_out > 0)
        buffer_printf(names, " and %u more", left_out);
}
