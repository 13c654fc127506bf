/* Follows each page of docs/guide/ from the top, in an empty folder. Run it from the checkout.
 *
 * In a ```console block, "$ " begins a command. It goes on after a final \ or |, and to the end of
 * a <<'EOF'. The lines below it are all that it prints, in which a line "..." stands for any text.
 * Spacing, times, process ids, the submitter and generated ids may differ. Each command has its own
 * shell, so only files and $? carry over. One that ends in & is left running, once it has printed
 * its lines. The ports 7410 and 7411 stand for free ones. */
#include <glob.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/harness.h"

static char guide_folder[PATH_MAX];

typedef struct {
    const char *page;
    const char *folder;
    const char *sandbox_address;
    const char *api_address;
    int last_status;
} walkthrough;

/* Where the extended regular expression first matches; `rm_so` is -1 if it does not. */
static regmatch_t first_match(const char *text, const char *pattern)
{
    regex_t compiled;
    assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED), 0);
    regmatch_t match = { 0 };
    if (regexec(&compiled, text, 1, &match, 0) != 0)
        match.rm_so = -1;
    regfree(&compiled);
    return match;
}

static bool has_match(const char *text, const char *pattern)
{
    return first_match(text, pattern).rm_so >= 0;
}

static const char *replaced(const char *text, const char *pattern, const char *replacement)
{
    buffer result = { 0 };
    for (regmatch_t match; (match = first_match(text, pattern)).rm_so >= 0; text += match.rm_eo)
        buffer_printf(&result, "%.*s%s", (int)match.rm_so, text, replacement);
    buffer_add_text(&result, text);
    return keep_text(&result);
}

static const char *with_free_ports(const walkthrough *walk, const char *text)
{
    text = replaced(text, "127\\.0\\.0\\.1:7410\\b", walk->sandbox_address);
    return replaced(text, "127\\.0\\.0\\.1:7411\\b", walk->api_address);
}

/* Without what differs from run to run. */
static const char *comparable(const walkthrough *walk, const char *text)
{
    text = with_free_ports(walk, replaced(text, "/home/you/rehearsal", walk->folder));
    text = replaced(text, "[0-9]{4}-[0-9-]{5}[T ][0-9:]{8}(\\.[0-9]+)?", "TIME");
    text = replaced(text, "[0-9.,]+ m?s\\b|pid=[0-9]+|[0-9]+ workers", "NUMBER");
    text = replaced(text, "stored by [^\n]* ->", "stored by USER ->");
    text = replaced(text, "_[0-9a-f]{16,}", "_ID");
    return replaced(text, "[[:space:]]+", "");
}

static bool is_as_shown(const walkthrough *walk, const char *printed, const char *shown)
{
    const char *literal = comparable(walk, replaced(shown, "(^|\n)\\.\\.\\.\n", "\001"));
    buffer pattern = { 0 };
    for (; *literal != '\0'; literal++)
        buffer_printf(&pattern, "%s%c", strchr("\\^$.[|()*+?{", *literal) ? "\\" : "", *literal);
    return has_match(comparable(walk, printed),
                     formatted("^%s$", replaced(keep_text(&pattern), "\001", ".*")));
}

/* A built-in type with no `url` has its vendor's address, so every gateway must have one. */
static bool stays_on_loopback(const char *text)
{
    text = replaced(text, "(^|\n) *#[^\n]*", "");
    text = replaced(text, "gateway \"[a-z]+\" \\{[^{}]*\n *url *= *\"http://127\\.0\\.0\\.1:", "");
    text = replaced(text, "http://127\\.0\\.0\\.1:", "");
    text = replaced(text, "^bursar init -c bursar\\.conf\n$", "");
    return !has_match(text, "://|(^|\n) *gateway[^\n]*\\{|bursar.* (-c|--config)");
}

