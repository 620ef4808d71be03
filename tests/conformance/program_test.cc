// Recording, calling and publishing programs. fusion_test.cc has what they compute.

#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

using enum MapKind;
using Doubles = std::vector<double>;

Doubles Values(const ArrayView& view) { return Download(view).ToDoubles(); }

class ProgramTest : public ServerTest {
 protected:
  using Parameters = std::vector<Array>;

  // With f64 parameters of `shapes`.
  absl::StatusOr<Program> TryRecord(const std::vector<Shape>& shapes,
                                    const std::function<void(Recorder&, const Parameters&)>& body) {
    return session().Record([&](Recorder& recorder) {
      Parameters parameters;
      for (const Shape& shape : shapes) parameters.push_back(Must(recorder.Parameter(shape)));
      body(recorder, parameters);
      return absl::OkStatus();
    });
  }
  Program Record(const std::vector<Shape>& shapes,
                 const std::function<void(Recorder&, const Parameters&)>& body) {
    return Must(TryRecord(shapes, body));
  }
  // x + held.
  Program Adding(const ArrayView& held) {
    return Record({held.shape()}, [&](Recorder& r, const Parameters& x) {
      Must(r.Result(Must(Map(kAdd, x[0], held))));
    });
  }
  Array Vector(const Doubles& values) { return Upload(DType::kF64, {std::ssize(values)}, values); }
};

TEST_F(ProgramTest, RecordingRunsNothingAndEachCallRunsAll) {
  const Array counter = Vector({1});
  const Program program = Record({}, [&](Recorder&, const Parameters&) { Must(counter.Scal(2)); });
  EXPECT_EQ(Values(counter), Doubles{1});
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(Must(program.Call({})).empty());
  EXPECT_EQ(Values(counter), Doubles{8});
}

TEST_F(ProgramTest, SeesLaterWritesToWhatItHoldsAndKeepsItAlive) {
  std::optional<Array> held = Vector({1, 2});
  const Program program = Adding(*held);
  Must(held->Scal(10));
  held.reset();
  EXPECT_EQ(Values(Must(program.Call({Vector({1, 1})}))[0]), (Doubles{11, 21}));
}

TEST_F(ProgramTest, HoldsAnArrayThatIsDroppedWhileItIsRecorded) {
  Array held = Vector({1, 2});
  const Program program = Record({}, [&](Recorder& r, const Parameters&) {
    const Array taken = std::move(held);
    Must(r.Result(taken));
  });
  EXPECT_EQ(Values(Must(program.Call({}))[0]), (Doubles{1, 2}));
}

TEST_F(ProgramTest, HoldsNoMemoryBetweenCallsAndNoneOnceDropped) {
  const auto server = StartServer({});
  const ConnectOptions options = {.address = server->address()};
  Session own = Must(Session::Connect(options));
  const auto used = [&] {
    Must(own.Synchronize());
    return Must(GetServerStatus(options)).memory_used_bytes;
  };
  std::optional<Program> program;
  {
    const Array held = Must(own.Eye(32));
    program = Must(own.Record(
        [&](Recorder& r) { return r.Result(Must(Matmul(Must(Matmul(held, held)), held))); }));
  }
  Must(program->Call({}));
  EXPECT_EQ(used(), 32 * 32 * 8);
  program.reset();
  EXPECT_EQ(used(), 0);
}

TEST_F(ProgramTest, ResultsAreArraysOfTheirOwn) {
  const Array held = Vector({5, 6});
  const Program program = Record({{2}}, [&](Recorder& r, const Parameters& x) {
    const Array sum = Must(Map(kAdd, x[0], held));
    for (const ArrayView& view : std::vector<ArrayView>{x[0], held, sum, sum}) Must(r.Result(view));
    Must(r.Result(Must(sum.Slice(0, 1, 2, -1))));
  });
  const Array x = Vector({1, 2});
  const std::vector<Array> results = Must(program.Call({x}));
  const std::vector<Doubles> expected = {{1, 2}, {5, 6}, {6, 8}, {6, 8}, {8, 6}};
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(Values(results[i]), expected[i]);
    Must(results[i].Fill(0));
  }
  EXPECT_EQ(Values(x), expected[0]);
  EXPECT_EQ(Values(held), expected[1]);
}

