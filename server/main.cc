#include "server/devices.h"
#include "server/lifecycle.h"

int main(int argc, char** argv) {
  return linalgd::server::Main(argc, argv, linalgd::server::OpenDevice);
}
