// Who hears of a failure in queued work, and waits that run out.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <latch>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "linalgd/client.h"

namespace linalgd {
namespace {

using testing::HasSubstr;
using testing::Not;

Array SingularSolve(Session& session) {
  const Array a = session.Zeros({2, 2}).value();
  return session.Factorize(a, Method::kLu).value().Solve(session.Zeros({2}).value()).value();
}

absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Repeats `call` while it times out, as a short timeout can on a busy machine.
auto Patiently(const auto& call) {
  for (int tries = 1;; ++tries) {
    auto result = call();
    if (!absl::IsDeadlineExceeded(StatusOf(result)) || tries == 60) return result;
  }
}

double FirstOf(const ArrayView& x) {
  return Patiently([&] { return x.Read(); }).value().ToDoubles().at(0);
}

// Runs `first` in a new thread, then `between` in this one, and then `last` in the new one.
void Interleave(const std::function<void()>& first, const std::function<void()>& between,
                const std::function<void()>& last) {
  std::latch first_done(1);
  std::latch between_done(1);
  const std::jthread other([&] {
    first();
    first_done.count_down();
    between_done.wait();
    last();
  });
  first_done.wait();
  between();
  between_done.count_down();
}

// They run on for a while after the signal.
void StopAllThreads(const LocalServer& server) {
  kill(server.pid(), SIGSTOP);
  waitpid(server.pid(), nullptr, WUNTRACED);
}

class ClientFailuresTest : public testing::Test {
 protected:
  void TearDown() override { Thaw(); }

  void Freeze() const { StopAllThreads(*server); }
  void Thaw() const { kill(server->pid(), SIGCONT); }

  Session ConnectWithTimeout() {
    options.timeout = std::chrono::seconds(1);
    return Patiently([&] { return Session::Connect(options); }).value();
  }

  int64_t MemoryInUse() const {
    return GetServerStatus({.address = server->address()}).value().memory_used_bytes;
  }
  bool MemoryInUseBecomes(int64_t bytes) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (MemoryInUse() != bytes) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return true;
  }

