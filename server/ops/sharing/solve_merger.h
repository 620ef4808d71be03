#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/linalg/factorization.h"
#include "core/sync/mutex.h"

namespace linalgd::server {

// Forms passes from the solves of one tenant. It touches no device.
//
// One pass over a factorization runs at a time. A solve that finds none leads one at once, and the
// others wait in their order. When a pass ends, the first of them leads the next and takes those
// behind it along. Thread-safe.
class SolveMerger {
 public:
  // Solves with equal keys may share a pass.
  struct Key {
    const core::Factorization* factorization;
    bool transpose;
    bool adjoint;
    bool allow_failed;
    std::optional<Part> factor;

    auto operator<=>(const Key&) const = default;
  };
  // [order, columns] both, and ready for any stream of the device.
  struct Sides {
    int64_t columns() const { return b.shape()[1]; }

    core::View b;
    core::MutableView x;
  };
  class Ticket;

  // How many solves have shared a pass with another.
  int64_t merged() const { return merged_; }

 private:
  struct Lane {
    int tickets = 0;
    bool has_leader = false;
    std::list<Ticket*> waiting;
  };
  using Lanes = std::map<Key, Lane>;

  Mutex mutex_;
  Lanes lanes_ ABSL_GUARDED_BY(mutex_);
  const void* last_session_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::atomic<int64_t> merged_ = 0;
};

// One solve's place, on the stack of its thread. Drop it before the memory of its sides, and only
// once the work of a pass that it leads is done.
class SolveMerger::Ticket {
 public:
  enum class State {
    kAlone,    // It has no place, and is to be solved by itself.
    kLeading,  // It is to run a pass.
    kJoining,  // It is to call Wait.
    kWaiting,
    kTaken,  // It is in another's pass.
    kSolved,
  };

  // It is kAlone while no other session's solves come between those of `session`.
  Ticket(SolveMerger& merger, const Key& key, const void* session);
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  // Waits while it is in another's pass. Sends companions that are not solved away, as kAlone.
  ~Ticket();

  State state() const;

  // Waits until it is kLeading, kSolved or kAlone, or until `check`, which it polls, fails.
  absl::Status Wait(Sides sides, absl::FunctionRef<absl::Status()> check);

  // The rest is for one that leads after Wait.
  // The columns of the pass that Take would form now, within `most`.
  int64_t CountColumns(int64_t most) const;
  // Returns its own sides, and those of the first that wait, up to `most` columns in all.
  std::vector<Sides> Take(int64_t most);
  // Says that the x of all those is written.
  void MarkSolved() { solved_ = true; }

 private:
  Lane& lane() const { return lane_->second; }

  SolveMerger& merger_;

  bool has_lane_ = false;
  bool solved_ = false;
  // The rest is guarded by the merger's mutex.
  Lanes::iterator lane_;
  State state_ = State::kAlone;
  std::optional<Sides> sides_;
  std::list<Ticket*> companions_;
  ConditionVariable changed_;
};

}  // namespace linalgd::server
