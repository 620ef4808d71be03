// The client's threads, and its callers'. scripts/sanitize runs this under ThreadSanitizer.

#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <latch>
#include <memory>
#include <numeric>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "linalgd/client.h"

namespace linalgd {
namespace {

constexpr int kThreads = 4;

// Runs `work(0)` to `work(kThreads - 1)` at the same time.
void InParallel(const std::function<void(int)>& work) {
  std::latch start(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads[i] = std::jthread([&, i] {
      start.arrive_and_wait();
      work(i);
    });
  }
}

// Large enough for several connections.
HostArray LargeArray(double first) {
  HostArray array = HostArray::Zeros(DType::kF64, {2 << 20}).value();
  std::iota(array.values<double>().begin(), array.values<double>().end(), first);
  return array;
}

double MeanOf(const ArrayView& x) { return x.Mean().value().Read().value().ToDoubles().at(0); }

class ClientThreadsTest : public testing::Test {
 protected:
  // Asks over a connection of its own, so that no session's batch is sent by it.
  bool MemoryInUseBecomes(int64_t bytes) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (GetServerStatus(options).value().memory_used_bytes != bytes) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return true;
  }

  std::unique_ptr<LocalServer> server = LocalServer::Start({"--device", "cpu"}).value();
  ConnectOptions options = {.address = server->address()};
};

TEST_F(ClientThreadsTest, ThreadsWithASessionEachGetTheirOwnResults) {
  InParallel([&](int thread) {
    Session session = Session::Connect(options).value();
    for (int i = 0; i < 20; ++i)
      EXPECT_EQ(MeanOf(session.Full({4}, thread + i).value()), thread + i);
  });
}

TEST_F(ClientThreadsTest, EachOpOfThreadsThatShareASessionRunsOnce) {
  constexpr int kSteps = 300;
  Session session = Session::Connect(options).value();
  const Array total = session.Zeros({4}).value();
  InParallel([&](int thread) {
    for (int i = 0; i < kSteps; ++i) {
      const Array step = session.Full({4}, thread + 1).value();
      EXPECT_TRUE(MapInto(total, MapKind::kAdd, total, step).ok());
      if (i % 50 == 0) {
        EXPECT_EQ(MeanOf(step), thread + 1);
      }
    }
  });
  EXPECT_EQ(MeanOf(total), kSteps * (1 + 2 + 3 + 4));
}

TEST_F(ClientThreadsTest, TheBackgroundThreadSendsWhatNobodyWaitsFor) {
  Session session = Session::Connect(options).value();
  // The longer pause lets the background thread go from polling to sleeping.
  for (const int pause_ms : {0, 1, 100}) {
    std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
    std::optional<Array> x = session.Zeros({1024}).value();
    EXPECT_TRUE(MemoryInUseBecomes(8192));
    x.reset();
    EXPECT_TRUE(MemoryInUseBecomes(0));
  }
}

TEST_F(ClientThreadsTest, TheLeaseIsRenewedBesideACallersWork) {
  options.lease = std::chrono::seconds(2);
  Session session = Session::Connect(options).value();
  // No stream is open yet, so only renewals keep the session.
  std::this_thread::sleep_for(options.lease * 5 / 4);
  const auto end = std::chrono::steady_clock::now() + options.lease / 2;
  for (int i = 0; std::chrono::steady_clock::now() < end; ++i) {
    ASSERT_EQ(MeanOf(session.Full({4}, i).value()), i);
    std::this_thread::sleep_for(std::chrono::milliseconds(i % 4));
  }
}

TEST_F(ClientThreadsTest, ParallelTransfersArriveWholeAndReportProgressOneAtATime) {
  // Not atomic, so that ThreadSanitizer sees two calls that overlap.
  int finished = 0;
  options.on_progress = [&](int64_t done, int64_t total) { finished += done == total ? 1 : 0; };
  Session session = Session::Connect(options).value();
  InParallel([&](int thread) {
    const HostArray sent = LargeArray(thread);
    const HostArray received = session.AsArray(sent).value().Read().value();
    EXPECT_TRUE(received.values<double>() == sent.values<double>());
  });
  EXPECT_EQ(finished, 2 * kThreads);
}

TEST_F(ClientThreadsTest, OtherThreadsMayDropArraysDuringATransfer) {
  Session session = Session::Connect(options).value();
  std::vector<std::vector<Array>> arrays(kThreads);
  for (int i = 0; i < 50 * kThreads; ++i)
    arrays[i % kThreads].push_back(session.Zeros({8}).value());
  const HostArray sent = LargeArray(0);
  InParallel([&](int thread) {
    if (thread == 0) {
      const HostArray received = session.AsArray(sent).value().Read().value();
      EXPECT_TRUE(received.values<double>() == sent.values<double>());
    }
    for (; !arrays[thread].empty(); arrays[thread].pop_back())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  EXPECT_TRUE(MemoryInUseBecomes(0));
}

TEST_F(ClientThreadsTest, ClosingASessionStopsTheThreadsThatUseItsArrays) {
  std::optional<Session> session = Session::Connect(options).value();
  std::vector<std::optional<Array>> arrays(kThreads);
  for (auto& array : arrays) array = session->Zeros({8}).value();
  std::latch working(kThreads - 1);
  InParallel([&](int thread) {
    const Array x = *std::move(arrays[thread]);
    if (thread == 0) {
      working.wait();
      session.reset();
    } else {
      EXPECT_TRUE(x.Read().ok());
      working.count_down();
      while (x.Scal(2).ok() && x.Read().ok()) {
      }
    }
    EXPECT_FALSE(x.Read().ok());
  });
  EXPECT_EQ(GetServerStatus(options)->sessions, 0);
  EXPECT_TRUE(MemoryInUseBecomes(0));
}

}  // namespace
}  // namespace linalgd
