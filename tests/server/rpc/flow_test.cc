// Clients that send too fast, never read, retry or give up.

#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "tests/server/support/caller.h"
#include "tests/server/support/server_process.h"

namespace linalgd::test {
namespace {

using std::chrono::milliseconds;
using testing::ElementsAre;

constexpr char kDouble[] = "ops { scal { x { handle: 1 } alpha: 2 } } ";
// Far above the buffers of TCP and HTTP/2, and far below what the clients here would cost.
constexpr int64_t kBoundBytes = 128 << 20;

// Handle 1 holds the number 1.
class FlowTest : public testing::Test {
 protected:
  FlowTest() {
    caller.OpenSession();
    caller.Do("copy { source { tensor { values: 1 } } output { new_handle: 1 } }");
  }

  // Starts a call, and returns when its first Scal holds up the session.
  std::unique_ptr<Call> Stall(const std::string& method, const std::string& request) {
    server.faults().stall = true;
    std::unique_ptr<Call> call = caller.Start(method, request);
    Must(Eventually([&] { return server.faults().stalled == 1; }));
    return call;
  }
  void Release() { server.faults().stall = false; }
  // Returns when the server has seen all that was sent before, cancellations included.
  void Settle() const {
    caller.Status();
    std::this_thread::sleep_for(milliseconds(100));
    caller.Status();
  }
  // Sends 1 MiB batches that each hold `ops`, until the server takes no more. Returns their number.
  int Flood(Call& stream, const std::string& ops, uint64_t sequence) const {
    v1::StreamOpsRequest batch;
    Must(batch.ParseFromString(caller.Request("StreamOps", ops)));
    batch.set_session_id(std::string(1 << 20, 'x'));
    int sent = 0;
    for (bool taken = true; taken && sent < 1024; ++sent) {
      batch.set_first_sequence(sequence + sent * batch.ops_size());
      taken = stream.SendWithin(batch.SerializeAsString(), milliseconds(500));
    }
    return sent;
  }
  int64_t Growth() { return server.process().ResidentBytes() - resident_at_start; }

