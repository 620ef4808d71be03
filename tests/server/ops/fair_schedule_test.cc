// The policy of a GPU's queue, on a simulated device and clock.

#include "server/ops/sharing/fair_schedule.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <list>
#include <optional>

#include <vector>

namespace linalgd::test {
namespace {

using server::DeviceProfile;
using server::FairSchedule;
using server::OpKind;
using Tenant = std::shared_ptr<server::TenantShare>;

constexpr double kMs = 1e-3;

struct Job {
  double seconds;
  OpKind kind = OpKind::kProduct;
  double pause = 0.1 * kMs;  // Between the end of an op and the session's next.
};

constexpr Job kProduct = {2.2 * kMs};
constexpr Job kLu = {7.8 * kMs, OpKind::kSteps, 0.5 * kMs};
constexpr Job kJustShort = {0.9 * kMs, OpKind::kProduct, 0};

// Sessions that repeat one op each. The ops that run share the device equally, except that one of
// many steps gets nowhere beside another kind, and other long ones wait for the first of them.
class FairScheduleTest : public testing::Test {
 protected:
  struct Session {
    Tenant tenant;
    Job job;
    double next_at = 0;
    double remaining = 0;
    double served = 0;
    double slowest = 0;  // From an op's arrival to its end.
    int ops = 0;
    std::optional<double> started_at;
    std::optional<FairSchedule::Request> request;
  };

  static Tenant NewTenant(int64_t share = 1) {
    Tenant tenant = std::make_shared<server::TenantShare>();
    tenant->share = share;
    return tenant;
  }
  Session& Open(const Tenant& tenant, Job job, int count = 1) {
    for (int i = 0; i < count; ++i) sessions.push_back({tenant, job, now});
    return sessions.back();
  }
  // Runs the device, and counts anew.
  void RunFor(double seconds) {
    for (Session& session : sessions) session.served = session.slowest = session.ops = 0;
    for (const double end = now + seconds; now < end;) Step();
  }
  double Served(const Tenant& tenant) const {
    double sum = 0;
    for (const Session& session : sessions) sum += session.tenant == tenant ? session.served : 0;
    return sum;
  }
  void Reset() {
    schedule.emplace(profile);
    sessions.clear();
  }

  const DeviceProfile profile = DeviceProfile::Gpu();
  std::optional<FairSchedule> schedule{profile};
  std::list<Session> sessions;
  double now = 0;
  size_t most_running = 0;

 private:
  void Step() {
    constexpr double kStep = 0.1 * kMs;
    for (Session& s : sessions) {
      if (s.request || s.next_at > now) continue;
      const int width = s.job.seconds >= profile.long_seconds ? profile.Width(s.job.kind) : 0;
      const bool lines_up = profile.LinesUp(s.job.kind);
      schedule->Add(
          s.request.emplace(FairSchedule::Request{s.tenant, s.job.seconds, width, lines_up}), now);
      s.remaining = s.job.seconds;
      ask_at_ = now;
    }
    // It is asked no more often than DeviceQueue asks it.
    if (now >= ask_at_) {
      while (schedule->StartNext(now) != nullptr) continue;
      ask_at_ = now + (schedule->IsHoldingBack() ? 0.25 : 50) * kMs;
    }
    std::vector<Session*> running;
    for (Session& s : sessions) {
      if (!s.request || !s.request->started) continue;
      s.started_at = s.started_at.value_or(now);
      running.push_back(&s);
    }
    most_running = std::max(most_running, running.size());
    const auto has_steps = [](const Session* s) { return s->job.kind == OpKind::kSteps; };
    if (!std::ranges::all_of(running, has_steps)) std::erase_if(running, has_steps);
    std::ranges::sort(running, {}, [](const Session* s) { return s->request->number; });
    const auto queues = [&](const Session* s) {
      return s->request->is_long() && !has_steps(s) &&
             now - *s->started_at < profile.overdue_seconds;
    };
    if (const auto first = std::ranges::find_if(running, queues); first != running.end()) {
      running.erase(std::remove_if(first + 1, running.end(), queues), running.end());
    }
    now += kStep;
    for (Session* const s : running) {
      const double part = kStep / static_cast<double>(running.size());
      s->served += part;
      s->remaining -= part;
      if (s->remaining > 1e-9) continue;
      if (s->request->is_long()) {
        schedule->Remove(*s->request, now);
        ask_at_ = now;
      }
      s->request.reset();
      s->started_at.reset();
      s->slowest = std::max(s->slowest, now - s->next_at);
      s->next_at = now + s->job.pause;
      ++s->ops;
    }
  }