  std::unique_ptr<LocalServer> server = LocalServer::Start({"--device", "cpu"}).value();
  ConnectOptions options = {.address = server->address()};
};

TEST_F(ClientFailuresTest, AnErrorCountsWhatWasSkipped) {
  Session session = Session::Connect(options).value();
  const Array x = session.Full({2}, 1).value();
  for (const int count : {3, 20'000}) {
    SingularSolve(session);
    for (int i = 0; i < count; ++i) ASSERT_TRUE(x.Scal(2).ok());
    const absl::Status status = session.Synchronize();
    EXPECT_TRUE(absl::IsFailedPrecondition(status)) << status;
    EXPECT_THAT(status.ToString(), HasSubstr(absl::StrCat("; ", count, " later ops were skipped")));
    EXPECT_EQ(FirstOf(x), 1);
  }
}

TEST_F(ClientFailuresTest, AFailedOrSkippedResultRepeatsItsCause) {
  Session session = Session::Connect(options).value();
  const Array failed = SingularSolve(session);
  const Array skipped = session.Zeros({1 << 20}).value();
  ASSERT_FALSE(session.Synchronize().ok());
  for (const absl::Status& status : {failed.Read().status(), skipped.Read().status(),
                                     failed.Copy().value().Mean().value().Read().status()}) {
    EXPECT_TRUE(absl::IsNotFound(status)) << status;
    EXPECT_THAT(status.ToString(), HasSubstr("singular"));
    EXPECT_THAT(status.ToString(), Not(HasSubstr("handle")));
  }
}

TEST_F(ClientFailuresTest, EachThreadThatLostWorkIsTold) {
  Session session = Session::Connect(options).value();
  const Array x = session.Full({2}, 1).value();
  absl::Status culprit;
  Interleave([&] { SingularSolve(session); }, [&] { EXPECT_TRUE(x.Scal(2).ok()); },
             [&] { culprit = session.Synchronize(); });
  EXPECT_TRUE(absl::IsFailedPrecondition(culprit)) << culprit;
  EXPECT_TRUE(absl::IsAborted(x.Read().status()));
  EXPECT_EQ(FirstOf(x), 1);
}

TEST_F(ClientFailuresTest, AThreadThatLostNothingIsNotTold) {
  Session session = Session::Connect(options).value();
  const Array x = session.Full({2}, 1).value();
  Interleave([&] { SingularSolve(session); },
             [&] {
               EXPECT_TRUE(x.Read().ok());
               EXPECT_TRUE(session.Synchronize().ok());
             },
             [&] {
               EXPECT_TRUE(x.Scal(2).ok());
               EXPECT_THAT(session.Synchronize().ToString(), HasSubstr("1 later op was skipped"));
             });
  EXPECT_EQ(FirstOf(x), 1);
}

TEST_F(ClientFailuresTest, WhatAnEndedThreadLostIsNotPassedOverInSilence) {
  Session session = Session::Connect(options).value();
  const Array x = session.Full({2}, 1).value();
  std::jthread([&] {
    SingularSolve(session);
    EXPECT_TRUE(x.Scal(2).ok());
  }).join();
  EXPECT_TRUE(absl::IsAborted(x.Read().status()));
  EXPECT_TRUE(absl::IsFailedPrecondition(session.Synchronize()));
  EXPECT_TRUE(session.Synchronize().ok());
}

TEST_F(ClientFailuresTest, OnProgressMayDropAnArrayAndIsRefusedAnythingElse) {
  std::optional<Array> dropped;
  options.on_progress = [&](int64_t, int64_t) {
    if (dropped) {
      EXPECT_TRUE(absl::IsFailedPrecondition(dropped->Scal(2)));
    }
    dropped.reset();
  };
  Session session = Session::Connect(options).value();
  dropped = session.Zeros({1024}).value();
  EXPECT_TRUE(session.AsArray(HostArray::Zeros(DType::kF64, {2 << 20}).value()).ok());
  EXPECT_FALSE(dropped);
  EXPECT_TRUE(MemoryInUseBecomes(0));
}

TEST_F(ClientFailuresTest, AWaitTimesOutAndQueuedOpsStillRunOnce) {
  Session session = ConnectWithTimeout();
  const Array x = session.Zeros({1}).value();
  const Array one = session.Full({1}, 1).value();
  ASSERT_TRUE(Patiently([&] { return session.Synchronize(); }).ok());
  const int64_t own_bytes = MemoryInUse();
  ASSERT_TRUE(Patiently([&] { return session.Publish("one", {{"", one}}); }).ok());
  Freeze();
  EXPECT_TRUE(absl::IsDeadlineExceeded(session.Attach("one").status()));
  int queued = 0;
  absl::Status status;
  while ((status = MapInto(x, MapKind::kAdd, x, one)).ok()) ++queued;
  EXPECT_TRUE(absl::IsDeadlineExceeded(status)) << status;
  EXPECT_TRUE(absl::IsDeadlineExceeded(x.Read().status()));
  Thaw();
  EXPECT_EQ(FirstOf(x), queued);
  // The snapshot goes with its name, unless the attachment that nobody took still holds it.
  EXPECT_TRUE(Session::Connect({.address = server->address()}).value().Unpublish("one").ok());
  EXPECT_TRUE(MemoryInUseBecomes(own_bytes));
}

TEST_F(ClientFailuresTest, ATransferTimesOutHalfway) {
  bool freeze = false;
  options.max_connections = 1;
  options.on_progress = [&](int64_t, int64_t) {
    if (std::exchange(freeze, false)) Freeze();
  };
  Session session = ConnectWithTimeout();
  const Array x = session.Full({8 << 20}, 3).value();
  // On a busy machine a transfer can time out before it has advanced, and so before the freeze.
  for (freeze = true; freeze;) ASSERT_TRUE(absl::IsDeadlineExceeded(x.Read().status()));
  Thaw();
  const HostArray zeros = HostArray::Zeros(DType::kF64, x.shape()).value();
  for (freeze = true; freeze;)
    ASSERT_TRUE(absl::IsDeadlineExceeded(session.AsArray(zeros).status()));
  // Behind the write that is stuck.
  EXPECT_TRUE(absl::IsDeadlineExceeded(session.Synchronize()));
  Thaw();
  EXPECT_EQ(FirstOf(x), 3);
  EXPECT_TRUE(MemoryInUseBecomes(64 << 20));
}

TEST_F(ClientFailuresTest, ConnectingAndClosingTimeOut) {
  std::optional<Session> session = ConnectWithTimeout();
  Freeze();
  // Without the timeout, each of the three takes 20 s.
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(18);
  EXPECT_TRUE(absl::IsDeadlineExceeded(Session::Connect(options).status()));
  EXPECT_TRUE(absl::IsDeadlineExceeded(GetServerStatus(options).status()));
  session.reset();
  EXPECT_LT(std::chrono::steady_clock::now(), limit);
}

TEST_F(ClientFailuresTest, AFrozenPrivateServerIsKilledAtItsTimeout) {
  const auto own = Patiently([] {
                     return LocalServer::Start({"--device", "cpu"}, std::chrono::seconds(3));
                   }).value();
  StopAllThreads(*own);
  EXPECT_TRUE(absl::IsDeadlineExceeded(own->Stop()));
}

TEST_F(ClientFailuresTest, ASessionThatTheServerDoesNotKnowIsGone) {
  Session session = Session::Connect(options).value();
  ASSERT_TRUE(EvictSession(ListSessions(options).value().at(0).number, options).ok());
  const absl::Status status = session.Synchronize();
  EXPECT_TRUE(absl::IsNotFound(status)) << status;
  EXPECT_THAT(std::string(status.message()), testing::StartsWith("the session is gone"));
}

}  // namespace
}  // namespace linalgd
