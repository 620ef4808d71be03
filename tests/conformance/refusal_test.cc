// A wrong request gets its status code and its numbers, and costs the session nothing.
#include <cstdint>
#include <optional>
#include <vector>

#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

// After each test its array must be as it was, and the session must still compute.
class RefusalTest : public ServerTest {
 protected:
  void SetUp() override {
    ServerTest::SetUp();
    x_ = Upload(values_);
  }

  void TearDown() override {
    if (x_) {
      EXPECT_TRUE(SameBits(Download(x()), values_));
      EXPECT_TRUE(SameBits(Download(x().Copy()), values_));
    }
    ServerTest::TearDown();
  }

  // 1024 elements of f64.
  const Array& x() const { return *x_; }
  ArrayView Leading(const Shape& shape) const {
    return Must(x().Strided(Layout::Contiguous(shape)));
  }
  // Takes no memory, however large.
  ArrayView Repeated(const Shape& shape) const {
    return Must(x().Strided({0, shape, Shape(shape.size(), 0)}));
  }
  ArrayView Dangling() {
    const Array dropped = Must(session().Zeros({2, 2}));
    return Must(dropped.Transpose());
  }

 private:
  HostArray values_ = GaussianArray(DType::kF64, {1024}, 1);
  std::optional<Array> x_;
};

TEST_F(RefusalTest, AViewThatLeavesItsBufferIsOutOfRange) {
  EXPECT_TRUE(Refused(Outcome(x().Strided({0, {1000}, {2}})), kOutOfRange, {"1999", "1024"}));
  EXPECT_TRUE(Refused(Outcome(x().Strided({1, {1024}, {1}})), kOutOfRange, {"1025", "1024"}));
  EXPECT_TRUE(Refused(Outcome(x().Strided({5, {8}, {-1}})), kOutOfRange, {"-2", "1024"}));
  EXPECT_TRUE(Refused(Outcome(x().Strided({0, {5}, {int64_t{1} << 62}})), kOutOfRange, {"1024"}));
  EXPECT_TRUE(Refused(Outcome(x().Slice(0, 1000, 25)), kOutOfRange, {"1024"}));
  EXPECT_TRUE(Refused(Outcome(x().Index(0, 1024)), kOutOfRange, {"1024"}));
}

TEST_F(RefusalTest, AWrittenViewMayNotOverlapItself) {
  for (const Layout& layout : {Layout{0, {4, 3}, {0, 1}}, Layout{0, {4, 3}, {2, 1}}}) {
    const ArrayView view = Must(x().Strided(layout));
    const HostArray values = GaussianArray(DType::kF64, {4, 3}, 2);
    const Array source = Upload(values);
    for (const absl::Status& status :
         {Outcome(view.Fill(1)), Outcome(view.Scal(2)), Outcome(view.Scal(1)),
          Outcome(view.Write(values)), Outcome(view.Assign(source)),
          Outcome(MapInto(view, MapKind::kAbs, source))}) {
      EXPECT_TRUE(Refused(status, kInvalidArgument, {ToString(layout.strides)}));
    }
  }
}

TEST_F(RefusalTest, AMalformedShapeAllocatesNothing) {
  ASSERT_TRUE(Eventually([](const ServerStatus& status) { return status.sessions == 1; }));
  Must(session().Synchronize());
  const int64_t used = Status().memory_used_bytes;
  constexpr int64_t kHuge = int64_t{1} << 32;
  EXPECT_TRUE(Refused(Outcome(session().Zeros({kHuge, kHuge})), kInvalidArgument, {"4294967296"}));
  EXPECT_TRUE(Refused(Outcome(session().Full({kHuge, kHuge}, 1)), kInvalidArgument));
  EXPECT_TRUE(Refused(Outcome(session().Zeros({3, -7})), kInvalidArgument, {"-7"}));
  EXPECT_TRUE(Refused(Outcome(session().Zeros(Shape(9, 1))), kInvalidArgument, {"8", "9"}));
  EXPECT_LE(Status().memory_used_bytes, used);
}

