// Usage: faulty_linalgd FILE FLAGS...
// The real server, on a device that obeys the Faults in FILE.

#include "server/app/lifecycle.h"
#include "tests/server/support/faulty_device.h"

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const auto faults = linalgd::test::Faults::InFile(argv[1]);
  return linalgd::server::Main(argc - 1, argv + 1, [&](const std::string& /*name*/) {
    return linalgd::test::NewFaultyDevice(*faults);
  });
}
