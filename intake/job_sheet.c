/* The rows of a sheet as jobs. */
#include "intake/job_file.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/adoption.h"
#include "core/statement.h"
#include "intake/headings.h"
#include "intake/total_rows.h"
#include "tabular/cell_text.h"
#include "tabular/last_cells.h"
#include "tabular/mangled.h"
#include "tabular/total_labels.h"

/* What the amounts read so far say of how the file writes them. */
typedef struct {
    bool shows_point;
    bool shows_comma;
    bool some_short;      /* one has fewer decimals than its currency */
    size_t decimals;      /* of the last */
    size_t fewest_digits; /* before the decimals; 0 until there is one */
    uint64_t doubt_line;  /* of the first that assumes a point; 0 for none */
    error doubt;
} amount_style;

typedef struct {
    const file_reading *reading;
    job_columns columns;
    const size_t *column_of;
    sheet_sums sums;
    amount_style style;
    long_ids ids;
    buffer data;
    bool title_noted;
    last_cells last_column;
    size_t state_column; /* these two are an adoption's; else NO_COLUMN */
    size_t time_column;
    span *translated; /* room for a row in our own words; NULL if the layout has none of its own */
    time_text times[3];
} sheet_reading;

/* A row's amount, which is needed both to tell a total and to make a job. */
typedef struct {
    currency stated_unit; /* empty unless the row has one of its own */
    written_amount written;
    money with_sign; /* also where that is zero or negative; with no currency if it is unreadable */
    bool refused;
    error cause;
} row_amount;

static span field_cell(const sheet_reading *state, const cell_row *row, request_field field)
{
    return row_cell(row, state->column_of[field]);
}

static origin origin_at(const sheet_reading *state, uint64_t line)
{
    return (origin){ state->reading->file, line };
}

static bool fail_at_field(const sheet_reading *state, request_field field, error *problem)
{
    if (field == FIELD_AMOUNT && state->column_of[field] == NO_COLUMN)
        field = FIELD_AMOUNT_MINOR;
    if (state->column_of[field] != NO_COLUMN)
        return columns_fail_at(&state->columns, state->column_of[field], problem);
    error_prefix(problem, "%s", request_field_name(field));
    error_set(problem, problem->kind, "%s: add a column named %s%s", problem->text,
              request_field_name(field), field == FIELD_CURRENCY ? ", or give --currency" : "");
    return false;
}

static void read_amount(const sheet_reading *state, const cell_row *row, row_amount *amount)
{
    const file_options *options = &state->reading->options;
    currency unit;
    span code = field_cell(state, row, FIELD_CURRENCY);
    if (code.length > 0 && currency_parse(code, &unit, &amount->cause))
        amount->stated_unit = unit;
    else if (!currency_parse(options->defaults.of[FIELD_CURRENCY], &unit, &amount->cause))
        unit = state->sums.all.unit; /* good for a total; a job is refused for its currency */
    span major = field_cell(state, row, FIELD_AMOUNT);
    money *value = &amount->written.value;
    if (major.length == 0) {
        if (span_to_integer(field_cell(state, row, FIELD_AMOUNT_MINOR), -MONEY_MOST_MINOR_UNITS,
                            MONEY_MOST_MINOR_UNITS, &amount->with_sign.minor_units))
            amount->with_sign.currency = unit;
        *value = amount->with_sign.minor_units > 0 ? amount->with_sign : *value;
        return;
    }
    amount->refused = !amount_read(major, unit, options->decimal, &amount->written, &amount->cause);
    written_amount other;
    if (!amount->refused)
        amount->with_sign = *value;
    else if (signed_amount_read(major, unit, options->decimal, &other, &(error){ 0 })) {
        amount->with_sign = other.value;
        amount->written = other;
        value->minor_units = 0;
    }
}

static span kind_of_row(const sheet_reading *state, const cell_row *row)
{
    span own = field_cell(state, row, FIELD_KIND);
    return own.length > 0 ? own : state->reading->options.defaults.of[FIELD_KIND];
}

