// The contract as a program with bare stubs meets it.

#include <gmock/gmock.h>

#include <chrono>
#include <cmath>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tests/server/support/raw_client.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using Stub = RawClient::Stub;

class WireTest : public ServerTest {
 protected:
  static void SetUpTestSuite() { server = StartServer({}).release(); }
  static void TearDownTestSuite() { delete server; }

  // Opens a session in which handle 1 holds [1, 2, 3, 4].
  void Open() {
    client.Open();
    Must(
        client.Run("ops { copy { source { tensor { shape: 4 values: [1, 2, 3, 4] } } output { "
                   "new_handle: 1 } } }"));
  }
  std::string Hello() const { return absl::StrCat("session_id: '", client.session_id(), "' "); }
  uint64_t Begin(const std::string& op) {
    return Must(client.Run("ops { " + op + " }")).results(0).transfer_id();
  }

  static inline LocalServer* server = nullptr;
  RawClient client{server->address()};
};

constexpr char kDouble[] = "ops { scal { x { handle: 1 } alpha: 2 } } ";
constexpr char kFetch[] = "ops { copy { source { view { handle: 1 } } } } ";

TEST_F(WireTest, OneRunSolvesASystemAndLeavesNothingBehind) {
  const v1::GetStatusResponse before = client.Status();
  const v1::RunResponse response = Must(client.Run(R"(
      ops { factorize { method: METHOD_LU new_handle: 1 a { tensor { shape: [2, 2] values: [2, 1, 1, 3] } } } }
      ops { solve { factorization: 1 b { tensor { shape: 2 values: [3, 5] } } } })"));
  EXPECT_THAT(response.results(1).tensor().values(), ElementsAre(DoubleEq(0.8), DoubleEq(1.4)));
  EXPECT_EQ(client.Status().sessions(), before.sessions());
  EXPECT_EQ(client.Status().memory_used_bytes(), before.memory_used_bytes());
}

TEST_F(WireTest, UnaryCallsShareASession) {
  client.Open();
  const uint64_t handle =
      Must(client.Call(&Stub::CreateBuffer, "op { dtype: DATA_TYPE_F32 shape: [2, 3] }"))
          .result()
          .objects(0)
          .handle();
  EXPECT_EQ(handle >> 63, 1);
  const std::string x = absl::StrCat("{ handle: ", handle, " }");
  Must(client.Call(&Stub::Fill, "op { x " + x + " value { int_value: 3 } }"));
  Must(client.Call(&Stub::Scal, "op { x " + x + " alpha: 0.5 }"));
  const auto mean = Must(client.Call(&Stub::Mean, "op { x { view " + x + " } axis: 0 }"));
  EXPECT_THAT(mean.result().tensor().values(), ElementsAre(1.5, 1.5, 1.5));
  Must(client.Call(&Stub::Free, absl::StrCat("op { handles: [", handle, ", 77] }")));
  EXPECT_TRUE(Refused(client.Values(handle), kNotFound, {absl::StrCat(handle)}));
}

TEST_F(WireTest, AttachAndSolveWorkInOneRun) {
  Must(client.Run(R"(
      ops { factorize { method: METHOD_CHOLESKY new_handle: 1 a { tensor { shape: [1, 1] values: 4 } } } }
      ops { publish { name: "four" members { factorization: 1 } } })"));
  const v1::RunResponse response = Must(client.Run(R"(
      ops { attach { name: "four" members { new_handle: 1 } } }
      ops { solve { factorization: 1 b { tensor { shape: 1 values: 12 } } } }
      ops { unpublish { name: "four" } })"));
  EXPECT_GT(response.results(0).generation(), 0);
  EXPECT_THAT(response.results(1).tensor().values(), ElementsAre(3));
}

TEST_F(WireTest, ExtremeNumbersSurviveTheWire) {
  const v1::RunResponse response = Must(client.Run(R"(
      ops { copy { source { tensor { dtype: DATA_TYPE_U64 uint_values: 18446744073709551615 } } } }
      ops { copy { source { tensor { dtype: DATA_TYPE_I64 int_values: -9223372036854775807 } } } }
      ops { create_buffer { new_handle: 1 } }
      ops { fill { x { handle: 1 } value { number: -0.0 } } })" +
                                                   std::string(kFetch)));
  EXPECT_THAT(response.results(0).tensor().uint_values(), ElementsAre(UINT64_MAX));
  EXPECT_THAT(response.results(1).tensor().int_values(), ElementsAre(-INT64_MAX));
  EXPECT_TRUE(std::signbit(response.results(4).tensor().values(0)));
}

TEST_F(WireTest, RefusalsNameTheirCauseAndChangeNothing) {
  Open();
  const auto refused = [&](const std::string& op, absl::StatusCode code,
                           std::initializer_list<std::string> pieces) {
    EXPECT_TRUE(Refused(client.Run("ops { " + op + " }"), code, pieces)) << op;
    EXPECT_THAT(Must(client.Values(1)), ElementsAre(1, 2, 3, 4));
  };
  refused("scal { x { handle: 9 } alpha: 2 }", kNotFound, {"scal: x", "9"});
  refused("scal { x { handle: 1 } }", kInvalidArgument, {"alpha is missing"});
  refused("scal { x { handle: 1 layout { shape: 3 strides: 2 } } alpha: 2 }", kOutOfRange,
          {"needs 5 elements", "holds 4"});
  refused("scal { x { handle: 1 layout { shape: 2 strides: -1 } } alpha: 1 }", kOutOfRange,
          {"element -1"});
  refused("scal { x { handle: 1 layout { shape: 3 strides: 9223372036854775807 } } alpha: 2 }",
          kOutOfRange, {"2^63"});
  refused("scal { x { handle: 1 layout { shape: 2 strides: 0 } } alpha: 2 }", kInvalidArgument,
          {"overlap"});
  refused("fill { x { handle: 1 layout { shape: [2, 2] strides: 1 } } value { number: 1 } }",
          kInvalidArgument, {"one stride per axis"});
  refused("fill { x { handle: 1 } }", kInvalidArgument, {"value is missing"});
  refused("create_buffer { shape: [4294967296, 4294967296] }", kInvalidArgument, {"too large"});
  refused("create_buffer { shape: -1 }", kInvalidArgument, {"negative"});
  refused("create_buffer { dtype: 99 }", kInvalidArgument, {"dtype", "99"});
  refused("create_buffer { dtype: DATA_TYPE_OPAQUE opaque_size_bytes: 257 }", kInvalidArgument,
          {"257"});
  refused("create_buffer { new_handle: 1 }", kInvalidArgument, {"above 1"});
  refused("create_buffer { new_handle: 9223372036854775808 }", kInvalidArgument, {"2^63"});
  refused("mean { x { tensor { shape: 3 values: [1, 2] } } }", kInvalidArgument,
          {"needs 3 values, but 2"});
  refused("mean { x { tensor { shape: 1 data: 'abc' } } }", kInvalidArgument, {"8 bytes, but 3"});
  refused("mean { x { view { handle: 1 } } axis: 1 }", kInvalidArgument, {"axis 1", "[4]"});
  refused("mean { x { view { handle: 1 } } output { view { handle: 1 } } }", kInvalidArgument,
          {"[]", "[4]"});
  refused("mean {}", kInvalidArgument, {"x is missing"});
  refused("copy { source { view { handle: 1 layout { shape: 1000000 strides: 0 } } } }",
          kResourceExhausted, {"8000000 bytes", "BeginRead"});
  refused("factorize { a { view { handle: 1 } } }", kInvalidArgument, {"method is missing"});
  refused("solve { factorization: 1 b { view { handle: 1 } } }", kInvalidArgument,
          {"handle 1 is a buffer"});
  refused("", kInvalidArgument, {"empty"});
}

TEST_F(WireTest, DetailsGiveTheOpAndTheReason) {
  EXPECT_TRUE(Refused(client.Run(R"(
      ops { factorize { method: METHOD_LU new_handle: 1 a { tensor { shape: [1, 1] values: 0 } } } }
      ops { solve { factorization: 1 b { tensor { shape: 1 values: 1 } } } })"),
                      kFailedPrecondition, {"singular"}));
  EXPECT_EQ(client.last_error().op(), "solve");
  EXPECT_EQ(client.last_error().op_index(), 1);
  EXPECT_EQ(client.last_error().reason(), v1::REASON_FAILED_FACTORIZATION);
}

TEST_F(WireTest, HandlesMeanNothingInAnotherSession) {
  Open();
  client.Open();
  EXPECT_TRUE(Refused(client.Values(1), kNotFound));
  Must(client.Call(&Stub::CloseSession));
  EXPECT_TRUE(Refused(client.Values(1), kNotFound, {"session is gone"}));
  EXPECT_EQ(client.last_error().reason(), v1::REASON_UNKNOWN_SESSION);
}

TEST_F(WireTest, ARetriedCallWithARequestIdRunsOnce) {
  Open();
  for (int i = 0; i < 3; ++i)
    Must(client.Call(&Stub::Scal, "request_id: 'a' op { x { handle: 1 } alpha: 2 }"));
  EXPECT_THAT(Must(client.Values(1)), ElementsAre(2, 4, 6, 8));
}

TEST_F(WireTest, AFailedOpStopsTheStreamUntilItIsAcknowledged) {
  Open();
  const auto stream = client.StreamOps();
  stream->Exchange(Hello());
  const auto failed = stream->Exchange(absl::StrCat(
      "first_sequence: 1 ops { scal { x { handle: 9 } alpha: 2 } } ", kDouble, kFetch));
  ASSERT_EQ(failed.replies_size(), 1);
  EXPECT_EQ(failed.replies(0).sequence(), 1);
  EXPECT_EQ(failed.replies(0).error().reason(), v1::REASON_UNKNOWN_HANDLE);
  EXPECT_TRUE(Refused(client.Values(1), kFailedPrecondition, {"op 1"}));
  const auto resumed =
      stream->Exchange(absl::StrCat("first_sequence: 4 ops { acknowledge_error {} } ", kFetch));
  EXPECT_THAT(resumed.replies(0).result().tensor().values(), ElementsAre(1, 2, 3, 4));
}

TEST_F(WireTest, ANewStreamFencesOffTheOldOneAndRunsNothingTwice) {
  Open();
  const std::string batch = absl::StrCat("first_sequence: 1 ", kDouble, kFetch);
  const auto old = client.StreamOps();
  old->Exchange(Hello());
  old->Exchange(batch);

  const auto stream = client.StreamOps();
  const auto kept = stream->Exchange(Hello());
  EXPECT_EQ(kept.accepted_sequence(), 2);
  EXPECT_THAT(kept.replies(0).result().tensor().values(), ElementsAre(2, 4, 6, 8));
  v1::StreamOpsResponse none;
  EXPECT_FALSE(old->call->Read(&none));
  const auto next = stream->Exchange(absl::StrCat(batch, kDouble, kFetch));
  EXPECT_EQ(next.replies(0).sequence(), 4);
  EXPECT_THAT(next.replies(0).result().tensor().values(), ElementsAre(4, 8, 12, 16));
}

TEST_F(WireTest, AGapInTheNumbersEndsTheStream) {
  Open();
  const auto stream = client.StreamOps();
  stream->call->Write(Parse<v1::StreamOpsRequest>(Hello() + "first_sequence: 2 " + kDouble));
  EXPECT_TRUE(Refused(FromGrpc(stream->call->Finish()), kInvalidArgument, {"1 to 1, not 2"}));
  EXPECT_THAT(Must(client.Values(1)), ElementsAre(1, 2, 3, 4));
}

TEST_F(WireTest, ChunksMayComeInAnyOrderAndTwiceAndLateOnesAreIgnored) {
  client.Open();
  Must(client.Run("ops { create_buffer { dtype: DATA_TYPE_U8 shape: 6 new_handle: 1 } }"));
  const uint64_t write = Begin("begin_write { destination { handle: 1 } }");
  Must(client.Write(write, 4, "ef"));
  Must(client.Write(write, 0, "abc"));
  Must(client.Write(write, 1, "bcd"));
  EXPECT_TRUE(Refused(client.Write(write, 5, "fg"), kOutOfRange, {"offset 5", "6 bytes"}));
  Must(client.Run("ops { end_transfer {} }"));
  Must(client.Write(write, 0, "late"));

  const uint64_t read =
      Begin("begin_read { source { handle: 1 layout { offset: 5 shape: 6 strides: -1 } } }");
  EXPECT_EQ(Must(client.Read(read, 0, 6)), "fedcba");
  EXPECT_TRUE(Refused(client.Read(read, -1, 2), kOutOfRange));
  Must(client.Run("ops { free { handles: 1 } }"));
  EXPECT_TRUE(Refused(client.Read(read, 0, 6), kFailedPrecondition));
}

TEST_F(WireTest, AnAbandonedUploadSpoilsItsBufferUntilThatViewIsWritten) {
  Open();
  const uint64_t write =
      Begin("begin_write { destination { handle: 1 layout { offset: 1 shape: 2 } } }");
  Must(client.Write(write, 0, "12345678"));
  EXPECT_TRUE(
      Refused(client.Run("ops { end_transfer {} }"), kFailedPrecondition, {"16 bytes, but 8"}));
  EXPECT_TRUE(Refused(client.Run(kDouble), kFailedPrecondition, {"cut short"}));
  Must(client.Run("ops { fill { x { handle: 1 layout { shape: 2 } } value { number: 7 } } }"));
  EXPECT_TRUE(Refused(client.Values(1), kFailedPrecondition, {"cut short"}));
  Must(client.Run(
      "ops { fill { x { handle: 1 layout { offset: 1 shape: 2 } } value { number: 8 } } }"));
  EXPECT_THAT(Must(client.Values(1)), ElementsAre(7, 8, 8, 4));
}

TEST_F(WireTest, ALeaseFreesAnAbandonedSessionButNotOneWithAnOpenCall) {
  const v1::GetStatusResponse before = client.Status();
  EXPECT_EQ(client.Open("lease_ms: 999999999").lease_ms(), 3'600'000);
  Must(client.Call(&Stub::CloseSession));
  EXPECT_EQ(client.Open("lease_ms: 500").lease_ms(), 500);
  auto stream = client.StreamOps();
  stream->Exchange(Hello() +
                   "first_sequence: 1 ops { create_buffer { shape: 1000 new_handle: 1 } }");
  std::this_thread::sleep_for(std::chrono::seconds(1));
  EXPECT_EQ(Must(client.Values(1)).size(), 1000);

  stream.reset();
  for (int i = 0; i < 1000 && client.Status().sessions() > before.sessions(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  EXPECT_TRUE(Refused(client.Call(&Stub::RenewSession), kNotFound));
  EXPECT_LE(client.Status().memory_used_bytes(), before.memory_used_bytes());
}

TEST_F(WireTest, AnIdleClientOutlivesItsLease) {
  Session idle = Must(
      Session::Connect({.address = server->address(), .lease = std::chrono::milliseconds(500)}));
  std::this_thread::sleep_for(std::chrono::milliseconds(1200));
  EXPECT_EQ(Number(idle.Full({}, 5)), 5);
}

}  // namespace
}  // namespace linalgd::test
