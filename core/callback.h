/* Which jobs the content of a callback can bear on. */
#pragma once

#include "core/job.h"

bool callback_can_be_about(const answer *said, const job *subject);

/* What an event about a refund that is no job means for its charge. */
answer callback_for_charge(const answer *refund);
