/* Reading the job in a row. */
#pragma once

#include "core/request.h"
#include "postgres/database.h"

enum { ROW_MOST_JOB_BYTES = 128 * 1024 };

/* The columns that a result begins with. */
enum { ROW_NUMBER, ROW_JOB, ROW_GATEWAY };

/* As the API would. A job that names no gateway keeps the one that it was first given. `request`
 * borrows `storage`. */
bool row_read_job(const settings *config, const PGresult *rows, int row, job_request *request,
                  buffer *storage, error *problem);
