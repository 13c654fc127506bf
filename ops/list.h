/* The filters of a listing. */
#pragma once

#include "store/jobs/jobs.h"

/* From the parameters of op_list, which may be NULL. */
bool list_read_filter(const json_t *parameters, job_filter *filter, error *problem);
