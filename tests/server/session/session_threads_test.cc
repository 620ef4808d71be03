// The session code from many threads at once, without gRPC, so that ThreadSanitizer sees all of it.

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <future>
#include <thread>

#include "proto/convert.h"
#include "proto/token.h"
#include "server/session/registry.h"
#include "tests/server/support/faulty_device.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using server::Registry;
using testing::Each;

constexpr int kThreads = 4;
constexpr int kRounds = 200;
constexpr char kCreate[] = "ops { create_buffer { shape: 64 new_handle: 1 } }";
constexpr char kFetch[] = "ops { copy { source { view { handle: 1 } } } }";
constexpr char kIncrement[] = R"(ops { map { kind: MAP_KIND_ADD
    a { view { handle: 1 } } b { tensor { values: 1 } } output { view { handle: 1 } } } })";

// Calls `work` with 0, 1 and so on, each in a thread of its own.
void InThreads(int count, const std::function<void(int)>& work) {
  std::vector<std::future<void>> workers(count);
  for (int i = 0; i < count; ++i) workers[i] = std::async(std::launch::async, work, i);
  for (std::future<void>& worker : workers) worker.get();
}

v1::RunRequest Ops(const std::string& text) {
  v1::RunRequest request;
  Must(google::protobuf::TextFormat::ParseFromString(text, &request));
  return request;
}

absl::StatusOr<v1::RunResponse> Execute(server::Session& session, const v1::RunRequest& request) {
  server::Session::Answer answer = session.Run(request, [] { return false; });
  if (answer.error) return wire::FromWire(*answer.error);
  return std::move(answer.response);
}

// Sends the increments 1 to kRounds, until it is disconnected.
class Incrementer final : public server::Session::Peer {
 public:
  bool Receive(v1::StreamOpsRequest& request) override {
    *request.mutable_ops() = increment_.ops();
    request.set_first_sequence(++sequence_);
    return sequence_ <= kRounds && !disconnected_;
  }
  bool Send(const v1::StreamOpsResponse& /*response*/) override { return !disconnected_; }
  bool HasLeft() override { return false; }
  void Disconnect() override { disconnected_ = true; }

 private:
  const v1::RunRequest increment_ = Ops(kIncrement);
  uint64_t sequence_ = 0;
  std::atomic<bool> disconnected_ = false;
};

class SessionThreadsTest : public testing::Test {
 protected:
  void TearDown() override {
    registry.Stop(absl::UnavailableError("stopped"));
    EXPECT_EQ(registry.Status().memory_used_bytes(), 0);
    EXPECT_EQ(tenant->sessions.open(), 0);
    EXPECT_EQ(faults.live_bytes, 0);
  }

  static server::Config Config(int64_t memory_limit) {
    return {.tenants = {{{"ada",
                          {.token_hashes = {wire::HashToken("a")},
                           .admin = true,
                           .limits = {.memory_limit = memory_limit}}}}}};
  }
  std::string Open(int64_t lease_ms = 600'000) {
    v1::OpenSessionRequest request;
    request.set_lease_ms(lease_ms);
    return Must(registry.Open(tenant, "here", request)).session_id();
  }
  Registry::SessionRef OpenWithBuffer() {
    Registry::SessionRef session = Must(registry.Find(*tenant, Open()));
    Must(Execute(*session, Ops(kCreate)));
    return session;
  }
  static std::vector<double> Fetch(server::Session& session) {
    const v1::Tensor tensor = Must(Execute(session, Ops(kFetch))).results(0).tensor();
    EXPECT_EQ(tensor.values_size(), 64);
    return {tensor.values().begin(), tensor.values().end()};
  }

  Faults faults;
  const std::unique_ptr<core::Device> first = NewFaultyDevice(faults);
  const std::unique_ptr<core::Device> second = NewFaultyDevice(faults);
  server::Meter meter;
  server::Tenants tenants{Config(1 << 30)};
  const std::shared_ptr<server::Tenant> tenant = Must(tenants.Authenticate("Bearer a"));
  Registry registry{{first.get(), second.get()}, meter, {}};
};

TEST_F(SessionThreadsTest, CallsTakeTurnsAndThoseWithOneRequestIdRunOnce) {
  const Registry::SessionRef session = OpenWithBuffer();
  InThreads(kThreads, [&](int) {
    v1::RunRequest retried = Ops(kIncrement);
    const v1::RunRequest plain = retried;
    for (int i = 0; i < kRounds; ++i) {
      retried.set_request_id(std::to_string(i));
      Must(Execute(*session, retried));
      Must(Execute(*session, plain));
    }
  });
  EXPECT_THAT(Fetch(*session), Each((kThreads + 1) * kRounds));
}

