#include "import/survey.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

double survey_height(double x, double y) {
    return 400 + 40 * sin(x / 170) * cos(y / 230) + 3 * sin(x / 19 + y / 13) + 0.1 * sin(x * 1.3) * cos(y * 1.7);
}

static void write_patch(const survey *s, int patch, FILE *obj) {
    int across = s->cells / s->patches[0], down = s->cells / s->patches[1], uvs = (across + 1) * (down + 1);
    int first = patch / s->patches[0] * down * (s->cells + 1) + patch % s->patches[0] * across + 1;
    for (int row = 0; row <= down; row++)
        for (int column = 0; column <= across; column++)
            fprintf(obj, "vt %.7f %.7f\n", (double)column / across, (double)row / down);
    fprintf(obj, "usemtl patch%d\n", patch);
    for (int i = 0; i < across * down; i++) {
        int v = first + i / across * (s->cells + 1) + i % across, t = patch * uvs + i / across + i + 1;
        int north = v + s->cells + 1, above = t + across + 1;
        fprintf(obj, "f %d/%d %d/%d %d/%d\nf %d/%d %d/%d %d/%d\n", v, t, v + 1, t + 1, north, above, v + 1, t + 1,
                north + 1, above + 1, north, above);
    }
}

static void write_both(const survey *s, const char *name, FILE *obj, FILE *mtl) {
    fprintf(obj, "mtllib %s.mtl\n", name);
    for (int row = 0; row <= s->cells; row++) {
        for (int column = 0; column <= s->cells; column++) {
            double x = s->x + s->width * column / s->cells, y = s->y + s->width * row / s->cells;
            fprintf(obj, "v %.4f %.4f %.4f\n", x, y, survey_height(x, y));
        }
    }
    for (int patch = 0; patch < s->patches[0] * s->patches[1]; patch++) {
        fprintf(mtl, "newmtl patch%d\nKd 0.5 0.5 0.5\nTr 1\nmap_Kd -clamp on %d-%s\n", patch, patch, s->images);
        write_patch(s, patch, obj);
    }
}

bool survey_write(const survey *s, const char *stem) {
    FILE *files[2];
    for (int i = 0; i < 2; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s.%s", stem, i ? "mtl" : "obj");
        files[i] = fopen(path, "w");
    }
    if (files[0] && files[1])
        write_both(s, strrchr(stem, '/') ? strrchr(stem, '/') + 1 : stem, files[0], files[1]);
    bool written = true;
    for (int i = 0; i < 2; i++)
        written &= files[i] && fclose(files[i]) == 0;
    return written;
}
