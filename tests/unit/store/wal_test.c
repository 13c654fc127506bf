/* The write-ahead log: which of its records a ledger takes after a death. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/ledger_fixture.h"

#define LOG_FILE "ledger/ledger.mdb-wal"

enum { RECORD_BYTES = 4096 };

static void log_charges(ledger_fixture *at, const char *ids, const char *members)
{
    ledger_defer_commit(at->open);
    fixture_charge(at, ids, members);
    fixture_commit(at);
}

/* Closing commits nothing that was deferred. */
static void die(ledger_fixture *at)
{
    ledger_defer_commit(at->open);
    fixture_leave(at);
    ledger_close(at->book);
    at->book = NULL;
}

static ledger_fixture *begin(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "first", "");
    fixture_commit(at);
    return at;
}

static const char *jobs_after_restart(ledger_fixture *at)
{
    fixture_commit(at);
    const char *ids = fixture_list(at, (job_filter){ 0 });
    fixture_leave(at);
    verification found = { 0 };
    assert_true(verify_ledger(at->book, &found, &at->problem) && verification_is_clean(&found));
    return ids;
}

static void spoil_byte(off_t offset)
{
    char byte = 0;
    int file = open(LOG_FILE, O_RDWR | O_CLOEXEC);
    assert_int_equal(pread(file, &byte, 1, offset), 1);
    assert_int_equal(pwrite(file, &(char){ (char)~byte }, 1, offset), 1);
    close(file);
}

static void forget_witness(void)
{
    assert_return_code(truncate("ledger/witness", 0), errno);
}

static void a_torn_record_ends_the_log(void)
{
    ledger_fixture *at = begin();
    log_charges(at, "a", "");
    log_charges(at, "b", "");
    log_charges(at, "c", "");
    die(at);
    spoil_byte(2 * RECORD_BYTES + 100);
    forget_witness();
    assert_string_equal(jobs_after_restart(at), "first a b");
    struct stat file;
    assert_return_code(stat(LOG_FILE, &file), errno);
    assert_int_equal(file.st_mode & 077, 0);
}

static void a_log_that_has_lost_what_was_acknowledged_is_refused(void)
{
    ledger_fixture *at = begin();
    log_charges(at, "a", "");
    log_charges(at, "b", "");
    die(at);
    spoil_byte(RECORD_BYTES + 100);
    assert_null(ledger_open("ledger", &at->rules, &at->problem));
    assert_contains(at->problem.text, "lost its latest commits");
    assert_return_code(unlink(LOG_FILE), errno);
    assert_null(ledger_open("ledger", &at->rules, &at->problem));
    assert_contains(at->problem.text, "lost its latest commits");
}

static void a_missing_log_is_put_back_or_recovered_from(void)
{
    ledger_fixture *at = begin();
    log_charges(at, "a", "");
    die(at);
    assert_return_code(rename(LOG_FILE, "aside"), errno);
    assert_null(ledger_open("ledger", &at->rules, &at->problem));
    assert_return_code(rename("aside", LOG_FILE), errno);
    assert_string_equal(jobs_after_restart(at), "first a");

    fixture_commit(at);
    log_charges(at, "b", "");
    die(at);
    assert_return_code(unlink(LOG_FILE), errno);
    assert_null(ledger_open("ledger", &at->rules, &at->problem));
    assert_true(ledger_restore("ledger", &(restoration){ .is_in_place = true, .rules = &at->rules },
                               &at->problem));
    assert_string_equal(jobs_after_restart(at), "first a");
}

static void records_of_an_earlier_commit_are_void(void)
{
    ledger_fixture *at = begin();
    log_charges(at, "a", "");
    log_charges(at, "b", "");
    assert_string_equal(fixture_lease(at, 3), "first a b");
    fixture_commit(at);
    log_charges(at, "c", "");
    die(at);
    assert_string_equal(jobs_after_restart(at), "first a b c");
    fixture_commit(at);
    assert_job_state(at, "b", "processing");
}

static void records_fit_no_other_commit_of_the_same_number(void)
{
    ledger_fixture *at = begin();
    span earlier = read_bytes("ledger/ledger.mdb");
    fixture_charge(at, "lost", "");
    fixture_commit(at);
    log_charges(at, "lost-too", "");
    die(at);
    write_bytes("ledger/ledger.mdb", earlier);
    forget_witness();
    fixture_wait(at, SECONDS(1));
    fixture_charge(at, "other", "");
    fixture_commit(at);
    assert_string_equal(jobs_after_restart(at), "first other");
}

static void what_the_log_has_no_room_for_is_committed(void)
{
    enum { JOBS = 150 };
    ledger_fixture *at = begin();
    for (int i = 0; i < JOBS; i++)
        log_charges(at, formatted("job-%d", i), formatted("'data': {'pad': '%020000d'}", i));
    die(at);
    assert_in_range(read_bytes(LOG_FILE).length, 1 << 20, 2 << 20);
    (void)jobs_after_restart(at);
    fixture_commit(at);
    assert_int_equal(ledger_measure(at->open).jobs, 1 + JOBS);
}

/* The original may have paid since its last write, however much later the copy's log is replayed.
 */
static void replaying_a_copy_does_not_shorten_its_recovery(void)
{
    ledger_fixture *at = begin();
    log_charges(at, "a", "");
    wall_time copied_at = at->clock.wall;
    die(at);
    assert_return_code(rename("ledger/ledger.mdb", "original"), errno);
    write_bytes("ledger/ledger.mdb", read_bytes("original"));
    restoration order = { .is_in_place = true, .rules = &at->rules };
    assert_true(ledger_restore("ledger", &order, &at->problem));
    assert_int_equal(order.forgotten_since.unix_ms, copied_at.unix_ms);
    assert_string_equal(jobs_after_restart(at), "first a");
}

