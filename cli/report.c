/* Prints a command's results, as one JSON object or as a line each for people. */
#include "cli.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* For people, a key loses its underscores and its "_bytes". */
static void print_label(const char *key, int indent) {
    enum { LABEL_WIDTH = 22 };
    const char *suffix = strstr(key, "_bytes");
    int length = (int)(suffix ? (size_t)(suffix - key) : strlen(key));
    printf("%*s", indent, "");
    for (int i = 0; i < length; i++)
        putchar(key[i] == '_' ? ' ' : key[i]);
    length += indent;
    printf("%*s ", length < LABEL_WIDTH ? LABEL_WIDTH - length : 0, "");
}

static void print_key(cli_report *report, const char *key) {
    if (report->json) {
        printf("%s\"%s\": ", report->started ? ", " : "{", key);
    } else {
        if (report->started)
            putchar('\n');
        print_label(key, report->indent);
    }
    report->started = true;
}

void cli_report_count(cli_report *report, const char *key, uint64_t value) {
    print_key(report, key);
    printf("%" PRIu64, value);
}

void cli_report_bytes(cli_report *report, const char *key, uint64_t value) {
    cli_report_count(report, key, value);
    if (report->json || value < 1024)
        return;
    double scaled = (double)value / 1024;
    const char *prefix = "KMG";
    while (scaled >= 1024 && prefix[1]) {
        scaled /= 1024;
        prefix++;
    }
    printf(" (%.1f %ciB)", scaled, *prefix);
}

static void print_numbers(const double *values, size_t count, bool json) {
    bool brackets = json && count != 1;
    int digits = json ? 15 : 10;
    if (brackets)
        putchar('[');
    for (size_t i = 0; i < count; i++)
        printf("%s%.*g", i ? ", " : "", digits, values[i]);
    if (brackets)
        putchar(']');
}

void cli_report_numbers(cli_report *report, const char *key, const double *values, size_t count) {
    print_key(report, key);
    print_numbers(values, count, report->json);
}

void cli_report_points(cli_report *report, const char *key, const double points[][3], size_t count) {
    if (report->json)
        print_key(report, key);
    for (size_t i = 0; i < count; i++) {
        if (report->json)
            fputs(i ? ", " : "[", stdout);
        else
            print_key(report, key);
        if (isnan(points[i][0]))
            fputs(report->json ? "null" : "none", stdout);
        else
            print_numbers(points[i], 3, report->json);
    }
    fputs(report->json ? "]" : "", stdout);
}

/* Prints the character at `text`, and returns its length. One that could disturb a terminal is a question mark for
 * people and an escape in JSON, from which a script gets the true name. */
static size_t print_character(const char *text, bool json) {
    unsigned char lead = (unsigned char)text[0];
    size_t expected = 1 + (size_t)(lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0), length = 1;
    unsigned code = lead & (expected > 1 ? 0x7fu >> expected : 0xffu);
    for (; length < expected && (text[length] & 0xc0) == 0x80; length++)
        code = code << 6 | (text[length] & 0x3f);
    char plain[5] = {0};
    weir_text_make_plain(memcpy(plain, text, length));
    /* Bytes that are not UTF-8 become a question mark each, and stand for no character. */
    bool is_control = lead != '?' && strcmp(plain, "?") == 0 && (lead < 0x80 || length > 1);
    if (json && is_control)
        printf("\\u%04x", code);
    else
        printf("%s%s", json && (lead == '"' || lead == '\\') ? "\\" : "", plain);
    return length;
}

static void print_text(const char *text, bool json) {
    const char *quote = json ? "\"" : "";
    fputs(quote, stdout);
    while (*text)
        text += print_character(text, json);
    fputs(quote, stdout);
}

void cli_report_text(cli_report *report, const char *key, const char *text) {
    print_key(report, key);
    if (text)
        print_text(text, report->json);
    else
        fputs(report->json ? "null" : "none", stdout);
}

