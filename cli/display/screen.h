/* A report that is drawn again and again in the same place on a terminal. */
#pragma once

#include "base/text.h"

/* Turns whole lines into what draws them over the last frame, below the time. Lines for which
 * standard output has no room are counted instead. The terminal is left in its usual modes, so the
 * program may be interrupted between any two frames. */
void screen_frame(buffer *lines);
