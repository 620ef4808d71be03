// How a server starts and stops, and what is left of clients that vanish.

#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "tests/server/support/caller.h"
#include "tests/server/support/server_process.h"

namespace linalgd::test {
namespace {

using std::chrono::milliseconds;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(StartTest, ASecondServerOnTheSamePortOrSocketExitsAndNamesIt) {
  const ScratchFolder folder;
  for (const std::string& address : {std::string("127.0.0.1:0"), "unix:" + folder.Path("socket")}) {
    const ServerProcess first({.flags = {"--listen", address}});
    EXPECT_THAT(ServerProcess::Refusal({"--listen", first.address()}),
                HasSubstr(first.address() + ": Address already in use"));
    Must(GetServerStatus({.address = first.address()}));
  }
}

TEST(StartTest, TheSocketOfAKilledServerIsTakenOverButAFileIsNot) {
  const ScratchFolder folder;
  const ServerProcess::Options options{.flags = {"--listen", "unix:" + folder.Path("socket")}};
  ServerProcess killed(options);
  killed.process().Signal(SIGKILL);
  killed.Wait();
  Must(GetServerStatus({.address = ServerProcess(options).address()}));

  const std::string file = folder.Write("file", "precious");
  EXPECT_THAT(ServerProcess::Refusal({"--listen", "unix:" + file}), HasSubstr(file));
  EXPECT_EQ(ContentOf(file), "precious");
}

// A server with one session, just after SIGTERM.
class DrainTest : public testing::Test {
 protected:
  void Drain(const std::string& grace) {
    server.emplace(ServerProcess::Options{.flags = {"--drain", grace}});
    caller.emplace(ConnectOptions{.address = server->address()});
    caller->OpenSession("lease_ms: 600000");
    stream = caller->Start("StreamOps");
    stream->Next<v1::StreamOpsResponse>();
    EXPECT_EQ(caller->Health(), "SERVING");
    server->process().Signal(SIGTERM);
  }

  std::optional<ServerProcess> server;
  std::optional<Caller> caller;
  std::unique_ptr<Call> stream;
};

TEST_F(DrainTest, SessionsGoOnButNoNewOneOpensAndTheLastToCloseEndsIt) {
  Drain("10m");
  ASSERT_TRUE(Eventually([&] { return caller->Health() == "NOT_SERVING"; }));
  Caller newcomer({.address = server->address()});
  EXPECT_TRUE(Refused(newcomer.Try("OpenSession"), kUnavailable, {"draining"}));
  EXPECT_TRUE(Refused(newcomer.Try("Run"), kUnavailable, {"draining"}));
  // A further connection, as a large transfer or a resume needs.
  newcomer.session_id = caller->session_id;
  newcomer.Do("create_buffer { new_handle: 1 }");
  EXPECT_THAT(caller->Values(1), ElementsAre(0));
  caller->Try("CloseSession").IgnoreError();
  EXPECT_EQ(server->Wait(), 0);
}

TEST_F(DrainTest, TheGracePeriodEndsAnOpenStream) {
  Drain("200ms");
  EXPECT_EQ(stream->Receive(), std::nullopt);
  EXPECT_EQ(server->Wait(), 0);
}

TEST_F(DrainTest, ASecondSignalStopsAtOnce) {
  Drain("10m");
  ASSERT_TRUE(Eventually([&] { return caller->Health() == "NOT_SERVING"; }));
  server->process().Signal(SIGINT);
  EXPECT_EQ(server->Wait(), 0);
}

// A server whose one session is in an op that never ends.
class LongOpTest : public testing::Test {
 protected:
  void Start(const std::string& drain) {
    server.emplace(ServerProcess::Options{
        .flags = {"--drain", drain, "--listen", "unix:" + folder.Path("socket")}, .faulty = true});
    caller.emplace(ConnectOptions{.address = server->address()});
    caller->OpenSession();
    caller->Do("create_buffer { new_handle: 1 }");
    server->faults().stall = true;
    running = caller->Start("Scal", "op { x { handle: 1 } alpha: 2 }");
    Must(Eventually([&] { return server->faults().stalled == 1; }));
  }
  void ExpectExit() {
    ASSERT_TRUE(Eventually([&] { return !server->process().IsRunning(); }));
    EXPECT_EQ(server->Wait(), 0);
    EXPECT_TRUE(Refused(running->Finish(), kUnavailable));
    EXPECT_THAT(folder.Names(), testing::IsEmpty());
  }