  double ask_at_ = 0;
};

TEST_F(FairScheduleTest, SharesHoldHoweverManySessionsEachTenantOpens) {
  const Job jobs[] = {kProduct, kLu, kJustShort, {20 * kMs}, {1.5 * kMs, OpKind::kPass}};
  std::vector<std::pair<Job, int>> loads;
  for (const Job& job : jobs) {
    for (const int count : {1, 16}) loads.emplace_back(job, count);
  }
  for (const auto& [small_job, small_count] : loads) {
    for (const auto& [large_job, large_count] : loads) {
      SCOPED_TRACE(testing::Message() << small_count << " x " << small_job.seconds << " s and "
                                      << large_count << " x " << large_job.seconds << " s");
      Reset();
      const Tenant small = NewTenant(1);
      const Tenant large = NewTenant(3);
      Open(small, small_job, small_count);
      Open(large, large_job, large_count);
      RunFor(0.1);
      RunFor(1);
      // A short op has no turn, so a lone one slows beside others and cannot use all of its share.
      const bool lone_short = large_count == 1 && large_job.seconds < profile.long_seconds;
      EXPECT_GT(Served(large) / Served(small), lone_short ? 1.5 : 2.4);
      EXPECT_LT(Served(large) / Served(small), 3.6);
      EXPECT_GT(Served(large) + Served(small), 0.9);
    }
  }
}

TEST_F(FairScheduleTest, AnotherTenantsLuTakesAtMostThreeTimesAsLongBesideProducts) {
  for (const double pause : {0.5 * kMs, 5 * kMs, 50 * kMs}) {
    Reset();
    Open(NewTenant(), kProduct, 16);
    RunFor(0.1);
    const Session& lu = Open(NewTenant(), {kLu.seconds, kLu.kind, pause});
    RunFor(0.5);
    EXPECT_GT(lu.ops, 5);
    EXPECT_LT(lu.slowest, 3 * kLu.seconds) << pause;
  }
}

TEST_F(FairScheduleTest, ATenantsSessionsGoInTurn) {
  const Tenant tenant = NewTenant();
  Open(tenant, kProduct, 16);
  const Session& lu = Open(tenant, kLu);
  RunFor(1);
  for (const Session& session : sessions) EXPECT_NEAR(session.ops, lu.ops, 1);
  EXPECT_LT(lu.slowest, kLu.seconds + 17 * kProduct.seconds);
  EXPECT_EQ(most_running, 2);
}

TEST_F(FairScheduleTest, AFloodOfShortOpsDoesNotStarveALongOne) {
  for (const bool same_tenant : {false, true}) {
    Reset();
    const Tenant flooder = NewTenant();
    Open(flooder, kJustShort, 16);
    RunFor(0.1);
    const Session& lu = Open(same_tenant ? flooder : NewTenant(), kLu);
    RunFor(1);
    EXPECT_GT(lu.ops, 25) << same_tenant;
    EXPECT_LT(lu.slowest, 6 * kLu.seconds) << same_tenant;
  }
}

TEST_F(FairScheduleTest, SparseShortOpsNeverWaitEvenIfTheirTenantIsAhead) {
  const Tenant tenant = NewTenant();
  Open(tenant, {100 * kMs}, 4);
  Open(NewTenant(100), kProduct, 4);
  const Session& light = Open(tenant, {0.1 * kMs, OpKind::kPass, 2 * kMs});
  RunFor(1);
  EXPECT_GT(light.ops, 400);
  EXPECT_LT(light.slowest, 0.6 * kMs);
}

TEST_F(FairScheduleTest, AnIdleTenantLeavesItsShareToTheRestAndBanksNothing) {
  const Tenant busy = NewTenant(1);
  const Tenant idle = NewTenant(3);
  Open(busy, kProduct, 4);
  Open(idle, {kProduct.seconds, OpKind::kProduct, 1e9});
  RunFor(1);
  EXPECT_GT(Served(busy), 0.99);
  Open(idle, kProduct, 4);
  RunFor(0.2);
  EXPECT_NEAR(Served(busy), 0.05, 0.01);
}

TEST_F(FairScheduleTest, ANewShareCountsAtOnce) {
  const Tenant first = NewTenant(1);
  const Tenant second = NewTenant(3);
  Open(first, kProduct, 4);
  Open(second, kProduct, 4);
  RunFor(0.3);
  first->share = 9;
  RunFor(0.3);
  EXPECT_NEAR(Served(first) / Served(second), 3, 0.6);
}

TEST_F(FairScheduleTest, AVeryLongOpHoldsOthersUpOnlyUntilItIsOverdue) {
  const Session& svd = Open(NewTenant(), {20, OpKind::kSteps});
  RunFor(0.01);
  const Session& other = Open(NewTenant(), kProduct, 4);
  RunFor(2);
  EXPECT_GT(other.ops, 50);
  EXPECT_LT(other.slowest, profile.overdue_seconds + 0.07);
  EXPECT_GT(svd.served, 0.4);
}

TEST_F(FairScheduleTest, OverdueOpsDoNotPileUp) {
  Open(NewTenant(), {20}, 32);
  RunFor(8);
  EXPECT_EQ(most_running, 8);
}

TEST_F(FairScheduleTest, ExtremeSharesStopNobody) {
  const Tenant huge = NewTenant(INT64_MAX);
  const Tenant tiny = NewTenant(1);
  Open(tiny, kProduct, 4);
  RunFor(0.1);
  Open(huge, {kProduct.seconds, OpKind::kProduct, 5 * kMs});
  RunFor(0.5);
  EXPECT_GT(Served(huge), 0.05);
  EXPECT_GT(Served(huge) + Served(tiny), 0.45);
}

}  // namespace
}  // namespace linalgd::test
