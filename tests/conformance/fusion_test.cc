// A program gives what its ops give one by one, in no more memory.

#include <cmath>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/conformance/random_program.h"
#include "tests/support/generators.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

using enum MapKind;

// The same bits, except that any NaN is as good as another.
testing::AssertionResult SameButForNans(const HostArray& actual, const HostArray& expected) {
  if (!expected.dtype().real().is_float()) return SameBits(actual, expected);
  const auto parts = [](const HostArray& array) {
    const DType real = array.dtype().real();
    const Shape shape = Concat(array.shape(), {array.dtype().size() / real.size()});
    return Must(HostArray::FromBytes(real, shape, {array.bytes().begin(), array.bytes().end()}));
  };
  return SameValues(parts(actual), parts(expected));
}

std::vector<Array> UploadAll(Session& session, const std::vector<HostArray>& arrays) {
  std::vector<Array> uploaded;
  uploaded.reserve(arrays.size());
  for (const HostArray& array : arrays) uploaded.push_back(Must(session.AsArray(array)));
  return uploaded;
}

// The last of `inputs` is held, and the others give the types of the parameters.
Program RecordRandom(Session& session, uint64_t seed, const std::vector<Array>& inputs) {
  return Must(session.Record([&](Recorder& recorder) {
    std::vector<Array> parameters;
    for (size_t i = 0; i + 1 < inputs.size(); ++i) {
      parameters.push_back(Must(recorder.Parameter(inputs[i].shape(), inputs[i].dtype())));
    }
    std::vector<ArrayView> views(parameters.begin(), parameters.end());
    views.push_back(inputs.back());
    const PlayedResults results = PlayRandomProgram(session, seed, views);
    for (const Array& result : results.exact) Must(recorder.Result(result));
    for (const Array& result : results.close) Must(recorder.Result(result));
    return absl::OkStatus();
  }));
}

class FusionTest : public ServerTest {
 protected:
  // A GPU compiles a few kernels for each.
  static int Cases(int on_cpu) { return OnGpu() ? on_cpu / 8 : on_cpu; }

  // A server of its own also has a budget of compiles of its own, so that all is fused.
  static Session Limited(const std::unique_ptr<LocalServer>& server) {
    return Must(Session::Connect({.address = server->address()}));
  }

  // A program of one parameter like `x`, called with `x`.
  HostArray Through(const HostArray& x, const std::function<Array(const ArrayView&)>& function) {
    const Program program = Must(session().Record([&](Recorder& recorder) {
      return recorder.Result(function(Must(recorder.Parameter(x.shape(), x.dtype()))));
    }));
    return Download(Must(program.Call({Upload(x)}))[0]);
  }
};

TEST_F(FusionTest, RandomProgramsGiveWhatTheirOpsGive) {
  const auto server = StartServer({});
  Session own = Limited(server);
  ForAll(Cases(320), [&] {
    const uint64_t seed = Pick(0, 1 << 30);
    const std::vector<HostArray> start = RandomProgramInputs(seed);
    const std::vector<Array> plain = UploadAll(own, start);
    const PlayedResults expected = PlayRandomProgram(own, seed, {plain.begin(), plain.end()});

    // Each argument lies anywhere in a larger array.
    std::vector<Array> inputs = UploadAll(own, start);
    const Program program = RecordRandom(own, seed, inputs);
    std::vector<ArrayView> views;
    for (size_t i = 0; i + 1 < inputs.size(); ++i) {
      const Shape& shape = start[i].shape();
      const Layout layout =
          Pick(0, 2) == 2 ? PickWritableLayout(shape) : Layout::Contiguous(shape, Pick(0, 4));
      inputs[i] = Must(own.Zeros({CapacityFor({layout})}, start[i].dtype()));
      views.push_back(Must(inputs[i].Strided(layout)));
      Must(views.back().Write(start[i]));
    }
    const std::vector<Array> actual =
        Must(program.Call(std::vector<Program::Argument>(views.begin(), views.end())));

    views.push_back(inputs.back());
    for (size_t i = 0; i < views.size(); ++i) {
      Must(SameButForNans(Download(views[i]), Download(plain[i])));
    }
    size_t place = 0;
    for (const Array& exact : expected.exact) {
      Must(SameButForNans(Download(actual[place++]), Download(exact)));
    }
    for (const Array& close : expected.close) {
      const double tolerance = close.dtype().is_float() ? 4 * close.dtype().epsilon() : 0;
      Must(SameValues(Download(actual[place++]), Download(close), tolerance + 1e-13, 1e-12));
    }
  });
}

