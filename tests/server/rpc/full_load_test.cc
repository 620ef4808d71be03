// Work at the very bound of each limit in docs/security.md succeeds. limits_test.cc has those of
// handles, names and members, and health_test.cc that of Watch calls.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <cstdlib>
#include <deque>
#include <thread>

#include "tests/server/support/caller.h"
#include "tests/server/support/loopback.h"
#include "tests/server/support/server_process.h"

namespace linalgd::test {
namespace {

using std::chrono::seconds;
using testing::Each;
using testing::ElementsAre;

constexpr char kOne[] = "copy { source { tensor { values: 1 } } output { new_handle: 1 } }";
constexpr char kNegate[] = "op { x { handle: 1 } alpha: -1 }";
// What an HTTP/2 client says first: the preface and empty SETTINGS.
constexpr std::string_view kHello("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0", 33);

class FullLoadTest : public testing::Test {
 protected:
  // Handle 1 of its session holds the number 1.
  Caller Open() const {
    Caller opened({.address = server.address()});
    opened.OpenSession("lease_ms: 600000");
    opened.Do(kOne);
    return opened;
  }
  // Returns once the server has a thread for each of `count` calls.
  void AwaitThreads(int64_t count) {
    Must(Eventually([&] { return server.process().Threads() >= count; }));
  }

  ServerProcess server{{.faulty = true}};
  Caller caller = Open();
};

TEST(FullDeviceTest, TakesABufferOfAllItsMemory) {
  const ServerProcess server({.flags = {"--memory-limit", "64MiB"}});
  Caller caller({.address = server.address()});
  caller.OpenSession();
  caller.Do("create_buffer { dtype: DATA_TYPE_U8 shape: 67108864 }");
  EXPECT_TRUE(Refused(caller.Try("CreateBuffer"), kResourceExhausted, {"0 are free"}));
}

TEST_F(FullLoadTest, ATenantUses1024Sessions) {
  std::vector<std::string> ids = {caller.session_id};
  while (ids.size() < 1024) {
    ids.push_back(caller.OpenSession("lease_ms: 600000"));
    caller.Do(kOne);
  }
  EXPECT_TRUE(Refused(caller.Try("OpenSession"), kResourceExhausted, {"1024 sessions"}));
  EXPECT_EQ(caller.Start("ListSessions")->Next<v1::ListSessionsResponse>().sessions_size(), 1024);
  for (const std::string& id : ids) {
    caller.session_id = id;
    ASSERT_THAT(caller.Values(1), ElementsAre(1));
  }
}

TEST_F(FullLoadTest, AllOf256CallsThatWaitInASessionRun) {
  server.faults().stall = true;
  std::vector<std::unique_ptr<Call>> calls(1 + 256);
  for (auto& call : calls) call = caller.Start("Scal", kNegate);
  AwaitThreads(std::ssize(calls));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  server.faults().stall = false;
  for (const auto& call : calls) Must(call->Finish());
  EXPECT_THAT(caller.Values(1), ElementsAre(-1));
}

TEST_F(FullLoadTest, AnUploadWith4096GapsIsCompleted) {
  caller.Do("create_buffer { dtype: DATA_TYPE_U8 shape: 8192 new_handle: 2 }");
  v1::WriteRequest chunk;
  chunk.set_session_id(caller.session_id);
  chunk.set_transfer_id(caller.Do("begin_write { destination { handle: 2 } }").transfer_id());
  chunk.set_data("\7");
  const auto call = caller.Connect("Write");
  for (const int first : {1, 0}) {
    for (int offset = first; offset < 8192; offset += 2) {
      chunk.set_offset_bytes(offset);
      call->Send(chunk.SerializeAsString());
    }
  }
  Must(call->Finish());
  caller.Do("end_transfer {}");
  EXPECT_THAT(caller.Do("copy { source { view { handle: 2 } } }").tensor().uint_values(), Each(7));
}

TEST_F(FullLoadTest, AChunkHasOneMiB) {
  const std::string bytes(1 << 20, 'a');
  caller.Do("create_buffer { dtype: DATA_TYPE_U8 shape: 1048576 new_handle: 2 }");
  const uint64_t id = caller.Do("begin_write { destination { handle: 2 } }").transfer_id();
  Must(caller.Try("Write", absl::StrCat("transfer_id: ", id, " data: '", bytes, "'")));
  EXPECT_TRUE(
      caller.Do("copy { source { view { handle: 2 } } output { encoding: ENCODING_BYTES } }")
          .tensor()
          .data() == bytes);
}

TEST_F(FullLoadTest, AnArrayHasRank8) {
  const std::string x = R"({ view { handle: 1 layout {
      shape: [2, 2, 2, 2, 2, 2, 2, 2] strides: [0, 0, 0, 0, 0, 0, 0, 0] } } })";
  const v1::Tensor product = caller.Do("matmul { a " + x + " b " + x + " }").tensor();
  EXPECT_EQ(product.shape_size(), 8);
  EXPECT_THAT(product.values(), testing::AllOf(testing::SizeIs(256), Each(2)));
}

