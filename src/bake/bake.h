/* The baker's entry for the project's own tools. */
#ifndef WEIR_BAKE_BAKE_H
#define WEIR_BAKE_BAKE_H

#include "bake/core/tokens.h"

#include <weir/bake.h>

/* As weir_bake. */
weir_status weir_bake_observed(const weir_bake_desc *desc, weir_token_observer observer, weir_pack_info *info,
                               weir_error *error);

#endif
