// Usage: doomed_clients ADDRESS COUNT
// Starts COUNT client processes, four at a time, and kills each at a random moment of its work.
// They are forks, which start many times faster than a program that loads gRPC.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <random>

#include "linalgd/client.h"

namespace linalgd {
namespace {

constexpr int kSteps = 6;

// Writes a byte to `progress` before each step, and ends only on a failure.
absl::Status Work(const std::string& address, int progress) {
  const auto step = [&] { std::ignore = write(progress, "x", 1); };
  step();
  LINALGD_ASSIGN_OR_RETURN(Session session, Session::Connect({.address = address}));
  // Large enough to travel in chunks.
  LINALGD_ASSIGN_OR_RETURN(const HostArray host, HostArray::Zeros(DType::kF64, {140'000}));
  while (true) {
    step();
    LINALGD_ASSIGN_OR_RETURN(const Array a, session.Eye(24));
    for (int i = 0; i < 20; ++i) LINALGD_RETURN_IF_ERROR(a.Scal(2));
    step();
    LINALGD_ASSIGN_OR_RETURN(const Factorization f, session.Factorize(a, Method::kLu));
    LINALGD_RETURN_IF_ERROR(f.Info().status());
    step();
    LINALGD_ASSIGN_OR_RETURN(const Attachment shared, session.Attach("shared"));
    step();
    LINALGD_ASSIGN_OR_RETURN(const Array large, session.AsArray(host));
    step();
    LINALGD_RETURN_IF_ERROR(large.Read().status());
  }
}

// Whether it was the kill that ended the client.
bool StartAndKill(const std::string& address, std::mt19937& random) {
  int progress[2] = {-1, -1};
  if (pipe(progress) != 0) return false;
  const pid_t child = fork();
  if (child < 0) return false;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::cerr << Work(address, progress[1]) << '\n';
    _exit(1);
  }
  close(progress[1]);
  char ignored = 0;
  for (int steps = 1 + random() % kSteps; steps > 0 && read(progress[0], &ignored, 1) == 1;)
    --steps;
  usleep(random() % 4000);
  kill(child, SIGKILL);
  close(progress[0]);
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

}  // namespace
}  // namespace linalgd

int main(int argc, char** argv) {
  constexpr int kAtOnce = 4;
  if (argc != 3) return 2;
  for (int lane = 0; lane < kAtOnce; ++lane) {
    if (fork() != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::mt19937 random(lane);
    for (int i = lane; i < std::stoi(argv[2]); i += kAtOnce) {
      if (!linalgd::StartAndKill(argv[1], random)) _exit(1);
      std::cout << 'k' << std::flush;
    }
    _exit(0);
  }
  while (wait(nullptr) > 0) {
  }
  return 0;
}
