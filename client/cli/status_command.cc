#include <unistd.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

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
                       {"sessions", device.sessions},
                       {"memory_used_bytes", device.memory_used_bytes},
                       {"memory_limit_bytes", device.memory_limit_bytes}});
  }
  const nlohmann::json object = {{"version", status.version},
                                 {"replica", status.replica},
                                 {"sessions", status.sessions},
                                 {"memory_used_bytes", status.memory_used_bytes},
                                 {"memory_limit_bytes", status.memory_limit_bytes},
                                 {"waiting_seconds", status.waiting_seconds},
                                 {"computing_seconds", status.computing_seconds},
                                 {"devices", devices}};
  return object.dump() + "\n";
}

std::string AsText(const ServerStatus& status) {
  const auto memory = [](const auto& holder) {
    return FormatBytes(holder.memory_used_bytes) + " of " + FormatBytes(holder.memory_limit_bytes);
  };
  std::string text =
      absl::StrCat("version   ", status.version, "\nreplica   ", status.replica, "\nsessions  ",
                   status.sessions, "\nmemory    ", memory(status), "\n");
  for (const DeviceStatus& device : status.devices) {
    absl::StrAppend(&text, "device    ", device.id, " [", device.name, "], ", memory(device), ", ",
                    device.sessions, " session(s)\n");
  }
  return text;
}

// Goes on while the server is away, so that one can watch it restart.
absl::Status Watch(const ConnectOptions& options, bool json, io::OutputFile& output) {
  const bool in_place = !json && isatty(STDOUT_FILENO) != 0;
  constexpr char kClearScreen[] = "\x1b[H\x1b[2J";
  for (;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
    const absl::StatusOr<ServerStatus> status = GetServerStatus(options);
    const bool away =
        absl::IsUnavailable(status.status()) || absl::IsDeadlineExceeded(status.status());
    if (!status.ok() && !away) return status.status();
    if (in_place) LINALGD_RETURN_IF_ERROR(output.Write(kClearScreen));
    if (status.ok()) {
      LINALGD_RETURN_IF_ERROR(output.Write(json ? AsJson(*status) : AsText(*status) + "\n"));
    } else {
      PrintMessage(status.status().message());
    }
  }
}

}  // namespace

absl::Status Run(const Context& context, const StatusArguments& arguments) {
  LINALGD_ASSIGN_OR_RETURN(const Target target, ResolveTarget(context.connection));
  const absl::StatusOr<ServerStatus> status = GetServerStatus(target.options);
  LINALGD_RETURN_IF_ERROR(WithConnectionHint(status.status()));
  LINALGD_ASSIGN_OR_RETURN(const auto output, io::OutputFile::Create(kStandardOutput));
  if (arguments.watch) return Watch(target.options, arguments.json, *output);
  return output->Write(arguments.json ? AsJson(*status) : AsText(*status));
}

}  // namespace linalgd::cli
