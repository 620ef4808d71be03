#include "server/app/devices.h"
#include "server/app/lifecycle.h"
#include "server/app/process_tuning.h"

int main(int argc, char** argv) {
  linalgd::server::TuneProcess();
  return linalgd::server::Main(argc, argv, linalgd::server::OpenDevice);
}