/* Where a layout says that refunds are negative, the sign and the kind must agree. */
static bool take_refund_sign(const sheet_reading *state, const cell_row *row, row_amount *amount,
                             error *problem)
{
    if (!state->reading->options.layout.negative_refunds || amount->with_sign.minor_units == 0 ||
        !heading_is(kind_of_row(state, row), job_kind_name(KIND_REFUND)))
        return true;
    if (amount->with_sign.minor_units > 0) {
        error_set(problem, ERROR_INVALID, "the layout has negative refunds, and this one is not");
        return fail_at_field(state, FIELD_AMOUNT, problem);
    }
    amount->written.value = (money){ -amount->with_sign.minor_units, amount->with_sign.currency };
    amount->refused = false;
    return true;
}

static bool translate_word(sheet_reading *state, layout_rule_kind kind, size_t column,
                           error *problem)
{
    return column == NO_COLUMN ||
           layout_translate(&state->reading->options.layout, kind, &state->translated[column],
                            problem) ||
           columns_fail_at(&state->columns, column, problem);
}

/* Makes `row`, which fits the header, one with our own words for kinds, states and times. */
static bool translate(sheet_reading *state, cell_row *row, error *problem)
{
    if (state->translated == NULL)
        return true;
    span *cells = state->translated;
    memcpy(cells, row->cells, row->count * sizeof *cells);
    row->cells = cells;
    const size_t columns[COUNT_OF(state->times)] = { state->column_of[FIELD_RUN_AT],
                                                     state->column_of[FIELD_EXPIRES_AT],
                                                     state->time_column };
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        wall_time time;
        if (row_cell(row, columns[i]).length == 0)
            continue;
        if (!written_moment_parse(cells[columns[i]], &state->reading->options.layout.times, &time,
                                  problem))
            return columns_fail_at(&state->columns, columns[i], problem);
        state->times[i] = wall_time_format(time);
        cells[columns[i]] = span_of(state->times[i].text);
    }
    return translate_word(state, LAYOUT_KIND, state->column_of[FIELD_KIND], problem) &&
           translate_word(state, LAYOUT_STATE, state->state_column, problem);
}

static bool check_cells(const sheet_reading *state, const cell_row *row, error *problem)
{
    static const request_field names[] = { FIELD_ID, FIELD_CHARGE, FIELD_BATCH, FIELD_ORDER_KEY };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bool is_id = names[i] == FIELD_ID || names[i] == FIELD_CHARGE;
        span cell = field_cell(state, row, names[i]);
        if (cell.length > 0 && !(is_id ? cell_check_id : cell_check_intact)(cell, problem))
            return fail_at_field(state, names[i], problem);
    }
    return true;
}

static request_texts texts_of(const sheet_reading *state, const cell_row *row)
{
    request_texts texts = state->reading->options.defaults;
    if (job_kind_text_has_no_amount(kind_of_row(state, row)))
        texts.of[FIELD_CURRENCY] = (span){ 0 };
    for (request_field field = 0; field < FIELD_DATA; field++)
        if (field_cell(state, row, field).length > 0)
            texts.of[field] = field_cell(state, row, field);
    texts.of[FIELD_DATA] = buffer_span(&state->data);
    return texts;
}

static bool read_request(sheet_reading *state, const cell_row *row, const row_amount *amount,
                         job_request *request, error *problem)
{
    if (!check_cells(state, row, problem) ||
        !columns_write_data(&state->columns, row, &state->data, problem))
        return false;
    request_texts texts = texts_of(state, row);
    /* A refused amount stands as zero, which fails in its turn, after a missing id or currency. */
    amount_text plain;
    if (texts.of[FIELD_AMOUNT].length > 0) {
        plain = money_format(amount->written.value);
        texts.of[FIELD_AMOUNT] = span_of(plain.text);
    }
    if (amount->with_sign.minor_units < 0 && amount->written.value.minor_units > 0 &&
        span_begins_with(texts.of[FIELD_AMOUNT_MINOR], "-"))
        texts.of[FIELD_AMOUNT_MINOR] = span_after(texts.of[FIELD_AMOUNT_MINOR], 1);
    const file_options *options = &state->reading->options;
    request_field culprit = FIELD_ID;
    bool is_whole = request_from_texts(&texts, request, &culprit, problem);
    if (is_whole && texts.of[FIELD_KIND].length == 0 && !job_file_check_is_charge(request, problem))
        return false;
    if (is_whole)
        return options->adopting
                   ? adoption_check(request, problem)
                   : columns_check_blanks(&state->columns, row, options->config, request, problem);
    if ((culprit == FIELD_RUN_AT || culprit == FIELD_EXPIRES_AT) && state->translated == NULL &&
        !wall_time_parse(texts.of[culprit], &(wall_time){ 0 }, &(error){ 0 }))
        error_set(problem, ERROR_INVALID, "%s; other forms are read with --zone", problem->text);
    if (culprit == FIELD_AMOUNT && amount->refused && job_kind_has_amount(request->kind))
        *problem = amount->cause;
    return fail_at_field(state, culprit, problem);
}

