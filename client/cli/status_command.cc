#include <nlohmann/json.hpp>

#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/io/output_file.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

std::string AsJson(const ServerStatus& status) {
  nlohmann::json devices = nlohmann::json::array();
  for (const DeviceStatus& device : status.devices) {
    devices.push_back({{"id", device.id},
                       {"name", device.name},
                       {"memory_used_bytes", device.memory_used_bytes},
                       {"memory_limit_bytes", device.memory_limit_bytes}});
  }
  const nlohmann::json object = {{"version", status.version},
                                 {"sessions", status.sessions},
                                 {"memory_used_bytes", status.memory_used_bytes},
                                 {"memory_limit_bytes", status.memory_limit_bytes},
                                 {"devices", devices}};
  return object.dump() + "\n";
}

std::string AsText(const ServerStatus& status) {
  const auto memory = [](const auto& holder) {
    return FormatBytes(holder.memory_used_bytes) + " of " + FormatBytes(holder.memory_limit_bytes);
  };
  std::string text = absl::StrCat("version   ", status.version, "\nsessions  ", status.sessions,
                                  "\nmemory    ", memory(status), "\n");
  for (const DeviceStatus& device : status.devices) {
    absl::StrAppend(&text, "device    ", device.id, " [", device.name, "], ", memory(device), "\n");
  }
  return text;
}

}  // namespace

absl::Status Run(const Context& context, const StatusArguments& arguments) {
  LINALGD_ASSIGN_OR_RETURN(const Target target, Reach(context.connection));
  const absl::StatusOr<ServerStatus> status = GetServerStatus(target.options);
  LINALGD_RETURN_IF_ERROR(WithAdvice(status.status()));
  LINALGD_ASSIGN_OR_RETURN(const auto output, io::OutputFile::Create(kStandardOutput));
  return output->Write(arguments.json ? AsJson(*status) : AsText(*status));
}

}  // namespace linalgd::cli
