// The operations on arrays give on the GPU what they give on the CPU.

#include "core/ops/elementwise.h"
#include "core/ops/expression.h"
#include "core/ops/host_copy.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cfloat>
#include <cmath>
#include <functional>
#include <limits>

#include "core/cpu/cpu_device.h"
#include "core/cuda/ops/elementwise.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/generators.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/ratios.h"

namespace linalgd::core {
namespace {

using test::GaussianArray;
using test::MakeArray;
using test::Must;
using test::Pick;
using test::PickOne;
using test::RandomBits;
using test::SameBits;
using test::SameValues;
using Views = std::vector<MutableView>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
const std::vector<ReduceKind> kReduceKinds = {ReduceKind::kSum, ReduceKind::kMean, ReduceKind::kMin,
                                              ReduceKind::kMax, ReduceKind::kNorm};

struct Outcome {
  HostArray gpu;
  HostArray cpu;
};

class GpuArrayTest : public GpuTest {
 public:
  // Uploads `inputs` to each device, and downloads the buffer that `job` makes of them.
  Outcome Compute(const std::vector<HostArray>& inputs,
                  const std::function<absl::StatusOr<Buffer>(Stream&, const Views&)>& job) {
    const auto run = [&](Stream& on) {
      std::vector<Buffer> buffers;
      Views views;
      for (const HostArray& input : inputs) {
        views.push_back(buffers.emplace_back(Must(Buffer::FromHost(on, input))).view());
      }
      return Must(ToHost(on, Must(job(on, views)).view()));
    };
    return {run(stream()), run(*cpu_stream_)};
  }

  // The same for a job that writes into its first input.
  Outcome Change(const std::vector<HostArray>& inputs,
                 const std::function<absl::Status(Stream&, const Views&)>& job) {
    return Compute(inputs, [&](Stream& on, const Views& views) {
      Must(job(on, views));
      return Clone(on, views[0]);
    });
  }

  Outcome Reduced(ReduceKind kind, const HostArray& x, const Layout& layout,
                  std::optional<int64_t> axis = {}) {
    return Compute(
        {x}, [&](Stream& on, const Views& v) { return Reduce(on, kind, v[0].With(layout), axis); });
  }

  double ReducedOnGpu(ReduceKind kind, DType dtype, const std::vector<double>& values) {
    const Shape shape = {std::ssize(values)};
    return Reduced(kind, MakeArray(dtype, shape, values), Layout::Contiguous(shape))
        .gpu.ToDoubles()[0];
  }

