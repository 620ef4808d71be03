#include "server/app/flags.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <climits>

#include "server/app/devices.h"
#include "server/config/units.h"

namespace linalgd::server {
namespace {

// Adds a flag whose text `parse` turns into `value`.
template <typename T>
CLI::Option* AddParsed(CLI::App& app, const std::string& name, T& value,
                       absl::StatusOr<T> (*parse)(const std::string&), const std::string& help) {
  const auto store = [&value, name, parse](const std::string& text) {
    const absl::StatusOr<T> parsed = parse(text);
    if (!parsed.ok()) throw CLI::ValidationError(name, std::string(parsed.status().message()));
    value = *parsed;
  };
  return app.add_option_function<std::string>(name, store, help);
}

std::string HostName() {
  char name[HOST_NAME_MAX + 1] = {};
  gethostname(name, HOST_NAME_MAX);
  return wire::CheckReplicaName(name).ok() ? name : "linalgd";
}

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, const char* const* argv) {
  Flags flags;
  CLI::App app("Serves dense linear algebra on a GPU that many programs share.", "linalgd");
  app.option_defaults()->take_last();
  app.set_version_flag("--version", "linalgd " LINALGD_VERSION);
  app.add_option("--listen", flags.listen, "HOST:PORT or unix:PATH; port 0 picks a free one")
      ->capture_default_str();
  AddParsed(app, "--device", flags.devices, ParseDevices,
            "auto, cpu, cuda, cuda:N or a list of them; auto falls back to the CPU")
      ->type_name("DEVICES=auto");
  AddParsed(
      app, "--memory-limit", flags.registry.memory_limit, ParseSize,
      "Memory of each device for all its sessions, such as 8GiB; by default what it can spare")
      ->type_name("SIZE");
  AddParsed(app, "--lease", flags.registry.lease, ParseDuration,
            "How long a session outlives its last call")
      ->type_name("TIME=30s");
  AddParsed(app, "--max-lease", flags.registry.max_lease, ParseDuration,
            "The longest lease that a client may ask for")
      ->type_name("TIME=1h");
  AddParsed(app, "--drain", flags.drain, ParseDuration, "How long sessions may go on after SIGTERM")
      ->type_name("TIME=5s");
  app.add_option("--config", flags.config,
                 "TLS, tenants and limits, in JSON; reloaded when it changes")
      ->type_name("FILE");
  app.add_option("--store", flags.store,
                 "Keep what is published in this folder, which replicas may share")
      ->type_name("DIR")
      ->check([](const std::string& path) { return path.empty() ? "the folder is missing" : ""; });
  app.add_flag("--allow-insecure", flags.allow_insecure,
               "Listen beyond loopback without both TLS and authentication");
  app.add_option("--metrics", flags.metrics, "Serve Prometheus metrics here, at /metrics")
      ->type_name("HOST:PORT");
  app.add_option("--health", flags.health, "Answer gRPC health checks here too, without TLS")
      ->type_name("HOST:PORT");
  app.add_option("--probe", flags.probe, "Do not serve, but exit with 0 if health there is SERVING")
      ->type_name("HOST:PORT");
  flags.registry.replica = HostName();
  app.add_option("--replica", flags.registry.replica,
                 "The name by which a proxy knows this server; by default the host's")
      ->type_name("NAME")
      ->check([](const std::string& name) {
        return std::string(wire::CheckReplicaName(name).message());
      });
  app.add_option("--log-format", flags.log_format, "json is one object per line")
      ->capture_default_str()
      ->check(CLI::IsMember({"text", "json"}));
  app.add_option("--log-level", flags.log_level, "What goes to stderr")
      ->capture_default_str()
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  app.add_flag("--stop-with-stdin", flags.stop_with_stdin,
               "Stop when standard input closes, so as not to outlive a parent");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return flags;
}

}  // namespace linalgd::server
