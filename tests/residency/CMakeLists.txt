weir_add_test(residency_service SOURCES test_service.c)
weir_add_test(residency_property SOURCES test_property.c)
