#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <variant>

#include "core/array/status_macros.h"
#include "server/devices.h"
#include "server/flags.h"
#include "server/lifecycle.h"

namespace linalgd::server {
namespace {

absl::Status Run(const Flags& flags) {
  LINALGD_ASSIGN_OR_RETURN(const auto device, OpenDevice(flags.device));
  return Serve(flags, *device);
}

}  // namespace
}  // namespace linalgd::server

int main(int argc, char** argv) {
  const auto parsed = linalgd::server::ParseFlags(argc, argv);
  if (const int* exit_status = std::get_if<int>(&parsed)) return *exit_status;
  const auto& flags = std::get<linalgd::server::Flags>(parsed);
  spdlog::set_default_logger(spdlog::stderr_color_mt("linalgd"));
  spdlog::set_level(spdlog::level::from_str(flags.log_level));

  const absl::Status status = linalgd::server::Run(flags);
  if (!status.ok()) spdlog::error("{}", std::string(status.message()));
  return status.ok() ? 0 : 1;
}