  ScratchFolder folder;
  std::optional<ServerProcess> server;
  std::optional<Caller> caller;
  std::unique_ptr<Call> running;
};

TEST_F(LongOpTest, DoesNotOutlastTheDrain) {
  Start("200ms");
  server->process().Signal(SIGTERM);
  ExpectExit();
}

TEST_F(LongOpTest, DoesNotOutlastASecondSignal) {
  Start("10m");
  const auto closing = caller->Start("CloseSession");
  server->process().Signal(SIGTERM);
  ASSERT_TRUE(Eventually([&] { return caller->Health() == "NOT_SERVING"; }));
  server->process().Signal(SIGTERM);
  ExpectExit();
}

#ifdef LINALGD_SANITIZED
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

// What a server holds once it has warmed up, and no client is left.
class LeakTest : public testing::Test {
 protected:
  void Mark() {
    AwaitNoSession();
    threads_ = server.process().Threads();
    resident_ = server.process().ResidentBytes();
  }
  void ExpectAllGivenBack() {
    // gRPC keeps up to this many idle threads, and the allocator some of what they have freed.
    constexpr int kIdleThreads = 16;
    constexpr int64_t kSlackBytes = 32 << 20;
    AwaitNoSession();
    EXPECT_EQ(caller.Status().memory_used_bytes(), 0);
    Process& process = server.process();
    Eventually([&] { return process.Descriptors() <= descriptors_; });
    Eventually([&] { return process.Threads() <= threads_ + kIdleThreads; });
    EXPECT_LE(process.Descriptors(), descriptors_);
    EXPECT_LE(process.Threads(), threads_ + kIdleThreads);
    // A sanitizer's allocator keeps its pages, and looks for leaks itself when the server exits.
    if (!kSanitized) {
      Eventually([&] { return process.ResidentBytes() < resident_ + kSlackBytes; });
      EXPECT_LT(process.ResidentBytes(), resident_ + kSlackBytes);
    }
    RecordProperty("threads", absl::StrCat(threads_, " -> ", process.Threads()));
    RecordProperty("descriptors", absl::StrCat(descriptors_, " -> ", process.Descriptors()));
    RecordProperty("resident_bytes", absl::StrCat(resident_, " -> ", process.ResidentBytes()));
  }
  void AwaitNoSession() const {
    ASSERT_TRUE(Eventually([&] { return caller.Status().sessions() == 0; }));
  }

  // glibc gives all free memory back only in its first arena. Each of the others keeps up to 16
  // MiB, by chance, which would hide a leak or pass for one.
  static ServerProcess StartWithOneArena() {
    setenv("MALLOC_ARENA_MAX", "1", 1);
    const absl::Cleanup restore = [] { unsetenv("MALLOC_ARENA_MAX"); };
    return ServerProcess({.flags = {"--lease", "500ms"}});
  }

  ServerProcess server = StartWithOneArena();
  Caller caller{{.address = server.address()}};

 private:
  const int64_t descriptors_ = (caller.Status(), server.process().Descriptors());
  int64_t threads_ = 0;
  int64_t resident_ = 0;
};

TEST_F(LeakTest, AThousandKilledClientsLeaveNothingBehind) {
  const auto kill_clients = [&](int count) {
    caller.Do("publish { name: 'shared' members { array { tensor { values: 1 } } } }");
    Process killer({Program("doomed_clients"), server.address(), absl::StrCat(count)});
    while (killer.IsRunning()) std::this_thread::sleep_for(milliseconds(50));
    EXPECT_EQ(killer.out().size(), count) << killer.err();
    caller.Do("unpublish { name: 'shared' }");
  };
  kill_clients(100);
  Mark();
  kill_clients(1000);
  ExpectAllGivenBack();
}

TEST_F(LeakTest, ThousandsOfCallsWithADeadlineOfAMillisecondLeaveNothingBehind) {
  const auto hurry = [&](int count) {
    Caller hasty({.address = server.address()});
    const std::string ops = R"(ops { create_buffer { shape: [60, 60] } }
        ops { factorize { method: METHOD_QR a { tensor { shape: [1, 1] values: 1 } } } })";
    const std::string alone = hasty.Request("Run", ops);
    hasty.OpenSession("lease_ms: 600000");
    const std::string in_session = hasty.Request("Run", ops);
    std::atomic<int> missed = 0;
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < count / 8; ++i) {
          const auto call = hasty.Connect("Run", milliseconds(1));
          call->Send(i % 8 == 0 ? in_session : alone);
          missed += absl::IsDeadlineExceeded(call->Finish()) ? 1 : 0;
        }
      });
    }
    threads.clear();
    Must(hasty.Try("CloseSession"));
    RecordProperty("missed", missed);
  };
  hurry(800);
  Mark();
  hurry(4000);
  ExpectAllGivenBack();
}

TEST(LargeTransferTest, ThreeGiBComeBackWithNoSettingChanged) {
  if (std::getenv("LINALGD_TEST_LARGE") == nullptr) {
    GTEST_SKIP() << "takes 7 GiB of memory: set LINALGD_TEST_LARGE=1";
  }
  constexpr int64_t kCount = int64_t{3} << 27;
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  const ServerProcess server({});
  Session session = Must(Session::Connect({.address = server.address()}));
  const Array array = [&] {
    HostArray host = Must(HostArray::Zeros(DType::kU64, {kCount}));
    uint64_t next = 0;
    for (uint64_t& value : host.values<uint64_t>()) value = next += kOdd;
    return Must(session.AsArray(host));
  }();
  const HostArray back = Must(array.Read());
  uint64_t next = 0;
  int64_t right = 0;
  for (const uint64_t value : back.values<uint64_t>()) right += value == (next += kOdd) ? 1 : 0;
  EXPECT_EQ(right, kCount);
}

}  // namespace
}  // namespace linalgd::test