TEST_F(FullLoadTest, AResultOfFourMillionBytesComesBackInEachWay) {
  const std::string fetch =
      "copy { source { view { handle: 1 layout { shape: 500000 strides: 0 } } }";
  EXPECT_EQ(caller.Do(fetch + "}").tensor().values_size(), 500'000);
  const std::string as_bytes = fetch + " output { encoding: ENCODING_BYTES } }";
  EXPECT_EQ(caller.Do(as_bytes).tensor().data().size(), 4'000'000);
  const auto stream = caller.Start("StreamOps", "first_sequence: 1 ops { " + as_bytes + " }");
  stream->Next<v1::StreamOpsResponse>();
  EXPECT_EQ(stream->Next<v1::StreamOpsResponse>().replies(0).result().tensor().data().size(),
            4'000'000);
}

TEST_F(FullLoadTest, AMessageHasFourMiB) {
  const auto request = [&](size_t size) {
    return caller.Request(
        "Run",
        absl::StrCat(
            "ops { copy { output { new_handle: 2 } source { tensor { dtype: DATA_TYPE_U8 shape: ",
            size, " data: '", std::string(size, 'a'), "' } } } }"));
  };
  constexpr size_t kGuess = 4'000'000;
  const std::string full = request(kGuess + (4 << 20) - request(kGuess).size());
  ASSERT_EQ(full.size(), 4 << 20);
  const auto call = caller.Connect("Run");
  call->Send(full);
  const int64_t size = call->Next<v1::RunResponse>().results(0).objects(0).shape(0);
  const std::string last = absl::StrCat("handle: 2 layout { offset: ", size - 1, " }");
  EXPECT_THAT(caller.Do("copy { source { view { " + last + " } } }").tensor().uint_values(),
              ElementsAre('a'));
}

// The longest text of its kind, which `number` makes unique.
std::string Longest(int number, size_t size = 256) {
  return (absl::StrCat(number) + std::string(size, '-')).substr(0, size);
}

TEST_F(FullLoadTest, TheMostNamesAndKeysAreListedAtTheirGreatestLength) {
  std::string members;
  for (int i = 0; i < 1024; ++i) {
    absl::StrAppend(&members, "members { key: '", Longest(i), "' array { view { handle: 1 } } }");
  }
  std::string ops = absl::StrCat("request_id: '", Longest(0, 128), "' ops { publish { name: '",
                                 Longest(0), "' ", members, " } }");
  for (int i = 1; i < 10'000; ++i) {
    absl::StrAppend(&ops, "ops { publish { name: '", Longest(i),
                    "' members { array { view { handle: 1 } } } } }");
  }
  Must(caller.Try("Run", ops));
  EXPECT_EQ(caller.Do("list_published {}").names_size(), 10'000);
  const v1::Result attached = caller.Do("attach { name: '" + Longest(0) + "' }");
  ASSERT_EQ(attached.objects_size(), 1024);
  EXPECT_THAT(caller.Values(attached.objects(1023).handle()), ElementsAre(1));
}

class LargeFullLoadTest : public FullLoadTest {
 protected:
  void SetUp() override {
    if (std::getenv("LINALGD_TEST_LARGE") == nullptr) {
      GTEST_SKIP() << "takes thousands of threads or half a minute: set LINALGD_TEST_LARGE=1";
    }
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
};

TEST_F(LargeFullLoadTest, TheLastOf8192ConnectionsWorks) {
  std::deque<Socket> others;
  while (others.size() < 8190) {
    Must(others.emplace_back(server.address()).Send(kHello));
    ASSERT_THAT(others.back().Receive(), testing::Not(testing::HasSubstr("max_connections")));
  }
  const Caller last = Open();
  EXPECT_THAT(last.Values(1), ElementsAre(1));
  EXPECT_THAT(Socket(server.address()).Receive(), testing::HasSubstr("8192 connections are open"));
}

TEST_F(LargeFullLoadTest, AllOf2048OpenCallsRun) {
  std::vector<Caller> callers = {caller};
  while (callers.size() < 8) callers.push_back(Open());
  server.faults().stall = true;
  std::vector<std::unique_ptr<Call>> calls;
  while (calls.size() < 2048) calls.push_back(callers[calls.size() % 8].Start("Scal", kNegate));
  AwaitThreads(2048);
  std::this_thread::sleep_for(seconds(2));
  EXPECT_TRUE(Refused(caller.Try("OpenSession"), kResourceExhausted, {"2048 calls"}));
  server.faults().stall = false;
  for (const auto& call : calls) Must(call->Finish());
  for (const Caller& each : callers) EXPECT_THAT(each.Values(1), ElementsAre(1));
}

TEST_F(LargeFullLoadTest, AllOf2048TransfersFinishAndSoDo8192ThatWaitOnOneConnection) {
  constexpr int kRunning = 2048;
  constexpr int kCalls = kRunning + 8192;
  caller.Do(
      absl::StrCat("create_buffer { dtype: DATA_TYPE_U8 shape: ", kCalls, " new_handle: 2 }"));
  const uint64_t id = caller.Do("begin_write { destination { handle: 2 } }").transfer_id();
  Caller second({.address = server.address()});
  second.session_id = caller.session_id;
  const int64_t before = server.faults().calls;
  std::vector<std::unique_ptr<Call>> calls;
  for (int i = 0; i < kCalls; ++i) {
    calls.push_back((i < kRunning ? caller : second)
                        .Start("Write", absl::StrCat("transfer_id: ", id, " offset_bytes: ", i,
                                                     R"( data: '\7')")));
    if (i + 1 == kRunning)
      Must(Eventually([&] { return server.faults().calls == before + kRunning; }));
  }
  AwaitThreads(kCalls);
  for (const auto& call : calls) Must(call->Finish());
  caller.Do("end_transfer {}");
  EXPECT_THAT(caller.Do("copy { source { view { handle: 2 } } }").tensor().uint_values(), Each(7));
}

TEST_F(LargeFullLoadTest, AHandshakeMayTake18Seconds) {
  const Socket slow(server.address());
  std::this_thread::sleep_for(seconds(18));
  constexpr std::string_view kPing("\0\0\10\6\0\0\0\0\0linalgd!", 17);
  Must(slow.Send(kHello) && slow.Send(kPing));
  std::string heard;
  for (std::string more; heard.find("linalgd!") == std::string::npos; heard += more) {
    more = slow.Receive();
    ASSERT_FALSE(more.empty());
  }
}

TEST_F(LargeFullLoadTest, ASilentPeerIsDroppedAfter30Seconds) {
  const Socket silent(server.address());
  constexpr std::string_view kSettingsAck("\0\0\0\4\1\0\0\0\0", 9);
  Must(silent.Send(kHello) && !silent.Receive().empty() && silent.Send(kSettingsAck));
  const auto start = std::chrono::steady_clock::now();
  while (!silent.Receive().empty()) {
  }
  EXPECT_THAT((std::chrono::steady_clock::now() - start) / seconds(1),
              testing::AllOf(testing::Ge(28), testing::Lt(50)));
}

}  // namespace
}  // namespace linalgd::test
