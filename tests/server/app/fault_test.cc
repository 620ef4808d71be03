// Faults of the device, injected through its seam into a real server.

#include <gmock/gmock.h>

#include <set>

#include "absl/strings/match.h"
#include "tests/server/support/caller.h"
#include "tests/server/support/server_process.h"

namespace linalgd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Handle 1 is a positive definite matrix, 2 to 4 are its factorizations, 5 is a larger identity and
// 6 its LU, and 7 the LU of a singular matrix. "kept" is published.
constexpr char kSetUp[] = R"(
    ops { copy { source { tensor { shape: [2, 2] values: [4, 1, 2, 3] } } output { new_handle: 1 } } }
    ops { factorize { method: METHOD_LU a { view { handle: 1 } } new_handle: 2 } }
    ops { factorize { method: METHOD_CHOLESKY a { view { handle: 1 } } new_handle: 3 } }
    ops { factorize { method: METHOD_QR a { view { handle: 1 } } new_handle: 4 } }
    ops { create_buffer { shape: [33, 33] new_handle: 5 } }
    ops { fill { x { handle: 5 layout { shape: 33 strides: 34 } } value { number: 1 } } }
    ops { factorize { method: METHOD_LU a { view { handle: 5 } } new_handle: 6 } }
    ops { factorize { method: METHOD_LU a { tensor { shape: [1, 1] values: 0 } } new_handle: 7 } }
    ops { publish { name: "kept" members { array { view { handle: 1 } } } } })";

// Reads all that kSetUp has made.
constexpr char kReadAll[] = R"(
    ops { copy { source { view { handle: 1 } } } }
    ops { extract { factorization: 2 part: PART_U } }
    ops { extract { factorization: 3 part: PART_L } }
    ops { extract { factorization: 4 part: PART_R } }
    ops { list_published {} })";

// Every op that reaches the device, on each of its code paths. None changes what kReadAll shows.
std::vector<std::string> Ops() {
  const std::string a = "{ view { handle: 1 } }";
  const std::string gaps = "{ handle: 1 layout { shape: 2 strides: 3 } }";
  std::vector<std::string> ops = {
      "create_buffer { shape: 3 }",
      "fill { x { handle: 1 layout {} } value { number: 4 } }",
      "scal { x { handle: 5 } alpha: -1 }",
      "mean { x " + a + " axis: 0 output { new_handle: 0 } }",
      "reduce { kind: REDUCE_KIND_NORM x { tensor { shape: 2 values: [3, 4] } } }",
      "copy { source { view " + gaps + " } dtype: DATA_TYPE_F32 }",
      R"(copy { source { view { handle: 5 layout { shape: [33, 33] strides: [1, 33] } } }
                output { view { handle: 5 } } })",
      "map { kind: MAP_KIND_ADD a " + a + " b { tensor { values: 1 } } }",
      "matmul { a " + a + " b { view " + gaps + " } }",
      "begin_read { source " + gaps + " }",
      "rcond { factorization: 6 }",
      "solve { factorization: 7 allow_failed: true b { tensor { shape: 1 values: 1 } } }",
      "extract { factorization: 2 part: PART_P }",
      "extract { factorization: 4 part: PART_Q }",
      "logdet { factorization: 2 }",
      "logdet { factorization: 3 }",
      "synchronize {}"};
  for (const char* method : {"LU", "CHOLESKY", "QR"}) {
    ops.push_back(absl::StrCat("factorize { method: METHOD_", method, " a ", a, " }"));
  }
  for (const int f : {2, 3, 4}) {
    ops.push_back(absl::StrCat("info { factorization: ", f, " }"));
    ops.push_back(absl::StrCat("rcond { factorization: ", f, " }"));
    ops.push_back(absl::StrCat("solve { factorization: ", f, " b ", a, " }"));
    ops.push_back(absl::StrCat("solve { factorization: ", f, " transpose: true b ", a, " }"));
  }
  return ops;
}

class FaultTest : public testing::Test {
 protected:
  std::string ReadAll() const {
    return caller.Start("Run", kReadAll)->Next<v1::RunResponse>().DebugString();
  }

