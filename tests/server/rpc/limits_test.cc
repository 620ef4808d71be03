// Quotas, and the limits that docs/security.md states.

#include <gmock/gmock.h>

#include <deque>

#include "tests/server/support/caller.h"
#include "tests/server/support/loopback.h"
#include "tests/server/support/server_process.h"

namespace linalgd::test {
namespace {

using testing::ElementsAre;

// Messages merge when their bytes are joined, so this repeats the ops of a request.
std::string Times(int count, const std::string& text) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

absl::Status Send(const Caller& caller, const std::string& method, const std::string& bytes) {
  const auto call = caller.Connect(method);
  call->Send(bytes);
  return call->Finish();
}

class LimitsTest : public testing::Test {
 protected:
  // `limits` are Ada's.
  void Start(const std::string& limits, bool faulty = false) {
    server.emplace(ServerProcess::Options{.config = ThreeTenants(limits), .faulty = faulty});
  }
  Caller Open(const std::string& tenant) const {
    Caller caller({.address = server->address(), .token = TokenOf(tenant)});
    caller.OpenSession();
    return caller;
  }
  static absl::Status Create(const Caller& caller, int64_t bytes) {
    return caller.Try("CreateBuffer", absl::StrCat("op { dtype: DATA_TYPE_U8 shape: ", bytes, "}"));
  }

