#include "server/ops/sharing/fair_schedule.h"

#include <algorithm>
#include <limits>

namespace linalgd::server {
namespace {

// These three are multiples of DeviceProfile::long_seconds.
// How much device time a tenant may be ahead.
constexpr double kLead = 2;
// How much of it a tenant's short ops may take in one burst.
constexpr double kBurst = 2;
// The furthest that a guess about the future reaches. A tenant that pauses for less keeps up to as
// much of what it is owed, since the end of its short ops is only guessed.
constexpr double kHorizon = 25;

// The part of the device that a tenant's short ops have without waiting.
constexpr double kAllowance = 0.125;
// A tenant counts as busy for this part of an op's time after it, which bounds the time wasted.
constexpr double kGrace = 0.25;
// Unless the device is wider. It keeps a tenant's overdue ops from piling up.
constexpr int kMostTurnsOfATenant = 8;

}  // namespace

void FairSchedule::Account::Charge(Request& request, double seconds) {
  request.charged += seconds;
  virtual_time += seconds / static_cast<double>(tenant->share);
}

void FairSchedule::Add(Request& request, double now) {
  Advance(now);
  auto account = std::ranges::find(accounts_, request.tenant, &Account::tenant);
  if (account == accounts_.end())
    account = accounts_.insert(account, {request.tenant, virtual_time_});
  if (!account->IsBusy(now)) {
    const double owed = account->IsBusy(now - horizon()) ? horizon() : 0;
    account->virtual_time = std::max(
        account->virtual_time, virtual_time_ - owed / static_cast<double>(request.tenant->share));
  }
  const double allowance_used = std::max(account->allowance_used_until - now, 0.0);
  if (request.is_long() || allowance_used * kAllowance > kBurst * profile_.long_seconds) {
    account->waiting.push_back(&request);
    return;
  }
  account->allowance_used_until = now + allowance_used + request.estimate / kAllowance;
  StartShort(*account, request);
}

void FairSchedule::Remove(Request& request, double now) {
  Advance(now);
  Account& account = *std::ranges::find(accounts_, request.tenant, &Account::tenant);
  std::list<Request*>& list = request.started ? account.running : account.waiting;
  list.erase(std::ranges::find(list, &request));
  const double grace = std::min(kGrace * request.charged, horizon());
  account.busy_until = std::max(account.busy_until, now + grace);
}

FairSchedule::Request* FairSchedule::StartNext(double now) {
  Advance(now);
  Account* first = nullptr;
  Account* first_short = nullptr;
  for (Account& account : accounts_) {
    if (account.waiting.empty() || !MayStartItsNext(account)) continue;
    Account*& best = account.waiting.front()->is_long() ? first : first_short;
    if (best == nullptr || account.virtual_time < best->virtual_time) best = &account;
  }
  if (first_short != nullptr) {
    Request& request = *first_short->waiting.front();
    first_short->waiting.pop_front();
    StartShort(*first_short, request);
    return &request;
  }
  // Nobody passes the first, or the device might never have room for its width.
  if (first == nullptr || !HasRoomFor(first->waiting.front()->width)) return nullptr;
  first->running.splice(first->running.end(), first->waiting, first->waiting.begin());
  first->running.back()->started = true;
  first->running.back()->number = turns_started_++;
  return first->running.back();
}

bool FairSchedule::IsHoldingBack() const {
  return accounts_.size() > 1 && std::ranges::any_of(accounts_, [&](const Account& account) {
           if (account.waiting.empty()) return false;
           const Request& next = *account.waiting.front();
           return !next.is_long() || HasRoomFor(next.width);
         });
}

void FairSchedule::Advance(double now) {
  // Short ops overtake the turns, which so have only the rest of the time.
  const double elapsed = std::max(now - std::max(now_, short_ops_end_at_), 0.0);
  now_ = now;
  ChargeTurns(elapsed);

  double lowest_busy = std::numeric_limits<double>::infinity();
  double highest = virtual_time_;
  for (Account& account : accounts_) {
    if (account.IsBusy(now)) lowest_busy = std::min(lowest_busy, account.virtual_time);
    highest = std::max(highest, account.virtual_time);
  }
  // An idle device forgives all debts.
  virtual_time_ = std::min(lowest_busy, highest);
  accounts_.remove_if([&](const Account& account) {
    return !account.IsBusy(now - horizon()) && account.virtual_time <= virtual_time_ &&
           account.allowance_used_until <= now;
  });
}

void FairSchedule::ChargeTurns(double seconds) {
  const auto for_each_turn = [&](auto visit) {
    for (Account& account : accounts_) {
      for (Request* const turn : account.running) visit(account, *turn);
    }
  };
  const Request* first = nullptr;
  for_each_turn([&](Account&, const Request& turn) {
    if (!turn.lines_up || IsOverdue(turn)) return;
    if (first == nullptr || turn.number < first->number) first = &turn;
  });
  // An overdue product or pass has many kernels, which alternate with those of the first.
  const auto is_served = [&](const Request& turn) {
    return first == nullptr || &turn == first || (turn.lines_up && IsOverdue(turn));
  };
  int served = 0;
  for_each_turn([&](Account&, const Request& turn) { served += is_served(turn) ? 1 : 0; });
  for_each_turn([&](Account& account, Request& turn) {
    if (is_served(turn)) account.Charge(turn, seconds / served);
  });
}

void FairSchedule::StartShort(Account& account, Request& request) {
  request.started = true;
  account.Charge(request, request.estimate);
  short_ops_end_at_ =
      std::min(std::max(short_ops_end_at_, now_) + request.estimate, now_ + horizon());
  // At worst it has to share the device with the turns.
  account.busy_until =
      std::max(account.busy_until, short_ops_end_at_ + (turns() + kGrace) * request.estimate);
}

double FairSchedule::horizon() const { return kHorizon * profile_.long_seconds; }

double FairSchedule::turns() const {
  size_t count = 0;
  for (const Account& account : accounts_) count += account.running.size();
  return static_cast<double>(count);
}

bool FairSchedule::MayStartItsNext(const Account& account) const {
  const double lead = kLead * profile_.long_seconds;
  const auto share = static_cast<double>(account.tenant->share);
  if ((account.virtual_time - virtual_time_) * share > lead) return false;
  const Request& next = *account.waiting.front();
  if (next.is_long())
    return std::ssize(account.running) < std::max(kMostTurnsOfATenant, next.width);
  // Shares do not protect a turn from a flood of its own tenant's, so that waits for it.
  if (!std::ranges::all_of(account.running,
                           [&](const Request* turn) { return IsOverdue(*turn); })) {
    return false;
  }
  // Beside another tenant, a flood gets no more than keeps the device full.
  return short_ops_end_at_ <= now_ + lead ||
         std::ranges::none_of(accounts_, [&](const Account& other) {
           return &other != &account && other.IsBusy(now_ - horizon());
         });
}

bool FairSchedule::HasRoomFor(int width) const {
  int turns = 0;
  for (const Account& account : accounts_) {
    for (const Request* const turn : account.running) {
      if (!IsOverdue(*turn) && (turn->width != width || ++turns == width)) return false;
    }
  }
  return true;
}

}  // namespace linalgd::server