TEST_F(RefusalTest, ShapesThatDoNotFitAreNamed) {
  const ArrayView a = Leading({5, 7});
  const ArrayView b = Leading({6, 9});
  EXPECT_TRUE(Refused(Outcome(Map(MapKind::kAdd, a, b)), kInvalidArgument, {"[5, 7]", "[6, 9]"}));
  EXPECT_TRUE(Refused(Outcome(Matmul(a, b)), kInvalidArgument, {"[5, 7]", "[6, 9]"}));
  EXPECT_TRUE(Refused(Outcome(a.Assign(b)), kInvalidArgument, {"[5, 7]", "[6, 9]"}));
  EXPECT_TRUE(Refused(Outcome(a.Write(Download(b))), kInvalidArgument, {"[5, 7]", "[6, 9]"}));
  EXPECT_TRUE(
      Refused(Outcome(MapInto(a, MapKind::kAbs, b)), kInvalidArgument, {"[5, 7]", "[6, 9]"}));
  EXPECT_TRUE(Refused(Outcome(a.Reshape({6, 9})), kInvalidArgument, {"[5, 7]", "[6, 9]"}));
  EXPECT_TRUE(Refused(Outcome(Must(a.Transpose()).Reshape({35})), kInvalidArgument, {"[35]"}));
  EXPECT_TRUE(Refused(Outcome(a.Mean(2)), kInvalidArgument, {"2", "[5, 7]"}));
  EXPECT_TRUE(Refused(Outcome(x().Transpose()), kInvalidArgument, {"[1024]"}));
}

TEST_F(RefusalTest, AFactorizationRefusesWhatItsMethodCannotDo) {
  EXPECT_TRUE(
      Refused(Outcome(session().Factorize(x(), Method::kQr)), kInvalidArgument, {"[1024]"}));
  for (const Method method : {Method::kLu, Method::kCholesky}) {
    EXPECT_TRUE(Refused(Outcome(session().Factorize(Leading({5, 7}), method)), kInvalidArgument,
                        {"square", "5 x 7"}));
  }
  const Factorization lu = Must(session().Factorize(Leading({2, 4, 4}), Method::kLu));
  EXPECT_TRUE(Refused(Outcome(lu.Solve(Leading({7}))), kInvalidArgument, {"4", "[7]"}));
  EXPECT_TRUE(Refused(Outcome(lu.Solve(Leading({3, 4, 1}))), kInvalidArgument, {"[2]", "[3]"}));
  EXPECT_TRUE(Refused(Outcome(lu.Extract(Part::kQ)), kInvalidArgument, {"lu", "Q"}));
  const Factorization wide = Must(session().Factorize(Leading({2, 4}), Method::kQr));
  EXPECT_TRUE(Refused(Outcome(wide.Solve(Leading({2}))), kInvalidArgument, {"2 x 4"}));
  EXPECT_TRUE(Refused(Outcome(wide.Logdet()), kInvalidArgument, {"qr"}));
  EXPECT_EQ(Download(lu.Solve(Leading({4}))).shape(), (Shape{2, 4}));
}

TEST_F(RefusalTest, WrongAndMixedDtypesAreNamed) {
  const ArrayView f64 = Leading({4, 4});
  const Array f32 = Must(f64.Copy(DType::kF32));
  const Array f16 = Must(f64.Copy(DType::kF16));
  const Array i32 = Must(f64.Copy(DType::kI32));
  EXPECT_TRUE(Refused(Outcome(i32.Scal(1)), kInvalidArgument, {"i32"}));
  EXPECT_TRUE(Refused(Outcome(i32.Mean()), kInvalidArgument, {"i32"}));
  EXPECT_TRUE(Refused(Outcome(Map(MapKind::kSqrt, i32)), kInvalidArgument, {"i32"}));
  EXPECT_TRUE(Refused(Outcome(session().Factorize(f16, Method::kLu)), kInvalidArgument, {"f16"}));
  EXPECT_TRUE(Refused(Outcome(f64.Copy(Must(DType::Opaque(8)))), kInvalidArgument, {"opaque8"}));
  const Factorization lu = Must(session().Factorize(f64, Method::kLu));
  for (const absl::Status& status :
       {Outcome(Map(MapKind::kAdd, f64, f32)), Outcome(MapInto(f64, MapKind::kAbs, f32)),
        Outcome(Matmul(f64, f32)), Outcome(f64.Write(Download(f32))), Outcome(lu.Solve(f32))}) {
    EXPECT_TRUE(Refused(status, kInvalidArgument, {"f32", "f64"}));
  }
}

TEST_F(RefusalTest, WorkBeyondALimitIsRefusedWithTheLimit) {
  EXPECT_TRUE(Refused(Outcome(session().Factorize(Repeated({46'341, 46'341}), Method::kLu)),
                      kResourceExhausted, {"46341", "46340"}));
  EXPECT_TRUE(Refused(Outcome(Repeated({1 << 20, 1 << 20}).Mean()), kResourceExhausted,
                      {"1099511627776", "limit"}));
  EXPECT_TRUE(Refused(Outcome(Matmul(Repeated({4096, 1 << 30}), Repeated({1 << 30, 4096}))),
                      kResourceExhausted, {"flops", "limit"}));
}

