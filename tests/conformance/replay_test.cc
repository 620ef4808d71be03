// Later calls of a program of many short steps, which replay recordings. fusion_test.cc has random
// programs.

#include <cmath>
#include <optional>
#include <thread>
#include <vector>

#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

using enum MapKind;
using Doubles = std::vector<double>;

constexpr int kCalls = 5;

Doubles Values(const ArrayView& view) { return Download(view).ToDoubles(); }

// x + `steps`, in steps that are not fused.
Array Stepped(Session& session, const ArrayView& x, int steps) {
  const Array eye = Must(session.Eye(x.shape()[0]));
  Array y = Must(x.Copy());
  for (int i = 0; i < steps; ++i) {
    y = Must(Map(kAdd, Must(Matmul(eye, y)), Must(session.Full({}, 1))));
  }
  return y;
}

Program Stepping(Session& session, const Shape& shape, int steps) {
  return Must(session.Record(
      [&](Recorder& r) { return r.Result(Stepped(session, Must(r.Parameter(shape)), steps)); }));
}

using ProgramReplayTest = ServerTest;

TEST_F(ProgramReplayTest, EarlierResultsStayAsTheyAre) {
  // More steps than one recording has.
  const Program program = Stepping(session(), {2}, 300);
  std::vector<Array> results;
  results.push_back(Must(session().Zeros({2})));
  for (int call = 0; call < kCalls; ++call) {
    results.push_back(std::move(Must(program.Call({results.back()}))[0]));
  }
  for (int i = 0; i <= kCalls; ++i) EXPECT_EQ(Values(results[i]), Doubles(2, 300.0 * i));
}

TEST_F(ProgramReplayTest, ALargeArgumentMayBeAnotherInEachCall) {
  constexpr int64_t kCount = 40'000;
  const Program program = Must(session().Record([&](Recorder& r) {
    const Array x = Must(r.Parameter({kCount}));
    const ArrayView tail = Must(x.Slice(0, kCount - 2, 2));
    return tail.Assign(Stepped(session(), tail, 8));
  }));
  std::vector<Array> arrays;
  arrays.reserve(6);
  for (int i = 0; i < 6; ++i) arrays.push_back(Must(session().Zeros({kCount})));
  Doubles expected(arrays.size());
  for (const int which : {0, 0, 1, 0, 1, 1, 2, 3, 4, 5, 2, 0, 0, 5, 1}) {
    Must(program.Call({arrays[which]}));
    expected[which] += 8;
  }
  for (size_t i = 0; i < arrays.size(); ++i) EXPECT_EQ(Values(arrays[i]).back(), expected[i]);
}

TEST_F(ProgramReplayTest, AFactorizationMayBeAnotherInEachCall) {
  const Program program = Must(session().Record([&](Recorder& r) {
    const Factorization f = Must(r.FactorizationParameter({Method::kLu, {DType::kF64, {1, 1}}}));
    Array x = Must(session().Full({1}, 1));
    for (int i = 0; i < 8; ++i) x = Must(f.Solve(x));
    return r.Result(x);
  }));
  for (const double pivot : {1.0, 0.5, 0.0, 2.0}) {
    const Factorization f =
        Must(session().Factorize(Must(session().Full({1, 1}, pivot)), Method::kLu));
    for (int call = 0; call < 3; ++call) {
      const std::vector<Array> results = Must(program.Call({&f}));
      if (pivot == 0) {
        EXPECT_TRUE(Refused(session().Synchronize(), kFailedPrecondition, {"op 2 ", "info 1"}));
      } else {
        EXPECT_EQ(Values(results[0]), Doubles{std::pow(pivot, -8)});
      }
    }
  }
}

TEST_F(ProgramReplayTest, EachCallHasItsRandomNumbersAndItsInlineArrays) {
  const auto walk = [&](uint64_t first, uint64_t second) {
    const auto draw = [&](uint64_t position) {
      return Must(session().Random(Distribution::kUniform, {2}, {.seed = 3, .position = position}));
    };
    const Array moved = Stepped(session(), draw(first), 8);
    const Array scaled = Must(Map(kMultiply, moved, Upload(DType::kF64, {2}, {2, 3})));
    return Stepped(session(), Must(Map(kSubtract, scaled, draw(second))), 8);
  };
  const Program program = Must(session().Record([&](Recorder& r) { return r.Result(walk(5, 9)); }));
  for (uint64_t call = 0; call < kCalls; ++call) {
    EXPECT_EQ(Values(Must(program.Call({}, {call, 70 * call}))[0]), Values(walk(call, 70 * call)));
  }
  EXPECT_NE(Values(Must(program.Call({}))[0]), Values(Must(program.Call({}))[0]));
  EXPECT_TRUE(Refused(Outcome(program.Call({}, {0, UINT64_MAX})), kInvalidArgument, {"position"}));
}

