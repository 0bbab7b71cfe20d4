/* Takes these functions from JavaScript's Math. The C library's tables for them are 13 KB that do not compress. No
 * decoder uses them, so their last bits do not matter. */
#include "web/runtime/web.h"

#include <math.h>

#define FROM_PAGE(name)                                                                                            \
    double page_##name(double x) WEB_IMPORT(#name);                                                                \
    double name(double x) {                                                                                        \
        return page_##name(x);                                                                                     \
    }

FROM_PAGE(sin)
FROM_PAGE(cos)
FROM_PAGE(tan)
FROM_PAGE(atan)
FROM_PAGE(log2)

double page_atan2(double y, double x) WEB_IMPORT("atan2");
double page_pow(double x, double y) WEB_IMPORT("pow");

double atan2(double y, double x) {
    return page_atan2(y, x);
}

double pow(double x, double y) {
    return page_pow(x, y);
}

double exp2(double x) {
    return page_pow(2, x);
}
