#include "server/ops/sharing/solve_merger.h"

#include <chrono>
#include <utility>

#include "core/array/status_macros.h"

namespace linalgd::server {

SolveMerger::Ticket::Ticket(SolveMerger& merger, const Key& key, const void* session)
    : merger_(merger) {
  const MutexLock lock(merger_.mutex_);
  // A leader waits for its work, which would slow a lone session that queues many solves.
  const bool again = std::exchange(merger_.last_session_, session) == session;
  if (again && !merger_.lanes_.contains(key)) return;
  lane_ = merger_.lanes_.try_emplace(key).first;
  has_lane_ = true;
  ++lane().tickets;
  state_ = std::exchange(lane().has_leader, true) ? State::kJoining : State::kLeading;
}

SolveMerger::Ticket::~Ticket() {
  if (!has_lane_) return;
  const MutexLock lock(merger_.mutex_);
  while (state_ == State::kTaken) changed_.Wait(merger_.mutex_);
  const auto tell = [](Ticket& ticket, State state) {
    ticket.state_ = state;
    ticket.changed_.NotifyOne();
  };
  if (state_ == State::kWaiting) lane().waiting.remove(this);
  if (state_ == State::kLeading) {
    if (lane().waiting.empty()) {
      lane().has_leader = false;
    } else {
      tell(*lane().waiting.front(), State::kLeading);
      lane().waiting.pop_front();
    }
    if (solved_ && !companions_.empty()) merger_.merged_ += 1 + std::ssize(companions_);
    for (Ticket* const other : companions_) tell(*other, solved_ ? State::kSolved : State::kAlone);
  }
  if (--lane().tickets == 0) merger_.lanes_.erase(lane_);
}

SolveMerger::Ticket::State SolveMerger::Ticket::state() const {
  const MutexLock lock(merger_.mutex_);
  return state_;
}

absl::Status SolveMerger::Ticket::Wait(Sides sides, absl::FunctionRef<absl::Status()> check) {
  MutexLock lock(merger_.mutex_);
  sides_ = std::move(sides);
  if (!std::exchange(lane().has_leader, true)) {
    state_ = State::kLeading;
    return absl::OkStatus();
  }
  lane().waiting.push_back(this);
  state_ = State::kWaiting;
  while (state_ == State::kWaiting || state_ == State::kTaken) {
    // The pause grows with the queue, or thousands that wait would keep the cores busy.
    const std::chrono::milliseconds pause(50 + lane().tickets);
    if (changed_.WaitUntil(merger_.mutex_, std::chrono::steady_clock::now() + pause)) continue;
    lock.unlock();
    LINALGD_RETURN_IF_ERROR(check());
    lock.lock();
  }
  return absl::OkStatus();
}

int64_t SolveMerger::Ticket::CountColumns(int64_t most) const {
  const MutexLock lock(merger_.mutex_);
  int64_t columns = sides_->columns();
  for (const Ticket* const other : lane().waiting) {
    if (columns + other->sides_->columns() > most) break;
    columns += other->sides_->columns();
  }
  return columns;
}

std::vector<SolveMerger::Sides> SolveMerger::Ticket::Take(int64_t most) {
  const MutexLock lock(merger_.mutex_);
  std::vector<Sides> all = {*sides_};
  std::list<Ticket*>& waiting = lane().waiting;
  for (int64_t room = most - sides_->columns(); !waiting.empty();) {
    Ticket& other = *waiting.front();
    room -= other.sides_->columns();
    if (room < 0) break;
    all.push_back(*other.sides_);
    other.state_ = State::kTaken;
    companions_.splice(companions_.end(), waiting, waiting.begin());
  }
  return all;
}

}  // namespace linalgd::server
