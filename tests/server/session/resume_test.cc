// The C++ client across connections that break.

#include <gmock/gmock.h>

#include <csignal>
#include <future>

#include "linalgd/client.h"
#include "tests/server/support/loopback.h"
#include "tests/server/support/server_process.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using std::chrono::milliseconds;

// An op that is lost, repeated or out of order changes the bits of the result.
std::vector<HostArray> Job(Session& session, int seed) {
  const Array x = Must(session.AsArray(GaussianArray(DType::kF64, {64}, seed)));
  for (int i = 0; i < 200; ++i) {
    Must(x.Scal(1 + (i % 7 - 3) / 19.0));
    if (i % 50 == 0) Must(Must(x.Slice(0, i / 50, 8)).Write(GaussianArray(DType::kF64, {8}, i)));
  }
  std::vector<HostArray> results = {Must(x.Read())};
  if (seed % 4 != 0) return results;
  // In chunks, and every other time into a view with gaps.
  const Array large = Must(session.Zeros({280'000}));
  const ArrayView part = Must(large.Slice(0, 0, 140'000, 1 + seed / 4 % 2));
  Must(part.Write(RandomBits(DType::kF64, {140'000}, seed)));
  Must(part.Scal(1.1));
  results.push_back(Must(part.Read()));
  return results;
}

TEST(ResumeTest, AThousandCutsChangeNoBit) {
  const ServerProcess server({.flags = {"--lease", "2m"}});
  CuttingProxy proxy(server.address(), 1);
  std::vector<Session> sessions;
  while (sessions.size() < 8) {
    sessions.push_back(Must(Session::Connect({.address = proxy.address()})));
  }
  proxy.CutWithin(2 << 20);

  std::atomic<int> jobs = 0;
  const auto work = [&](Session& through_proxy) {
    Session direct = Must(Session::Connect({.address = server.address()}));
    while (proxy.cuts() < 1000) {
      const int seed = jobs++;
      const std::vector<HostArray> actual = Job(through_proxy, seed);
      const std::vector<HostArray> expected = Job(direct, seed);
      for (size_t i = 0; i < actual.size(); ++i) Must(SameBits(actual[i], expected[i]));
    }
  };
  std::vector<std::future<void>> workers;
  workers.reserve(sessions.size());
  for (Session& session : sessions) {
    workers.push_back(std::async(std::launch::async, work, std::ref(session)));
  }
  for (std::future<void>& worker : workers) worker.get();
  RecordProperty("jobs", jobs);
  proxy.CutWithin(0);
}

TEST(ResumeTest, AClientWhoseLeaseRanOutDuringAnOutageSaysThatItsSessionIsGone) {
  const ServerProcess server({});
  CuttingProxy proxy(server.address(), 1);
  Session session =
      Must(Session::Connect({.address = proxy.address(), .lease = milliseconds(1000)}));
  proxy.CutWithin(64);
  ASSERT_TRUE(
      Eventually([&] { return Must(ListSessions({.address = server.address()})).empty(); }));
  proxy.CutWithin(0);
  EXPECT_THAT(session.Synchronize().ToString(), testing::HasSubstr("the session is gone"));
}

TEST(ResumeTest, AClientWhoseServerDiedSaysThatItsSessionIsGone) {
  ServerProcess server({});
  Session session =
      Must(Session::Connect({.address = server.address(), .lease = milliseconds(500)}));
  server.process().Signal(SIGKILL);
  server.Wait();
  EXPECT_TRUE(Refused(session.Synchronize(), absl::StatusCode::kUnavailable,
                      {"the session is gone", server.address()}));
}

TEST(ResumeTest, AClientWhoseSessionWasClosedByAnAdminSaysSoAtOnce) {
  const ServerProcess server({});
  const ConnectOptions options{.address = server.address(), .lease = std::chrono::hours(1)};
  Session session = Must(Session::Connect(options));
  Must(session.Synchronize());
  Must(EvictSession(Must(ListSessions(options)).at(0).number, options));
  EXPECT_TRUE(Refused(session.Synchronize(), kNotFound, {"the session is gone"}));
}

}  // namespace
}  // namespace linalgd::test