TEST_F(FusionTest, RandomProgramsFitInTheMemoryThatTheirOpsNeed) {
  constexpr int64_t kUnit = 256;
  constexpr int64_t kUnits = 1024;
  const auto server = StartServer({"--memory-limit", absl::StrCat(kUnits * kUnit / 1024, "KiB")});
  Session own = Limited(server);
  ForAll(Cases(120), [&] {
    const uint64_t seed = Pick(0, 1 << 30);
    const std::vector<Array> inputs = UploadAll(own, RandomProgramInputs(seed));
    const auto ballast = [&](int64_t units) {
      return Must(own.Zeros({units * kUnit}, DType::kU8));
    };
    // The most that can be taken away while the ops still run.
    int64_t fits = 0;
    for (int64_t step = kUnits / 2; step > 0; step /= 2) {
      const Array taken = ballast(fits + step);
      const PlayedResults results = PlayRandomProgram(own, seed, {inputs.begin(), inputs.end()});
      if (own.Synchronize().ok()) fits += step;
    }
    Must(fits > 0);
    const Array taken = ballast(fits);
    const Program program = RecordRandom(own, seed, inputs);
    const auto results =
        program.Call(std::vector<Program::Argument>(inputs.begin(), inputs.end() - 1));
    Must(own.Synchronize());
  });
}

TEST_F(FusionTest, AChainIntoAReductionNeedsNoMemoryForItsSteps) {
  constexpr int64_t kCount = 600;
  const auto server = StartServer({"--memory-limit", "256KiB"});
  Session own = Limited(server);
  const HostArray points = GaussianArray(DType::kF64, {kCount}, 1);
  const auto kernel_sum = [&](const ArrayView& x) {
    const Array d = Must(Map(kSubtract, Must(x.Reshape({kCount, 1})), x));
    const Array scaled = Must(Map(kMultiply, d, d));
    Must(scaled.Scal(-0.5));
    return Must(Must(Map(kExp, scaled)).Reduce(ReduceKind::kSum));
  };
  const Array x = Must(own.AsArray(points));
  kernel_sum(x);
  EXPECT_TRUE(Refused(own.Synchronize(), kResourceExhausted));

  const Program program = Must(own.Record([&](Recorder& recorder) {
    return recorder.Result(kernel_sum(Must(recorder.Parameter({kCount}))));
  }));
  double expected = 0;
  for (const double a : points.values<double>()) {
    for (const double b : points.values<double>()) expected += std::exp(-0.5 * (a - b) * (a - b));
  }
  EXPECT_NEAR(Download(Must(program.Call({x}))[0]).ToDoubles()[0], expected, 1e-10 * expected);
}

TEST_F(FusionTest, AStepStaysWhereFusingItWouldKeepItsInputsPastALargeOp) {
  // The limit has room for three arrays of this size, and not for four.
  constexpr int64_t kCount = 10'000;
  const auto server = StartServer({"--memory-limit", "256KiB"});
  Session own = Limited(server);
  const auto draw = [&](int64_t count) {
    return Must(own.Random(Distribution::kUniform, {count}, {}));
  };
  const Program program = Must(own.Record([&](Recorder& recorder) {
    const Array sum = Must(Map(kAdd, draw(kCount), draw(kCount)));
    Must(recorder.Result(draw(2 * kCount)));
    return recorder.Result(Must(sum.Reduce(ReduceKind::kMean)));
  }));
  EXPECT_NEAR(Download(Must(program.Call({}))[1]).ToDoubles()[0], 1, 0.1);
}

TEST_F(FusionTest, EachStepRoundsToItsDType) {
  const HostArray result = Through(MakeArray(DType::kF16, {2}, {400, 3}), [](const ArrayView& x) {
    return Must(Map(kDivide, Must(Map(kMultiply, x, x)), x));
  });
  EXPECT_TRUE(SameValues(result, MakeArray(DType::kF16, {2}, {HUGE_VAL, 3})));
}

TEST_F(FusionTest, AProductAndASumAreNotContracted) {
  const double x = 1 + 0x1p-30;
  const HostArray result = Through(MakeArray(DType::kF64, {}, {x}), [&](const ArrayView& a) {
    return Must(Map(kSubtract, Must(Map(kMultiply, a, a)), Must(session().Full({}, 1))));
  });
  EXPECT_EQ(result.ToDoubles()[0], 0x1p-29);
}

