find_package(Vulkan 1.3 REQUIRED)

weir_add_shader(weir_depth pbr.vert -DDEPTH_ONLY)
weir_add_shader(weir_clip_vertex pbr.vert -DDEPTH_ONLY -DPASSES_POSITION)
weir_add_shader(weir_clip_fragment pbr_clip.frag)
weir_add_shader(weir_vertex pbr.vert)
weir_add_shader(weir_fragment pbr.frag)
weir_add_shader(weir_casting pbr.frag -DMASKED -DCASTING)
weir_add_shader(weir_masked pbr.frag -DMASKED)
weir_add_shader(weir_present_vertex present.vert)
weir_add_shader(weir_present_fragment present.frag)

add_custom_target(weir_shaders DEPENDS ${SHADER_HEADERS})

add_library(weir_vulkan backend.c calls.c context.c device.c device_features.c frame.c headless.c pbr.c pbr_draw.c
                        pbr_shadows.c pipeline.c presenter.c render_target.c slabs.c)
target_compile_definitions(weir_vulkan PRIVATE VK_NO_PROTOTYPES)
add_dependencies(weir_vulkan weir_shaders)
add_library(weir::vulkan ALIAS weir_vulkan)
target_include_directories(weir_vulkan PRIVATE ..)
target_include_directories(weir_vulkan SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(weir_vulkan PUBLIC weir Vulkan::Vulkan PRIVATE m)
weir_finish_library(weir_vulkan "Weir's Vulkan back end" weir vulkan)
