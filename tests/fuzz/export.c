/* The reader of exports. What it accepts must give a ledger; what it refuses must leave none. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/backup/backup.h"
#include "tests/fuzz/stand_ins.h"
#include "tests/fuzz/target.h"

/* Written by the first version, and so a check that every later one can read it. */
static const char *const sample[] = {
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): long lines are split */
    "{'record':'bursar-export','version':1,'taken_at':'2027-01-02T10:53:41.405Z'}",
    "{'record':'action','key':[1],'fields':{'at.unix_ms':1798887221379,'action':'pause','subject':'"
    "gateway main','actor':'root','reason':'x'}}",
    "{'record':'gateway','key':['main'],'fields':{'paused':true,'paused_at.unix_ms':1798887221379,'"
    "paused_by':'root','pause_reason':'x'}}",
    "{'record':'head','key':[],'fields':{'last_job':2,'last_history':1,'last_event':1,'last_"
    "journal':1,'lookup_entries':2,'boot_id':'b9649bdb-dd58-4a62-8e2c-836bc30497ac/"
    "9a5c55ae2c37539e','steady_offset_ms':-5235303,'boot_began.ms':1,'last_write.ms':88,'last_"
    "audit':1}}",
    "{'record':'identity','key':[],'fields':{'format':1,'secret_seed':'10774333329364662299','"
    "created_at.unix_ms':1798887221292,'copied.wall.unix_ms':1798887221405,'copied.boot_id':'"
    "b9649bdb-dd58-4a62-8e2c-836bc30497ac/9a5c55ae2c37539e','copied.boot_us':5235417399}}",
    "{'record':'request','key':[1],'fields':{'id':'a','amount.minor_units':100,'amount.currency."
    "code':'EUR','gateway':'main','data':'{\\'customer\\':\\'é\\'}'}}",
    "{'record':'request','key':[2],'fields':{'id':'b','amount.minor_units':200,'amount.currency."
    "code':'EUR','gateway':'main','data':'{\\'customer\\':\\'x\\'}'}}",
    "{'record':'status','key':[1],'fields':{'state':8,'attempt':1,'created_at.unix_ms':"
    "1798887221319,'updated_at.unix_ms':1798887221354,'history':1,'event':1,'code':'cancelled','"
    "announced[STATE_CANCELLED]':1}}",
    "{'record':'status','key':[2],'fields':{'attempt':1,'created_at.unix_ms':1798887221319,'"
    "updated_at.unix_ms':1798887221319,'next':1,'due.ms':28}}",
    "{'record':'history','key':[1],'fields':{'at.unix_ms':1798887221354,'kind':8,'state':8,'"
    "attempt':1,'code':'cancelled','particulars.actor':'root'}}",
    "{'record':'event','key':[1],'fields':{'at.unix_ms':1798887221354,'job':1},'status':{'state':8,"
    "'attempt':1,'created_at.unix_ms':1798887221319,'updated_at.unix_ms':1798887221354,'history':1,"
    "'event':1,'code':'cancelled','announced[STATE_CANCELLED]':1}}",
    "{'record':'end','records':10,'checksum':'4645c7b8fdb362e5'}",
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    NULL,
};

static const char *joined(const char *before, const char *line_end)
{
    const char *text = before;
    for (const char *const *line = sample; *line != NULL; line++)
        text = formatted("%s%s%s", text, requoted(*line), line_end);
    return text;
}

static void give_seeds(seed_taker *take)
{
    const char *whole = joined("", "\n");
    take(span_of(whole), true);
    take(span_of(joined("\xef\xbb\xbf", "\r\n\r\n")), true);
    take((span){ whole, strlen(whole) / 2 }, false);
    take(span_of(joined(whole, "\n")), false);
    const char *const *wrong =
        WORDS("[]", "{'record':'status','key':[1],'fields':{'state':99}}",
              "{'record':'status','key':[-1],'fields':{}}",
              "{'record':'request','key':['18446744073709551615'],'fields':{'data':{'hex':'ff0'}}}",
              "{'record':'delivery','key':['shop',0,'18446744073709551615'],'fields':{}}",
              "{'record':'event','key':[1],'fields':{},'status':{'new':1}}");
    for (; *wrong != NULL; wrong++)
        take(span_of(requoted(formatted("%s\n%s\n", sample[0], *wrong))), false);
}

static bool try(span input)
{
    static const policies no_rules;
    error problem;
    restoration *order = must_have(calloc(1, sizeof *order));
    order->export = must_have(fopen(as_file(input), "re"));
    order->export_name = "input";
    order->rules = &no_rules;
    stand_ins.skip_flushes = true;
    bool accepted = ledger_restore("imported", order, &problem);
    stand_ins.skip_flushes = false;
    if (!accepted)
        check_error(&problem);
    INVARIANT((unlink("imported/ledger.mdb") == 0) == accepted,
              "there is a ledger exactly if the import succeeded");
    (void)fclose(order->export);
    free(order);
    return accepted;
}

const fuzz_target fuzz_export = { .name = "export", .give_seeds = give_seeds, .try = try };