TEST_F(RefusalTest, ADroppedArrayIsNotFound) {
  const ArrayView gone = Dangling();
  EXPECT_TRUE(Refused(gone.Read(), kNotFound));
  EXPECT_TRUE(Refused(Outcome(gone.Fill(1)), kNotFound));
  EXPECT_TRUE(Refused(Outcome(gone.Scal(1)), kNotFound));
  EXPECT_TRUE(Refused(Outcome(Leading({2, 2}).Assign(gone)), kNotFound));
  EXPECT_TRUE(Refused(Outcome(session().Factorize(gone, Method::kLu)), kNotFound));
}

TEST_F(RefusalTest, AnArrayOfAnotherSessionIsNotFound) {
  // It is that session's first array, as x() is this one's.
  Session other = Connect();
  const Array foreign = Must(other.Full({1024}, 1.0));
  EXPECT_TRUE(Refused(Outcome(x().Assign(foreign)), kNotFound));
  EXPECT_TRUE(Refused(Outcome(Map(MapKind::kAdd, x(), foreign)), kNotFound));
  EXPECT_TRUE(Refused(Outcome(session().Factorize(Must(foreign.Reshape({32, 32})), Method::kLu)),
                      kNotFound));
}

TEST_F(RefusalTest, OpsBehindAFailureAreSkippedAndNoStaleDataIsRead) {
  const ArrayView gone = Dangling();
  Must(gone.Fill(1));
  Must(x().Scal(2));
  const Array skipped = Must(x().Copy());
  EXPECT_TRUE(Refused(x().Read(), kNotFound));
  EXPECT_TRUE(Refused(skipped.Read(), kNotFound));
}

TEST_F(RefusalTest, ALargeWriteThatFailsLeavesTheSessionInStep) {
  const HostArray values = RandomBits(DType::kF64, {1 << 20}, 2);
  std::optional<Array> target = Must(session().Zeros(values.shape()));
  const ArrayView view = Must(target->Reshape(values.shape()));
  target.reset();
  EXPECT_TRUE(Refused(Outcome(view.Write(values)), kNotFound));
  EXPECT_TRUE(Refused(view.Read(), kNotFound));
  EXPECT_TRUE(SameBits(Download(Upload(values)), values));
}

using MemoryLimitTest = ServerTest;

TEST_F(MemoryLimitTest, RefusesWhatDoesNotFitUntilMemoryIsFreed) {
  constexpr int64_t kMiB = 1 << 20;
  const std::unique_ptr<LocalServer> server = StartServer({"--memory-limit", "64MiB"});
  const ConnectOptions options = {.address = server->address()};
  EXPECT_EQ(Must(GetServerStatus(options)).memory_limit_bytes, 64 * kMiB);
  {
    Session first = Must(Session::Connect(options));
    Session second = Must(Session::Connect(options));
    const auto outcome = [](Session& in, const auto& queued) {
      return queued.ok() ? in.Synchronize() : queued.status();
    };
    const Array kept = Must(second.Full({3}, 7.0));
    std::optional<Array> held = Must(first.Eye(2200));  // 37 MiB.
    Must(first.Synchronize());

    EXPECT_TRUE(Refused(outcome(second, second.Zeros({40 * kMiB}, DType::kU8)), kResourceExhausted,
                        {"41943040", "67108864"}));
    EXPECT_TRUE(Refused(outcome(second, second.AsArray(RandomBits(DType::kU8, {40 * kMiB}, 1))),
                        kResourceExhausted, {"41943040", "67108864"}));
    // Results and workspaces count too.
    EXPECT_TRUE(Refused(outcome(first, first.Factorize(*held, Method::kLu)), kResourceExhausted,
                        {"67108864"}));
    EXPECT_TRUE(Refused(outcome(first, held->Copy()), kResourceExhausted, {"38720000"}));
    EXPECT_EQ(Number(held->Reduce(ReduceKind::kSum)), 2200);
    EXPECT_EQ(Download(kept).ToDoubles(), (std::vector<double>{7, 7, 7}));

    held.reset();
    Must(first.Synchronize());
    // Each array is freed before the next is made, though the client waits for none.
    for (int i = 0; i < 4; ++i) Must(second.Zeros({40 * kMiB}, DType::kU8));
    Must(second.Synchronize());
  }
  Must(server->Stop());
}

}  // namespace
}  // namespace linalgd::test
