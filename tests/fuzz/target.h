/* Fuzz targets: one for each family of parsers. libFuzzer drives them under `make fuzz`, and their
 * seeds are replayed by `make test`. An input that once found a fault stays on as a seed.
 *
 * A target states its properties as invariants. It runs in the harness's scratch folder, but may
 * use the harness only in `prepare` and `give_seeds`, since whatever the harness returns is kept to
 * the end. */
#pragma once

#include "core/request.h"
#include "tests/support/harness.h"

/* `sound` is whether the target must accept the seed. */
typedef void seed_taker(span input, bool sound);

typedef struct {
    const char *name;
    void (*prepare)(void); /* once, before the others; may be NULL */
    void (*give_seeds)(seed_taker *take);
    /* Returns whether the parser accepted the input. */
    bool (*try)(span input);
} fuzz_target;

extern const fuzz_target fuzz_amount, fuzz_export, fuzz_file, fuzz_gateway, fuzz_job, fuzz_record,
    fuzz_report, fuzz_settings, fuzz_statement, fuzz_time;
/* Ends with NULL. */
extern const fuzz_target *const fuzz_targets[];

/* Each text has ' for ". */
void give_texts(seed_taker *take, bool sound, const char *const *texts);

/* Takes what comes before the first `separator` off `rest`, or all of it if there is none. */
span take_until(span *rest, char separator);

/* A path from which `content` can be read, until the next call. */
const char *as_file(span content);

/* Properties that several targets share. */
void check_error(const error *problem);
void check_money(money amount);
void check_json(span text);
void check_request(const job_request *request);
