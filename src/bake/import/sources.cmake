weir_list(SOURCES assimp.c chunks.c convert_maps.c draco.cpp ears.c files.c gltf.c gltf_accessor.c
  gltf_buffer.c gltf_features.c gltf_json.c gltf_material.c gltf_mesh.c gltf_node.c gltf_primitive.c gltf_tables.c hyperloglog.c image_quad.c import.c
  importer.c legacy_material.c mtl.c obj.c obj_groups.c ply.c ply_header.c polygons.c stl.c stl_binary.c stl_text.c text.c
  textures.c truncation.c welder.c)
weir_list(SOURCES image_search.c name_encoding.c walk.c)
weir_list(SOURCES credit.c metadata.c sidecars.c tiff_tags.c)
weir_list(SOURCES dxf.c dxf_parse.c foreign_formats.c lines.c off.c opc.c spool.c threemf.c threemf_model.c
  threemf_properties.c)