/* A cell split in two would leave a part of the amount, or all of it, in the next column. */
static bool check_not_shifted(const sheet_reading *state, const sheet_row *next, error *problem)
{
    for (request_field field = FIELD_AMOUNT; next->overhangs && field <= FIELD_AMOUNT_MINOR;
         field++) {
        size_t column = state->column_of[field];
        if (column == NO_COLUMN || !is_bare_number(row_cell(&next->row, column + 1)))
            continue;
        error_set(problem, ERROR_INVALID,
                  "a number follows the amount, and the row has a cell to spare, so the cells may "
                  "have shifted: give every row as many cells as the header");
        return fail_at_field(state, field, problem);
    }
    return true;
}

static size_t whole_digits(money amount)
{
    size_t digits = 0;
    for (int64_t rest = amount.minor_units; rest != 0; rest /= 10)
        digits++;
    size_t decimals = (size_t)currency_decimals(amount.currency);
    return digits > decimals ? digits - decimals : 1;
}

static bool amount_looks_cut(const amount_style *above, const row_amount *amount)
{
    size_t wanted = (size_t)currency_decimals(amount->with_sign.currency);
    if (wanted > 0 && amount->written.decimals >= wanted)
        return false;
    return (wanted > 0 && !above->some_short && above->decimals > 0) ||
           (amount->written.decimals == 0 &&
            whole_digits(amount->with_sign) < above->fewest_digits);
}

static bool last_cell_looks_cut(const sheet_reading *state, const cell_row *row,
                                const row_amount *amount)
{
    size_t column = row->count - 1;
    span cell = row->cells[column];
    if (cell.length > 0 && column == state->column_of[FIELD_AMOUNT])
        return amount_looks_cut(&state->style, amount);
    if (cell.length > 0 && column == state->column_of[FIELD_AMOUNT_MINOR])
        return cell.length < state->last_column.shortest;
    return last_cells_suggest_cut(&state->last_column, cell);
}

static bool check_not_cut(const sheet_reading *state, const cell_row *row, const row_amount *amount,
                          error *problem)
{
    if (row->ended)
        return true;
    size_t column = row->count - 1;
    span heading = row_cell(&state->columns.header->row, column);
    const file_layout *layout = &state->reading->options.layout;
    bool is_unread = heading.length == 0 || (mapping_rule(layout, LAYOUT_SKIP, heading) != NULL &&
                                             mapping_rule(layout, LAYOUT_TAKE, heading) == NULL);
    if (!row->closed && !is_unread && last_cell_looks_cut(state, row, amount)) {
        error_set(problem, ERROR_INVALID,
                  "the file ends in \"%.*s\", which is shorter than the cells above: is it cut "
                  "short? If it is whole, end the line with a line break",
                  CELL_ARGUMENTS(row->cells[column]));
        return columns_fail_at(&state->columns, column, problem);
    }
    findings_notice(state->reading->found, origin_at(state, row->line),
                    "no line break ends the file: make sure that this last row is whole");
    return true;
}

