// The health service follows gRPC's protocol. Its messages are written here as bytes.

#include <gtest/gtest.h>

#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "tests/server/support/caller.h"
#include "tests/server/support/server_process.h"

namespace linalgd::test {
namespace {

constexpr char kServing[] = "\x08\x01";
constexpr char kNotServing[] = "\x08\x02";
constexpr char kServiceUnknown[] = "\x08\x03";

class HealthTest : public testing::Test {
 protected:
  std::unique_ptr<Call> Ask(const std::string& method, const std::string& service = "") const {
    std::unique_ptr<Call> call = caller.Connect("/grpc.health.v1.Health/" + method);
    call->Send(std::string{'\x0a', static_cast<char>(service.size())} + service);
    return call;
  }

  ServerProcess server{{}};
  const Caller caller{{.address = server.address()}};
};

TEST_F(HealthTest, KnowsTheServerAndItsServiceAndNoOther) {
  for (const char* method : {"Check", "Watch"}) {
    EXPECT_EQ(Ask(method)->Receive(), kServing);
    EXPECT_EQ(Ask(method, "linalgd.v1.LinalgService")->Receive(), kServing);
  }
  EXPECT_TRUE(Refused(Ask("Check", "other")->Finish(), kNotFound, {"linalgd.v1.LinalgService"}));
  EXPECT_EQ(Ask("Watch", "other")->Receive(), kServiceUnknown);
}

TEST_F(HealthTest, AWatcherHearsOfTheStopAndDoesNotHoldItUp) {
  const auto watch = Ask("Watch");
  ASSERT_EQ(watch->Receive(), kServing);
  server.process().Signal(SIGTERM);
  EXPECT_EQ(watch->Receive(), kNotServing);
  EXPECT_TRUE(Refused(watch->Finish(), kUnavailable, {"stopping"}));
  EXPECT_EQ(server.Wait(), 0);
}

TEST_F(HealthTest, WatchersAreLimitedAndThoseWhoLeaveMakeRoom) {
  std::vector<std::unique_ptr<Call>> watches(1024);
  for (auto& watch : watches) {
    watch = Ask("Watch");
    ASSERT_EQ(watch->Receive(), kServing);
  }
  EXPECT_TRUE(Refused(Ask("Watch")->Finish(), kResourceExhausted, {"1024 Watch calls"}));
  EXPECT_EQ(caller.Health(), "SERVING");
  watches.pop_back();
  EXPECT_TRUE(Eventually([&] { return Ask("Watch")->Receive() == kServing; }));
}

}  // namespace
}  // namespace linalgd::test