static void run_command(walkthrough *walk, const char *command, const char *shown)
{
    const char *configuration = access("bursar.conf", F_OK) == 0 ? read_file("bursar.conf") : "";
    if (!stays_on_loopback(command) || !stays_on_loopback(configuration))
        give_up("%s could reach beyond this machine with:\n%s", walk->page, command);
    /* A reader has no $BURSAR_CONFIG, and may have a live configuration in /etc. */
    if (*configuration == '\0' && has_match(command, "^bursar init\n"))
        give_up("%s must have `init` write its own file, with -c bursar.conf", walk->page);
    if (*configuration != '\0')
        write_file("bursar.conf", with_free_ports(walk, configuration));

    bool in_background = has_match(command, " &\n$");
    const char *line = replaced(command, " &\n$", "");
    line = replaced(line, "^bursar sandbox", "bursar sandbox --listen 127.0.0.1:7410");
    const char *script = formatted("exec 2>&1; (exit %d); %s%s", walk->last_status,
                                   in_background ? "exec " : "", with_free_ports(walk, line));
    process *child = process_start((launch){
        .words = WORDS("bash", "-c", script),
        .environment = WORDS(formatted("PATH=%s/bin:%s", walk->folder, getenv("PATH")),
                             formatted("BURSAR_CONFIG=%s/bursar.conf", walk->folder), "no_proxy=*"),
    });
    if (in_background)
        WAIT_UNTIL(has_ended(child) || is_as_shown(walk, output_of(child), shown));
    else
        walk->last_status = finish(child)->status;
    /* 3 is "done, and something needs attention", which some pages set out to cause. */
    bool worked = in_background ? !has_ended(child) : child->status == 0 || child->status == 3;
    if (!worked || !is_as_shown(walk, output_of(child), shown))
        give_up("%s shows:\n$ %s%s\nbut it printed, with status %d:\n%s", walk->page, command,
                shown, child->status, output_of(child));
}

/* Gives the text up to the end of the first match, and moves past it. */
static const char *take(const char **text, const char *pattern)
{
    regmatch_t match = first_match(*text, pattern);
    if (match.rm_so < 0)
        give_up("cannot read this part of the page: %.200s", *text);
    const char *taken = formatted("%.*s", (int)match.rm_eo, *text);
    *text += match.rm_eo;
    return taken;
}

static void run_block(walkthrough *walk, const char **text)
{
    assert_true(has_match(take(text, "```[^\n]*\n"), "```console\n$"));
    while (!has_match(*text, "^```")) {
        take(text, "^\\$ ");
        bool has_document = has_match(*text, "^[^\n]*<<'EOF'\n");
        const char *command = take(text, has_document ? "\nEOF\n" : "[^\\|]\n");
        buffer shown = { 0 };
        while (!has_match(*text, "^(\\$ |```)"))
            buffer_add_text(&shown, take(text, "\n"));
        run_command(walk, command, keep_text(&shown));
    }
    take(text, "^```\n");
}

static void follow(const char *page)
{
    walkthrough walk = { .page = page,
                         .folder = keep(must_have(realpath(".", NULL)), free),
                         .sandbox_address = formatted("127.0.0.1:%d", free_port()),
                         .api_address = formatted("127.0.0.1:%d", free_port()) };
    assert_int_equal(mkdir("bin", 0700), 0);
    assert_int_equal(symlink(bursar_path(), "bin/bursar"), 0);
    const char *text = read_file(page);
    assert_contains(text, "```console\n$ ");
    while (contains(text, "```"))
        run_block(&walk, &text);
}

static void every_page_works_as_it_shows(void)
{
    static glob_t pages;
    assert_int_equal(glob(formatted("%s/*.md", guide_folder), 0, NULL, &pages), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++) {
        follow(pages.gl_pathv[i]);
        assert_true(processes_end(false));
        scratch_end();
        scratch_begin();
    }
    globfree(&pages);
}

static void other_output_is_noticed(void)
{
    walkthrough walk = { .folder = "/a", .sandbox_address = "b", .api_address = "c" };
    assert_true(is_as_shown(&walk, "paid  in 2.5 ms\nby card\n", "paid in 4.0 ms\n...\n"));
    assert_false(is_as_shown(&walk, "19.99 EUR\n", "19.98 EUR\n"));
    assert_false(is_as_shown(&walk, "paid\nfailed\n", "paid\n"));
    assert_false(is_as_shown(&walk, "an error\n", ""));
}

static void a_gateway_with_no_loopback_url_is_noticed(void)
{
    assert_true(stays_on_loopback("gateway \"a\" {\n url = \"http://127.0.0.1:7410\"\n}"));
    assert_false(stays_on_loopback("gateway \"a\" {\n type = \"stripe\"\n}"));
    assert_false(stays_on_loopback("gateway \"a\" {\n # url = \"http://127.0.0.1:7410\"\n}"));
    assert_false(stays_on_loopback("bursar init -c /etc/bursar/bursar.conf\n"));
    assert_false(stays_on_loopback("curl https://pay.example"));
}

int main(void)
{
    if (realpath("docs/guide", guide_folder) == NULL) {
        perror("docs/guide");
        return 1;
    }
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(other_output_is_noticed),
        SYSTEM_TEST(a_gateway_with_no_loopback_url_is_noticed),
        SYSTEM_TEST(every_page_works_as_it_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