TEST_F(SessionThreadsTest, StreamsThatTakeOverFromEachOtherRunEachOpOnce) {
  const Registry::SessionRef session = OpenWithBuffer();
  const auto serve = [&](int) {
    for (int i = 0; i < 10; ++i) {
      Incrementer peer;
      v1::StreamOpsRequest hello;
      const absl::Status status = session->Serve(peer, hello);
      EXPECT_TRUE(status.ok() || absl::IsAborted(status)) << status;
    }
  };
  InThreads(kThreads, serve);
  serve(0);
  EXPECT_THAT(Fetch(*session), Each(kRounds));
}

TEST_F(SessionThreadsTest, ChunksRaceWithTheOpThatEndsTheirTransfer) {
  for (int round = 0; round < 50; ++round) {
    const Registry::SessionRef session = OpenWithBuffer();
    const uint64_t transfer =
        Must(Execute(*session, Ops("ops { begin_write { destination { handle: 1 } } }")))
            .results(0)
            .transfer_id();
    const v1::RunRequest free = Ops("ops { free { handles: 1 } }");
    InThreads(kThreads + 1, [&](int thread) {
      if (thread == kThreads) return Must(Execute(*session, free).status());
      for (int i = thread; i < 64; i += kThreads) {
        Must(session->Write(transfer, 8 * i, wire::AsBytes("12345678")));
      }
    });
    EXPECT_EQ(faults.live_bytes, 0);
  }
}

TEST_F(SessionThreadsTest, ABundleIsSeenWholeOnEachDeviceWhileItIsReplaced) {
  const auto publish = [&](int value) {
    const std::string array = absl::StrCat("array { tensor { values: ", value, " } } }");
    Must(Execute(*Must(registry.OpenForOneCall(tenant, "here")),
                 Ops("ops { publish { name: 'n' members { key: 'a' " + array +
                     " members { key: 'b' " + array + " } }")));
  };
  const v1::RunRequest look = Ops(R"(
      ops { attach { name: "n" members { key: "a" new_handle: 1 } members { key: "b" new_handle: 2 } } }
      ops { map { kind: MAP_KIND_SUBTRACT a { view { handle: 1 } } b { view { handle: 2 } } } })");
  publish(0);
  InThreads(kThreads, [&](int thread) {
    for (int i = 0; i < kRounds; ++i) {
      if (thread == 0) publish(i);
      const auto response = Must(Execute(*Must(registry.OpenForOneCall(tenant, "here")), look));
      EXPECT_EQ(response.results(1).tensor().values(0), 0);
    }
  });
  Must(tenant->catalog.Unpublish("n"));
}

TEST_F(SessionThreadsTest, ClosesLeasesEvictionsAndReloadsRaceWithCalls) {
  const v1::RunRequest work = Ops(absl::StrCat(kCreate, kIncrement, kFetch));
  const auto expect_done_or_gone = [](const absl::Status& status) {
    EXPECT_TRUE(status.ok() || absl::IsNotFound(status)) << status;
  };
  std::atomic<int> working = kThreads;
  InThreads(kThreads + 1, [&](int thread) {
    for (int i = 0; thread == kThreads && working > 0; ++i) {
      tenants.Configure(Config((1 << 30) + i));
      // A device also counts the sessions that are still opening, at most one for each thread.
      const v1::GetStatusResponse status = registry.Status();
      const int64_t on_devices = status.devices(0).sessions() + status.devices(1).sessions();
      EXPECT_GE(on_devices, status.sessions());
      EXPECT_LE(on_devices, status.sessions() + kThreads);
      const v1::ListSessionsResponse list = registry.List(*tenant);
      if (!list.sessions().empty()) {
        expect_done_or_gone(registry.Evict(*tenant, list.sessions().rbegin()->number()));
      }
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    if (thread == kThreads) return;
    const std::shared_ptr<void> on_exit(nullptr, [&](void*) { --working; });
    for (int i = 0; i < kRounds; ++i) {
      EXPECT_EQ(Must(tenants.Authenticate("Bearer a")), tenant);
      const std::string id = Open(/*lease_ms=*/1);
      if (const auto session = registry.Find(*tenant, id); session.ok()) {
        expect_done_or_gone(Execute(**session, work).status());
        Incrementer peer;
        v1::StreamOpsRequest hello;
        if (i % 50 == 0) expect_done_or_gone((*session)->Serve(peer, hello));
      }
      if (i % 2 == 0) expect_done_or_gone(registry.Close(*tenant, id));
    }
  });
  // The leases of the sessions that nobody closed run out.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (registry.Status().sessions() > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const v1::GetStatusResponse status = registry.Status();
  EXPECT_EQ(status.sessions(), 0);
  for (const v1::Device& device : status.devices()) EXPECT_EQ(device.sessions(), 0);
}

}  // namespace
}  // namespace linalgd::test
