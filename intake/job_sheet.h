/* The rows of a sheet as jobs. */
#pragma once

#include "intake/job_file.h"

/* job_file_read, for CSV. */
bool job_sheet_read(const file_reading *reading, line_source *source, error *problem);
