/* The inside of the faulty build. The product has no hooks: the linker sends each call of a
 * function that is named in a WRAP to wrap_NAME, from which real_NAME is the function itself. */
#pragma once

#include "tests/faults/fault_plan.h"

/* rules.mk finds these lines. */
#define WRAP(name)                                         \
    __typeof__(name) real_##name __asm__("__real_" #name); \
    __typeof__(name) wrap_##name __asm__("__wrap_" #name)

extern fault_plan *the_plan;
extern side own_side;

/* Stays here for as long as the plan's trap says so. */
void reach(const char *activity, const char *step);

/* The thread's transaction is now also doing this. */
void add_activity(const char *activity);
/* Reaches a step of everything that the transaction is doing. */
void reach_step(const char *step);
void clear_activities(void);

void sleep_ms(int length);
