// What a tenant that is at its limit of calls can still do.

#include <gmock/gmock.h>

#include <future>

#include "tests/server/support/caller.h"
#include "tests/server/support/server_process.h"
#include "tests/support/host_arrays.h"

namespace linalgd::test {
namespace {

using std::chrono::milliseconds;

// One call at a time, and a session whose handle 1 is a buffer of two bytes.
class MaxCallsTest : public testing::Test {
 protected:
  MaxCallsTest() {
    caller.OpenSession();
    caller.Do("create_buffer { dtype: DATA_TYPE_U8 shape: 2 new_handle: 1 }");
  }

  // Opens an upload to handle 1, and returns a Write that has the turn and keeps it.
  std::unique_ptr<Call> HoldTheTurn() {
    transfer = absl::StrCat("transfer_id: ",
                            caller.Do("begin_write { destination { handle: 1 } }").transfer_id());
    const int64_t before = server.faults().calls;
    std::unique_ptr<Call> write = caller.Start("Write", transfer + " data: 'a'");
    Must(Eventually([&] { return server.faults().calls > before; }));
    return write;
  }
  absl::Status WriteWithin(milliseconds timeout) const {
    const auto write = caller.Connect("Write", timeout);
    write->Send(caller.Request("Write", transfer + " offset_bytes: 1 data: 'x'"));
    return write->Finish();
  }

  ServerProcess server{{.config = R"({"limits": {"max_calls": 1}})", .faulty = true}};
  Caller caller{{.address = server.address()}};
  std::string transfer;
};

TEST_F(MaxCallsTest, AResumeGetsThroughWhileItsOldStreamIsStillCounted) {
  Caller other({.address = server.address()});
  other.OpenSession();
  std::vector<std::unique_ptr<Call>> streams;
  for (int i = 1; i <= 5; ++i) {
    streams.push_back(caller.Start(
        "StreamOps", absl::StrCat("first_sequence: ", i, " confirm: true ops { synchronize {} }")));
    streams.back()->Next<v1::StreamOpsResponse>();
    EXPECT_EQ(streams.back()->Next<v1::StreamOpsResponse>().accepted_sequence(), i);
    EXPECT_TRUE(Refused(other.Try("StreamOps"), kResourceExhausted, {"max_calls"}));
    EXPECT_TRUE(Refused(other.Try("Run"), kResourceExhausted, {"max_calls"}));
  }
  Must(streams.back()->Finish());
  EXPECT_TRUE(Eventually([&] { return other.Try("StreamOps").ok(); }));
}

TEST_F(MaxCallsTest, AResumeGetsThroughAfterAnotherCallHasTakenItsPlace) {
  Caller other({.address = server.address()});
  other.OpenSession();
  Must(caller.Try("StreamOps"));
  const auto in_its_place = other.Start("StreamOps");
  in_its_place->Next<v1::StreamOpsResponse>();
  Must(caller.Try("StreamOps"));
}

TEST_F(MaxCallsTest, ATransferWaitsItsTurnAndCanGiveUp) {
  const auto first = HoldTheTurn();
  const int64_t before = server.faults().calls;
  const auto second = caller.Start("Write", transfer + " offset_bytes: 1 data: 'b'");
  EXPECT_TRUE(Refused(WriteWithin(milliseconds(200)), absl::StatusCode::kDeadlineExceeded));
  EXPECT_EQ(server.faults().calls, before);
  Must(first->Finish());
  Must(second->Finish());
  caller.Do("end_transfer {}");
}

TEST_F(MaxCallsTest, OnlySoManyTransfersWaitAndThoseThatLeaveMakeRoom) {
  const auto first = HoldTheTurn();
  std::vector<std::unique_ptr<Call>> waiting(32);
  for (auto& call : waiting) call = caller.Start("Write", transfer);
  // A probe may take the place of a call that is still on its way, so each brings another.
  EXPECT_TRUE(Eventually([&] {
    waiting.push_back(caller.Start("Write", transfer));
    return static_cast<bool>(
        Refused(WriteWithin(milliseconds(200)), kResourceExhausted, {"33 Write and Read calls"}));
  }));
  waiting.clear();
  EXPECT_TRUE(Eventually([&] { return absl::IsDeadlineExceeded(WriteWithin(milliseconds(200))); }));
}

TEST_F(MaxCallsTest, TransfersEndWithTheirSessionAndSayWhy) {
  const auto first = HoldTheTurn();
  const auto waiting = caller.Start("Read", transfer + " size_bytes: 1");
  EXPECT_TRUE(Refused(WriteWithin(milliseconds(100)), absl::StatusCode::kDeadlineExceeded));
  Must(caller.Try("CloseSession"));
  EXPECT_TRUE(Refused(waiting->Finish(), kNotFound, {"the session is gone"}));
  first->Send(caller.Request("Write", transfer + " offset_bytes: 1 data: 'b'"));
  EXPECT_TRUE(Refused(first->Finish(), kNotFound, {"the session is gone"}));
  EXPECT_EQ(first->reason(), v1::REASON_UNKNOWN_SESSION);
}

TEST(MaxCallsClientTest, AllSessionsTransferAtOnceOverSeveralConnections) {
  constexpr int kSessions = 3;
  const ServerProcess server({.config = R"({"limits": {"max_calls": 3}})"});
  std::vector<Session> sessions;
  while (sessions.size() < kSessions) {
    sessions.push_back(Must(Session::Connect({.address = server.address()})));
  }
  const HostArray bytes = RandomBits(DType::kU8, {32 << 20}, 1);
  std::vector<std::future<void>> workers;
  workers.reserve(kSessions);
  for (Session& session : sessions) {
    workers.push_back(std::async(std::launch::async, [&] {
      for (int i = 0; i < 3; ++i) Must(SameBits(Must(Must(session.AsArray(bytes)).Read()), bytes));
    }));
  }
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace
}  // namespace linalgd::test
