/* The adapter for `type = "http"`. docs/reference/gateways/http.md describes its protocol. */
#pragma once

#include "gateway/descriptor.h"
#include "gateway/http/settings.h"

extern const gateway_profile http_profile;
extern const adapter http_adapter;

const http_operation *http_operation_of(const call_summary *about);
failure_class http_read_reply(const call_summary *about, const incoming_message *reply,
                              answer *said);
bool http_read_callback(const gateway_settings *gateway, const incoming_message *callback,
                        callback_taker *take, void *taker);
