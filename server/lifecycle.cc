#include "server/lifecycle.h"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <iostream>
#include <optional>
#include <thread>
#include <tuple>

#include "core/array/status_macros.h"
#include "server/acceptor.h"
#include "server/config_file.h"
#include "server/flags.h"
#include "server/listener.h"
#include "server/registry.h"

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

// The signal that comes within a short while, or 0.
int NextSignal() {
  constexpr int kWaitMs = 100;
  pollfd input{.fd = signal_pipe[0], .events = POLLIN};
  char number = 0;
  return poll(&input, 1, kWaitMs) > 0 && read(signal_pipe[0], &number, 1) == 1 ? number : 0;
}

absl::Status CatchSignals() {
  if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make a pipe");
  }
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) std::signal(number, ForwardSignal);
  std::signal(SIGPIPE, SIG_IGN);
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

// Returns when it is time to stop: with a failure if the device is lost.
absl::Status Supervise(const Flags& flags, core::Device& device, Registry& registry,
                       Listener& listener, absl::FunctionRef<void()> reload) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kReloadInterval(1);
  Clock::time_point next_reload = Clock::now() + kReloadInterval;
  std::optional<Clock::time_point> end_of_drain;
  while (!flags.stop_with_stdin || !StdinIsClosed()) {
    LINALGD_RETURN_IF_ERROR(device.Health());
    if (end_of_drain && (Clock::now() >= *end_of_drain || registry.Status().sessions() == 0)) break;
    const int signal = NextSignal();
    if (signal == SIGHUP || Clock::now() >= next_reload) {
      reload();
      next_reload = Clock::now() + kReloadInterval;
    }
    if (signal != SIGTERM && signal != SIGINT) continue;
    if (end_of_drain) break;
    end_of_drain = Clock::now() + flags.drain;
    registry.Drain(absl::UnavailableError("the server is draining, and takes no new session"));
    listener.ReportNotServing();
    spdlog::info("draining {} session(s) for up to {} ms; a second signal stops at once",
                 registry.Status().sessions(), flags.drain.count());
  }
  return absl::OkStatus();
}

absl::Status Serve(const Flags& flags, const DeviceOpener& open) {
  // What can be wrong with the settings comes before the seconds that a GPU takes to warm up.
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
  RaiseDescriptorLimit();
  LINALGD_RETURN_IF_ERROR(CatchSignals());
  LINALGD_ASSIGN_OR_RETURN(const auto device, open(flags.device));
  Tenants tenants(config);
  Registry registry(*device, flags.registry);
  LINALGD_ASSIGN_OR_RETURN(const auto listener, Listener::Start(config.tls, tenants, registry));
  acceptor->set_max_connections(config.max_connections);
  acceptor->Start([&, socket = acceptor->descriptor()](int connection) {
    listener->Serve(socket, connection);
  });
  spdlog::info("computing on {} [{}], with {} MiB", device->id(), device->name(),
               registry.Status().memory_limit_bytes() >> 20);
  std::cout << "linalgd ready on " << acceptor->address() << '\n' << std::flush;

  absl::Status health = Supervise(flags, *device, registry, *listener, [&] {
    if (!file.Reload()) return;
    tenants.Configure(config);
    acceptor->set_max_connections(config.max_connections);
  });
  spdlog::info("stopping");
  listener->ReportNotServing();
  registry.Stop(health.ok() ? absl::UnavailableError("the server is stopping") : health);
  // Long enough for a probe to see NOT_SERVING, and for clients to learn the cause.
  if (!health.ok()) std::this_thread::sleep_for(std::chrono::seconds(2));
  acceptor.reset();
  return health;
}

}  // namespace

int Main(int argc, const char* const* argv, const DeviceOpener& open) {
  const std::variant<Flags, int> parsed = ParseFlags(argc, argv);
  if (const int* exit_status = std::get_if<int>(&parsed)) return *exit_status;
  const auto& flags = std::get<Flags>(parsed);
  spdlog::set_default_logger(spdlog::stderr_color_mt("linalgd"));
  spdlog::set_level(spdlog::level::from_str(flags.log_level));
  const absl::Status status = Serve(flags, open);
  if (!status.ok()) spdlog::error("{}", std::string(status.message()));
  return status.ok() ? 0 : 1;
}

}  // namespace linalgd::server
