/* The sections that have a file of their own. Only the loader uses this. */
#pragma once

#include "conf/profile.h"

extern const section_form receiver_form, layout_form, user_form;

/* Borrows the lists of the settings that each type adds, which end with NULL. */
section_form gateway_form_with(const char *const *const *names_of_types);

/* Each fills in settings that start as zero. */
bool gateway_settings_read(const section *part, profile_registry *types, duration lease_grace,
                           gateway_settings *gateway, error *problem);
bool receiver_settings_read(const section *part, receiver_settings *receiver, error *problem);

/* For the section api once its tokens are read, and then for each user. */
bool sign_on_settings_read(const section *part, api_settings *api, error *problem);
bool user_settings_add(const section *part, api_settings *api, error *problem);

void setting_digests_read(const section *top, setting_digests *digests);

/* Free `layout` even if this fails. */
bool layout_read(const section *part, file_layout *layout, error *problem);
