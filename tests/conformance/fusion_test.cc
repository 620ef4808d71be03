// A program gives what its ops give one by one, in no more memory.

#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "absl/strings/match.h"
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
Program RecordRandom(Session& session, uint64_t seed, const std::vector<Array>& inputs,
                     const std::optional<Hazards>& hazards = {}) {
  return Must(session.Record([&](Recorder& recorder) {
    std::vector<Array> parameters;
    for (size_t i = 0; i + 1 < inputs.size(); ++i) {
      parameters.push_back(Must(recorder.Parameter(inputs[i].shape(), inputs[i].dtype())));
    }
    std::vector<ArrayView> views(parameters.begin(), parameters.end());
    views.push_back(inputs.back());
    const PlayedResults results = PlayRandomProgram(session, seed, views, hazards);
    for (const Array& result : results.exact) Must(recorder.Result(result));
    for (const Array& result : results.close) Must(recorder.Result(result));
    return absl::OkStatus();
  }));
}

// Fills `hazards` so that nothing fails, but for up to three places.
void PickHazards(const Hazards& hazards) {
  constexpr int64_t kCount = 2 * Hazards::kPlaces;
  std::vector<double> indices(kCount);
  for (double& index : indices) index = static_cast<double>(Pick(0, 7) - 4);
  std::vector<double> shifts(kCount, 8);
  for (int64_t faults = Pick(0, 1) * Pick(1, 3); faults > 0; --faults) {
    indices[Pick(0, kCount - 1)] = PickOne<double>({0, 6, -7, 0x1p62, -0x1p63});
    shifts[Pick(0, kCount - 1)] =
        PickOne<double>({8, 0, -8, std::numeric_limits<double>::quiet_NaN()});
  }
  Must(hazards.indices.Write(MakeArray(DType::kI64, hazards.indices.shape(), indices)));
  Must(hazards.shifts.Write(MakeArray(DType::kF64, hazards.shifts.shape(), shifts)));
}

// The same code and words, but that a call names its op.
testing::AssertionResult SameOutcome(const absl::Status& call, const absl::Status& ops) {
  if (ops.ok())
    return call.ok() ? testing::AssertionSuccess() : testing::AssertionFailure() << call;
  // As "solve: the cause; 3 later ops were skipped".
  absl::string_view words = ops.message();
  if (absl::EndsWith(words, " skipped")) words = words.substr(0, words.rfind(';'));
  const size_t colon = words.find(':');
  return Refused(call, ops.code(),
                 {absl::StrCat("(", words.substr(0, colon), ")", words.substr(colon))});
}

// Calls a program of RecordRandom with new values in `held` and in arguments of `layouts`, and
// compares all that it does with its ops. Returns whether those succeed.
bool CallAndCompare(Session& session, uint64_t seed, const Program& program, const Array& held,
                    const std::vector<Layout>& layouts,
                    const std::optional<Hazards>& hazards = {}) {
  const std::vector<HostArray> start = RandomProgramInputs(Pick(0, 1 << 30));
  const std::vector<Array> plain = UploadAll(session, start);
  const PlayedResults expected =
      PlayRandomProgram(session, seed, {plain.begin(), plain.end()}, hazards);
  const absl::Status outcome = session.Synchronize();

  std::vector<Array> buffers;
  std::vector<ArrayView> views;
  for (size_t i = 0; i < layouts.size(); ++i) {
    buffers.push_back(Must(session.Zeros({CapacityFor({layouts[i]})}, start[i].dtype())));
    views.push_back(Must(buffers[i].Strided(layouts[i])));
    Must(views.back().Write(start[i]));
  }
  Must(held.Write(start.back()));
  const std::vector<Array> actual =
      Must(program.Call(std::vector<Program::Argument>(views.begin(), views.end())));
  Must(SameOutcome(session.Synchronize(), outcome));

  views.push_back(held);
  for (size_t i = 0; i < views.size(); ++i) {
    Must(SameButForNans(Download(views[i]), Download(plain[i])));
  }
  if (!outcome.ok()) return false;
  size_t place = 0;
  for (const Array& exact : expected.exact) {
    Must(SameButForNans(Download(actual[place++]), Download(exact)));
  }
  for (const Array& close : expected.close) {
    const double tolerance = close.dtype().is_float() ? 4 * close.dtype().epsilon() : 0;
    Must(SameValues(Download(actual[place++]), Download(close), tolerance + 1e-13, 1e-12));
  }
  return true;
}

// Each argument lies anywhere in a larger array. One in `rarity` may have gaps.
std::vector<Layout> PickArgumentLayouts(const std::vector<Array>& inputs, int rarity) {
  std::vector<Layout> layouts;
  for (size_t i = 0; i + 1 < inputs.size(); ++i) {
    const Shape& shape = inputs[i].shape();
    layouts.push_back(Pick(1, rarity) == rarity ? PickWritableLayout(shape)
                                                : Layout::Contiguous(shape, Pick(0, 4)));
  }
  return layouts;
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
    const std::vector<Array> inputs = UploadAll(own, RandomProgramInputs(seed));
    const Program program = RecordRandom(own, seed, inputs);
    Must(CallAndCompare(own, seed, program, inputs.back(), PickArgumentLayouts(inputs, 3)));
  });
}