int cli_report_end(cli_report *report) {
    puts(report->json ? "}" : "");
    if (fflush(stdout) == 0 && !ferror(stdout))
        return CLI_OK;
    cli_log().write(NULL, "cannot write to standard output");
    return CLI_FAILED;
}

/* The least budget that shows the pack on a GPU, with pages kept compressed. */
static uint64_t min_gpu_budget(const weir_pack_info *info) {
    return weir_layout_minimum_budget(WEIR_FETCH_ATLAS, WEIR_DECODE_PER_SAMPLE, info);
}

/* The least that shows it on any device. */
static uint64_t min_budget(const weir_pack_info *info) {
    uint64_t budget = min_gpu_budget(info);
    for (int fetch = WEIR_FETCH_ATLAS; fetch <= WEIR_FETCH_BUFFER; fetch++) {
        uint64_t decoded = weir_layout_minimum_budget(fetch, WEIR_DECODE_ON_RESIDENCY, info);
        if (decoded > budget)
            budget = decoded;
    }
    return budget;
}

static void report_pack(cli_report *report, const weir_pack_info *info) {
    static const char *const axes[] = {"x", "y", "z"};
    cli_report_count(report, "triangles", info->triangles);
    cli_report_count(report, "assets", info->assets);
    cli_report_count(report, "meshes", info->meshes);
    cli_report_count(report, "materials", info->materials);
    cli_report_count(report, "textures", info->textures);
    if (info->joint_materials) {
        cli_report_count(report, "joint_materials", info->joint_materials);
        cli_report_numbers(report, "joint_bits_per_texel", &(double){round(info->joint_bits * 100.0) / 100}, 1);
        cli_report_numbers(report, "joint_worst_map_db", &(double){round(info->joint_psnr * 100.0) / 100}, 1);
    }
    cli_report_count(report, "pages", info->pages);
    cli_report_bytes(report, "bytes", info->bytes);
    cli_report_bytes(report, "first_picture_bytes", info->first_picture_bytes);
    if (info->geometry_bytes) {
        cli_report_bytes(report, "geometry_bytes", info->geometry_bytes);
        cli_report_bytes(report, "texture_bytes", info->texture_bytes);
        cli_report_bytes(report, "catalog_bytes",
                         info->bytes - info->first_picture_bytes - info->geometry_bytes - info->texture_bytes);
    }
    cli_report_bytes(report, "min_budget_bytes", min_budget(info));
    cli_report_bytes(report, "min_gpu_budget_bytes", min_gpu_budget(info));
    cli_report_numbers(report, "low", info->low, 3);
    cli_report_numbers(report, "high", info->high, 3);
    cli_report_numbers(report, "quantisation_error", &info->quantisation_error, 1);
    if (info->compact_psnr > 0)
        cli_report_numbers(report, "worst_texture_db", &(double){round(info->compact_psnr * 100.0) / 100}, 1);
    cli_report_text(report, "up", axes[info->up_axis]);
    if (info->image_set)
        cli_report_text(report, "images", info->image_set == WEIR_IMAGES_PLACED ? "placed" : "one at a time");
    if (info->compact)
        cli_report_text(report, "quality", "compact");
    cli_report_count(report, "format_version", info->version);
}

/* With as many digits as give the same double back. */
static void print_exactly(double value) {
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    fputs(text, stdout);
}

/* In GDAL's order: each row of the matrix starts with its offset. */
static void report_geotransform(cli_report *report, const double to_map[2][3]) {
    print_key(report, "geotransform");
    fputs(report->json ? "[" : "", stdout);
    for (int i = 0; i < 6; i++) {
        fputs(i ? ", " : "", stdout);
        print_exactly(to_map[i / 3][(i + 2) % 3]);
    }
    fputs(report->json ? "]" : "", stdout);
}

