#include "server/devices.h"
#include "server/lifecycle.h"
#include "server/process_tuning.h"

int main(int argc, char** argv) {
  linalgd::server::TuneProcess();
  return linalgd::server::Main(argc, argv, linalgd::server::OpenDevice);
}