 private:
  const std::unique_ptr<Device> cpu_ = NewCpuDevice();
  const std::unique_ptr<Stream> cpu_stream_ = Must(cpu_->NewStream({}));
};

// Runs a RapidCheck property within a test that has passed SetUp, which may skip it.
void Check(const std::function<void()>& property) { EXPECT_TRUE(rc::check(property)); }

HostArray BitsFor(DType dtype, const Layout& layout) {
  return RandomBits(dtype, {test::CapacityFor({layout})}, Pick(0, 1000));
}

HostArray NumbersFor(DType dtype, const Layout& layout) {
  return GaussianArray(dtype, {test::CapacityFor({layout})}, Pick(0, 1000));
}

// Both sides sum in f64 and round once, but in different orders.
testing::AssertionResult SameSums(const Outcome& outcome, int64_t terms) {
  return SameValues(outcome.gpu, outcome.cpu, 4 * test::Epsilon(outcome.cpu.dtype()),
                    terms * 1e-15);
}

TEST_F(GpuArrayTest, FillWritesItsViewAndNothingElse) {
  for (const DType dtype : test::AllDTypes()) {
    Check([&] {
      const Layout layout = test::PickWritableLayout(test::PickShape(300));
      const HostArray element = RandomBits(dtype, {}, Pick(0, 1000));
      const Scalar value = Scalar::FromBytes(
          {reinterpret_cast<const char*>(element.bytes().data()), element.bytes().size()});
      const Outcome outcome = Change({BitsFor(dtype, layout)}, [&](Stream& on, const Views& v) {
        return Fill(on, v[0].With(layout), value);
      });
      RC_ASSERT(SameBits(outcome.gpu, outcome.cpu));
    });
  }
}

TEST_F(GpuArrayTest, CopyMovesEveryBit) {
  for (const DType dtype : test::AllDTypes()) {
    Check([&] {
      const Shape shape = test::PickShape(300);
      const Layout to = test::PickWritableLayout(shape);
      const Layout from = test::PickReadableLayout(shape);
      const Outcome outcome = Change(
          {BitsFor(dtype, to), BitsFor(dtype, from)},
          [&](Stream& on, const Views& v) { return Copy(on, v[1].With(from), v[0].With(to)); });
      RC_ASSERT(SameBits(outcome.gpu, outcome.cpu));
    });
  }
}

TEST_F(GpuArrayTest, CopyTransposesRaggedTiles) {
  Check([&] {
    const DType dtype = PickOne<DType>({DType::kU8, DType::kF16, DType::kF32, DType::kF64});
    const Shape shape = {Pick(1, 3), Pick(8, 70), Pick(8, 70)};
    const Layout from = Layout::Contiguous(shape, Pick(0, 3)).Permuted({0, 2, 1});
    const Outcome outcome = Compute({BitsFor(dtype, from)}, [&](Stream& on, const Views& v) {
      return Clone(on, v[0].With(from));
    });
    RC_ASSERT(SameBits(outcome.gpu, outcome.cpu));
  });
}

TEST_F(GpuArrayTest, CastsBetweenAllNumbers) {
  const HostArray edges = MakeArray(DType::kF64, {16},
                                    {0, -0.0, 0.5, -0.9, 127.5, -128.9, 255.9, 65519, 65520, 0x1p31,
                                     -0x1p63, 0x1p63, 0x1p64, kNan, kInfinity, -kInfinity});
  // These round twice, and wrongly, on the way through an f64.
  const HostArray ties = Must(HostArray::FromValues<int64_t>(
      {2}, {(1LL << 60) + (1LL << 52) + 1, -(1LL << 60) - (1LL << 36) - 1}));
  std::vector<HostArray> sources = {edges, ties};
  for (const DType from : test::NumberDTypes()) {
    sources.push_back(RandomBits(from, {1000}, 1));
  }
  for (const HostArray& source : sources) {
    for (const DType to : test::NumberDTypes()) {
      const Outcome outcome =
          Compute({source}, [&](Stream& on, const Views& v) { return Clone(on, v[0], to); });
      EXPECT_TRUE(to.is_float() ? SameValues(outcome.gpu, outcome.cpu)
                                : SameBits(outcome.gpu, outcome.cpu))
          << source.dtype().name() << " to " << to.name();
    }
  }
}

TEST_F(GpuArrayTest, ScalFollowsIeeeRules) {
  for (const DType dtype : test::FloatDTypes()) {
    Check([&] {
      const Layout layout = test::PickWritableLayout(test::PickShape(1000));
      const double alpha = PickOne<double>({0, -1, 0.1, 65536, 1e-30, kInfinity});
      const Outcome outcome = Change({BitsFor(dtype, layout)}, [&](Stream& on, const Views& v) {
        return Scal(on, v[0].With(layout), alpha);
      });
      RC_ASSERT(SameValues(outcome.gpu, outcome.cpu));
    });
  }
}

// The conformance suite has the functions that are compiled at first use.
TEST_F(GpuArrayTest, MapMatchesOnAnyViews) {
  for (const DType dtype : test::FloatDTypes()) {
    Check([&] {
      const MapKind kind =
          kernels::kCommonFunctions[Pick(0, std::ssize(kernels::kCommonFunctions) - 1)];
      const Shape shape = test::PickShape(1000);
      const Layout out = test::PickWritableLayout(shape);
      const Layout a = test::PickReadableLayout(shape);
      const Layout b = test::PickReadableLayout(shape);
      const Outcome outcome =
          Change({NumbersFor(dtype, out), NumbersFor(dtype, a), NumbersFor(dtype, b)},
                 [&](Stream& on, const Views& v) {
                   return MapInto(on, kind, v[1].With(a),
                                  IsBinary(kind) ? std::optional<View>(v[2].With(b)) : std::nullopt,
                                  v[0].With(out));
                 });
      const bool exact = kind != MapKind::kPower && kind < MapKind::kExp;
      RC_ASSERT(SameValues(outcome.gpu, outcome.cpu, exact ? 0 : 8 * test::Epsilon(dtype),
                           exact || dtype != DType::kF16 ? 0 : 1e-7));
    });
  }
}

TEST_F(GpuArrayTest, MapBroadcastsRowsAndColumnsInPacks) {
  for (const DType dtype : test::FloatDTypes()) {
    for (const Shape& other : {Shape{}, Shape{48}, Shape{5, 1}, Shape{5, 48}}) {
      const Outcome outcome = Compute(
          {GaussianArray(dtype, other, 1), GaussianArray(dtype, {5, 48}, 2)},
          [](Stream& on, const Views& v) { return Map(on, MapKind::kSubtract, v[0], v[1]); });
      EXPECT_TRUE(SameBits(outcome.gpu, outcome.cpu)) << dtype.name() << ToString(other);
    }
  }
}

TEST_F(GpuArrayTest, MinimumAndMaximumPassNanOn) {
  const HostArray a = MakeArray(DType::kF32, {3}, {kNan, 1, 2});
  const HostArray b = MakeArray(DType::kF32, {3}, {1, kNan, 2});
  for (const MapKind kind : {MapKind::kMinimum, MapKind::kMaximum}) {
    const Outcome outcome =
        Compute({a, b}, [&](Stream& on, const Views& v) { return Map(on, kind, v[0], v[1]); });
    EXPECT_TRUE(SameValues(outcome.gpu, MakeArray(DType::kF32, {3}, {kNan, kNan, 2})));
  }
  for (const ReduceKind kind : kReduceKinds) {
    EXPECT_TRUE(std::isnan(ReducedOnGpu(kind, DType::kF64, {1, kNan, kInfinity})));
  }
}

TEST_F(GpuArrayTest, LongViewsWithRaggedEndsAreCovered) {
  const Layout inside = Layout::Contiguous({(1 << 20) + 3}, 1);
  const HostArray x = GaussianArray(DType::kF32, {(1 << 20) + 9}, 1);
  const Outcome outcome =
      Change({x}, [&](Stream& on, const Views& v) { return Scal(on, v[0].With(inside), 3); });
  EXPECT_TRUE(SameBits(outcome.gpu, outcome.cpu));
}

TEST_F(GpuArrayTest, ReduceMatchesOnAnyViewAndAxis) {
  for (const DType dtype : test::FloatDTypes()) {
    Check([&] {
      const Layout layout = test::PickReadableLayout(test::PickShape(3000));
      RC_PRE(layout.count() > 0);
      const int64_t axis = Pick(-1, layout.rank() - 1);
      RC_ASSERT(SameSums(Reduced(PickOne(kReduceKinds), NumbersFor(dtype, layout), layout,
                                 axis < 0 ? std::nullopt : std::optional(axis)),
                         layout.count()));
    });
  }
}

TEST_F(GpuArrayTest, ReduceSplitsLongAxesInBothOrientations) {
  for (const DType dtype : {DType::kF16, DType::kF32, DType::kF64}) {
    for (const Shape& shape : {Shape{2, 150'001}, Shape{150'001, 2}, Shape{1001, 301}}) {
      const HostArray x = GaussianArray(dtype, {ElementCount(shape) + 1}, 1);
      const Layout layout = Layout::Contiguous(shape, 1).Sliced(0, shape[0] - 1, shape[0], -1);
      for (const ReduceKind kind : {ReduceKind::kMean, ReduceKind::kMin, ReduceKind::kNorm}) {
        for (const std::optional<int64_t> axis : {std::optional<int64_t>(), {0}, {1}}) {
          EXPECT_TRUE(SameSums(Reduced(kind, x, layout, axis), layout.count()))
              << dtype.name() << ToString(shape) << " axis " << axis.value_or(-1);
        }
      }
    }
  }
}

TEST_F(GpuArrayTest, MeansAndNormsReachBothEndsOfTheRange) {
  for (const double x : {1.7e308, DBL_MAX, 5e-324}) {
    EXPECT_EQ(ReducedOnGpu(ReduceKind::kMean, DType::kF64, {x, x, x}), x);
  }
  EXPECT_EQ(ReducedOnGpu(ReduceKind::kMean, DType::kF32, {3e38, 3e38, 3e38}), 3e38F);
  EXPECT_EQ(ReducedOnGpu(ReduceKind::kMean, DType::kF64, {kInfinity, 1}), kInfinity);
  EXPECT_EQ(ReducedOnGpu(ReduceKind::kMean, DType::kF32, {kInfinity, 1}), kInfinity);
  for (const double x : {0x1p1020, 1.0, 0x1p-600, 0x1p-1074, 0.0}) {
    EXPECT_EQ(ReducedOnGpu(ReduceKind::kNorm, DType::kF64, {3 * x, -4 * x}), 5 * x);
  }
}

TEST_F(GpuArrayTest, MatmulHasFullPrecisionOnAnyViews) {
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    Check([&] {
      const int64_t count = Pick(1, 3);
      const int64_t depth = Pick(1, 50);
      const Layout a = test::PickReadableLayout({count, Pick(1, 40), depth});
      const Layout b = test::PickReadableLayout({PickOne<int64_t>({1, count}), depth, Pick(1, 40)});
      const Outcome outcome = Compute(
          {NumbersFor(dtype, a), NumbersFor(dtype, b)},
          [&](Stream& on, const Views& v) { return Matmul(on, v[0].With(a), v[1].With(b)); });
      const double tolerance = 8 * depth * test::Epsilon(dtype);
      RC_ASSERT(SameValues(outcome.gpu, outcome.cpu, tolerance, tolerance));
    });
  }
}

// Up to a reach of 2^30 bytes the fused kernels count in 32 bits.
TEST_F(GpuArrayTest, FusedStepsAreRightOnBothSidesOfTheirNarrowIndices) {
  using Node = Expression::Node;
  Expression product;
  const int left = product.Add({Node::kInput, DType::kF64, {0}});
  const int right = product.Add({Node::kInput, DType::kF64, {1}});
  product.Add({Node::kFunction, DType::kF64, {left, right}, MapKind::kMultiply});
  for (const int64_t rows : {131'071, 131'073, 270'001}) {
    constexpr int64_t kColumns = 1024;
    const Shape shape = {rows, kColumns};
    const Buffer x = Must(Buffer::Zeros(stream(), {DType::kF64, shape}));
    const Buffer three = Must(FromDoubles(stream(), {DType::kF64, {1}}, {3}));
    Must(Fill(stream(), Slice(x.view(), 0, 0, 1), 2));
    Must(Fill(stream(), Slice(x.view(), 0, rows - 1, 1), 5));
    const MutableView backwards = x.view().With(x.view().layout.Sliced(0, rows - 1, rows, -1));
    const View inputs[] = {backwards, three.view().With({0, shape, {0, 0}})};
    Must(Evaluate(stream(), product, inputs, backwards));
    const Buffer sum = Must(Buffer::Zeros(stream(), {DType::kF64, {}}));
    Must(stream().reductions().ReduceExpression(
        {ReduceKind::kSum, product, inputs, shape, sum.view()}));
    EXPECT_EQ(Must(ToHost(stream(), sum.view())).ToDoubles()[0], 9 * 7 * kColumns) << rows;
  }
}

TEST_F(GpuArrayTest, HugeViewsAreRightToTheLastElement) {
  constexpr int64_t kCount = (int64_t{1} << 32) + 5;
  if (device().usable_memory() < 3 * kCount) GTEST_SKIP() << "the GPU has too little memory";
  const Buffer x = Must(Buffer::Uninitialized(stream(), {DType::kF16, {kCount}}));
  const MutableView all = x.view();
  const MutableView last = all.With(all.layout.Sliced(0, kCount - 2, 2));
  const auto reduced = [&](ReduceKind kind) {
    return Must(ToHost(stream(), Must(Reduce(stream(), kind, all)).view())).ToDoubles()[0];
  };
  Must(Fill(stream(), all, 3));
  Must(Scal(stream(), all, 0.5));
  EXPECT_EQ(reduced(ReduceKind::kMin), 1.5);
  EXPECT_EQ(reduced(ReduceKind::kMean), 1.5);
  Must(Fill(stream(), all.With(all.layout.Sliced(0, 0, kCount / 2 + 1, 2)), 7));
  EXPECT_EQ(Must(ToHost(stream(), last)).ToDoubles(), (std::vector<double>{1.5, 7}));
  Must(Fill(stream(), last, 9));
  EXPECT_EQ(reduced(ReduceKind::kMax), 9);
}

}  // namespace
}  // namespace linalgd::core
