// Ops that wait: in the device's queue, and for a pass over a published factorization. The faulty
// device holds one op, and the others line up behind it.

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <cmath>
#include <future>
#include <list>
#include <thread>

#include "proto/convert.h"
#include "proto/token.h"
#include "server/session/registry.h"
#include "tests/server/support/faulty_device.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using Tenant = std::shared_ptr<server::Tenant>;

constexpr int kOrder = 320;
constexpr int64_t kColumnBytes = kOrder * sizeof(double);

v1::RunRequest Ops(const std::string& text) {
  v1::RunRequest request;
  Must(google::protobuf::TextFormat::ParseFromString(text, &request));
  return request;
}

void WaitUntil(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    Must(std::chrono::steady_clock::now() < deadline);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// A session with one call at a time, which runs on a thread of its own.
struct Client {
  void Start(v1::RunRequest request) {
    polls = 0;
    answer = std::async(std::launch::async, [this, request = std::move(request)] {
      return session->Run(request, [&] { return ++polls > 0 && cancelled; });
    });
  }
  // A call of one op is asked whether it is still wanted once, and then only while it waits.
  void WaitUntilItWaits() const {
    WaitUntil([&] { return polls > 1; });
  }
  // The bytes that the last op has sent back.
  absl::StatusOr<std::string> Finish() {
    const server::Session::Answer done = answer.get();
    if (done.error) return wire::FromWire(*done.error);
    return done.response.results().rbegin()->tensor().data();
  }
  absl::StatusOr<std::string> Do(v1::RunRequest request) {
    Start(std::move(request));
    return Finish();
  }

  std::string id;
  server::Registry::SessionRef session;
  std::atomic<int> polls = 0;
  std::atomic<bool> cancelled = false;
  std::future<server::Session::Answer> answer;
};

class WaitingTest : public testing::Test {
 protected:
  void TearDown() override {
    faults.stall = faults.stall_solves = false;
    clients.clear();
    registry.Stop(absl::UnavailableError("stopped"));
    ada->catalog.Unpublish("f").IgnoreError();
    EXPECT_EQ(faults.live_bytes, 0);
  }

  Client& Open(const Tenant& tenant, const std::string& ops) {
    Client& client = clients.emplace_back();
    client.id = Must(registry.Open(tenant, "here", {})).session_id();
    client.session = Must(registry.Find(*tenant, client.id));
    Must(client.Do(Ops(ops)));
    return client;
  }

  Faults faults;
  const std::unique_ptr<core::Device> device = NewFaultyDevice(faults);
  server::Meter meter;
  server::Tenants tenants{{.tenants = {{{"ada", {.token_hashes = {wire::HashToken("a")}}},
                                        {"bob", {.token_hashes = {wire::HashToken("b")}}}}}}};
  const Tenant ada = Must(tenants.Authenticate("Bearer a"));
  const Tenant bob = Must(tenants.Authenticate("Bearer b"));
  server::Registry registry{{device.get()}, meter, {}};
  std::list<Client> clients;
};

class DeviceQueueTest : public WaitingTest {
 protected:
  static constexpr char kSetUp[] = "ops { create_buffer { shape: [512, 512] new_handle: 1 } }";
  static constexpr char kProduct[] = R"(ops { matmul {
      a { view { handle: 1 } } b { view { handle: 1 } } output { new_handle: 0 } } })";
  static constexpr char kLongScal[] = R"(ops { create_buffer { shape: 4194304 new_handle: 9 } }
      ops { scal { x { handle: 9 } alpha: 2 } })";

  void HoldTheDevice() {
    Client& holder = Open(ada, kSetUp);
    faults.stall = true;
    holder.Start(Ops(kLongScal));
    WaitUntil([&] { return faults.stalled == 1; });
  }
};

TEST_F(DeviceQueueTest, ALongOpWaitsUntilAStuckOneIsOverdueAndAShortOneNotAtAll) {
  Client& patient = Open(bob, kSetUp);
  Client& quick = Open(bob, "ops { create_buffer { shape: 64 new_handle: 1 } }");
  const auto start = std::chrono::steady_clock::now();
  HoldTheDevice();
  patient.Start(Ops(kProduct));
  Must(quick.Do(Ops("ops { mean { x { view { handle: 1 } } } }")));
  Must(patient.Finish());
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(900));
  EXPECT_EQ(faults.stalled, 1);
  EXPECT_EQ(quick.session->device_time().queued_seconds.load(), 0);
  EXPECT_EQ(quick.session->device_time().device_seconds.load(), 0);
  EXPECT_GT(patient.session->device_time().device_seconds.load(), 0);
  EXPECT_EQ(bob->usage().queued_seconds, patient.session->device_time().queued_seconds.load());
}

TEST_F(DeviceQueueTest, AWaiterLeavesWhenItsCallIsCancelledOrItsSessionIsClosed) {
  // With this share, ada is behind for as long as her op is stuck.
  ada->share->share = INT32_MAX;
  Client& cancelled = Open(bob, kSetUp);
  Client& closed = Open(bob, kSetUp);
  HoldTheDevice();
  std::string products;
  for (int i = 0; i < 100; ++i) products += kProduct;
  for (Client* const client : {&cancelled, &closed}) client->Start(Ops(products));
  // Her op is overdue after a second. By then they have used up bob's lead, and wait for good.
  for (const Client* const client : {&cancelled, &closed}) {
    WaitUntil([&] { return client->session->device_time().queued_seconds > 1.3; });
  }
  cancelled.cancelled = true;
  EXPECT_TRUE(Refused(cancelled.Finish(), absl::StatusCode::kCancelled));
  Must(registry.Close(*bob, closed.id));
  EXPECT_TRUE(Refused(closed.Finish(), kNotFound, {"the session is gone"}));
  EXPECT_EQ(faults.stalled, 1);
}

