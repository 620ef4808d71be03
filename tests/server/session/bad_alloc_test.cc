// Each allocation of a call fails in turn, by way of this program's own operator new.

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <cstdlib>
#include <map>
#include <new>

#include "server/session/registry.h"
#include "tests/server/support/faulty_device.h"
#include "tests/support/matchers.h"

namespace {

// How many more of this thread's allocations succeed, or -1 for all.
thread_local int64_t allocations_left = -1;
// Whether those after the first that fails succeed again.
thread_local bool recovers = false;
thread_local bool has_failed = false;

}  // namespace

// Not inlined, where GCC would take each free() for a mismatch.
[[gnu::noinline]] void* operator new(size_t size) {
  if (allocations_left == 0) {
    has_failed = true;
    if (recovers) allocations_left = -1;
    throw std::bad_alloc();
  }
  if (allocations_left > 0) --allocations_left;
  void* const block = std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }

namespace linalgd::test {
namespace {

using server::Registry;
using testing::ElementsAre;

constexpr char kCreate[] =
    "ops { copy { source { tensor { values: 1 } } output { new_handle: 1 } } }";
constexpr char kDouble[] = "ops { scal { x { handle: 1 } alpha: 2 } }";
constexpr char kFetch[] = "ops { copy { source { view { handle: 1 } } } }";

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  Must(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

server::Session::Answer RunIn(server::Session& session, const v1::RunRequest& request) {
  return session.Run(request, [] { return false; });
}

// A stream of one request, which keeps the replies by their numbers.
class Listener final : public server::Session::Peer {
 public:
  bool Receive(v1::StreamOpsRequest& /*request*/) override { return false; }
  bool Send(const v1::StreamOpsResponse& response) override {
    const int64_t left = std::exchange(allocations_left, -1);
    for (const v1::Reply& reply : response.replies()) replies[reply.sequence()] = reply;
    allocations_left = left;
    return true;
  }
  bool HasLeft() override { return false; }
  void Disconnect() override { ADD_FAILURE() << "the session has kept a stream that is over"; }

  std::map<uint64_t, v1::Reply> replies;
};

// The parameter says whether only one allocation fails.
class BadAllocTest : public testing::TestWithParam<bool> {
 protected:
  // Runs `trial` until the call that it passes to Starve has had all the memory that it asked for.
  // `trial` gets a session whose handle 1 holds the number 1.
  void FailEachAllocation(const std::function<void(server::Session&)>& trial) {
    for (step_ = -1; step_ <= 0 || has_failed; ++step_) {
      SCOPED_TRACE(step_);
      id = Must(registry.Open(tenant, "here", {})).session_id();
      {
        const Registry::SessionRef session = Must(registry.Find(*tenant, id));
        Must(!RunIn(*session, Parse<v1::RunRequest>(kCreate)).error);
        trial(*session);
      }
      Must(registry.Close(*tenant, id));
      const v1::GetStatusResponse status = registry.Status();
      ASSERT_EQ(status.sessions(), 0);
      ASSERT_EQ(status.devices(0).sessions(), 0);
      ASSERT_EQ(status.memory_used_bytes(), 0);
      ASSERT_EQ(tenant->sessions.open(), 0);
      ASSERT_EQ(faults.live_bytes, 0);
    }
    EXPECT_GT(step_, 5);
  }

  // The first trial has no failure, so that the libraries' statics are made.
  void Starve(absl::FunctionRef<void()> call) const {
    has_failed = false;
    recovers = GetParam();
    allocations_left = step_;
    try {
      call();
      allocations_left = -1;
    } catch (const std::bad_alloc&) {
      allocations_left = -1;
    }
  }

  static double Fetch(server::Session& session) {
    const server::Session::Answer answer = RunIn(session, Parse<v1::RunRequest>(kFetch));
    Must(!answer.error);
    return answer.response.results(0).tensor().values(0);
  }

  Faults faults;
  const std::unique_ptr<core::Device> device = NewFaultyDevice(faults);
  server::Meter meter;
  server::Tenants tenants{server::Config()};
  const std::shared_ptr<server::Tenant> tenant = Must(tenants.Authenticate(""));
  Registry registry{{device.get()}, meter, {}};
  std::string id;

 private:
  int64_t step_ = 0;
};

TEST_P(BadAllocTest, ARetryRunsNothingTwice) {
  const auto request = Parse<v1::RunRequest>(absl::StrCat("request_id: 'a' ", kDouble, kFetch));
  FailEachAllocation([&](server::Session& session) {
    Starve([&] { RunIn(*Must(registry.Find(*tenant, id)), request); });
    const server::Session::Answer answer = RunIn(session, request);
    if (answer.error) {
      EXPECT_THAT(answer.error->message(), testing::HasSubstr("out of memory"));
      EXPECT_LE(Fetch(session), 2);
    } else {
      EXPECT_THAT(answer.response.results(1).tensor().values(), ElementsAre(2));
      EXPECT_EQ(Fetch(session), 2);
    }
  });
}

TEST_P(BadAllocTest, AResumeRunsNothingTwiceAndMissesNoReply) {
  auto request = Parse<v1::StreamOpsRequest>(
      absl::StrCat("first_sequence: 1 ", kDouble, kFetch, kDouble, kFetch, "ops { info {} }"));
  FailEachAllocation([&](server::Session& session) {
    Listener first;
    Starve([&] { session.Serve(first, request).IgnoreError(); });
    Listener second;
    Must(session.Serve(second, request));
    // The first op that fails is the last with a reply.
    ASSERT_FALSE(second.replies.empty());
    const auto& [failed, reply] = *second.replies.rbegin();
    EXPECT_TRUE(reply.has_error());
    if (failed < 5) {
      EXPECT_THAT(reply.error().message(), testing::HasSubstr("out of memory"));
    }
    for (uint64_t fetch = 2; fetch < failed; fetch += 2) {
      EXPECT_THAT(second.replies[fetch].result().tensor().values(), ElementsAre(fetch));
    }
  });
}

TEST_P(BadAllocTest, ASessionOfOneCallLeavesNothingBehind) {
  const auto request = Parse<v1::RunRequest>(absl::StrCat(kCreate, kDouble, kFetch));
  FailEachAllocation([&](server::Session& /*session*/) {
    Starve([&] {
      const auto session = registry.OpenForOneCall(tenant, "here");
      if (session.ok()) RunIn(**session, request);
    });
  });
}

TEST_P(BadAllocTest, AReloadThatFailsKeepsTheOldTenants) {
  const server::Config other{.tenants = {{{"ada", {.token_hashes = {"sha256:a"}}}}}};
  FailEachAllocation([&](server::Session& /*session*/) {
    server::Tenants reloaded{server::Config()};
    const std::shared_ptr<server::Tenant> before = Must(reloaded.Authenticate(""));
    Starve([&] { reloaded.Configure(other); });
    EXPECT_EQ(before->removed, !has_failed);
    EXPECT_EQ(reloaded.All().at(0)->name, has_failed ? "*" : "ada");
  });
}

INSTANTIATE_TEST_SUITE_P(OnceOrFromThenOn, BadAllocTest, testing::Bool());

}  // namespace
}  // namespace linalgd::test
