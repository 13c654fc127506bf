/* Statements. The input's first byte chooses the format, and for Alipay the encoding. */
#include <fcntl.h>
#include <unistd.h>

#include "gateway/registry.h"
#include "reconcile/statement_file.h"
#include "sandbox/protocols.h"
#include "store/reconcile/statements.h"
#include "tabular/cell_text.h"
#include "tests/fuzz/target.h"
#include "tests/support/sample_statements.h"

static gateway_type count_types(void)
{
    gateway_type count = 1;
    while (descriptor_of(count) != NULL)
        count++;
    return count;
}

static void give_seeds(seed_taker *take)
{
    for (gateway_type format = 0; format < count_types(); format++) {
        const char *name = descriptor_of(format)->statement_format->name;
        take(span_of(formatted("%c%s", format + count_types(), sample_statement(name))), true);
        for (statement_packing packing = PACK_GZIP; packing <= PACK_ZIP; packing++) {
            buffer packed = { 0 };
            buffer_add(&packed, &(char){ (char)format }, 1);
            statement_write(&(mock_gateway){ .protocol = &http_protocol },
                            statement_writer_named(span_of(name)), (statement_range){ .to = { 0 } },
                            packing, &packed);
            take(buffer_span(&packed), true);
            buffer_free(&packed);
        }
    }
    give_texts(take, false, WORDS("\x05", "\x05key,type\n", "\x09`1,`2\n"));
}

static bool check_rows(void *visitor, span rows, error *problem)
{
    (void)problem;
    for (statement_row row; rows.length > 0;) {
        INVARIANT(statement_row_unpack(&rows, &row) && text_is_printable(span_of(row.key.text)) &&
                      text_is_printable(span_of(row.id.text)),
                  "a row's names are printable");
        if (row.status == ROW_OTHER || row.status == ROW_DECLINED)
            continue;
        INVARIANT(row.amount.minor_units >= 0 &&
                      (row.key.text[0] != '\0' || row.id.text[0] != '\0'),
                  "a payment has a name, and no negative amount");
        ++*(uint64_t *)visitor;
    }
    return true;
}

static bool try(span input)
{
    unsigned choice = input.length > 0 ? (unsigned char)input.bytes[0] : 0;
    statement_options options = { .format = descriptor_of(choice % count_types())->statement_format,
                                  .encoding = choice < count_types() ? NULL : "UTF-8",
                                  .most_unpacked_bytes = 1 << 20 };
    statement contents = { 0 };
    error problem;
    int file = open(as_file(span_after(input, 1)), O_RDONLY | O_CLOEXEC);
    bool read = statement_read(file, "file", &options, &contents, &problem);
    close(file);
    uint64_t rows = 0;
    for (size_t i = 0; i < contents.totals.count; i++)
        rows += contents.totals.lines[i].group.result == result_other
                    ? (uint64_t)contents.totals.lines[i].count
                    : 0;
    if (read)
        INVARIANT(statement_each_chunk(&contents, check_rows, &rows, &problem) &&
                      rows == contents.row_count,
                  "every row is accounted for");
    else
        check_error(&problem);
    statement_free(&contents);
    return read;
}

const fuzz_target fuzz_statement = { "statement", NULL, give_seeds, try };
