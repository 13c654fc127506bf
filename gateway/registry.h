/* The types of gateway. The rest of the program knows them only through this. */
#pragma once

#include "gateway/descriptor.h"

/* Both give NULL after the last type. The second is the profile_registry for settings_load. */
const gateway_descriptor *descriptor_of(gateway_type type);
const gateway_profile *profile_of(gateway_type type);

const adapter *adapter_for(gateway_type type);

bool statement_format_parse(span text, const statement_format **format, error *problem);
/* Refuses a gateway whose statements cannot be fetched. */
bool registry_check_fetches(const gateway_settings *gateway, error *problem);

/* For help: "a, b or c", and ", for FORMAT VALUE" for each format that has a default of its own. */
void registry_add_formats(buffer *out);
void registry_add_lags(buffer *out);
void registry_add_encodings(buffer *out);
