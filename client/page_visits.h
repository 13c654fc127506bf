/* Dealing with one page of a listing on another thread, while the next is fetched. */
#pragma once

#include "base/background.h"
#include "client/page.h"

/* Returns whether it wants more. Pages come to it in order and one at a time, but not always on the
 * caller's thread, so it must not use the client. */
typedef bool page_visitor(void *visitor, const listed_page *page);

/* The caller sets the first two. */
typedef struct {
    page_visitor *visit;
    void *visitor;
    listed_page page;
    background_work work;
    bool has_had_enough;
} page_visits;

/* Has the page visited, after page_visits_wait, and leaves an old one in its place to fetch into.
 * Unless `more_follow`, the visit is over when this returns. */
void page_visits_begin(page_visits *visits, listed_page *page, bool more_follow);
/* Until any visit is over. Returns whether the visitor wants more. */
bool page_visits_wait(page_visits *visits);
void page_visits_end(page_visits *visits);
