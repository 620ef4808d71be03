#include "server/ops/sharing/device_queue.h"

#include <gtest/gtest.h>

#include <limits>
#include <thread>

#include "core/runtime/host_work.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

TEST(DeviceQueueTest, ALongOpGivesUpItsTurnDuringHostWork) {
  server::DeviceProfile profile = server::DeviceProfile::Cpu();
  profile.overdue_seconds = std::numeric_limits<double>::infinity();
  server::DeviceQueue queue(profile);
  const auto tenant = std::make_shared<server::TenantShare>();
  server::DeviceTime time;
  // Only one of these runs at a time. The check is called only after a wait.
  const auto run = [&](absl::FunctionRef<void()> work) {
    const server::Cost cost = {1e12, server::OpKind::kProduct};
    const auto never_wait = [] { return absl::CancelledError("it had to wait"); };
    return queue.Run(tenant, time, cost, never_wait, [&] {
      work();
      return absl::OkStatus();
    });
  };
  const auto another_can_start = [&] {
    bool started = false;
    std::jthread([&] { started = run([] {}).ok(); }).join();
    return started;
  };
  Must(run([&] {
    EXPECT_FALSE(another_can_start());
    core::RunHostWork([&] { EXPECT_TRUE(another_can_start()); });
    EXPECT_FALSE(another_can_start());
  }));
  EXPECT_TRUE(another_can_start());
}

}  // namespace
}  // namespace linalgd::test