  std::optional<ServerProcess> server;
};

TEST_F(LimitsTest, AMemoryQuotaIsForAllSessionsOfItsTenantAndNoOther) {
  Start(R"("memory_limit": "1MiB")");
  const Caller first = Open("ada");
  const Caller second = Open("ada");
  Must(Create(first, 768 << 10));
  EXPECT_TRUE(Refused(Create(second, 512 << 10), kResourceExhausted,
                      {"524288", "memory_limit of tenant ada", "262144 are free"}));
  Must(Create(Open("bob"), 4 << 20));
  Must(first.Try("CloseSession"));
  Must(Create(second, 1 << 20));

  server->Reload(ThreeTenants(R"("memory_limit": "2MiB")"));
  EXPECT_TRUE(Eventually([&] { return Create(second, 1 << 20).ok(); }));
  EXPECT_TRUE(Refused(Create(second, 1), kResourceExhausted));
}

TEST_F(LimitsTest, WhatIsPublishedCountsUntilItsLastUserLetsGo) {
  Start(R"("memory_limit": "1MiB")");
  const Caller publisher = Open("ada");
  publisher.Do("create_buffer { new_handle: 1 }");
  publisher.Do(
      "publish { name: 'a' members { array { view { handle: 1 layout { shape: 100000 strides: 0 } "
      "} } } }");
  Must(publisher.Try("CloseSession"));
  const Caller user = Open("ada");
  EXPECT_TRUE(Refused(Create(user, 512 << 10), kResourceExhausted));
  user.Do("attach { name: 'a' members { new_handle: 1 } }");
  user.Do("unpublish { name: 'a' }");
  EXPECT_TRUE(Refused(Create(user, 512 << 10), kResourceExhausted));
  user.Do("free { handles: 1 }");
  Must(Create(user, 1 << 20));
}

TEST_F(LimitsTest, WorkspacesCount) {
  Start(R"("memory_limit": "1MiB")");
  const Caller ada = Open("ada");
  ada.Do("create_buffer { shape: [300, 300] new_handle: 1 }");
  // It creates nothing, but the overlap needs a copy.
  EXPECT_TRUE(Refused(ada.Try("Copy", R"(op { output { view { handle: 1 } }
      source { view { handle: 1 layout { shape: [300, 300] strides: [1, 300] } } } })"),
                      kResourceExhausted, {"memory_limit of tenant ada"}));
}

TEST_F(LimitsTest, SessionsAreCountedPerTenant) {
  Start(R"("max_sessions": 2)");
  const Caller first = Open("ada");
  Caller second = Open("ada");
  EXPECT_TRUE(
      Refused(first.Try("OpenSession"), kResourceExhausted, {"2 sessions", "max_sessions"}));
  second.session_id.clear();
  EXPECT_TRUE(Refused(second.Try("Run"), kResourceExhausted, {"max_sessions"}));
  Open("bob");
  Must(first.Try("CloseSession"));
  Must(second.Try("Run"));
  Must(second.Try("OpenSession"));
}

TEST_F(LimitsTest, AtTheLimitOfCallsOnlyNewWorkOfThatTenantIsRefused) {
  Start(R"("max_calls": 1)");
  const Caller uploader = Open("ada");
  const Caller streamer = Open("ada");
  uploader.Do("create_buffer { dtype: DATA_TYPE_U8 shape: 1 new_handle: 1 }");
  const uint64_t transfer = uploader.Do("begin_write { destination { handle: 1 } }").transfer_id();
  const auto stream = streamer.Start("StreamOps");
  stream->Next<v1::StreamOpsResponse>();

  EXPECT_TRUE(Refused(uploader.Try("Run"), kResourceExhausted, {"1 calls", "max_calls"}));
  EXPECT_EQ(uploader.Health(), "SERVING");
  Must(uploader.Try("RenewSession"));
  Must(uploader.Try("Write", absl::StrCat("transfer_id: ", transfer, " data: 'x'")));
  Must(Open("bob").Try("Run"));
  Must(streamer.Try("CloseSession"));
  EXPECT_TRUE(Eventually([&] { return uploader.Try("Run", "ops { end_transfer {} }").ok(); }));
}

TEST_F(LimitsTest, ConnectionsBeyondTheLimitAreRefusedUntilOneCloses) {
  const ServerProcess small({.config = R"({"max_connections": 2})"});
  const Caller first({.address = small.address()});
  Must(first.Try("GetStatus"));
  {
    const Socket second(small.address());
    const Socket third(small.address());
    EXPECT_THAT(third.Receive(), testing::HasSubstr("2 connections are open"));
    EXPECT_TRUE(Refused(GetServerStatus({.address = small.address()}), kUnavailable));
    EXPECT_THAT(small.log(), testing::HasSubstr("max_connections"));
    Must(first.Try("GetStatus"));
  }
  EXPECT_TRUE(Eventually([&] { return GetServerStatus({.address = small.address()}).ok(); }));
}

TEST_F(LimitsTest, OnlySoManyCallsWaitInOneSession) {
  Start("", /*faulty=*/true);
  const Caller ada = Open("ada");
  ada.Do("create_buffer { new_handle: 1 }");
  server->faults().stall = true;
  const auto running = ada.Start("Scal", "op { x { handle: 1 } alpha: 2 }");
  ASSERT_TRUE(Eventually([&] { return server->faults().stalled == 1; }));
  std::deque<std::unique_ptr<Call>> waiting;
  for (int i = 0; i < 256; ++i) waiting.push_back(ada.Start("Run"));
  // A probe may take the place of a call that is still on its way, so each brings another.
  EXPECT_TRUE(Eventually([&] {
    waiting.push_back(ada.Start("Run"));
    const auto probe = ada.Connect("Run", std::chrono::milliseconds(200));
    probe->Send(ada.Request("Run"));
    return static_cast<bool>(Refused(probe->Finish(), kResourceExhausted, {"256 calls wait"}));
  }));
  Must(Open("ada").Try("Run"));
  server->faults().stall = false;
  Must(running->Finish());
}

TEST_F(LimitsTest, ATenantHoldsOnlySoManyHandlesAlsoIfTheyTakeNoMemory) {
  Start("");
  const Caller ada = Open("ada");
  std::string members;
  for (int i = 0; i < 1024; ++i) {
    absl::StrAppend(&members, "members { key: '", i, "' array { tensor { shape: 0 } } }");
  }
  ada.Do("publish { name: 'a' " + members + "}");
  const std::string attach = Times(64, ada.Request("Run", "ops { attach { name: 'a' } }"));
  for (int i = 0; i < 16; ++i) Must(Send(ada, "Run", attach));

  const Caller second = Open("ada");
  EXPECT_TRUE(Refused(Create(second, 0), kResourceExhausted, {"1048576"}));
  Must(Create(Open("bob"), 0));
  Must(ada.Try("CloseSession"));
  Must(Create(second, 0));
}

TEST_F(LimitsTest, ATenantPublishesOnlySoManyNamesAndMembers) {
  Start("");
  const auto publish = [](const Caller& caller, int first, int count, int members) {
    v1::RunRequest request;
    request.set_session_id(caller.session_id);
    for (int i = first; i < first + count; ++i) {
      v1::PublishOp& op = *request.add_ops()->mutable_publish();
      op.set_name(absl::StrCat(i));
      for (int key = 0; key < members; ++key) {
        v1::PublishOp::Member& member = *op.add_members();
        member.set_key(absl::StrCat(key));
        member.set_factorization(1);
      }
    }
    return Send(caller, "Run", request.SerializeAsString());
  };
  const Caller ada = Open("ada");
  const Caller bob = Open("bob");
  for (const Caller* caller : {&ada, &bob}) {
    caller->Do("factorize { method: METHOD_LU a { tensor { shape: [0, 0] } } new_handle: 1 }");
  }
  Must(publish(ada, 0, 10'000, 1));
  EXPECT_TRUE(Refused(publish(ada, 10'000, 1, 1), kResourceExhausted, {"10000 names"}));
  Must(publish(ada, 0, 1, 1));

  EXPECT_TRUE(Refused(publish(bob, 0, 1, 1025), kResourceExhausted, {"1024 members"}));
  Must(publish(bob, 0, 256, 1024));
  EXPECT_TRUE(Refused(publish(bob, 256, 1, 1), kResourceExhausted, {"262144"}));
  Must(publish(bob, 0, 1, 1024));
  bob.Do("unpublish { name: '0' }");
  Must(publish(bob, 256, 1, 1024));
}

TEST_F(LimitsTest, WhatIsTooLargeIsRefusedWithItsLimitAndTheSessionGoesOn) {
  Start("");
  const Caller ada = Open("ada");
  ada.Do("create_buffer { new_handle: 1 }");
  const auto repeated = [](const std::string& shape, const std::string& strides) {
    return "{ view { handle: 1 layout { shape: " + shape + " strides: " + strides + " } } }";
  };
  const std::string large = repeated("400000", "0");
  const std::string wide = repeated("[65536, 65536]", "[0, 0]");
  const std::string batch = repeated("[100000, 1024, 1024]", "[0, 0, 0]");
  const std::tuple<std::string, absl::StatusCode, const char*> cases[] = {
      {"request_id: '" + std::string(129, 'a') + "'", kInvalidArgument, "128 bytes"},
      {"ops { attach { name: '" + std::string(257, 'a') + "' } }", kInvalidArgument, "256 bytes"},
      {"ops { create_buffer { shape: [1, 1, 1, 1, 1, 1, 1, 1, 1] } }", kInvalidArgument, "8"},
      {"ops { mean { x " + repeated("137438953473", "0") + " } }", kResourceExhausted,
       "137438953472"},
      {"ops { factorize { method: METHOD_LU a " + wide + " } }", kResourceExhausted, "46340"},
      {"ops { matmul { a " + batch + " b " + batch + " } }", kResourceExhausted, "flops"},
      {"ops { copy { source " + repeated("500001", "0") + " } }", kResourceExhausted, "4000000"},
      {Times(2, "ops { copy { source " + large + " } }"), kResourceExhausted, "split the call"},
      {"ops { copy { source { tensor { data: '" + std::string(4 << 20, 'a') + "' } } } }",
       kResourceExhausted, "4194304"}};
  for (const auto& [request, code, piece] : cases) {
    EXPECT_TRUE(Refused(ada.Try("Run", request), code, {piece})) << request.substr(0, 100);
    EXPECT_THAT(ada.Values(1), ElementsAre(0));
  }
}

TEST_F(LimitsTest, AnUploadHasLimitsOnItsChunksAndItsGaps) {
  Start("");
  const Caller ada = Open("ada");
  ada.Do("create_buffer { shape: 200000 new_handle: 1 }");
  v1::WriteRequest chunk;
  chunk.set_session_id(ada.session_id);
  chunk.set_transfer_id(ada.Do("begin_write { destination { handle: 1 } }").transfer_id());
  chunk.set_data(std::string((1 << 20) + 1, 0));
  EXPECT_TRUE(
      Refused(Send(ada, "Write", chunk.SerializeAsString()), kInvalidArgument, {"1048576"}));

  chunk.set_data("x");
  const auto call = ada.Connect("Write");
  for (int i = 0; i <= 4096; ++i) {
    chunk.set_offset_bytes(2 * i);
    call->Send(chunk.SerializeAsString());
  }
  EXPECT_TRUE(Refused(call->Finish(), kResourceExhausted, {"4096 fragments"}));
}

TEST_F(LimitsTest, ALeaseIsCutToTheCap) {
  const ServerProcess capped({.flags = {"--max-lease", "1m"}});
  const Caller caller({.address = capped.address()});
  const auto opened = caller.Start("OpenSession", "lease_ms: 9223372036854775807");
  EXPECT_EQ(opened->Next<v1::OpenSessionResponse>().lease_ms(), 60'000);
}

}  // namespace
}  // namespace linalgd::test
