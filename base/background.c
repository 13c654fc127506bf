#include "base/background.h"

#include "base/error.h"

void background_begin(background_work *work, void *(*run)(void *argument), void *argument)
{
    INVARIANT(!work->has_thread, "the work before has been waited for");
    work->has_thread = pthread_create(&work->thread, NULL, run, argument) == 0;
    if (!work->has_thread)
        run(argument);
}

void background_wait(background_work *work)
{
    if (work->has_thread)
        pthread_join(work->thread, NULL);
    work->has_thread = false;
}
