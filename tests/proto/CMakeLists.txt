linalgd_test(proto_test SOURCES enums_test.cc LIBRARIES linalgd_messages)