TEST_F(ProgramTest, WrittenArgumentsMayInterleaveButNotOverlap) {
  const Array held = Vector({1, 1});
  const Program program = Record(
      {{2}, {2}}, [&](Recorder&, const Parameters& x) { Must(MapInto(x[0], kAdd, x[1], held)); });
  const Array matrix = Upload(DType::kF64, {2, 2}, {1, 2, 3, 4});
  const ArrayView column = Must(matrix.Index(1, 0));
  Must(program.Call({column, Must(matrix.Index(1, 1))}));
  EXPECT_EQ(Values(matrix), (Doubles{3, 2, 5, 4}));
  EXPECT_TRUE(Refused(Outcome(program.Call({column, Must(matrix.Index(0, 1))})), kInvalidArgument,
                      {"arguments 0 and 1 overlap"}));
  EXPECT_TRUE(Refused(Outcome(program.Call({held, column})), kInvalidArgument, {"holds"}));
  EXPECT_TRUE(Refused(Outcome(program.Call({Must(matrix.Strided({0, {2}, {0}})), held})),
                      kInvalidArgument, {"overlap itself"}));
  EXPECT_EQ(Values(matrix), (Doubles{3, 2, 5, 4}));

  const Program writes_held =
      Record({{2}}, [&](Recorder&, const Parameters& x) { Must(held.Assign(x[0])); });
  EXPECT_TRUE(Refused(Outcome(writes_held.Call({held})), kInvalidArgument, {"holds"}));
}

TEST_F(ProgramTest, RefusesArgumentsOfOtherTypes) {
  const Program program = Adding(Vector({1, 2}));
  const Factorization f = Must(session().Factorize(Must(session().Eye(2)), Method::kLu));
  EXPECT_TRUE(Refused(Outcome(program.Call({})), kInvalidArgument, {"arguments is 0"}));
  EXPECT_TRUE(Refused(Outcome(program.Call({Vector({1})})), kInvalidArgument,
                      {"argument 0 must be f64 [2], not f64 [1]"}));
  EXPECT_TRUE(Refused(Outcome(program.Call({&f})), kInvalidArgument, {"not the lu of f64 [2, 2]"}));
  EXPECT_TRUE(Refused(Outcome(program.Call({Vector({1, 2})}, {7})), kInvalidArgument,
                      {"random_positions"}));
}

TEST_F(ProgramTest, TakesAFactorizationAsAnArgument) {
  const Program program = Record({{2}}, [&](Recorder& r, const Parameters& b) {
    const Factorization f = Must(r.FactorizationParameter({Method::kLu, {DType::kF64, {2, 2}}}));
    Must(r.Result(Must(f.Solve(b[0]))));
  });
  const Array a = Upload(DType::kF64, {2, 2}, {2, 0, 0, 4});
  const Factorization lu = Must(session().Factorize(a, Method::kLu));
  const Factorization qr = Must(session().Factorize(a, Method::kQr));
  EXPECT_EQ(Values(Must(program.Call({Vector({2, 2}), &lu}))[0]), (Doubles{1, 0.5}));
  EXPECT_TRUE(Refused(Outcome(program.Call({Vector({2, 2}), &qr})), kInvalidArgument, {"the qr"}));
}

TEST_F(ProgramTest, AFailedMatrixFailsTheCallEvenIfItsSolutionIsUnused) {
  const Program program = Record({{2, 2}, {2}}, [&](Recorder&, const Parameters& x) {
    Must(x[1].Scal(2));
    Must(Must(session().Factorize(x[0], Method::kCholesky)).Solve(x[1]));
    Must(x[1].Scal(5));
  });
  const Array b = Vector({1, 0, 1, 0});
  const ArrayView strided = Must(b.Slice(0, 0, 2, 2));
  EXPECT_TRUE(Refused(Outcome(program.Call({Must(session().Zeros({2, 2})), strided})),
                      kFailedPrecondition, {"op 2 of the program (solve)", "info 1"}));
  // What came before the failure has happened, and no more.
  EXPECT_EQ(Values(b), (Doubles{2, 0, 2, 0}));
  Must(program.Call({Must(session().Eye(2)), strided}));
  EXPECT_EQ(Values(b), (Doubles{20, 0, 20, 0}));
}

