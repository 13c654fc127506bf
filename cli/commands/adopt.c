#include "base/output.h"
#include "cli/commands/job_files.h"
#include "cli/invoke.h"
#include "postgres/db_client.h"
#include "reconcile/comparison.h"

static bool store(invocation *given, const submission *input, error *problem)
{
    chunk_counts counts = { 0 };
    for (uint32_t i = 0; i < given->config->gateway_count; i++)
        if (!comparison_index_keys(given->ledger, &given->config->gateways[i].endpoint.name,
                                   problem))
            return false;
    if (!job_files_store(given, input, &counts, problem))
        return false;
    if (settings_have_postgres(given->config) &&
        !db_client_reserve_ids(given->config, given->ledger, problem))
        return FAIL(problem, ERROR_UNAVAILABLE,
                    "the payments are adopted here, but other machines could still pay their ids, "
                    "which PostgreSQL has not reserved: %s. Run this again",
                    problem->text);
    if (given->json)
        output_printf("{\"adopted\":%lld,\"repeated\":%lld}\n", (long long)counts.created,
                      (long long)counts.repeated);
    else
        output_printf("%s payment%s adopted; %s had been already.\n",
                      group_count(counts.created).text, plural(counts.created),
                      group_count(counts.repeated).text);
    if (counts.created > 0 && !given->json)
        output_note("Any that are in doubt, or at odds with the ledger, are now in review.");
    job_files_note_without_charge(given, counts.without_charge);
    return true;
}

static bool adopt(invocation *given, error *problem)
{
    return job_files_take(given, true, store, problem);
}

static const command_option options[] = {
    { "dry-run", NULL, "check and print the payments, and store nothing" },
    REASON_OPTION,
    { 0 },
};

const command command_adopt = {
    .name = "adopt",
    .arguments = "FILE...",
    .least_arguments = 1,
    .most_arguments = ANY_NUMBER,
    .summary = "record payments that another system made",
    .description =
        "Reads files as submit does, with the further columns state (succeeded, failed, cancelled "
        "or unknown) and gateway_id, and if you like key (the idempotency key that the gateway was "
        "sent) and time. Nothing in them is sent, even if it is pending here or comes in a later "
        "job file. Those in doubt go to review. Adopted charges can be refunded and reconciled.\n\n"
        "Of a file from `reconcile --csv` it takes the rows that are missing_in_ledger. A refund "
        "among them whose charge is not known is passed over, with exit status 3.",
    .examples = "bursar adopt charged-so-far.csv --reason 'moving from the cron job'\n"
                "bursar reconcile statement.csv --csv >differences.csv\n"
                "bursar adopt differences.csv\n",
    .options = { options, submission_options, job_file_options, layout_options },
    .standalone_with = "dry-run",
    .run = adopt,
};