  ServerProcess server{{.faulty = true}};
  Caller caller{{.address = server.address()}};
  const int64_t resident_at_start = server.process().ResidentBytes();
};

TEST_F(FlowTest, AClientThatOutrunsTheDeviceIsSlowedDownAndLosesNothing) {
  const auto stream = Stall("StreamOps", absl::StrCat("first_sequence: 1 ", kDouble));
  const int sent = Flood(*stream, kDouble, 2);
  EXPECT_LT(sent, kBoundBytes >> 20);
  EXPECT_LT(Growth(), kBoundBytes);
  Must(Caller({.address = server.address()}).Try("Run", "ops { create_buffer {} }"));
  Release();
  Must(stream->Finish());
  EXPECT_THAT(caller.Values(1), ElementsAre(std::ldexp(2, sent)));
}

TEST_F(FlowTest, AFastUploadDoesNotWidenWhatIsBufferedOfACall) {
  caller.Do("create_buffer { dtype: DATA_TYPE_U8 shape: 1048576 new_handle: 2 }");
  const uint64_t transfer = caller.Do("begin_write { destination { handle: 2 } }").transfer_id();
  const std::string chunk = caller.Request(
      "Write", absl::StrCat("transfer_id: ", transfer, " data: '", std::string(1 << 20, 'x'), "'"));
  const auto write = caller.Connect("Write");
  for (int i = 0; i < 512; ++i) write->Send(chunk);
  Must(write->Finish());
  const auto stream = Stall("StreamOps", absl::StrCat("first_sequence: 1 ", kDouble));
  // The window of 8 MiB, and what the client's gRPC holds.
  EXPECT_LE(Flood(*stream, kDouble, 2), 10);
}

TEST_F(FlowTest, AClientThatNeverReadsItsRepliesCostsBoundedMemoryAndCanBeClosed) {
  std::string fetches;
  for (int i = 0; i < 1000; ++i) {
    fetches += "ops { copy { source { view { handle: 1 layout { shape: 131072 strides: 0 } } }";
    fetches += " output { encoding: ENCODING_BYTES } } }";
  }
  const auto stream = caller.Start("StreamOps");
  EXPECT_LT(Flood(*stream, fetches, 1), kBoundBytes >> 20);
  EXPECT_LT(Growth(), kBoundBytes);
  Caller other({.address = server.address()});
  other.session_id = caller.session_id;
  Must(other.Try("CloseSession"));
  EXPECT_EQ(other.Status().memory_used_bytes(), 0);
}

TEST_F(FlowTest, ADownloadThatIsNeverReadHoldsUpNothing) {
  caller.Do("create_buffer { dtype: DATA_TYPE_U8 shape: 268435456 new_handle: 2 }");
  const uint64_t transfer = caller.Do("begin_read { source { handle: 2 } }").transfer_id();
  const int64_t before = Growth();
  const auto read =
      caller.Start("Read", absl::StrCat("transfer_id: ", transfer, " size_bytes: 268435456"));
  read->Next<v1::ReadResponse>();
  std::this_thread::sleep_for(milliseconds(500));
  EXPECT_LT(Growth() - before, kBoundBytes);
  Caller other({.address = server.address()});
  other.session_id = caller.session_id;
  other.Do("free { handles: 2 }");
  EXPECT_TRUE(Refused(read->Finish(), kFailedPrecondition, {"not open"}));
}

TEST_F(FlowTest, RepliesThatAreNeverAcknowledgedAreDroppedAndAResumeSaysSo) {
  const auto stream = caller.Start("StreamOps");
  stream->Next<v1::StreamOpsResponse>();
  for (int i = 1; i <= 10; ++i) {
    stream->Send(caller.Request("StreamOps", absl::StrCat("first_sequence: ", i, R"( ops { copy {
        source { view { handle: 1 layout { shape: 125000 strides: 0 } } } } })")));
    stream->Next<v1::StreamOpsResponse>();
  }
  Must(stream->Finish());
  EXPECT_TRUE(Refused(caller.Try("StreamOps"), kFailedPrecondition, {"op 2 is no longer kept"}));
  Must(caller.Try("StreamOps", "acknowledged_sequence: 2"));
}

TEST_F(FlowTest, ARetryRunsOnceAlsoWhileTheFirstTryStillRuns) {
  const std::string request = absl::StrCat("request_id: 'a' ", kDouble, kDouble,
                                           "ops { copy { source { view { handle: 1 } } } }");
  Stall("Run", request).reset();
  const auto retry = caller.Start("Run", request);
  Settle();
  Release();
  EXPECT_THAT(retry->Next<v1::RunResponse>().results(2).tensor().values(), ElementsAre(4));
  EXPECT_THAT(caller.Values(1), ElementsAre(4));
}

TEST_F(FlowTest, ARetryOfACallThatFailedGetsItsRefusalAndRunsNothing) {
  const std::string request = absl::StrCat("request_id: 'a' ", kDouble, "ops { info {} }");
  const absl::Status first = caller.Try("Run", request);
  EXPECT_TRUE(Refused(first, kNotFound));
  EXPECT_EQ(caller.Try("Run", request), first);
  EXPECT_THAT(caller.Values(1), ElementsAre(2));
}

TEST_F(FlowTest, TheLast256RequestIdsAreKept) {
  const auto double_as = [&](int id) {
    Must(caller.Try("Run", absl::StrCat("request_id: '", id, "' ", kDouble)));
  };
  for (int id = 0; id <= 256; ++id) double_as(id);
  double_as(1);
  EXPECT_THAT(caller.Values(1), ElementsAre(0x1p257));
  double_as(0);
  EXPECT_THAT(caller.Values(1), ElementsAre(0x1p258));
}

TEST_F(FlowTest, CancellingOrADeadlineDropsWorkThatHasNotStarted) {
  auto running = Stall("Run", absl::StrCat(kDouble, kDouble, kDouble));
  auto cancelled = caller.Start("Run", kDouble);
  const auto late = caller.Connect("Run", milliseconds(50));
  late->Send(caller.Request("Run", kDouble));
  EXPECT_TRUE(Refused(late->Finish(), absl::StatusCode::kDeadlineExceeded));
  cancelled.reset();
  running.reset();
  Settle();
  Release();
  EXPECT_THAT(caller.Values(1), ElementsAre(2));
}

TEST_F(FlowTest, ClosingASessionDropsWorkThatHasNotStartedAndWaitsForTheRest) {
  const std::string publish =
      "ops { publish { name: 'ran' members { array { tensor { values: 1 }}}}}";
  const auto stream = Stall("StreamOps", absl::StrCat("first_sequence: 1 ", kDouble, publish));
  const auto waiting = caller.Start("Run", publish);
  const auto closing = caller.Start("CloseSession");
  EXPECT_TRUE(Refused(waiting->Finish(), kNotFound, {"session is gone"}));
  EXPECT_TRUE(Refused(stream->Finish(), absl::StatusCode::kCancelled));
  EXPECT_GT(server.faults().live_bytes, 0);
  Release();
  Must(closing->Finish());
  EXPECT_EQ(server.faults().live_bytes, 0);
  caller.session_id.clear();
  EXPECT_THAT(caller.Do("list_published {}").names(), testing::IsEmpty());
}

}  // namespace
}  // namespace linalgd::test
