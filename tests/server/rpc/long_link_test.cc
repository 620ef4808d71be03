// How much moves in one round trip, which bounds the rate over a long link.

#include <gmock/gmock.h>

#include "linalgd/client.h"
#include "tests/server/support/loopback.h"
#include "tests/server/support/server_process.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

constexpr int64_t kBytes = 48 << 20;

class LongLinkTest : public testing::Test {
 protected:
  LongLinkTest() {
    Must(session.Synchronize());
    proxy.TakeRounds();
  }

  // Most of the bytes, and not all: a busy machine can pause for long enough to cut a round short.
  void ExpectThreeMiBInARoundTrip(int64_t LockstepProxy::Round::* direction) {
    int64_t in_full_rounds = 0;
    std::vector<int64_t> rounds;
    for (const LockstepProxy::Round& round : proxy.TakeRounds()) {
      rounds.push_back(round.*direction);
      if (rounds.back() >= 3 << 20) in_full_rounds += rounds.back();
    }
    RecordProperty("rounds", testing::PrintToString(rounds));
    EXPECT_GE(in_full_rounds, kBytes * 2 / 3) << testing::PrintToString(rounds);
  }

  ServerProcess server{{}};
  LockstepProxy proxy{server.address()};
  Session session = Must(Session::Connect({.address = proxy.address(), .max_connections = 1}));
};

TEST_F(LongLinkTest, ALargeUploadFillsIt) {
  const Array x = Must(session.AsArray(Must(HostArray::Zeros(DType::kU8, {kBytes}))));
  Must(session.Synchronize());
  ExpectThreeMiBInARoundTrip(&LockstepProxy::Round::up);
}

TEST_F(LongLinkTest, SmallArraysOnTheOpStreamFillIt) {
  const HostArray small = RandomBits(DType::kU8, {64 << 10}, 1);
  for (int64_t sent = 0; sent < kBytes; sent += 64 << 10) Must(session.AsArray(small));
  Must(session.Synchronize());
  ExpectThreeMiBInARoundTrip(&LockstepProxy::Round::up);
}

TEST_F(LongLinkTest, ALargeDownloadFillsIt) {
  Must(Must(session.Zeros({kBytes / 8})).Read());
  ExpectThreeMiBInARoundTrip(&LockstepProxy::Round::down);
}

}  // namespace
}  // namespace linalgd::test
