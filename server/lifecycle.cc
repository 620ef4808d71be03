#include "server/lifecycle.h"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <iostream>
#include <tuple>

#include "core/array/status_macros.h"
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
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, ForwardSignal);
  std::signal(SIGPIPE, SIG_IGN);
  return absl::OkStatus();
}

bool StdinIsClosed() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  char ignored[256];
  return poll(&input, 1, 0) > 0 && read(STDIN_FILENO, ignored, sizeof(ignored)) <= 0;
}

}  // namespace

absl::Status Serve(const Flags& flags, core::Device& device) {
  LINALGD_RETURN_IF_ERROR(CatchSignals());
  Registry registry(device, flags.registry);
  LINALGD_ASSIGN_OR_RETURN(const auto listener, Listener::Start(flags.listen, registry));
  spdlog::info("computing on {}, {}, with {} MiB", device.id(), device.name(),
               registry.Status().memory_limit_bytes() >> 20);
  std::cout << "linalgd ready on " << listener->address() << '\n' << std::flush;

  absl::Status health;
  while (health.ok() && NextSignal() == 0 && !(flags.stop_with_stdin && StdinIsClosed())) {
    health = device.Health();
  }
  spdlog::info("stopping");
  listener->ReportNotServing();
  registry.CloseAll();
  return health;
}

}  // namespace linalgd::server
