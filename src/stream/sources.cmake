weir_list(SOURCES camera_motion.c cut_jobs.c cut_pages.c decode_switch.c extension.c feedback.c instance_options.c
  instances.c join_cut.c joint_pages.c layout.c names.c occluders.c outages.c packs.c page_loads.c
  page_sets.c page_tables.c partial_packs.c
  replaced_materials.c resident_pages.c scene_changes.c scene_cut.c scene_walk.c stream.c texture_wants.c trim.c views.c)
