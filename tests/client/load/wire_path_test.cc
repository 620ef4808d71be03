// The client's fast paths: chunks that are not copied, and ops that are sent in the background.

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "linalgd/v1/service.pb.h"
#include "proto/chunks.h"
#include "proto/convert.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

constexpr int kData = v1::WriteRequest::kDataFieldNumber;
constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

v1::WriteRequest AnyHead() {
  v1::WriteRequest head;
  head.set_transfer_id(*rc::gen::arbitrary<uint64_t>());
  head.set_offset_bytes(*rc::gen::arbitrary<int64_t>());
  return head;
}

std::string AnyData() { return *rc::gen::scale(4.0, rc::gen::arbitrary<std::string>()); }

// The chunk in `bytes`, which arrive in slices of `step`.
std::optional<std::string> Extract(const std::string& bytes, size_t step, size_t room) {
  std::vector<grpc::Slice> slices;
  for (size_t i = 0; i < bytes.size(); i += step) slices.emplace_back(bytes.substr(i, step));
  grpc::ByteBuffer message(slices.data(), slices.size());
  std::string data(room, 0);
  const std::optional<size_t> size =
      wire::ExtractChunk(message, kData, wire::AsWritableBytes(data));
  return size ? std::optional(data.substr(0, *size)) : std::nullopt;
}

RC_GTEST_PROP(ChunkTest, AJoinedChunkIsAnOrdinaryMessage, ()) {
  v1::WriteRequest expected = AnyHead();
  const std::string data = AnyData();
  grpc::Slice joined;
  RC_ASSERT(wire::JoinChunk(expected.SerializeAsString(), kData, grpc::Slice(data))
                .DumpToSingleSlice(&joined)
                .ok());
  expected.set_data(data);
  v1::WriteRequest parsed;
  RC_ASSERT(parsed.ParseFromArray(joined.begin(), joined.size()));
  RC_ASSERT(parsed.SerializeAsString() == expected.SerializeAsString());
}

RC_GTEST_PROP(ChunkTest, IsExtractedAmongOtherFieldsOnlyIfItIsWholeAndFits, ()) {
  v1::WriteRequest message = AnyHead();
  const std::string data = AnyData();
  message.set_data(data);
  const std::string bytes = message.SerializeAsString();
  const size_t step = *rc::gen::inRange<size_t>(1, 100);
  RC_ASSERT(Extract(bytes + AnyHead().SerializeAsString(), step, data.size()) == data);
  if (data.empty()) return;
  RC_ASSERT(!Extract(bytes, step, data.size() - 1).has_value());
  RC_ASSERT(!Extract(bytes.substr(0, bytes.size() - 1), step, data.size()).has_value());
}

using WirePathTest = ServerTest;

TEST_F(WirePathTest, ReadIntoFillsAnArrayOfTheViewsTypeAndRefusesAnother) {
  for (const int64_t count : {0, 5, 3 << 20}) {
    const HostArray bits = RandomBits(DType::kF32, {count}, 1);
    const Array x = Upload(bits);
    HostArray destination = RandomBits(DType::kF32, {count}, 2);
    Must(x.ReadInto(destination));
    EXPECT_TRUE(SameBits(destination, bits));

    destination = RandomBits(DType::kF32, {count + 1}, 2);
    EXPECT_TRUE(Refused(x.ReadInto(destination), kInvalid, {"destination must be f32"}));
    destination = RandomBits(DType::kI32, {count}, 2);
    EXPECT_TRUE(Refused(x.ReadInto(destination), kInvalid, {"not i32"}));
  }
}

TEST_F(WirePathTest, TransfersKeepToAnyAllowedNumberOfConnections) {
  const std::unique_ptr<LocalServer> server = StartServer({});
  const HostArray bits = RandomBits(DType::kU8, {(35 << 20) + 1}, 1);
  for (const int count : {1, 32}) {
    Session own = Must(Session::Connect({.address = server->address(), .max_connections = count}));
    EXPECT_TRUE(SameBits(Download(own.AsArray(bits)), bits));
  }
  for (const int count : {0, 33}) {
    EXPECT_TRUE(
        Refused(Session::Connect({.address = server->address(), .max_connections = count}).status(),
                kInvalid, {"max_connections"}));
  }
}

TEST_F(WirePathTest, AnOpThatNobodyWaitsForStillRunsAfterManyQuickOps) {
  for (int i = 0; i < 300; ++i) Must(session().Synchronize());
  const int64_t before = Status().memory_used_bytes;
  {
    const Array x = Must(session().Zeros({1 << 20}));
    EXPECT_TRUE(Eventually([&](const auto& now) { return now.memory_used_bytes > before; }));
  }
  EXPECT_TRUE(Eventually([&](const auto& now) { return now.memory_used_bytes == before; }));
}

}  // namespace
}  // namespace linalgd::test
