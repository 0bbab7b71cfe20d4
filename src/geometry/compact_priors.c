/* The priors of compact groups, which tools/train_priors.c writes. */
#include "geometry/compact_group.h"

const weir_prior weir_geometry_priors[GEOMETRY_CONTEXTS] = {
#include "geometry/compact_priors.inc"
};
