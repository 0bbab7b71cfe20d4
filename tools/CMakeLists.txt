# Programs for working on Weir itself.
add_executable(weir_train_priors train_priors.c)
target_include_directories(weir_train_priors PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weir_train_priors PRIVATE weir_bake_static)
set_target_properties(weir_train_priors PROPERTIES OUTPUT_NAME weir-train-priors)
