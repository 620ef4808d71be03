linalgd_test(client_threads_test SOURCES client_failures_test.cc client_threads_test.cc
  LIBRARIES linalgd_client)
# ThreadSanitizer's build takes the server that LINALGD_SERVER names.
if(NOT LINALGD_SANITIZE STREQUAL "thread")
  add_dependencies(client_threads_test linalgd)
endif()
