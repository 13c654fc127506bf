#include "tests/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

enum { LOG_TAIL_BYTES = 6000, FINISH_MS = 120000, SIGTERM_WAIT_MS = 15000 };

/* A child is not reaped until the test ends, so its pid cannot be reused meanwhile. */
typedef struct child_record {
    process known; /* first, so that a process is also its record */
    struct child_record *earlier;
    const char *command;
    int out;
    int err;
} child_record;

static child_record *youngest;

static const child_record *record_of(const process *child)
{
    return (const child_record *)child;
}

static int new_capture(void)
{
    int file = memfd_create("capture", MFD_CLOEXEC);
    if (file < 0 || fcntl(file, F_SETFL, O_APPEND) != 0)
        give_up("cannot capture output: %s", strerror(errno));
    return file;
}

static _Noreturn void become(launch how, const child_record *record)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    int input = open(how.input != NULL ? how.input : "/dev/null", O_RDONLY | O_NOCTTY | O_CLOEXEC);
    int output = how.output == NULL
                     ? record->out
                     : open(how.output, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0600);
    for (size_t i = 0; how.environment != NULL && how.environment[i] != NULL; i++)
        putenv((char *)how.environment[i]);
    if (dup2(record->err, STDERR_FILENO) >= 0 && dup2(input, STDIN_FILENO) >= 0 &&
        dup2(output, STDOUT_FILENO) >= 0)
        execvp(how.words[0], (char *const *)how.words);
    perror(how.words[0]);
    _exit(127);
}

process *process_start(launch how)
{
    if (how.words[0] == NULL)
        give_up("there is no program to start");
    buffer command = { 0 };
    for (size_t i = 0; how.words[i] != NULL; i++)
        buffer_printf(&command, "%s%s", i > 0 ? " " : "", basename(how.words[i]));
    child_record *record = keep(must_have(calloc(1, sizeof *record)), free);
    record->command = keep_text(&command);
    record->out = new_capture();
    record->err = new_capture();

    pid_t pid = fork();
    if (pid < 0)
        give_up("cannot fork: %s", strerror(errno));
    if (pid == 0)
        become(how, record);
    setpgid(pid, pid);
    record->known.pid = pid;
    record->earlier = youngest;
    youngest = record;
    return &record->known;
}

const char *bursar_path(void)
{
    if (getenv("BURSAR") != NULL)
        return getenv("BURSAR");
    char self[PATH_MAX];
    if (realpath("/proc/self/exe", self) == NULL)
        give_up("cannot find this program: %s", strerror(errno));
    /* It is BUILD/tests/KIND/NAME. */
    const char *end = self + strlen(self);
    for (int level = 0; level < 3 && end != NULL; level++)
        end = memrchr(self, '/', (size_t)(end - self));
    if (end == NULL)
        give_up("%s is not in a build folder: set BURSAR", self);
    return formatted("%.*s/bursar", (int)(end - self), self);
}

const char *node_file(const char *name)
{
    const char *folder = getenv("NODE_FOLDER");
    if (folder == NULL)
        give_up("NODE_FOLDER must name the folder with %s and its packages", name);
    return formatted("%s/%s", folder, name);
}

const char *const *split_words(const char *line)
{
    wordexp_t split;
    if (wordexp(line, &split, WRDE_NOCMD) != 0)
        give_up("cannot split into words: %s", line);
    const char **words = keep(must_have(calloc(split.we_wordc + 1, sizeof *words)), free);
    for (size_t i = 0; i < split.we_wordc; i++) {
        bool is_ours = i == 0 && strcmp(split.we_wordv[i], "bursar") == 0;
        words[i] = is_ours ? bursar_path() : formatted("%s", split.we_wordv[i]);
    }
    wordfree(&split);
    return words;
}

process *bursar_start(const char *pattern, ...)
{
    FORMAT_ARGUMENTS(line, pattern);
    return process_start((launch){ .words = split_words(formatted("bursar %s", line)) });
}

process *bursar(const char *pattern, ...)
{
    FORMAT_ARGUMENTS(line, pattern);
    return finish(bursar_start("%s", line));
}

bool ends_within(pid_t pid, int most_ms)
{
    struct pollfd watched = { .fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };
    if (watched.fd < 0) {
        assert_int_equal(errno, ESRCH);
        return true;
    }
    bool ended = TEMP_FAILURE_RETRY(poll(&watched, 1, most_ms)) > 0;
    close(watched.fd);
    return ended;
}

bool is_gone(pid_t pid)
{
    return ends_within(pid, 0);
}

bool has_ended(const process *child)
{
    return is_gone(child->pid);
}

process *finish(process *child)
{
    siginfo_t end = { 0 };
    if (!ends_within(child->pid, FINISH_MS) ||
        waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOWAIT) != 0)
        give_up("`%s` does not end", record_of(child)->command);
    child->status = end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
    child->out = output_of(child);
    child->err = log_of(child);
    child->lines = parsed_lines(child->out);
    child->json = json_array_get(child->lines, 0);
    return child;
}

void send_signal(pid_t pid, int signal_number)
{
    /* These would mean the test's own group, or everybody. */
    assert_true(pid > 1 || pid < -1);
    if (kill(pid, signal_number) != 0 && errno != ESRCH)
        give_up("cannot signal %d: %s", (int)pid, strerror(errno));
}

process *stop(process *child, int signal_number)
{
    send_signal(child->pid, signal_number);
    return finish(child);
}

const char *output_of(const process *child)
{
    return read_file(formatted("/proc/self/fd/%d", record_of(child)->out));
}

const char *log_of(const process *child)
{
    return read_file(formatted("/proc/self/fd/%d", record_of(child)->err));
}

const char *await_first_line(const process *server)
{
    WAIT_UNTIL(contains(output_of(server), "\n") || has_ended(server));
    if (has_ended(server))
        give_up("the server did not start:\n%s", log_of(server));
    const char *line = output_of(server);
    return formatted("%.*s", (int)strcspn(line, "\n"), line);
}

process *check_exit(process *child, int status, const char *file, int line)
{
    if (finish(child)->status != status)
        give_up("%s:%d: `%s` ended with %d, not %d:\n%.2000s%.2000s", file, line,
                record_of(child)->command, child->status, status, child->out, child->err);
    return child;
}

static void print_log(const child_record *record)
{
    const char *log = log_of(&record->known);
    size_t length = strlen(log);
    if (length > 0)
        fprintf(stderr, "---- log of `%s`, pid %d\n%s", record->command, (int)record->known.pid,
                length > LOG_TAIL_BYTES ? log + length - LOG_TAIL_BYTES : log);
}

bool processes_end(bool show_logs)
{
    bool sound = true;
    for (const child_record *each = youngest; each != NULL; each = each->earlier) {
        /* In this order: a SIGCONT would hang the leak check of a process that is ending. */
        kill(-each->known.pid, SIGCONT);
        kill(each->known.pid, SIGTERM);
    }
    for (const child_record *each = youngest; each != NULL; each = each->earlier) {
        ends_within(each->known.pid, SIGTERM_WAIT_MS);
        kill(-each->known.pid, SIGKILL);
        waitpid(each->known.pid, NULL, 0);
        sound = sound && !contains(log_of(&each->known), "broken invariant");
    }
    for (; youngest != NULL; youngest = youngest->earlier) {
        if (show_logs || !sound)
            print_log(youngest);
        close(youngest->out);
        close(youngest->err);
    }
    return sound;
}
