/* All of the `weir` library. The baker, the HTTP source and the back ends have their own headers and
 * libraries. */
#ifndef WEIR_H
#define WEIR_H

#include <weir/base.h>
#include <weir/codec.h>
#include <weir/container.h>
#include <weir/geometry.h>
#include <weir/grid.h>
#include <weir/lighting.h>
#include <weir/marks.h>
#include <weir/metadata.h>
#include <weir/order.h>
#include <weir/overlay.h>
#include <weir/pack.h>
#include <weir/residency.h>
#include <weir/sampler.h>
#include <weir/shadow.h>
#include <weir/stream.h>
#include <weir/texture.h>

#endif
