#include "conf/document.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conf/parser.h"
#include "conf/text_file.h"

struct document {
    const char *path; /* absolute */
    const section_form *const *forms;
    buffer text;
    parsed_text parsed;
};

/* The offset of the line on which a statement begins. libconfuse's own count of lines runs ahead at
 * each comment, so this finds the fewest whole lines in which the parser meets the statement. */
static size_t find_statement(const document *file, uint32_t statement)
{
    size_t low = 0;
    size_t high = file->text.length;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        parsed_text start;
        size_t line_end = middle + strcspn(file->text.bytes + middle, "\n");
        parse_text((span){ file->text.bytes, line_end }, file->forms, &start);
        /* A list of several lines is unfinished in most of them. */
        bool failed = start.failed && (!start.ends_early || file->parsed.ends_early);
        if (start.statements + failed >= statement)
            high = middle;
        else
            low = middle + 1;
        parsed_text_free(&start);
    }
    return low;
}

static void blame_offset(const document *file, size_t offset, error *problem)
{
    uint32_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += file->text.bytes[i] == '\n';
    error_prefix(problem, "%s:%u", file->path, line);
    problem->kind = ERROR_INVALID;
}

/* An unknown word may be a piece of a secret that lost its quotes. It is safe to repeat only if it
 * stands where a setting's name does, and looks like one. */
static bool is_plainly_a_name(const char *word, const char *line)
{
    size_t length = strlen(word);
    line += strspn(line, " \t");
    if (length == 0 || strncmp(line, word, length) != 0 ||
        strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-") != length)
        return false;
    const char *next = line + length + strspn(line + length, " \t");
    return *next == '=' || *next == '{' || *next == '"';
}

static bool check_syntax(document *file, error *problem)
{
    parse_text(buffer_span(&file->text), file->forms, &file->parsed);
    if (!file->parsed.failed)
        return true;
    size_t offset = find_statement(file, file->parsed.statements + 1);
    size_t offset_before = find_statement(file, file->parsed.statements);
    const char *line = file->text.bytes + offset;
    *problem = file->parsed.problem;
    /* libconfuse takes the next line's first word for a missing value, and fails only after it. */
    const char *sign = file->text.bytes + offset_before;
    sign += strcspn(sign, "=#\n");
    if (sign[0] == '=' && sign[1 + strspn(sign + 1, " \t\r")] == '\n') {
        offset = offset_before;
        error_set(problem, ERROR_INVALID, "the value after = is missing");
    } else if (memmem(line, strcspn(line, "\n"), NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) != NULL) {
        error_set(problem, ERROR_INVALID, "the line has a non-breaking space: type a plain one");
    } else if (is_plainly_a_name(file->parsed.unknown_word, line)) {
        error_prefix(problem, "%s", file->parsed.unknown_word);
    }
    blame_offset(file, offset, problem);
    return false;
}

/* libconfuse takes a bare carriage return for a space, so a comment would swallow what follows. */
static bool check_line_ends(const document *file, error *problem)
{
    for (const char *at = file->text.bytes; (at = strchr(at, '\r')) != NULL; at++) {
        if (at[1] != '\n' && at[1] != '\r' && at[1] != '\0') {
            error_set(problem, ERROR_INVALID, "a line ends in CR alone: save it with LF or CRLF");
            blame_offset(file, (size_t)(at - file->text.bytes), problem);
            return false;
        }
    }
    return true;
}

/* A file that was cut short would lose its last settings unseen. One more brace is an error only if
 * nothing is open. */
static bool check_closed(const document *file, error *problem)
{
    buffer longer = { 0 };
    buffer_printf(&longer, "%s\n}", file->text.bytes);
    parsed_text trial;
    parse_text(buffer_span(&longer), file->forms, &trial);
    bool closed = trial.failed;
    parsed_text_free(&trial);
    buffer_free(&longer);
    if (!closed) {
        error_set(problem, ERROR_INVALID, "the file ends inside a section, a quote or a comment");
        blame_offset(file, file->text.length - 1, problem);
    }
    return closed;
}

document *document_read(const char *path, const section_form *const *forms, error *problem)
{
    document *file = must_have(calloc(1, sizeof *file));
    file->path = path;
    file->forms = forms;
    bool readable = text_file_read(path, &file->text, problem);
    if (!readable)
        error_prefix(problem, "%s", path);
    if (!readable || !check_line_ends(file, problem) || !check_syntax(file, problem) ||
        !check_closed(file, problem)) {
        document_free(file);
        return NULL;
    }
    for (uint32_t i = 0; i < file->parsed.section_count; i++)
        file->parsed.sections[i].document = file;
    return file;
}

void document_free(document *file)
{
    parsed_text_free(&file->parsed);
    buffer_free(&file->text);
    free(file);
}

const section *document_section(const document *file, const section_form *form, uint32_t nth)
{
    for (uint32_t i = 0; i < file->parsed.section_count; i++)
        if (file->parsed.sections[i].form == form && nth-- == 0)
            return &file->parsed.sections[i];
    return NULL;
}

const char *section_text(const section *part, const char *name)
{
    return section_item(part, name, 0);
}

const char *section_item(const section *part, const char *name, uint32_t nth)
{
    const parsed_setting *setting = parsed_text_find(&part->document->parsed, part, name, nth);
    return setting != NULL ? setting->text : NULL;
}

const section *section_within(const section *part, uint32_t nth)
{
    const parsed_text *parsed = &part->document->parsed;
    for (uint32_t i = 1; i < parsed->section_count; i++)
        if (&parsed->sections[parsed->sections[i].parent] == part && nth-- == 0)
            return &parsed->sections[i];
    return NULL;
}

const char *section_setting(const section *part, uint32_t nth)
{
    const parsed_text *parsed = &part->document->parsed;
    for (uint32_t i = 0; i < parsed->settings.count; i++)
        if (&parsed->sections[parsed->settings.items[i].section] == part && nth-- == 0)
            return parsed->settings.items[i].name;
    return NULL;
}

bool section_resolve(const section *part, const char *path, char absolute[PATH_MAX])
{
    const char *file = part->document->path;
    int folder_length = path[0] == '/' ? 0 : (int)(strrchr(file, '/') + 1 - file);
    return snprintf(absolute, PATH_MAX, "%.*s%s", folder_length, file, path) < PATH_MAX;
}

void section_blame(const section *part, const char *name, error *problem)
{
    const document *file = part->document;
    const parsed_setting *setting = NULL;
    if (name != NULL) {
        setting = parsed_text_find(&file->parsed, part, name, 0);
        error_prefix(problem, "%s", name);
    }
    uint32_t statement = setting != NULL ? setting->statement : part->statement;
    blame_offset(file, find_statement(file, statement), problem);
}