TEST_F(ProgramReplayTest, AnIndexIntoAnEmptyArrayFailsEachCall) {
  const Array empty = Must(session().Zeros({0, 300}));
  const Array index = Must(session().Zeros({1}, DType::kI64));
  const Program program = Must(session().Record(
      [&](Recorder& r) { return r.Result(Stepped(session(), Must(empty.Take({index})), 8)); }));
  for (int call = 0; call < kCalls; ++call) {
    EXPECT_TRUE(Refused(Outcome(program.Call({})), kOutOfRange, {"whose extent is 0"}));
  }
}

TEST_F(ProgramReplayTest, WhatASessionKeepsIsSmallAndGoesWithItsPrograms) {
  const auto server = StartServer({"--memory-limit", "256KiB"});
  const ConnectOptions options = {.address = server->address()};
  Session own = Must(Session::Connect(options));
  const auto used = [&] {
    Must(own.Synchronize());
    return Must(GetServerStatus(options)).memory_used_bytes;
  };
  std::optional<Program> program = Stepping(own, {2, 256}, 100);
  const auto call = [&] {
    EXPECT_EQ(Values(Must(program->Call({Must(own.Zeros({2, 256}))}))[0]), Doubles(512, 100));
  };
  for (int i = 0; i < kCalls; ++i) call();
  const int64_t kept = used();
  EXPECT_LE(kept, 8 * 4096);
  EXPECT_TRUE(kept > 0 || OnGpu());

  // It is given up for an array that needs all the memory.
  Must(own.Zeros({256 << 10}, DType::kU8));
  EXPECT_EQ(used(), 0);
  for (int i = 0; i < kCalls; ++i) call();
  EXPECT_EQ(used(), kept);
  program.reset();
  EXPECT_EQ(used(), 0);
}

TEST_F(ProgramReplayTest, ProgramsThatTakeTurnsKeepTheirResults) {
  // Each needs a larger block than the one before.
  const int steps = 10;
  std::vector<Program> programs;
  programs.reserve(3);
  for (int i = 0; i < 3; ++i) programs.push_back(Stepping(session(), {1, 40 << i}, steps));
  for (const int i : {0, 0, 1, 1, 0, 2, 2, 1}) {
    const Array x = Must(session().Full({1, 40 << i}, i));
    EXPECT_EQ(Values(Must(programs[i].Call({x}))[0]), Doubles(40 << i, i + steps));
  }
}

TEST_F(ProgramReplayTest, AProgramThatOthersHavePushedOutIsRecordedAgain) {
  // Each counts as 64 of the 16,384 steps that a session keeps.
  const Array x = Must(session().Zeros({1}));
  std::vector<Program> programs;
  programs.reserve(260);
  for (int i = 0; i < 260; ++i) {
    programs.push_back(Stepping(session(), {1}, i == 0 ? 8 : 0));
    for (int call = 0; call < 2; ++call) Must(programs.back().Call({x}));
  }
  for (int call = 0; call < kCalls; ++call) {
    EXPECT_EQ(Values(Must(programs[0].Call({x}))[0]), Doubles{8});
  }
}

TEST_F(ProgramReplayTest, ManySessionsReplayOnePublishedProgram) {
  // Large enough for a GPU's products to be cuBLAS's.
  const Shape shape = {40, 4};
  const Program program = Stepping(session(), shape, 6);
  Must(session().Publish("replayed by many", {}, {{"", &program}}));
  std::vector<std::jthread> callers(4);
  for (int caller = 0; caller < std::ssize(callers); ++caller) {
    callers[caller] = std::jthread([&, caller] {
      Session own = Connect();
      const Attachment attached = Must(own.Attach("replayed by many"));
      for (int i = 0; i < 2 * kCalls; ++i) {
        const double x = 100 * caller + i;
        const auto results = Must(attached.programs.at("").Call({Must(own.Full(shape, x))}));
        EXPECT_EQ(Values(results[0]), Doubles(160, x + 6));
      }
    });
  }
  callers.clear();
  Must(session().Unpublish("replayed by many"));
}

}  // namespace
}  // namespace linalgd::test