TEST_F(FusionTest, SmallPowersAreProducts) {
  const HostArray x = GaussianArray(DType::kF64, {200}, 2);
  for (const int exponent : {2, 3, 4}) {
    std::vector<double> products;
    for (const double a : x.values<double>()) {
      products.push_back(a * a * (exponent == 2 ? 1 : exponent == 3 ? a : a * a));
    }
    const HostArray expected = MakeArray(DType::kF64, {200}, products);
    const auto power = [&](const ArrayView& a) {
      return Must(Map(kPower, a, Must(session().Full({}, exponent))));
    };
    EXPECT_TRUE(SameBits(Download(power(Upload(x))), expected));
    EXPECT_TRUE(SameBits(Through(x, power), expected));
  }
}

TEST_F(FusionTest, LongFunctionsRoundAsTheyDoAlone) {
  // Two ways to compile one of them would differ in few elements.
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const HostArray x = GaussianArray(dtype, {100'000}, 5);
    const auto both = [](const ArrayView& a) {
      const Array logs = Must(Map(kLog, Must(Map(kAbs, a))));
      return Must(Map(kPower, Must(Map(kExp, a)), logs));
    };
    EXPECT_TRUE(SameButForNans(Through(x, both), Download(both(Upload(x)))));
  }
}

TEST_F(FusionTest, FusedMeansAndNormsStayInRange) {
  for (const double size : {1e308, 1e-300}) {
    const HostArray x = MakeArray(DType::kF64, {2}, {size, size});
    const auto reduced = [&](ReduceKind kind) {
      return Through(x,
                     [&](const ArrayView& a) { return Must(Must(Map(kNegate, a)).Reduce(kind)); })
          .ToDoubles()[0];
    };
    EXPECT_DOUBLE_EQ(reduced(ReduceKind::kMean), -size);
    EXPECT_DOUBLE_EQ(reduced(ReduceKind::kNorm), std::sqrt(2.0) * size);
  }
}

TEST_F(FusionTest, LongReductionsAgreeOverEachAxis) {
  // Long enough for a GPU to split each over several blocks.
  const HostArray x = GaussianArray(DType::kF32, {3, 40000, 2}, 3);
  for (const ReduceKind kind : {ReduceKind::kSum, ReduceKind::kNorm, ReduceKind::kArgmax}) {
    for (const Shape& axes : {Shape{}, Shape{0}, Shape{1}, Shape{1, 2}, Shape{0, 1}}) {
      const auto reduced = [&](const ArrayView& a) {
        return Must(Must(Map(kAbs, Must(a.Slice(1, 39999, 40000, -1)))).ReduceAxes(kind, axes));
      };
      const double tolerance = kind == ReduceKind::kArgmax ? 0 : 1e-6;
      EXPECT_TRUE(SameValues(Through(x, reduced), Download(reduced(Upload(x))), tolerance));
    }
  }
}

TEST_F(FusionTest, AChainBeyondTheLimitsOfOneKernelIsCut) {
  const HostArray x = GaussianArray(DType::kF32, {40, 5}, 4);
  const auto chain = [&](const ArrayView& a) {
    Array sum = Must(session().Zeros({5}, DType::kF32));
    for (int i = 0; i < 500; ++i) {
      sum = Must(Map(kAdd, sum, Must(a.Index(0, i % 40))));
      Must(sum.Scal(1 - 0.001 * i));
    }
    return sum;
  };
  EXPECT_TRUE(SameBits(Through(x, chain), Download(chain(Upload(x)))));
}

TEST_F(FusionTest, AProgramOfTooManyKernelsRunsItsOpsAsTheyAre) {
  const auto server = StartServer({"--memory-limit", "256KiB"});
  Session own = Limited(server);
  // Each sum is of another chain, and the last needs memory unless it is fused.
  const auto sums = [&](int count, int64_t last_size) {
    return Must(own.Record([&](Recorder& recorder) {
      for (int i = 0; i < count; ++i) {
        Array x = Must(own.Full({i + 1 < count ? 1 : last_size}, 1));
        for (int bit = 0; bit < 9; ++bit) x = Must(Map(i >> bit & 1 ? kNegate : kAbs, x));
        Must(recorder.Result(Must(x.Reduce(ReduceKind::kSum))));
      }
      return absl::OkStatus();
    }));
  };
  EXPECT_EQ(Download(Must(sums(2, 1 << 16).Call({})).back()).ToDoubles()[0], 1 << 16);
  EXPECT_EQ(Download(Must(sums(257, 8).Call({})).back()).ToDoubles()[0], -8);
  Must(sums(257, 1 << 16).Call({}));
  EXPECT_TRUE(Refused(own.Synchronize(), kResourceExhausted, {"device memory"}));
}

}  // namespace
}  // namespace linalgd::test
