// Tenants' shares of a real server's device.

#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "tests/server/support/caller.h"
#include "tests/server/support/server_process.h"

namespace linalgd::test {
namespace {

class SharesTest : public testing::Test {
 protected:
  // Opens sessions that each multiply for far longer than the test runs.
  void KeepBusy(const std::string& tenant, int sessions) {
    std::string ops =
        "ops { create_buffer { shape: [512, 512] new_handle: 1 } }"
        "ops { create_buffer { shape: [512, 512] new_handle: 2 } }";
    for (int i = 0; i < 5000; ++i) {
      ops +=
          "ops { matmul { a { view { handle: 1 } } b { view { handle: 1 } }"
          " output { view { handle: 2 } } } }";
    }
    for (int i = 0; i < sessions; ++i) {
      Caller& caller = callers.emplace_back(As(tenant));
      caller.OpenSession();
      calls.push_back(caller.Start("Run", ops));
    }
  }

  ConnectOptions As(const std::string& tenant) const {
    return {.address = server.address(), .token = TokenOf(tenant)};
  }
  std::map<std::string, double> DeviceSeconds() const {
    std::map<std::string, double> seconds;
    for (const SessionSummary& session : Must(ListSessions(As("root")))) {
      seconds[session.tenant] += session.device_seconds;
    }
    return seconds;
  }
  // Whether the device time from now on, once it is over a second, comes within a fifth of that.
  bool AdaComesToGet(double times_bobs) const {
    std::map<std::string, double> before = DeviceSeconds();
    return Eventually([&] {
      std::map<std::string, double> now = DeviceSeconds();
      const double ada = now["ada"] - before["ada"];
      const double bob = now["bob"] - before["bob"];
      return ada + bob > 1 && std::abs(ada / bob / times_bobs - 1) < 0.2;
    });
  }

  // Faulty, so that it computes on the CPU, where these products are long.
  ServerProcess server{{.config = ThreeTenants(R"("share": 3)"), .faulty = true}};
  std::vector<Caller> callers;
  std::vector<std::unique_ptr<Call>> calls;
};

TEST_F(SharesTest, DeviceTimeFollowsTheSharesAndNotTheSessionsAlsoAfterAReload) {
  KeepBusy("ada", 2);
  KeepBusy("bob", 6);
  ASSERT_TRUE(Eventually([&] { return DeviceSeconds()["bob"] > 0.05; }));
  EXPECT_TRUE(AdaComesToGet(3));
  server.Reload(ThreeTenants());
  EXPECT_TRUE(AdaComesToGet(1));
  for (const SessionSummary& session : Must(ListSessions(As("bob")))) {
    EXPECT_GT(session.queued_seconds, session.device_seconds);
  }
}

}  // namespace
}  // namespace linalgd::test