static void note_style(sheet_reading *state, const cell_row *row, const written_amount *amount)
{
    amount_style *style = &state->style;
    style->shows_point |= amount->shown == MARK_POINT;
    style->shows_comma |= amount->shown == MARK_COMMA;
    style->some_short |= amount->decimals < (size_t)currency_decimals(amount->value.currency);
    style->decimals = amount->decimals > 0 ? amount->decimals : style->decimals;
    size_t digits = whole_digits(amount->value);
    if (amount->value.minor_units > 0 &&
        (style->fewest_digits == 0 || digits < style->fewest_digits))
        style->fewest_digits = digits;
    if (amount->assumes_point && style->doubt_line == 0) {
        style->doubt_line = row->line;
        amount_error_ambiguous(field_cell(state, row, FIELD_AMOUNT), &style->doubt);
    }
}

/* A sort that took in the header leaves jobs above it. */
static bool take_title(sheet_reading *state, const cell_row *row, const row_amount *amount,
                       error *problem)
{
    span id = field_cell(state, row, FIELD_ID);
    bool has_amount = amount->written.value.minor_units > 0 ||
                      is_bare_number(field_cell(state, row, FIELD_AMOUNT));
    bool as_wide = row->count >= row_filled_width(&state->columns.header->row);
    bool has_currency = amount->stated_unit.code[0] != '\0' ||
                        (field_cell(state, row, FIELD_CURRENCY).length == 0 &&
                         state->reading->options.defaults.of[FIELD_CURRENCY].length > 0);
    if (id.length > 0 && has_amount && as_wide && has_currency &&
        !is_total_label(id, amount->written.value.currency))
        return FAIL(problem, ERROR_INVALID,
                    "this looks like a job, but stands above the header on line %" PRIu64
                    ": move it or remove it",
                    state->columns.header->row.line);
    if (!state->title_noted)
        findings_notice(state->reading->found, origin_at(state, state->columns.header->row.line),
                        "this is the header, and the lines above it are passed over");
    state->title_noted = true;
    return true;
}

static bool take_job(sheet_reading *state, cell_row row, row_amount *amount, job_request *request,
                     error *problem)
{
    if (!translate(state, &row, problem) || !take_refund_sign(state, &row, amount, problem) ||
        !read_request(state, &row, amount, request, problem))
        return false;
    sums_add_job(&state->sums, &state->columns, &row, amount->with_sign);
    note_style(state, &row, &amount->written);
    long_ids_note(&state->ids, field_cell(state, &row, FIELD_ID), row.line);
    columns_note_ids(&state->columns, &row);
    return true;
}

typedef enum { TAKEN_AS_JOB, PASSED_OVER, REFUSED } row_result;

/* For a misfit, `problem` comes with the reason. */
static row_result take_row(sheet_reading *state, const sheet_row *next, sheet_result fit,
                           job_request *request, error *problem)
{
    const cell_row *row = &next->row;
    if (fit == SHEET_ROW && state->columns.difference != NO_COLUMN &&
        !span_is(row->cells[state->columns.difference],
                 difference_name(DIFFERENCE_MISSING_IN_LEDGER)))
        return PASSED_OVER;
    row_amount amount;
    /* Its error is large, and is not cleared for each row. */
    amount.stated_unit = (currency){ 0 };
    amount.written = (written_amount){ 0 };
    amount.with_sign = (money){ 0 };
    amount.refused = false;
    read_amount(state, row, &amount);
    if (fit == SHEET_TITLE)
        return take_title(state, row, &amount, problem) ? PASSED_OVER : REFUSED;
    row_class found =
        sums_classify(&state->sums, &state->columns, row, amount.written.value, problem);
    if (found == ROW_IS_TOTAL) {
        sums_end_section(&state->sums, amount.stated_unit);
        findings_notice(state->reading->found, origin_at(state, row->line),
                        "a totals row, which agrees with the rows above, is passed over");
        return PASSED_OVER;
    }
    if (found == ROW_IS_DOUBTFUL || fit == SHEET_MISFIT ||
        !check_not_shifted(state, next, problem) || !check_not_cut(state, row, &amount, problem))
        return REFUSED;
    last_cells_note(&state->last_column, row_cell(row, state->columns.header->row.count - 1));
    if (mapping_leaves_out(&state->reading->options.layout, &state->columns.header->row, row,
                           amount.with_sign, &state->reading->found->passed_over)) {
        /* The export's own total still counts it. */
        sums_add_job(&state->sums, &state->columns, row, amount.with_sign);
        return PASSED_OVER;
    }
    return take_job(state, *row, &amount, request, problem) ? TAKEN_AS_JOB : REFUSED;
}

