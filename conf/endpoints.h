/* The sections for those whom workers call: `gateway` and `notify`. */
#pragma once

#include "conf/document.h"
#include "conf/settings.h"

extern const section_form gateway_form, operation_form, receiver_form;

/* Each fills in settings that start as zero. */
bool gateway_settings_read(const section *part, duration lease_grace, gateway_settings *gateway,
                           error *problem);
bool receiver_settings_read(const section *part, receiver_settings *receiver, error *problem);