/* With the number of the last request raised, no other can be appended. */
static void spoil_last_request(uint8_t number)
{
    const char node[] = { 8, 0, 0, 0, 0, 0, 0, 0, 0, (char)number };
    span bytes = read_bytes("ledger/ledger.mdb");
    char *place = NULL;
    for (size_t at = 0;
         (place = memmem(bytes.bytes + at, bytes.length - at, node, sizeof node)) != NULL;) {
        place[sizeof node - 1] = 100;
        at = (size_t)(place - bytes.bytes) + 1;
    }
    write_bytes("ledger/ledger.mdb", bytes);
}

static void a_backup_says_what_it_could_not_replay(void)
{
    ledger_fixture *at = begin();
    int64_t stored_ms = at->clock.wall.unix_ms;
    log_charges(at, "a", "");
    die(at);
    spoil_last_request(1);
    verification found = { 0 };
    assert_true(backup_salvage("ledger", &at->rules, "backup", &found, &at->problem));
    assert_contains(found.damage.sentences[0], "may be missing");
    assert_int_equal(found.jobs, 1);
    assert_int_equal(found.taken_at.unix_ms, stored_ms);
}

static bool refuse_lease(void *worker, fence number, lease_slot *place)
{
    (void)worker, (void)number, (void)place;
    return false;
}

/* The fence that it offers is counted in a head that is never stored. */
static void a_commit_of_the_log_alone_leaves_the_witness_behind_the_ledger(void)
{
    ledger_fixture *at = begin();
    log_charges(at, "a", "");
    die(at);
    fixture_commit(at);
    lease_request request = { .endpoint = { "main" }, .most = 1, .place = refuse_lease };
    assert_int_equal(leases_take_jobs(at->open, &request), 0);
    fixture_reopen(at);
    assert_string_equal(jobs_after_restart(at), "first a");
}

static void a_log_that_was_deleted_while_open_is_made_anew(void)
{
    ledger_fixture *at = begin();
    assert_return_code(unlink(LOG_FILE), errno);
    fixture_commit(at);
    log_charges(at, "a", "");
    die(at);
    assert_string_equal(jobs_after_restart(at), "first a");
}

/* As a worker finds it, when the supervisor has opened the ledger anew since the deletion. */
static void a_log_that_took_the_place_of_a_deleted_one_is_replayed(void)
{
    ledger_fixture *at = begin();
    log_charges(at, "a", "");
    die(at);
    assert_return_code(rename(LOG_FILE, "later"), errno);
    forget_witness();
    ledger *early = ledger_open("ledger", &at->rules, &at->problem);
    assert_non_null(early);
    assert_return_code(rename("later", LOG_FILE), errno);
    assert_true(ledger_end(ledger_begin(early, LEDGER_WRITE, &at->problem), &at->problem));
    ledger_close(early);
    assert_string_equal(jobs_after_restart(at), "first a");
}

/* Root would otherwise give its target to the service's user. */
static void a_symbolic_link_in_the_place_of_the_log_is_refused(void)
{
    ledger_fixture *at = begin();
    die(at);
    assert_return_code(rename(LOG_FILE, "elsewhere"), errno);
    assert_return_code(symlink("../elsewhere", LOG_FILE), errno);
    assert_null(ledger_open("ledger", &at->rules, &at->problem));
    assert_contains(at->problem.text, "cannot open " LOG_FILE);
}

/* As on a volume that the service writes to by its group. */
static void a_log_that_root_makes_in_its_own_folder_belongs_to_the_ledgers_owner(void)
{
    enum { SERVICE_USER = 4711 };
    if (geteuid() != 0)
        skip();
    ledger_fixture *at = begin();
    die(at);
    assert_return_code(unlink(LOG_FILE), errno);
    assert_return_code(chown("ledger/ledger.mdb", SERVICE_USER, SERVICE_USER), errno);
    fixture_commit(at);
    struct stat file;
    assert_return_code(stat(LOG_FILE, &file), errno);
    assert_int_equal(file.st_uid, SERVICE_USER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_torn_record_ends_the_log),
        SYSTEM_TEST(a_log_that_has_lost_what_was_acknowledged_is_refused),
        SYSTEM_TEST(a_missing_log_is_put_back_or_recovered_from),
        SYSTEM_TEST(records_of_an_earlier_commit_are_void),
        SYSTEM_TEST(records_fit_no_other_commit_of_the_same_number),
        SYSTEM_TEST(what_the_log_has_no_room_for_is_committed),
        SYSTEM_TEST(replaying_a_copy_does_not_shorten_its_recovery),
        SYSTEM_TEST(a_backup_says_what_it_could_not_replay),
        SYSTEM_TEST(a_commit_of_the_log_alone_leaves_the_witness_behind_the_ledger),
        SYSTEM_TEST(a_log_that_was_deleted_while_open_is_made_anew),
        SYSTEM_TEST(a_log_that_took_the_place_of_a_deleted_one_is_replayed),
        SYSTEM_TEST(a_symbolic_link_in_the_place_of_the_log_is_refused),
        SYSTEM_TEST(a_log_that_root_makes_in_its_own_folder_belongs_to_the_ledgers_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
