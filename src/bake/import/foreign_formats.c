/* A table of formats that Weir does not read, with what their owners can do. */
#include "bake/import/foreign_formats.h"

#include "bake/import/files.h"

#define EXPORT "; Weir does not read that, so export it as glTF, OBJ or PLY"
#define TESSELLATE ", which holds exact surfaces and not triangles; export a mesh of it as glTF, 3MF, OBJ or STL"

static const struct {
    const char *extensions[4];
    const char *what;
} FORMATS[] = {
    {{"step", "stp"}, "a STEP file" TESSELLATE},
    {{"iges", "igs"}, "an IGES file" TESSELLATE},
    {{"3dm"}, "a Rhino file" TESSELLATE},
    {{"sldprt", "sldasm"}, "a SolidWorks file" TESSELLATE},
    {{"f3d", "ipt", "iam", "fcstd"}, "a CAD program's project" TESSELLATE},
    {{"x_t", "x_b", "sat", "catpart"}, "a CAD kernel's file" TESSELLATE},
    {{"usd", "usdz"}, "a USD file" EXPORT},
    {{"blend", "blend1"}, "a Blender file" EXPORT},
    {{"ma", "mb"}, "a Maya scene" EXPORT},
    {{"max"}, "a 3ds Max scene" EXPORT},
    {{"c4d"}, "a Cinema 4D scene" EXPORT},
    {{"skp"}, "a SketchUp model" EXPORT},
    {{"rvt", "rfa"}, "a Revit model" EXPORT},
    {{"ztl", "zpr"}, "a ZBrush file" EXPORT},
    {{"abc"}, "an Alembic cache" EXPORT},
    {{"wrl", "vrml"}, "a VRML scene" EXPORT},
    {{"x3d"}, "an X3D scene" EXPORT},
    {{"amf"}, "an AMF model" EXPORT},
    {{"osgb"}, "an OpenSceneGraph tile" EXPORT},
    {{"xyz", "pts", "ptx", "pcd"}, "a point cloud, and Weir bakes triangles"},
    {{"mlp"}, "a MeshLab project, which only names its meshes; bake those"},
};

weir_status weir_refuse_foreign_extension(const char *path, weir_error *error) {
    for (size_t i = 0; i < WEIR_COUNT(FORMATS); i++)
        for (size_t e = 0; e < WEIR_COUNT(FORMATS[i].extensions) && FORMATS[i].extensions[e]; e++)
            if (weir_has_extension(path, FORMATS[i].extensions[e]))
                return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is %s", FORMATS[i].what);
    return WEIR_OK;
}