  // Runs `job` with a fault at its first device call, then at its second, and so on to its end.
  // Returns how many there are.
  int FailEachCall(const std::function<absl::Status()>& job) {
    Faults& faults = server.faults();
    for (int step = 1;; ++step) {
      caller.OpenSession();
      Must(caller.Try("Run", kSetUp));
      const std::string before = ReadAll();
      faults.fail_at = faults.calls + step;
      const absl::Status status = job();
      const bool injected = faults.fail_at.exchange(0) <= faults.calls;
      if (injected) {
        EXPECT_THAT(status.ToString(), HasSubstr("injected into")) << "call " << step;
        const std::string message(status.message());
        failed_calls.insert(message.substr(message.rfind(' ') + 1));
        EXPECT_EQ(ReadAll(), before) << status;
        EXPECT_EQ(job(), absl::OkStatus()) << "after " << status;
      } else {
        EXPECT_EQ(status, absl::OkStatus());
      }
      caller.Do("unpublish { name: 'kept' }");
      Must(caller.Try("CloseSession"));
      EXPECT_EQ(caller.Status().memory_used_bytes(), 0) << status;
      EXPECT_EQ(faults.live_bytes, 0) << status;
      if (!injected) return step - 1;
    }
  }

  ServerProcess server{{.faulty = true}};
  Caller caller{{.address = server.address()}};
  std::set<std::string> failed_calls;
};

TEST_F(FaultTest, EachCallOfEachOpFailsCleanly) {
  int faults = 0;
  for (const std::string& op : Ops()) {
    SCOPED_TRACE(op);
    const int calls = FailEachCall([&] { return caller.Try("Run", "ops { " + op + " }"); });
    EXPECT_GT(calls, 0);
    faults += calls;
  }
  RecordProperty("faults", faults);
  EXPECT_THAT(failed_calls,
              ElementsAre("Allocate", "ApplyQ", "Clear", "Copy", "CopyTriangle", "Download",
                          "Factor", "Fill", "FusedSolve", "Logdet", "Map", "Matmul", "Permute",
                          "Reduce", "Scal", "Synchronize", "TriangularSolve", "Upload"));
}

TEST_F(FaultTest, EachCallOfATransferFailsCleanly) {
  EXPECT_GE(FailEachCall([&] {
              const auto begin = [&](const std::string& op, std::string& id) {
                const auto call = caller.Start("Run", "ops { " + op + " }");
                v1::RunResponse response;
                if (response.ParseFromString(call->Receive().value_or("-"))) {
                  id = absl::StrCat("transfer_id: ", response.results(0).transfer_id());
                }
                return call->Finish();
              };
              const std::string view = "{ handle: 5 layout { shape: 2 strides: 2 } } }";
              std::string id;
              LINALGD_RETURN_IF_ERROR(begin("begin_write { destination " + view, id));
              LINALGD_RETURN_IF_ERROR(caller.Try("Write", id + " data: '0123456789abcdef'"));
              LINALGD_RETURN_IF_ERROR(caller.Try("Run", "ops { end_transfer {} }"));
              LINALGD_RETURN_IF_ERROR(begin("begin_read { source " + view, id));
              return caller.Try("Read", id + " size_bytes: 16");
            }),
            6);
}

TEST_F(FaultTest, APublishThatFailsBeforeItsSwapKeepsTheOldGeneration) {
  caller.OpenSession();
  Must(caller.Try("Run", kSetUp));
  const std::string before = ReadAll();
  const int64_t used = caller.Status().memory_used_bytes();
  // Each member is an allocation and a copy, and then the op waits for them.
  for (int step = 1; step <= 5; ++step) {
    server.faults().fail_at = server.faults().calls + step;
    EXPECT_THAT(caller
                    .Try("Publish", R"(op { name: "kept"
                    members { key: "a" array { view { handle: 1 } } }
                    members { key: "b" array { view { handle: 5 } } } })")
                    .ToString(),
                HasSubstr("injected"));
    EXPECT_EQ(ReadAll(), before);
    EXPECT_EQ(caller.Status().memory_used_bytes(), used);
  }
}

