/* The section `postgres`. */
#pragma once

#include "conf/document.h"
#include "conf/settings.h"

extern const section_form postgres_form;

/* `part` is NULL if the file has no such section. */
bool postgres_settings_read(const section *part, postgres_settings *postgres, error *problem);