static void check_not_rounded(const sheet_reading *state, const long_ids *ids, size_t column)
{
    error cause;
    if (long_ids_check(ids, &cause))
        return;
    columns_fail_at(&state->columns, column, &cause);
    findings_refuse(state->reading->found, origin_at(state, ids->first_line), &cause);
}

/* What no single row can show. */
static void check_whole_sheet(sheet_reading *state)
{
    amount_style *style = &state->style;
    /* Between commas a point marks decimals. Elsewhere other amounts must show that. */
    bool point_is_sure =
        !style->shows_comma && (style->shows_point || state->columns.header->separator == ',');
    if (style->doubt_line != 0 && !point_is_sure) {
        fail_at_field(state, FIELD_AMOUNT, &style->doubt);
        findings_refuse(state->reading->found, origin_at(state, style->doubt_line), &style->doubt);
    }
    check_not_rounded(state, &state->ids, state->column_of[FIELD_ID]);
    for (size_t i = 0; i < state->columns.data_count; i++)
        check_not_rounded(state, &state->columns.data[i].ids, state->columns.data[i].column);
}

static bool read_rows(sheet_reading *state, sheet *grid, error *problem)
{
    for (;;) {
        sheet_row next;
        job_request request;
        error cause;
        sheet_result fit = sheet_next(grid, &next, &cause);
        if (fit == SHEET_END) {
            check_whole_sheet(state);
            return true;
        }
        origin where = origin_at(state, next.row.line);
        row_result outcome =
            fit != SHEET_FAILED ? take_row(state, &next, fit, &request, &cause) : REFUSED;
        if (outcome == REFUSED)
            findings_refuse(state->reading->found, where, &cause);
        if (outcome == TAKEN_AS_JOB && !spool_add(state->reading->jobs, &request, where, problem))
            return false;
        if (fit == SHEET_FAILED)
            return true;
    }
}

static bool plan_translation(sheet_reading *state, error *problem)
{
    const file_options *options = &state->reading->options;
    const file_layout *layout = &options->layout;
    state->state_column =
        options->adopting ? columns_find_data(&state->columns, "state") : NO_COLUMN;
    state->time_column = options->adopting ? columns_find_data(&state->columns, "time") : NO_COLUMN;
    if (layout_has(layout, LAYOUT_KIND) && state->column_of[FIELD_KIND] == NO_COLUMN)
        return FAIL(problem, ERROR_INVALID,
                    "the layout has kinds, and no column is mapped to kind");
    if (layout_has(layout, LAYOUT_KIND) || layout_has(layout, LAYOUT_STATE) ||
        time_zone_is_known(&layout->times.zone) || layout->times.dates != DATES_UNSTATED)
        state->translated = must_have(calloc(ROW_MOST_CELLS, sizeof *state->translated));
    return true;
}

bool job_sheet_read(const file_reading *reading, line_source *source, error *problem)
{
    sheet_names names = job_column_names(&reading->options.layout);
    origin where = { .file = reading->file };
    error cause;
    sheet *grid = sheet_open(source, &names, true, &where.line, &cause);
    if (grid == NULL) {
        findings_refuse(reading->found, where, &cause);
        return true;
    }
    sheet_reading state = { .reading = reading, .column_of = sheet_header_of(grid)->column_of };
    bool spooled = true;
    if (columns_plan(reading, sheet_header_of(grid), &state.columns, &cause) &&
        plan_translation(&state, &cause)) {
        for (size_t i = 0; !reading->options.adopting && i < state.columns.data_count; i++)
            headings_note_member(reading, buffer_text(&state.columns.data[i].name));
        spooled = read_rows(&state, grid, problem);
    } else {
        findings_refuse(reading->found, where, &cause);
    }
    columns_free(&state.columns);
    buffer_free(&state.data);
    free(state.translated);
    sheet_close(grid);
    return spooled;
}
