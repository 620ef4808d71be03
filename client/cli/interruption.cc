#include "client/cli/interruption.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <future>
#include <thread>
#include <utility>
#include <vector>

namespace linalgd::cli {
namespace {

constexpr std::chrono::seconds kCleanupTime{3};

std::atomic<int> first_signal = 0;
sem_t signalled;

struct Cleanups {
  std::recursive_mutex mutex;
  std::vector<const std::function<void()>*> actions;
};

Cleanups& AllCleanups() {
  static auto* const cleanups = new Cleanups();
  return *cleanups;
}

void OnSignal(int number) {
  const int saved = errno;
  if (int none = 0; first_signal.compare_exchange_strong(none, number)) sem_post(&signalled);
  errno = saved;
}

void AwaitSignal(void (*discard)()) {
  TEMP_FAILURE_RETRY(sem_wait(&signalled));
  const std::future<void> cleaned = std::async(std::launch::async, [discard] {
    Cleanups& cleanups = AllCleanups();
    // Never unlocked, so that the main thread destroys nothing that an action uses.
    cleanups.mutex.lock();
    discard();
    for (; !cleanups.actions.empty(); cleanups.actions.pop_back()) (*cleanups.actions.back())();
  });
  cleaned.wait_for(kCleanupTime);
  discard();
  std::signal(first_signal, SIG_DFL);
  std::raise(first_signal);
  // The first process of a container does not die of its own signals.
  std::_Exit(128 + first_signal);
}

}  // namespace

absl::Status CatchInterruptions(void (*discard)()) {
  if (sem_init(&signalled, 0, 0) != 0) return absl::ErrnoToStatus(errno, "cannot catch signals");
  std::thread(AwaitSignal, discard).detach();
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(number, OnSignal) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  return absl::OkStatus();
}

void YieldToInterruption() {
  while (first_signal != 0) pause();
}

Cleanup::Cleanup(std::function<void()> action) : action_(std::move(action)) {
  const auto lock = DelayInterruption();
  AllCleanups().actions.push_back(&action_);
}

Cleanup::~Cleanup() {
  const auto lock = DelayInterruption();
  std::erase(AllCleanups().actions, &action_);
  action_();
}

std::unique_lock<std::recursive_mutex> DelayInterruption() {
  return std::unique_lock(AllCleanups().mutex);
}

}  // namespace linalgd::cli