TEST_F(FaultTest, ASessionThatCannotOpenIsNotCounted) {
  server.faults().fail_at = server.faults().calls + 1;
  EXPECT_THAT(caller.Try("OpenSession").ToString(), HasSubstr("injected into NewStream"));
  EXPECT_EQ(caller.Status().sessions(), 0);
  EXPECT_EQ(caller.Status().devices(0).sessions(), 0);
  Must(caller.Try("OpenSession"));
}

TEST_F(FaultTest, TheClientReportsAFaultAtItsNextWaitAndGoesOn) {
  Session session = Must(Session::Connect({.address = server.address()}));
  const Array x = Must(session.Full({}, 3));
  Must(session.Synchronize());
  server.faults().fail_at = server.faults().calls + 1;
  Must(x.Scal(2));
  Must(x.Scal(5));
  EXPECT_THAT(x.Read().status().ToString(), HasSubstr("injected into Scal"));
  EXPECT_THAT(Must(x.Read()).ToDoubles(), ElementsAre(3));
}

TEST_F(FaultTest, AStickyErrorFailsPendingCallsTurnsHealthRedAndEndsTheServer) {
  Session bystander =
      Must(Session::Connect({.address = server.address(), .lease = std::chrono::seconds(5)}));
  Must(bystander.Synchronize());
  caller.OpenSession();
  caller.Do("create_buffer { new_handle: 1 }");
  const auto watch = caller.Connect("/grpc.health.v1.Health/Watch");
  watch->Send("");
  EXPECT_EQ(watch->Receive(), "\x08\x01");
  Faults& faults = server.faults();
  faults.stall = true;
  const auto running = caller.Start("Scal", "op { x { handle: 1 } alpha: 2 }");
  ASSERT_TRUE(Eventually([&] { return faults.stalled == 1; }));
  const auto waiting = caller.Start("Mean", "op { x { view { handle: 1 } } }");

  faults.sticky = true;
  faults.fail_at = faults.calls + 1;
  faults.stall = false;
  EXPECT_TRUE(Refused(running->Finish(), kUnavailable, {"device is lost"}));
  EXPECT_TRUE(Refused(waiting->Finish(), kUnavailable, {"device is lost"}));
  EXPECT_EQ(watch->Receive(), "\x08\x02") << "NOT_SERVING";
  EXPECT_TRUE(Refused(bystander.Synchronize(), kUnavailable, {"device is lost"}));
  EXPECT_EQ(server.Wait(), 1);
  EXPECT_THAT(server.log(), HasSubstr("device is lost"));
  EXPECT_EQ(faults.live_bytes, 0);
}

TEST_F(FaultTest, EveryCallInALostSessionGivesThatAsItsReason) {
  caller.OpenSession();
  caller.Do("create_buffer { new_handle: 1 }");
  Faults& faults = server.faults();
  faults.stall = true;
  const auto running = caller.Start("Scal", "op { x { handle: 1 } alpha: 2 }");
  ASSERT_TRUE(Eventually([&] { return faults.stalled == 1; }));
  faults.lost = true;
  EXPECT_TRUE(Refused(running->Finish(), kUnavailable, {"device is lost"}));
  EXPECT_EQ(running->reason(), v1::REASON_SESSION_LOST);
  ASSERT_TRUE(Eventually([&] { return !caller.Try("RenewSession").ok(); }));
  for (const auto* method : ServiceMethods()) {
    if (method->input_type()->FindFieldByName("session_id") == nullptr) continue;
    const auto call = caller.Start(std::string(method->name()));
    EXPECT_TRUE(Refused(call->Finish(), kUnavailable, {"the session is gone"})) << method->name();
    EXPECT_EQ(call->reason(), v1::REASON_SESSION_LOST) << method->name();
  }
  EXPECT_EQ(server.Wait(), 1);
}

TEST(ReleasedServerTest, HasNoCodeThatInjectsFaults) {
  EXPECT_TRUE(absl::StrContains(ContentOf(Program("faulty_linalgd")), "FaultyDevice"));
  EXPECT_FALSE(absl::StrContains(ContentOf(Program("linalgd")), "FaultyDevice"));
}

}  // namespace
}  // namespace linalgd::test
