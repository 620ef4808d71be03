#include "client/load/driver.h"

#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <utility>

namespace linalgd::load {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kWatchInterval(200);
// A lost session fails at once, and its client would otherwise spin.
constexpr std::chrono::milliseconds kPauseAfterError(10);

class MixedClient final : public Client {
 public:
  MixedClient(Clients parts, const std::vector<double>& weights, uint64_t seed)
      : parts_(std::move(parts)), pick_(weights.begin(), weights.end()), random_(seed) {}

  absl::Status Request() override { return parts_[pick_(random_)]->Request(); }

  absl::Status Verify() override {
    absl::Status status;
    for (const auto& part : parts_) status.Update(part->Verify());
    return status;
  }

 private:
  Clients parts_;
  std::discrete_distribution<size_t> pick_;
  std::mt19937_64 random_;
};

// One client's thread. Only the atomics are read while it runs.
struct Worker {
  void Run(Client& client, Clock::time_point start, const Schedule& schedule,
           std::optional<Arrivals> arrivals);

  std::atomic<int64_t> sent = 0;
  std::atomic<int64_t> failed = 0;
  Histogram latency;
  Errors errors;
  int64_t unsent = 0;
  double answered_in_window = 0;
  Duration in_flight{0};
};

void Worker::Run(Client& client, Clock::time_point start, const Schedule& schedule,
                 std::optional<Arrivals> arrivals) {
  // By default a sleeper wakes up to 50 us late, which an open loop would count as latency.
  prctl(PR_SET_TIMERSLACK, 1UL);
  const Window window{schedule.warm_up, schedule.warm_up + schedule.duration};
  const auto now = [start] { return Duration(Clock::now() - start); };
  Duration rest = schedule.pause;
  while (true) {
    const Duration due = arrivals ? arrivals->Next() : now() + rest;
    if (due >= window.to) return;
    std::this_thread::sleep_until(start + due);
    const Duration sent_at = now();
    if (arrivals && sent_at >= window.to) {
      latency.Add(window.to - due);
      ++unsent;
      continue;
    }
    const absl::Status status = client.Request();
    const Duration answered_at = now();
    ++sent;
    in_flight += answered_at - sent_at;
    rest = schedule.pause;
    if (!status.ok()) {
      ++failed;
      errors.Add(status);
      rest += kPauseAfterError;
    } else if (answered_at > window.from) {
      latency.Add(answered_at - (arrivals ? due : sent_at));
      answered_in_window += window.PartOf(sent_at, answered_at);
    }
  }
}

}  // namespace

std::unique_ptr<Client> Mix(Clients parts, const std::vector<double>& weights, uint64_t seed) {
  if (parts.size() == 1) return std::move(parts.front());
  return std::make_unique<MixedClient>(std::move(parts), weights, seed);
}

void Errors::Add(const absl::Status& status, int64_t count) {
  if (status.ok()) return;
  Kind& kind = by_code[status.code()];
  if (kind.count == 0) kind.example = std::string(status.message());
  kind.count += count;
}

int64_t Errors::total() const {
  int64_t sum = 0;
  for (const auto& [code, kind] : by_code) sum += kind.count;
  return sum;
}

Tally Drive(const Clients& clients, const Schedule& schedule,
            const std::function<void(const Progress&)>& watch) {
  std::vector<Worker> workers(clients.size());
  std::vector<std::future<void>> threads;
  threads.reserve(clients.size());
  // Destroyed before the threads, so that none waits for ever if another cannot be started.
  std::promise<Clock::time_point> go;
  const std::shared_future<Clock::time_point> start = go.get_future();
  for (size_t i = 0; i < clients.size(); ++i) {
    threads.push_back(std::async(std::launch::async, [&, start, i] {
      std::optional<Arrivals> arrivals;
      if (schedule.rate) arrivals.emplace(*schedule.rate / clients.size(), i);
      workers[i].Run(*clients[i], start.get(), schedule, arrivals);
    }));
  }
  go.set_value(Clock::now());

  for (std::future<void>& thread : threads) {
    while (thread.wait_for(kWatchInterval) != std::future_status::ready) {
      Progress progress{Clock::now() - start.get(), 0, 0};
      for (const Worker& worker : workers) {
        progress.sent += worker.sent;
        progress.errors += worker.failed;
      }
      watch(progress);
    }
    thread.get();
  }

  Tally tally;
  std::vector<double> shares;
  for (const Worker& worker : workers) {
    tally.latency.Merge(worker.latency);
    tally.unsent += worker.unsent;
    tally.requests_per_second += worker.answered_in_window / Seconds(schedule.duration);
    tally.sent += worker.sent;
    tally.in_flight += worker.in_flight;
    for (const auto& [code, kind] : worker.errors.by_code) {
      tally.errors.Add({code, kind.example}, kind.count);
    }
    shares.push_back(worker.answered_in_window);
  }
  tally.fairness = Fairness(std::move(shares));
  return tally;
}

}  // namespace linalgd::load
