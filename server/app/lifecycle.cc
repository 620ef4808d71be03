#include "server/app/lifecycle.h"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <future>
#include <iostream>
#include <new>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "core/array/status_macros.h"
#include "server/app/flags.h"
#include "server/app/process_tuning.h"
#include "server/app/store_upkeep.h"
#include "server/config/config_file.h"
#include "server/rpc/acceptor.h"
#include "server/rpc/grpc_log.h"
#include "server/rpc/health_port.h"
#include "server/rpc/listener.h"
#include "server/session/registry.h"
#include "server/telemetry/logging.h"
#include "server/telemetry/metrics.h"

namespace linalgd::server {
namespace {

// Signals come through a pipe and not through a mask, since OpenBLAS starts threads before main.
int signal_pipe[2] = {-1, -1};

void ForwardSignal(int number) {
  const int saved = errno;
  const char byte = static_cast<char>(number);
  std::ignore = write(signal_pipe[1], &byte, 1);
  errno = saved;
}

// The signal that comes within `wait`, or 0. With `or_stdin`, a readable stdin ends the wait too.
int NextSignal(std::chrono::milliseconds wait, bool or_stdin) {
  pollfd inputs[] = {{.fd = signal_pipe[0], .events = POLLIN},
                     {.fd = or_stdin ? STDIN_FILENO : -1, .events = POLLIN}};
  poll(inputs, std::size(inputs), static_cast<int>(wait.count()));
  char number = 0;
  return read(signal_pipe[0], &number, 1) == 1 ? number : 0;
}

absl::Status CatchSignals() {
  if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make a pipe");
  }
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) std::signal(number, ForwardSignal);
  // The write that would raise these fails instead.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  return absl::OkStatus();
}

bool StdinIsClosed() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  char ignored[256];
  return poll(&input, 1, 0) > 0 && read(STDIN_FILENO, ignored, sizeof(ignored)) <= 0;
}

// Each connection takes a descriptor, and the usual soft limit is 1024.
void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Usage UsageOf(const Registry& registry, const Tenants& tenants) {
  Usage usage{.status = registry.Status(), .serving = registry.is_serving()};
  for (const std::shared_ptr<Tenant>& tenant : tenants.All()) {
    usage.tenants.push_back(tenant->usage());
  }
  return usage;
}

// Watches the signals, the config and the devices of a running server.
class Supervisor {
 public:
  Supervisor(const Flags& flags, const std::vector<core::Device*>& devices, Registry& registry,
             std::function<void()> report_not_serving, std::function<void()> reload)
      : flags_(flags),
        devices_(devices),
        registry_(registry),
        report_not_serving_(std::move(report_not_serving)),
        reload_(std::move(reload)) {}

