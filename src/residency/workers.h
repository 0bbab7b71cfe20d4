/* Lets the stream run its own jobs where the residency service runs loads. */
#ifndef WEIR_RESIDENCY_WORKERS_H
#define WEIR_RESIDENCY_WORKERS_H

#include "base/jobs.h"

#include <weir/residency.h>

weir_workers *weir_residency_workers(const weir_residency *residency);

#endif
