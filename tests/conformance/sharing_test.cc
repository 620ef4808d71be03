// Sessions side by side, and what they share through Publish and Attach.
#include <algorithm>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "tests/conformance/factor_checks.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::test {
namespace {

constexpr int64_t kMiB = 1 << 20;

// Starts with the sessions of earlier tests gone, so that memory can be counted.
class SharingTest : public ServerTest {
 protected:
  void SetUp() override {
    ServerTest::SetUp();
    ASSERT_TRUE(Eventually([](const ServerStatus& status) {
      return status.sessions == 1 && status.memory_used_bytes == 0;
    }));
  }

  void TearDown() override {
    if (HasFatalFailure()) return;
    ServerTest::TearDown();
    for (const PublishedName& entry : Must(session().ListPublished())) {
      Must(session().Unpublish(entry.name));
    }
  }

  static bool ComesToHold(int64_t bytes) {
    return Eventually(
        [&](const ServerStatus& status) { return status.memory_used_bytes == bytes; });
  }

  // Calls `work(index, session)` on `count` threads at once, each with a session of its own.
  static void SideBySide(int count, const std::function<void(int, Session&)>& work) {
    std::vector<std::future<void>> clients;
    clients.reserve(count);
    for (int i = 0; i < count; ++i) {
      clients.push_back(std::async(std::launch::async, [&work, i] {
        Session own = Connect();
        work(i, own);
      }));
    }
    for (std::future<void>& client : clients) client.get();
  }
};

using SessionsTest = SharingTest;

TEST_F(SessionsTest, ClientsSideBySideEachGetTheirOwnRightAnswers) {
  static constexpr Method kGeneral[] = {Method::kLu, Method::kCholesky, Method::kQr, Method::kEigh,
                                        Method::kSvd};
  SideBySide(8, [](int client, Session& own) {
    const DType dtype = client % 2 == 0 ? DType::kF64 : DType::kF32;
    for (int round = 0; round < 12; ++round) {
      const int seed = 100 * client + round;
      const Method method = kGeneral[seed % std::size(kGeneral)];
      const int64_t n = kFewOrders[(client + round) % std::size(kFewOrders)];
      // Eigh and SVD would drop the small values of a Gaussian matrix.
      const HostArray a = RandomMatrices(RowOf(method).spectral ? Method::kCholesky : method, dtype,
                                         {2, n, n}, seed);
      const HostArray b = GaussianArray(dtype, {2, n, 2}, seed + 50);
      const Array marks = Must(own.Full({100'000}, seed, dtype));
      const Factorization f = Must(own.Factorize(Must(own.AsArray(a)), method));
      Must(marks.Scal(-2));
      EXPECT_LT(SolveRatio(a, Download(f.Solve(Must(own.AsArray(b)))), b), kRatioLimit) << seed;
      EXPECT_EQ(Number(marks.Mean()), -2 * seed);
    }
  });
  EXPECT_TRUE(ComesToHold(0));
}

TEST_F(SessionsTest, LargeTransfersSideBySideDoNotMix) {
  SideBySide(4, [](int client, Session& own) {
    const HostArray bits = RandomBits(DType::kU8, {12 * kMiB + client}, client);
    EXPECT_TRUE(SameBits(Download(own.AsArray(bits)), bits));
  });
}

TEST_F(SessionsTest, AFailureInOneSessionStopsNoOther) {
  const Factorization singular =
      Must(session().Factorize(Must(session().Zeros({2, 2})), Method::kLu));
  const absl::StatusOr<Array> x = singular.Solve(Must(session().Zeros({2})));
  Session other = Connect();
  EXPECT_EQ(Number(Must(other.Full({5}, 3.0)).Mean()), 3);
  EXPECT_TRUE(Refused(Outcome(x), kFailedPrecondition));
}

TEST_F(SessionsTest, DroppingAnArrayOrASessionFreesItsMemory) {
  std::optional<Session> other = Connect();
  std::optional<Array> dropped = Must(other->Zeros({kMiB}, DType::kU8));
  const Array outliving = Must(other->Zeros({2 * kMiB}, DType::kU8));
  Must(other->Synchronize());
  EXPECT_EQ(Status().sessions, 2);
  EXPECT_TRUE(ComesToHold(3 * kMiB));
  dropped.reset();
  Must(other->Synchronize());
  EXPECT_TRUE(ComesToHold(2 * kMiB));
  other.reset();
  EXPECT_TRUE(ComesToHold(0));
  EXPECT_FALSE(outliving.Read().ok());
}

using PublishTest = SharingTest;

TEST_F(PublishTest, ABundleOutlivesItsSessionAndServesManyAtOnce) {
  const HostArray a = RandomMatrices(Method::kLu, DType::kF64, {257, 257});
  {
    Session publisher = Connect();
    const Array matrix = Must(publisher.AsArray(a));
    const Factorization f = Must(publisher.Factorize(matrix, Method::kLu));
    Must(publisher.Publish("model", {{"a", matrix}, {"lu", &f}}));
  }
  SideBySide(4, [&](int client, Session& own) {
    const Attachment model = Must(own.Attach("model"));
    const Factorization& f = model.factorizations.at("lu");
    EXPECT_EQ(f.method(), Method::kLu);
    EXPECT_EQ(f.shape(), a.shape());
    EXPECT_EQ(Must(f.Info()), Info{0});
    EXPECT_TRUE(SameBits(Download(model.arrays.at("a")), a));
    for (int round = 0; round < 10; ++round) {
      const HostArray b = GaussianArray(DType::kF64, {257, 1}, 10 * client + round + 2);
      EXPECT_LT(SolveRatio(a, Download(f.Solve(Must(own.AsArray(b)))), b), kRatioLimit);
    }
  });
}

TEST_F(PublishTest, AViewIsPublishedAsASnapshot) {
  const Array x = Upload(DType::kI32, {2, 2}, {1, 2, 3, 4});
  Must(session().Publish("whole", {{"", x}}));
  Must(session().Publish("transposed", {{"", Must(x.Transpose())}}));
  Must(x.Fill(0));
  EXPECT_TRUE(SameBits(Download(Must(session().Attach("whole")).arrays.at("")),
                       MakeArray(DType::kI32, {2, 2}, {1, 2, 3, 4})));
  EXPECT_TRUE(SameBits(Download(Must(session().Attach("transposed")).arrays.at("")),
                       MakeArray(DType::kI32, {2, 2}, {1, 3, 2, 4})));
}

TEST_F(PublishTest, AnAttachmentKeepsItsGeneration) {
  const uint64_t first = Must(session().Publish("x", {{"", Upload(DType::kF64, {}, {1})}}));
  const Attachment old = Must(session().Attach("x"));
  const uint64_t second = Must(session().Publish("x", {{"", Upload(DType::kF64, {}, {2})}}));
  const Attachment fresh = Must(session().Attach("x"));
  EXPECT_GT(second, first);
  EXPECT_EQ(old.generation, first);
  EXPECT_EQ(fresh.generation, second);
  const std::vector<PublishedName> names = Must(session().ListPublished());
  ASSERT_EQ(names.size(), 1);
  EXPECT_EQ(names[0].name, "x");
  EXPECT_EQ(names[0].generation, second);

  Must(session().Unpublish("x"));
  EXPECT_TRUE(Refused(session().Attach("x"), kNotFound, {"x"}));
  EXPECT_EQ(Download(old.arrays.at("")).ToDoubles()[0], 1);
  EXPECT_EQ(Download(fresh.arrays.at("")).ToDoubles()[0], 2);
  EXPECT_GT(Must(session().Publish("x", {{"", old.arrays.at("")}})), second);
}

TEST_F(PublishTest, ABundleIsSwappedAtomically) {
  const auto publish = [](Session& own, int value) {
    const Array x = Must(own.Full({50'000}, value));
    Must(own.Publish("pair", {{"a", x}, {"b", x}}));
  };
  publish(session(), 1);
  SideBySide(3, [&](int client, Session& own) {
    for (int round = 2; round < 40; ++round) {
      if (client == 0) publish(own, round);
      const Attachment pair = Must(own.Attach("pair"));
      const double a = Number(pair.arrays.at("a").Reduce(ReduceKind::kMin));
      EXPECT_GE(a, 1);
      EXPECT_EQ(Number(pair.arrays.at("b").Reduce(ReduceKind::kMax)), a);
    }
  });
}

TEST_F(PublishTest, WhatIsAttachedIsReadOnly) {
  const HostArray values = MakeArray(DType::kF64, {2}, {1, 2});
  const Array own = Upload(values);
  Must(session().Publish("x", {{"", own}}));
  const Attachment attached = Must(session().Attach("x"));
  const Array& x = attached.arrays.at("");
  for (const absl::Status& status :
       {Outcome(x.Fill(0)), Outcome(x.Scal(2)), Outcome(x.Scal(1)), Outcome(x.Write(values)),
        Outcome(x.Assign(own)), Outcome(MapInto(x, MapKind::kNegate, own)),
        Outcome(Must(x.Slice(0, 0, 0)).Fill(0))}) {
    EXPECT_TRUE(Refused(status, kFailedPrecondition));
  }
  Must(Outcome(Must(x.Copy()).Fill(0)));
  EXPECT_TRUE(SameBits(Download(x), values));
}

TEST_F(PublishTest, MemoryIsHeldOnceAndUntilTheLastUserLetsGo) {
  Must(session().Publish("x", {{"", Must(session().Zeros({4 * kMiB}, DType::kU8))}}));
  Must(session().Synchronize());
  EXPECT_TRUE(ComesToHold(4 * kMiB));

  std::optional<Session> other = Connect();
  const Attachment there = Must(other->Attach("x"));
  std::optional<Attachment> here = Must(session().Attach("x"));
  Must(session().Unpublish("x"));
  EXPECT_EQ(Status().memory_used_bytes, 4 * kMiB);
  here.reset();
  Must(session().Synchronize());
  EXPECT_EQ(Status().memory_used_bytes, 4 * kMiB);
  other.reset();
  EXPECT_TRUE(ComesToHold(0));
}

TEST_F(PublishTest, AFailedPublishKeepsTheOldGeneration) {
  const Array x = Upload(DType::kF64, {1}, {1});
  const uint64_t generation = Must(session().Publish("x", {{"", x}}));
  const ArrayView gone = Must(Upload(DType::kF64, {1}, {2}).Reshape({1}));
  EXPECT_TRUE(Refused(session().Publish("x", {{"a", x}, {"b", gone}}), kNotFound));
  EXPECT_EQ(Must(session().Attach("x")).generation, generation);
}

TEST_F(PublishTest, AnAttachedFactorizationStillKnowsItsFailures) {
  const Factorization singular =
      Must(session().Factorize(Must(session().Zeros({2, 2})), Method::kLu));
  Must(session().Publish("f", {{"", &singular}}));
  const Attachment attached = Must(session().Attach("f"));
  const Factorization& f = attached.factorizations.at("");
  EXPECT_EQ(Must(f.Info()), Info{1});
  EXPECT_TRUE(Refused(Outcome(f.Solve(Must(session().Zeros({2})))), kFailedPrecondition));
}

}  // namespace
}  // namespace linalgd::test
