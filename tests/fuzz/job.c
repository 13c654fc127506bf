/* One job in JSON, as the API and JSON Lines files give it. */
#include "tests/fuzz/target.h"

static void give_seeds(seed_taker *take)
{
    give_texts(take, true,
               WORDS("{'id':'inv-1001','amount':'19.99','currency':'EUR','data':{'customer':'c8'}}",
                     "{'id':'r','kind':'refund','charge':'inv-1001','amount_minor':5,"
                     "'currency':'jpy','gateway':'main'}",
                     "{'id':'\\u8ba2\\u5355 1','kind':'call','priority':-9,'batch':'may',"
                     "'order_key':'k','data':{'b':[1,2.5,-1e300,null,true],'a':{'':'\\n\\\\'}}}",
                     "{'id':'t','amount':'1','amount_minor':100,'currency':'USD','charge':null,"
                     "'run_at':'2030-01-31T09:00:00+08:00','expires_at':'2030-02-01T00:00:00Z'}"));
    give_texts(take, false,
               WORDS("{'id':'a','amount':19.99,'currency':'EUR'}", "{'id':' a','kind':'call'}",
                     "{'id':'a','id':'b','kind':'call'}", "{'id':'a','kind':'call','other':1}",
                     "[{'id':'a','kind':'call'}]"));
    give_texts(take, false,
               WORDS("{'id':'a','kind':'call','data':{'a':"
                     "[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]}}"));
}

static bool try(span text)
{
    error problem;
    job_request request;
    buffer storage = { 0 };
    json_t *object = json_read(text, &problem);
    bool accepted = object != NULL && request_from_json(object, NULL, &request, &storage, &problem);
    if (accepted)
        check_request(&request);
    else
        check_error(&problem);
    json_decref(object);
    buffer_free(&storage);
    return accepted;
}

const fuzz_target fuzz_job = { .name = "job", .give_seeds = give_seeds, .try = try };