TEST_F(FusionTest, RandomProgramsDoAndFailAsTheirOpsDoInEachCall) {
  const auto server = StartServer({});
  Session own = Limited(server);
  const Array indices = Must(own.Zeros({Hazards::kPlaces, 2}, DType::kI64));
  const Array shifts = Must(own.Zeros({Hazards::kPlaces, 2}));
  const Hazards hazards = {indices, shifts};
  int successes = 0;
  int failures = 0;
  ForAll(Cases(48), [&] {
    const uint64_t seed = Pick(0, 1 << 30);
    const std::vector<Array> inputs = UploadAll(own, RandomProgramInputs(seed));
    const Program program = RecordRandom(own, seed, inputs, hazards);
    std::vector<Layout> layouts = PickArgumentLayouts(inputs, 12);
    for (int call = 0; call < 6; ++call) {
      if (Pick(0, 5) == 5) layouts = PickArgumentLayouts(inputs, 12);
      PickHazards(hazards);
      ++(CallAndCompare(own, seed, program, inputs.back(), layouts, hazards) ? successes
                                                                             : failures);
    }
  });
  EXPECT_GT(successes, 0);
  EXPECT_GT(failures, 0);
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
    for (int call = 0; call < 3; ++call) {
      const auto results =
          program.Call(std::vector<Program::Argument>(inputs.begin(), inputs.end() - 1));
      Must(own.Synchronize());
    }
  });
}

// Steps that compute `state` anew from itself, as those of a system of ODEs do.
std::vector<Array> Advance(const std::vector<Array>& start, uint64_t seed, int steps) {
  constexpr MapKind kKinds[] = {kAdd, kSubtract, kMultiply, kMaximum, kLess};
  constexpr DType kDTypes[] = {DType::kF64, DType::kF32, DType::kF16};
  std::vector<Array> state;
  state.reserve(start.size());
  for (const Array& x : start) state.push_back(Must(x.Copy()));
  for (int step = 0; step < steps; ++step) {
    std::mt19937_64 engine(seed);
    const auto any = [&](const auto& list) -> const auto& {
      return list[engine() % std::size(list)];
    };
    std::vector<Array> next;
    while (next.size() < state.size()) {
      const ArrayView& near = any(state);
      const ArrayView& other = any(state);
      const int64_t rows = other.shape()[0];
      const ArrayView far = engine() % 8 == 0 ? Must(other.Slice(0, rows - 1, rows, -1)) : other;
      const DType dtype = any(kDTypes);
      const Array rate =
          Must(Map(kSin, Must(Must(MapOperands(kSubtract, {near, far}, dtype)).Copy())));
      const ArrayView& own = state[next.size()];
      next.push_back(Must(MapOperands(any(kKinds), {own, rate}, dtype)));
    }
    state = std::move(next);
  }
  return state;
}

TEST_F(FusionTest, RandomSystemsGiveWhatTheirOpsGiveInEachCall) {
  const auto server = StartServer({});
  Session own = Limited(server);
  ForAll(Cases(48), [&] {
    const uint64_t seed = Pick(0, 1 << 30);
    const auto shape = PickOne<Shape>({{1}, {4, 6}, {3, 301}, {2, 1024}});
    const int steps = static_cast<int>(Pick(1, 20));
    std::vector<Array> start;
    for (int64_t left = Pick(2, 9); left > 0; --left) {
      start.push_back(Must(own.AsArray(GaussianArray(DType::kF64, shape, seed + left))));
    }
    const Program program = Must(own.Record([&](Recorder& recorder) {
      for (const Array& x : Advance(start, seed, steps)) Must(recorder.Result(x));
      return absl::OkStatus();
    }));
    const std::vector<Array> expected = Advance(start, seed, steps);
    for (int call = 0; call < 3; ++call) {
      const std::vector<Array> actual = Must(program.Call({}));
      for (size_t i = 0; i < actual.size(); ++i) {
        Must(SameButForNans(Download(actual[i]), Download(expected[i])));
      }
    }
  });
}

TEST_F(FusionTest, AnArgumentWithGapsIsNotCopied) {
  const auto server = StartServer({"--memory-limit", "256KiB"});
  Session own = Limited(server);
  const Array matrix = Must(own.Full({150, 160}, 1));
  const Program program = Must(own.Record([&](Recorder& recorder) {
    const Array x = Must(recorder.Parameter({160, 150}));
    Must(Must(x.Slice(0, 0, 80, 2)).Scal(3));
    Must(recorder.Result(Must(Matmul(x, Must(x.Index(0, 1))))));
    return recorder.Result(Must(Must(Map(kMultiply, x, x)).Reduce(ReduceKind::kSum)));
  }));
  const std::vector<Array> results = Must(program.Call({Must(matrix.Transpose())}));
  EXPECT_EQ(Download(results[0]).ToDoubles()[0], 3 * 150);
  EXPECT_EQ(Download(results[1]).ToDoubles()[0], (9 + 1) * 80 * 150);
  EXPECT_EQ(Download(matrix.Index(0, 7)).ToDoubles()[158], 3);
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

TEST_F(FusionTest, ASumOverCoordinatesNeedsNoMemoryEither) {
  constexpr int64_t kCount = 300;
  const auto server = StartServer({"--memory-limit", "256KiB"});
  Session own = Limited(server);
  const auto nearness = [&](const ArrayView& x) {
    const Array d = Must(Map(kSubtract, Must(x.Reshape({kCount, 1, 3})), x));
    const Array squares = Must(Must(Map(kMultiply, d, d)).ReduceAxes(ReduceKind::kSum, {2}));
    return Must(Must(Map(kExp, Must(Map(kNegate, squares)))).ReduceAxes(ReduceKind::kSum, {1}));
  };
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const HostArray points = GaussianArray(dtype, {kCount, 3}, 1);
    const Program program = Must(own.Record([&](Recorder& recorder) {
      return recorder.Result(nearness(Must(recorder.Parameter({kCount, 3}, dtype))));
    }));
    EXPECT_TRUE(SameValues(Download(Must(program.Call({Must(own.AsArray(points))}))[0]),
                           Download(nearness(Upload(points))), 32 * dtype.epsilon()));
  }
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
        Array x = Must(own.Full({i + 1 < count ? 5 : last_size}, 1));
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