TEST_F(ProgramTest, AnIndexThatDoesNotExistFailsTheCall) {
  const Array held = Vector({10, 20, 30});
  const Program program = Record({{}}, [&](Recorder& r, const Parameters& x) {
    Must(r.Result(Must(held.Take({Must(x[0].Copy(DType::kI64))}))));
  });
  EXPECT_EQ(Values(Must(program.Call({Must(session().Full({}, -1))}))[0]), Doubles{30});
  EXPECT_TRUE(
      Refused(Outcome(program.Call({Must(session().Full({}, 3))})), kOutOfRange, {"(take)"}));
}

TEST_F(ProgramTest, DropsWhatIsUnused) {
  const Program program = Record({{1}}, [&](Recorder& r, const Parameters& x) {
    // No server has the memory for this.
    Must(Must(session().Zeros({int64_t{1} << 36})).Scan(ReduceKind::kSum));
    Must(r.Result(x[0]));
  });
  EXPECT_EQ(Values(Must(program.Call({Vector({7})}))[0]), Doubles{7});
}

TEST_F(ProgramTest, RandomNumbersAreNewAtEachCallUnlessPositionsAreGiven) {
  const auto draw = [&](uint64_t position) {
    return Must(session().Random(Distribution::kUniform, {4}, {.seed = 3, .position = position}));
  };
  const Program program = Record({}, [&](Recorder& r, const Parameters&) {
    draw(0);
    Must(r.Result(draw(0)));
  });
  EXPECT_NE(Values(Must(program.Call({}))[0]), Values(Must(program.Call({}))[0]));
  EXPECT_EQ(Values(Must(program.Call({}, {1, 40}))[0]), Values(draw(40)));
}

TEST_F(ProgramTest, NothingCanWaitWhileItIsRecorded) {
  const Program inner = Adding(Vector({1}));
  Record({{1}}, [&](Recorder&, const Parameters& x) {
    EXPECT_TRUE(Refused(x[0].Read(), kFailedPrecondition, {"while a program is recorded"}));
    EXPECT_TRUE(Refused(TryRecord({}, {}), kFailedPrecondition));
  });
  EXPECT_TRUE(
      Refused(TryRecord({{1}}, [&](Recorder&, const Parameters& x) { Must(inner.Call({x[0]})); }),
              kInvalidArgument, {"op 0 of the program (call)", "can be recorded"}));
  EXPECT_TRUE(Refused(session().Record([](Recorder&) { return NotFound("mine"); }), kNotFound));
}

TEST_F(ProgramTest, APublishedProgramHasSnapshotsAndOutlivesItsSession) {
  const std::string name = "program with snapshots";
  {
    Session own = Connect();
    const Array shift = Must(own.Full({2}, 1));
    const Array a = Must(own.Eye(2));
    Must(a.Scal(2));
    const Factorization f = Must(own.Factorize(a, Method::kLu));
    const Program program = Must(own.Record([&](Recorder& r) {
      return r.Result(Must(f.Solve(Must(Map(kAdd, Must(r.Parameter({2})), shift)))));
    }));
    Must(own.Publish(name, {}, {{"", &program}}));
    Must(shift.Fill(100));
  }
  std::vector<std::jthread> callers(6);
  for (int caller = 0; caller < std::ssize(callers); ++caller) {
    callers[caller] = std::jthread([&, caller] {
      Session own = Connect();
      const Attachment attached = Must(own.Attach(name));
      for (int i = 0; i < 30; ++i) {
        const double x = 100 * caller + i;
        const auto results = Must(attached.programs.at("").Call({Must(own.Full({2}, x))}));
        EXPECT_EQ(Values(results[0]), Doubles(2, (x + 1) / 2));
      }
    });
  }
  callers.clear();
  Must(session().Unpublish(name));
}

