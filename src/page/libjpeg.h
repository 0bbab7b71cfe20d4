/* Errors from libjpeg, which leaves a call that fails, or warns of bad data, by a jump. */
#ifndef WEIR_PAGE_LIBJPEG_H
#define WEIR_PAGE_LIBJPEG_H

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

typedef struct weir_jpeg_exit {
    struct jpeg_error_mgr manager;
    jmp_buf to;
} weir_jpeg_exit;

struct jpeg_error_mgr *weir_jpeg_exit_init(weir_jpeg_exit *exit);

#endif
