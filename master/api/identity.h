/* Who has sent a request, by its listener and its headers. */
#pragma once

#include "master/api/route.h"

sender_identity identity_of(const request_head *head);
