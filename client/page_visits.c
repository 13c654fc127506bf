#include "client/page_visits.h"

static void *visit_page(void *argument)
{
    page_visits *visits = argument;
    visits->has_had_enough = !visits->visit(visits->visitor, &visits->page);
    return NULL;
}

void page_visits_begin(page_visits *visits, listed_page *page, bool more_follow)
{
    INVARIANT(!visits->work.has_thread, "the visit before has been waited for");
    listed_page old = visits->page;
    visits->page = *page;
    *page = old;
    if (more_follow)
        background_begin(&visits->work, visit_page, visits);
    else
        visit_page(visits);
}

bool page_visits_wait(page_visits *visits)
{
    background_wait(&visits->work);
    return !visits->has_had_enough;
}

void page_visits_end(page_visits *visits)
{
    (void)page_visits_wait(visits);
    page_free(&visits->page);
}