/* Only what the asset has. */
static void report_metadata(cli_report *report, const weir_metadata *metadata) {
    if (*metadata->copyright)
        cli_report_text(report, "copyright", metadata->copyright);
    if (*metadata->author)
        cli_report_text(report, "author", metadata->author);
    if (*metadata->crs_name)
        cli_report_text(report, "crs", metadata->crs_name);
    if (metadata->epsg && report->json) {
        cli_report_count(report, "epsg", metadata->epsg);
    } else if (metadata->epsg) {
        print_key(report, "crs_code");
        printf("EPSG:%" PRIu32, metadata->epsg);
    }
    if (*metadata->crs_wkt && report->json)
        cli_report_text(report, "crs_wkt", metadata->crs_wkt);
    if (metadata->origin[0] != 0 || metadata->origin[1] != 0 || metadata->origin[2] != 0)
        cli_report_numbers(report, "map_origin", metadata->origin, 3);
    if (metadata->metres_per_unit > 0 && report->json)
        cli_report_numbers(report, "metres_per_unit", &metadata->metres_per_unit, 1);
    if (metadata->has_texel_to_map)
        report_geotransform(report, metadata->texel_to_map);
    if (metadata->control_points)
        cli_report_count(report, "control_points", metadata->control_points);
    size_t date_bytes, rpc_bytes;
    const char *date = weir_annotations_find(metadata->annotations, WEIR_ANNOTATION_DATE, &date_bytes);
    if (date_bytes && !date[date_bytes - 1])
        cli_report_text(report, "date", date);
    if (weir_annotations_find(metadata->annotations, WEIR_ANNOTATION_RPC, &rpc_bytes))
        cli_report_count(report, "rpc_coefficients", rpc_bytes / sizeof(double));
}

static void report_assets_as_json(cli_report *report, const weir_asset_list *list) {
    print_key(report, "asset_list");
    putchar('[');
    for (size_t i = 0; i < list->count; i++) {
        const weir_asset_info *asset = &list->assets[i];
        cli_report object = {.json = true};
        fputs(i ? ", " : "", stdout);
        cli_report_text(&object, "name", asset->name);
        cli_report_count(&object, "triangles", asset->triangles);
        cli_report_numbers(&object, "low", asset->low, 3);
        cli_report_numbers(&object, "high", asset->high, 3);
        report_metadata(&object, asset->metadata);
        putchar('}');
    }
    putchar(']');
}

static void report_assets_as_lines(cli_report *report, const weir_asset_list *list, bool all) {
    enum { MAX_LINES = 20 };
    size_t shown = all || list->count <= MAX_LINES ? list->count : MAX_LINES - 1;
    for (const weir_asset_info *asset = list->assets; asset < list->assets + shown; asset++) {
        cli_report_text(report, "asset", asset->name);
        printf(": %" PRIu64 " triangle%s, from ", asset->triangles, asset->triangles == 1 ? "" : "s");
        print_numbers(asset->low, 3, false);
        fputs(" to ", stdout);
        print_numbers(asset->high, 3, false);
        report_metadata(&(cli_report){.started = true, .indent = 2}, asset->metadata);
    }
    if (shown < list->count) {
        print_key(report, "");
        printf("and %zu more, which --all or --json lists", list->count - shown);
    }
}

int cli_report_pack(const weir_bytes *bytes, bool json, bool all) {
    weir_asset_list *list;
    weir_error error;
    if (weir_pack_list_assets(bytes, NULL, &list, &error) != WEIR_OK)
        return cli_fail(&error);
    cli_report report = {.json = json};
    report_pack(&report, &list->info);
    if (json)
        report_assets_as_json(&report, list);
    else
        report_assets_as_lines(&report, list, all);
    weir_asset_list_destroy(list);
    return cli_report_end(&report);
}

int cli_end_with_pack(weir_status status, const char *path, const weir_pack_info *info, const weir_error *error,
                      bool json) {
    cli_progress_end();
    if (status != WEIR_OK)
        return cli_fail(error);
    if (!json) {
        cli_report report = {.json = false};
        report_pack(&report, info);
        return cli_report_end(&report);
    }
    weir_bytes bytes;
    weir_error failure;
    if (weir_bytes_open_file(path, NULL, &bytes, &failure) != WEIR_OK)
        return cli_fail(&failure);
    return cli_report_pack(&bytes, true, true);
}
