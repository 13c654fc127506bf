/* The section `layout "NAME"`. */
#pragma once

#include "conf/document.h"
#include "conf/layout.h"

extern const section_form layout_form;

/* Free `layout` even if this fails. */
bool layout_read(const section *part, file_layout *layout, error *problem);
