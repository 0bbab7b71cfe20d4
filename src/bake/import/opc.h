/* A package of the Open Packaging Conventions, such as a 3MF file: a ZIP archive of parts, of which most are XML.
 * A part is streamed through libzip and Expat, and never held whole. */
#ifndef WEIR_BAKE_IMPORT_OPC_H
#define WEIR_BAKE_IMPORT_OPC_H

#include "base/file.h"

typedef struct weir_opc {
    struct zip *archive;
    struct zip_file *reading; /* the part that is open */
    const char *part_name;    /* of that */
} weir_opc;

/* `file` is what is at `path`. Close the package whatever the outcome. */
weir_status weir_opc_open(const char *path, weir_mapping file, weir_opc *package, weir_error *error);
void weir_opc_close(weir_opc *package);

/* A part's number, or WEIR_NONE. Its name may have URI escapes, and either letter case. */
uint32_t weir_opc_find(const weir_opc *package, const char *name);

/* Opens a part, and closes the last. The second call is a weir_spool_source on a package. */
weir_status weir_opc_open_part(weir_opc *package, uint32_t part, uint64_t *size, weir_error *error);
weir_status weir_opc_read(void *package, void *bytes, size_t size, weir_error *error);

/* `name` has no namespace prefix. `attributes` has names and values in turn, and then NULL. */
typedef struct weir_xml_handler {
    weir_status (*open)(void *user, const char *name, const char **attributes, weir_error *error);
    weir_status (*close)(void *user, const char *name, weir_error *error); /* optional */
    void *user;
    void (*text)(void *user, const char *piece, int length); /* optional */
} weir_xml_handler;

/* A failure names the part and the line. */
weir_status weir_opc_parse(weir_opc *package, uint32_t part, weir_xml_handler handler, weir_error *error);

/* An attribute's value, whatever its prefix; "" if it is absent. */
const char *weir_xml_attribute(const char **attributes, const char *name);

#endif