  // Returns when it is time to stop: with a failure if a device is lost.
  absl::Status Run() {
    while (!flags_.stop_with_stdin || !StdinIsClosed()) {
      // Each wake-up costs an idle virtual machine a good part of a millisecond.
      const std::chrono::milliseconds wait(drain_start_ ? 50 : 500);
      const int signal = NextSignal(wait, flags_.stop_with_stdin);
      const bool is_told_to_stop = signal == SIGTERM || signal == SIGINT;
      try {
        if (is_told_to_stop && drain_start_) break;
        if (is_told_to_stop) BeginDrain();
        for (core::Device* const device : devices_) LINALGD_RETURN_IF_ERROR(device->Health());
        if (drain_start_ && IsDrained()) break;
        if (signal == SIGHUP || Clock::now() >= next_upkeep_) DoUpkeep();
      } catch (const std::bad_alloc&) {
        spdlog::warn("the host is out of memory");
      }
    }
    return absl::OkStatus();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kUpkeepInterval{1};

  // Whoever polls the health port needs a while to notice, and sends new sessions until then.
  std::chrono::milliseconds NoticePeriod() const {
    return std::min(flags_.drain, std::chrono::milliseconds(flags_.health.empty() ? 0 : 3000));
  }

  void BeginDrain() {
    drain_start_ = Clock::now();
    if (NoticePeriod().count() > 0) report_not_serving_();
    spdlog::info("draining {} session(s) for up to {} ms; a second signal stops at once",
                 registry_.Status().sessions(), flags_.drain.count());
  }

  bool IsDrained() {
    const Clock::duration elapsed = Clock::now() - *drain_start_;
    if (elapsed < NoticePeriod()) return false;
    registry_.Drain(absl::UnavailableError("the server is draining, and takes no new session"));
    report_not_serving_();
    return elapsed >= flags_.drain || registry_.Status().sessions() == 0;
  }

  void DoUpkeep() {
    reload_();
    next_upkeep_ = Clock::now() + kUpkeepInterval;
    if (const v1::GetStatusResponse now = registry_.Status();
        now.sessions() == 0 && now.computing_seconds() > computing_seconds_at_release_) {
      computing_seconds_at_release_ = now.computing_seconds();
      ReleaseFreeMemory();
    }
  }

  const Flags& flags_;
  const std::vector<core::Device*>& devices_;
  Registry& registry_;
  const std::function<void()> report_not_serving_;
  const std::function<void()> reload_;
  std::optional<Clock::time_point> drain_start_;
  Clock::time_point next_upkeep_ = Clock::now() + kUpkeepInterval;
  double computing_seconds_at_release_ = 0;
};

// Logs why the server ends, and returns its exit status.
int Conclude(const absl::Status& status) {
  if (!status.ok()) spdlog::error("{}", std::string(status.message()));
  return status.ok() ? 0 : 1;
}

absl::Status Serve(const Flags& flags, const DeviceOpener& open) {
  // Check the settings first, since a GPU takes seconds to warm up.
  LINALGD_ASSIGN_OR_RETURN(ConfigFile file, ConfigFile::Load(flags.config));
  const Config& config = file.config();
  LINALGD_ASSIGN_OR_RETURN(auto acceptor, Acceptor::Bind(flags.listen));
  if (!acceptor->is_local() && !config.IsSafeBeyondLoopback() && !flags.allow_insecure) {
    return InvalidArgument("other machines can reach ", flags.listen,
                           ", so it needs --config with tls, and with",
                           " tenants or tls.client_ca_file; or pass --allow-insecure");
  }
  if (config.tls && flags.listen.starts_with("unix:")) {
    return InvalidArgument(flags.config, ": tls is for HOST:PORT, not for a Unix socket");
  }
  std::unique_ptr<Acceptor> health_acceptor;
  if (!flags.health.empty()) {
    LINALGD_ASSIGN_OR_RETURN(health_acceptor, Acceptor::Bind(flags.health));
    spdlog::info("health checks on {}", health_acceptor->address());
  }
  std::unique_ptr<Acceptor> metrics_socket;
  std::unique_ptr<Metrics> metrics;
  if (!flags.metrics.empty()) {
    if (flags.metrics.starts_with("unix:")) {
      return InvalidArgument("--metrics takes HOST:PORT, not ", flags.metrics);
    }
    LINALGD_ASSIGN_OR_RETURN(metrics_socket, Acceptor::Bind(flags.metrics));
    LINALGD_ASSIGN_OR_RETURN(metrics, Metrics::Serve(metrics_socket->descriptor()));
    spdlog::info("metrics on {}", metrics_socket->address());
  }
  if (!flags.store.empty()) LINALGD_RETURN_IF_ERROR(TenantStore::MakeRoot(flags.store));
  RaiseDescriptorLimit();
  LINALGD_RETURN_IF_ERROR(CatchSignals());

  std::vector<std::unique_ptr<core::Device>> owners;
  std::vector<core::Device*> devices;
  for (const std::string& name : flags.devices) {
    LINALGD_ASSIGN_OR_RETURN(owners.emplace_back(), open(name));
    devices.push_back(owners.back().get());
  }
  Registry::Options options = flags.registry;
  if (options.memory_limit == 0 && devices[0]->id().starts_with("cpu")) {
    options.memory_limit = devices[0]->usable_memory() / std::ssize(devices);
  }
  Meter plain_meter;
  Tenants tenants(config, StoreSetup(flags.store));
  const std::jthread tidying = flags.store.empty() ? std::jthread() : KeepStoreTidy(tenants);
  Registry registry(devices, metrics ? *metrics : plain_meter, options);
  const std::shared_ptr<void> reporting =
      metrics ? metrics->ReportUsage([&] { return UsageOf(registry, tenants); }) : nullptr;
  LINALGD_ASSIGN_OR_RETURN(const auto listener, Listener::Start(config.tls, tenants, registry));
  std::unique_ptr<HealthPort> health_port;
  if (health_acceptor) {
    LINALGD_ASSIGN_OR_RETURN(health_port, HealthPort::Start(std::move(health_acceptor)));
  }
  acceptor->set_max_connections(config.max_connections);
  acceptor->Start([&, socket = acceptor->descriptor()](int connection) {
    listener->Serve(socket, connection);
  });
  const v1::GetStatusResponse status = registry.Status();
  for (const v1::Device& device : status.devices()) {
    spdlog::info("computing on {} [{}], with {} MiB", device.id(), device.name(),
                 device.memory_limit_bytes() >> 20);
  }
  std::cout << "linalgd ready on " << acceptor->address() << '\n' << std::flush;

  const auto report_not_serving = [&] {
    listener->ReportNotServing();
    if (health_port) health_port->ReportNotServing();
  };
  bool is_config_new = false;
  const auto reload = [&] {
    is_config_new |= file.Reload();
    if (!is_config_new) return;
    tenants.Configure(config);
    acceptor->set_max_connections(config.max_connections);
    is_config_new = false;
  };
  absl::Status health = Supervisor(flags, devices, registry, report_not_serving, reload).Run();
  spdlog::info("stopping");
  report_not_serving();
  const std::future<void> stopped = std::async(std::launch::async, [&registry, health] {
    registry.Stop(health.ok() ? absl::UnavailableError("the server is stopping") : health);
  });
  // Long enough for a probe to see NOT_SERVING, and for clients to learn the cause.
  if (!health.ok()) std::this_thread::sleep_for(std::chrono::seconds(2));
  const bool is_idle = stopped.wait_for(std::chrono::seconds(1)) == std::future_status::ready;
  acceptor.reset();
  if (!is_idle) {
    // Nothing cancels an op that has started, and every destructor from here on would wait for it.
    spdlog::warn("leaving ops that are still running");
    health_port.reset();
    std::_Exit(Conclude(health));
  }
  return health;
}

}  // namespace

int Main(int argc, const char* const* argv, const DeviceOpener& open) {
  const std::variant<Flags, int> parsed = ParseFlags(argc, argv);
  if (const int* exit_status = std::get_if<int>(&parsed)) return *exit_status;
  const auto& flags = std::get<Flags>(parsed);
  StartLogging(flags.log_level, flags.log_format == "json");
  CaptureGrpcLog();
  return Conclude(flags.probe.empty() ? Serve(flags, open) : Probe(flags.probe));
}

}  // namespace linalgd::server