TEST_F(ProgramTest, APublishedProgramIsCopiedToAnotherDevice) {
  if (OnGpu()) GTEST_SKIP() << "needs two devices";
  const auto server = Must(LocalServer::Start({"--device", "cpu,cpu"}));
  const ServerStatus status = Must(GetServerStatus({.address = server->address()}));
  Session home =
      Must(Session::Connect({.address = server->address(), .device = status.devices[0].id}));
  Session away =
      Must(Session::Connect({.address = server->address(), .device = status.devices[1].id}));
  const Array b = Must(home.Full({2}, 3));
  const Factorization f = Must(home.Factorize(Must(home.Eye(2)), Method::kCholesky));
  const Program program =
      Must(home.Record([&](Recorder& r) { return r.Result(Must(f.Solve(b))); }));
  Must(home.Publish("p", {}, {{"", &program}}));
  EXPECT_EQ(Values(Must(Must(away.Attach("p")).programs.at("").Call({}))[0]), (Doubles{3, 3}));
  EXPECT_GT(Must(GetServerStatus({.address = server->address()})).devices[1].memory_used_bytes, 0);
}

TEST_F(ProgramTest, WhatIsSharedIsNeverWritten) {
  const Array held = Vector({1});
  const Program writer = Record({}, [&](Recorder&, const Parameters&) { Must(held.Fill(0)); });
  EXPECT_TRUE(Refused(session().Publish("writer", {}, {{"", &writer}}), kInvalidArgument,
                      {"cannot be published"}));

  Must(session().Publish("not for programs to write", {{"", held}}));
  const Attachment attached = Must(session().Attach("not for programs to write"));
  Must(session().Unpublish("not for programs to write"));
  const Array& shared = attached.arrays.at("");
  EXPECT_TRUE(Refused(TryRecord({}, [&](Recorder&, const Parameters&) { Must(shared.Fill(0)); }),
                      kFailedPrecondition, {"read-only"}));
  const Program filler = Record({{1}}, [](Recorder&, const Parameters& x) { Must(x[0].Fill(0)); });
  EXPECT_TRUE(Refused(Outcome(filler.Call({shared})), kFailedPrecondition, {"read-only"}));
}

TEST_F(ProgramTest, EachLimitIsRefused) {
  const auto nothing = [](Recorder&, const Parameters&) {};
  Must(TryRecord(std::vector<Shape>(1024), nothing));
  EXPECT_TRUE(Refused(TryRecord(std::vector<Shape>(1025), nothing), kResourceExhausted,
                      {"at most 1024 parameters"}));
  const auto results = [](Recorder& r, const Parameters& x) {
    for (int i = 0; i < 1025; ++i) Must(r.Result(x[0]));
  };
  EXPECT_TRUE(Refused(TryRecord({{}}, results), kResourceExhausted, {"at most 1024 results"}));
  const auto scals = [](int count) {
    return [count](Recorder&, const Parameters& x) {
      for (int i = 0; i < count; ++i) Must(x[0].Scal(2));
    };
  };
  EXPECT_TRUE(Refused(TryRecord({{}}, scals(65537)), kResourceExhausted, {"at most 65536 ops"}));
  EXPECT_TRUE(Refused(TryRecord({{int64_t{1} << 37}}, scals(1000)), kResourceExhausted,
                      {"the limit of a program"}));
  const HostArray large = Must(HostArray::Zeros(DType::kU8, {1 << 20}));
  const auto uploads = [&](Recorder&, const Parameters&) {
    for (int i = 0; i < 4; ++i) Upload(large);
  };
  EXPECT_TRUE(Refused(TryRecord({}, uploads), kResourceExhausted, {"limit is 4000000"}));
}

}  // namespace
}  // namespace linalgd::test
