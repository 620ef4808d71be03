// When a lease starts and ends, beside ops that take long.

#include <gmock/gmock.h>

#include <thread>

#include "absl/strings/match.h"
#include "tests/server/support/caller.h"
#include "tests/server/support/server_process.h"

namespace linalgd::test {
namespace {

using std::chrono::milliseconds;
using testing::ElementsAre;

constexpr char kStreamed[] = "first_sequence: 1 ";

class LeaseTest : public testing::Test {
 protected:
  Caller Open(const std::string& tenant, int lease_ms) const {
    Caller caller({.address = server.address(), .token = TokenOf(tenant)});
    caller.OpenSession(absl::StrCat("lease_ms: ", lease_ms));
    return caller;
  }
  // Sends a Scal that stalls, with 1,500 ops behind it, of which the last publishes a name.
  std::unique_ptr<Call> StartLongJob(const Caller& caller, const std::string& method,
                                     std::string request) {
    request += R"(ops { copy { source { tensor { values: 1 } } output { new_handle: 1 } } }
                  ops { scal { x { handle: 1 } alpha: 2 } })";
    for (int i = 1; i < 1500; ++i) request += "ops { scal { x { handle: 1 } alpha: -1 } }";
    request += "ops { publish { name: 'ran' members { array { tensor { values: 1 } } } } }";
    server.faults().stall = true;
    std::unique_ptr<Call> call = caller.Start(method, request);
    Must(Eventually([&] { return server.faults().stalled == 1; }));
    return call;
  }
  bool HasExpired() const { return absl::StrContains(server.log(), "its lease ran out"); }

  void ExpectExpiryDuringAnOp(const std::string& method, const std::string& request) {
    const Caller ada = Open("ada", 1000);
    StartLongJob(ada, method, request).reset();
    ASSERT_TRUE(Eventually([&] { return HasExpired(); }));
    EXPECT_TRUE(Refused(ada.Try("RenewSession"), kNotFound));
    server.faults().stall = false;
    EXPECT_TRUE(Eventually([&] { return ada.Status().sessions() == 0; }));
    EXPECT_EQ(server.faults().live_bytes, 0);
    EXPECT_THAT(Open("ada", 0).Do("list_published {}").names(), testing::IsEmpty());
  }

  ServerProcess server{{.config = ThreeTenants(), .faulty = true}};
};

TEST_F(LeaseTest, StartsWhenAStreamDropsThoughItsOpStillRuns) {
  ExpectExpiryDuringAnOp("StreamOps", kStreamed);
}

TEST_F(LeaseTest, StartsWhenACallThatMayBeRetriedDrops) {
  ExpectExpiryDuringAnOp("Run", "request_id: 'a' ");
}

TEST_F(LeaseTest, DoesNotRunWhileAResumeWaitsBehindALongOp) {
  const Caller ada = Open("ada", 1000);
  const auto first = StartLongJob(ada, "StreamOps", kStreamed);
  const auto resume = ada.Start("StreamOps");
  std::this_thread::sleep_for(milliseconds(2500));
  EXPECT_FALSE(HasExpired());
  server.faults().stall = false;
  resume->Next<v1::StreamOpsResponse>();
}

TEST_F(LeaseTest, TheOpsOfAStreamThatHasDroppedWaitForItsResume) {
  const Caller ada = Open("ada", 600'000);
  const auto first = StartLongJob(ada, "StreamOps", kStreamed);
  const auto resume = ada.Start("StreamOps");
  EXPECT_TRUE(Refused(first->Finish(), absl::StatusCode::kCancelled));
  std::this_thread::sleep_for(milliseconds(100));
  server.faults().stall = false;
  EXPECT_EQ(resume->Next<v1::StreamOpsResponse>().accepted_sequence(), 2);
  EXPECT_THAT(ada.Values(1), ElementsAre(2));
}

TEST_F(LeaseTest, EndsOnTimeWhileAnotherSessionIsSlowToClose) {
  const Caller ada = Open("ada", 600'000);
  const auto job = StartLongJob(ada, "StreamOps", kStreamed);
  server.Reload(absl::StrCat(R"({"tenants": {)", TenantEntry("bob"), "}}"));
  EXPECT_TRUE(Refused(job->Finish(), absl::StatusCode::kCancelled));
  const Caller bob = Open("bob", 100);
  EXPECT_TRUE(Eventually([&] { return bob.Status().sessions() == 1; }));
  EXPECT_EQ(server.faults().stalled, 1);
}

TEST_F(LeaseTest, LittleWorkLiesInTheDevicesQueueWhereNothingCancelsIt) {
  const Caller ada = Open("ada", 600'000);
  server.faults().skip_products = true;
  const auto most_queued = [&](int order, int handle, int count) {
    const std::string a = absl::StrCat("{ view { handle: ", handle, " } }");
    std::string ops;
    for (const int created : {handle, handle + 1}) {
      absl::StrAppend(&ops, "ops { create_buffer { dtype: DATA_TYPE_F32 shape: [", order, ", ",
                      order, "] new_handle: ", created, " } }");
    }
    for (int i = 0; i < count; ++i) {
      absl::StrAppend(&ops, "ops { matmul { a ", a, " b ", a,
                      " output { view { handle: ", handle + 1, " } } } }");
    }
    Must(ada.Try("Run", ops));
    return server.faults().most_queued_products.exchange(0);
  };
  EXPECT_EQ(most_queued(4096, 1, 32), 1);
  EXPECT_EQ(most_queued(64, 3, 500), 500);
}

}  // namespace
}  // namespace linalgd::test