class MergedSolveTest : public WaitingTest {
 protected:
  void SetUp() override {
    Open(ada, absl::StrCat("ops { random { distribution: DISTRIBUTION_NORMAL shape: [", kOrder,
                           ", ", kOrder,
                           R"(] output { new_handle: 1 } } }
        ops { factorize { method: METHOD_LU a { view { handle: 1 } } new_handle: 2 } }
        ops { publish { name: "f" members { factorization: 2 } } })"));
    for (int i = 0; i < 6; ++i) {
      crowd.push_back(&Open(ada, "ops { attach { name: 'f' members { new_handle: 1 } } }"));
      alone.push_back(Must(crowd[i]->Do(Solve(i))));
    }
  }

  static v1::RunRequest Solve(double seed, bool transpose = false) {
    v1::RunRequest request =
        Ops("ops { solve { factorization: 1 output { encoding: ENCODING_BYTES } } }");
    v1::SolveOp& solve = *request.mutable_ops(0)->mutable_solve();
    solve.set_transpose(transpose);
    v1::Tensor& b = *solve.mutable_b()->mutable_tensor();
    b.add_shape(kOrder);
    for (int i = 0; i < kOrder; ++i) b.add_values(std::sin(seed + i));
    return request;
  }

  // The first of the crowd stalls in a pass of its own, and the others wait in their order.
  void LineUp(int with_nan = -1) {
    faults.stall_solves = true;
    for (int i = 0; i < std::ssize(crowd); ++i) {
      crowd[i]->Start(Solve(i == with_nan ? NAN : i));
      if (i > 0) crowd[i]->WaitUntilItWaits();
      WaitUntil([&] { return faults.stalled == 1; });
    }
  }
  void ExpectTheSameBits(std::initializer_list<int> which) {
    faults.stall_solves = false;
    for (const int i : which) EXPECT_TRUE(Must(crowd[i]->Finish()) == alone[i]) << i;
  }

  std::vector<Client*> crowd;
  std::vector<std::string> alone;
};

TEST_F(MergedSolveTest, ThoseThatWaitShareOnePassAlsoBesideNan) {
  EXPECT_EQ(ada->solves.merged(), 0);
  LineUp(/*with_nan=*/3);
  ExpectTheSameBits({0, 1, 2, 4, 5});
  EXPECT_TRUE(Must(crowd[3]->Finish()) != alone[3]);
  EXPECT_EQ(ada->solves.merged(), 5);
}

TEST_F(MergedSolveTest, OtherOptionsGetAPassOfTheirOwn) {
  Client& other = Open(ada, "ops { attach { name: 'f' members { new_handle: 1 } } }");
  const std::string expected = Must(other.Do(Solve(0, /*transpose=*/true)));
  LineUp();
  other.Start(Solve(0, /*transpose=*/true));
  WaitUntil([&] { return faults.stalled == 2; });
  ExpectTheSameBits({0, 1, 2, 3, 4, 5});
  EXPECT_TRUE(Must(other.Finish()) == expected);
}

TEST_F(MergedSolveTest, OneThatIsCancelledOrClosedLeavesAndHarmsNobody) {
  LineUp();
  crowd[1]->cancelled = true;
  EXPECT_TRUE(Refused(crowd[1]->Finish(), absl::StatusCode::kCancelled));
  Must(registry.Close(*ada, crowd[4]->id));
  EXPECT_TRUE(Refused(crowd[4]->Finish(), kNotFound));
  ExpectTheSameBits({0, 2, 3, 5});
  EXPECT_EQ(ada->solves.merged(), 3);
}

TEST_F(MergedSolveTest, OneWithoutRoomForItsOwnArraysFailsAlone) {
  Client& late = Open(ada, "ops { attach { name: 'f' members { new_handle: 1 } } }");
  LineUp();
  ada->memory->set_limit(ada->memory->used() + kColumnBytes);
  EXPECT_TRUE(Refused(late.Do(Solve(0)), kResourceExhausted, {"memory_limit"}));
  ada->memory->set_limit(INT64_MAX);
  ExpectTheSameBits({0, 1, 2, 3, 4, 5});
}

TEST_F(MergedSolveTest, WithoutRoomForThePassEachIsSolvedByItself) {
  LineUp();
  // Each of the six needs one column more. A pass of five would need fifteen.
  ada->memory->set_limit(ada->memory->used() + 6 * kColumnBytes);
  ExpectTheSameBits({0, 1, 2, 3, 4, 5});
  EXPECT_EQ(ada->solves.merged(), 0);
}

TEST_F(MergedSolveTest, AFaultAtAnyCallOfTheDeviceFailsAtMostOneSolve) {
  crowd.resize(3);
  for (int64_t step = 1;; ++step) {
    LineUp();
    faults.fail_at = faults.calls + step;
    faults.stall_solves = false;
    int failures = 0;
    for (int i = 0; i < 3; ++i) {
      const absl::StatusOr<std::string> x = crowd[i]->Finish();
      EXPECT_TRUE(!x.ok() || *x == alone[i]) << step;
      failures += x.ok() ? 0 : 1;
    }
    EXPECT_LE(failures, 1) << step;
    if (faults.calls < faults.fail_at.exchange(0)) break;
    Must(crowd[2]->Do(Solve(2)));  // So that the next first solve is not taken for a lone one.
  }
}

}  // namespace
}  // namespace linalgd::test
