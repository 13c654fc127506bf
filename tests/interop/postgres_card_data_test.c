/* A row with card data goes no further than the table that it was put in. */
#include "tests/support/cluster.h"

#define CARD "4242424242424242"

static void a_row_with_card_data_is_invalid(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start("");
    machine_configure("a", database->port, mock.url, "");
    process *service = machine_join("a");
    insert_job(database, "number", "'data': {'card': {'number': " CARD "}}");
    insert_job(database, "code", "'data': {'cvc': '4242'}");
    insert_job(database, "order", "'data': {'order_id': '5555555555554444'}");
    await_row(database, "order", "succeeded");
    await_sql(database,
              "SELECT count(*) FROM bursar_jobs WHERE state = 'invalid' AND "
              "code LIKE '%must not be stored%' AND code NOT LIKE '%4242%'",
              "2");
    assert_int_equal(sandbox_count(mock, "sends"), 1);
    assert_lacks(stop(service, SIGTERM)->err, CARD);
    assert_exit(process_start((launch){ .words = WORDS("grep", "-raqF", CARD, "a") }), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = { SYSTEM_TEST(a_row_with_card_data_is_invalid) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
