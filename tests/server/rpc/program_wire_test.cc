// What bare stubs can ask of programs, and the clients never do.

#include <gmock/gmock.h>

#include <string>

#include "tests/server/support/raw_client.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

using testing::ElementsAre;

class ProgramWireTest : public ServerTest {
 protected:
  static void SetUpTestSuite() { server = StartServer({}).release(); }
  static void TearDownTestSuite() { delete server; }

  // Opens a session in which handle 1 holds [1, 2, 3, 4].
  void SetUp() override {
    ServerTest::SetUp();
    client.Open();
    Must(RunOp(
        "copy { source { tensor { shape: 4 values: [1, 2, 3, 4] } } output { new_handle: 1 } }"));
  }
  absl::StatusOr<v1::RunResponse> RunOp(const std::string& op) {
    return client.Run("ops { " + op + " }");
  }
  absl::StatusOr<v1::RunResponse> Create(const std::string& program) {
    return RunOp("create_program { new_handle: 2 " + program + " }");
  }

  static inline LocalServer* server = nullptr;
  RawClient client{server->address()};
};

TEST_F(ProgramWireTest, OneRunAttachesAndCalls) {
  Must(Create(R"(parameters { handle: 7 }
      ops { map { kind: MAP_KIND_MULTIPLY a { view { handle: 1 } } b { view { handle: 7 } }
                  output { new_handle: 5 } } }
      ops { map { kind: MAP_KIND_ADD a { view { handle: 5 } } b { tensor { values: 1 } }
                  output { new_handle: 3 } } }
      results { handle: 3 })"));
  Must(RunOp("publish { name: 'line' members { program: 2 } }"));
  const v1::RunResponse response = Must(RawClient(server->address()).Run(R"(
      ops { attach { name: 'line' members { new_handle: 1 } } }
      ops { call { program: 1 arguments { array { tensor { values: 10 } } } } })"));
  EXPECT_EQ(response.results(0).objects(0).program().parameters_size(), 1);
  EXPECT_THAT(response.results(1).results(0).tensor().values(), ElementsAre(11, 21, 31, 41));
}

TEST_F(ProgramWireTest, ResultsGoIntoViewsAsIfAllWereReadFirst) {
  const std::string front = "handle: 1 layout { shape: 2 }";
  const std::string back = "handle: 1 layout { offset: 2 shape: 2 }";
  Must(Create("results { " + back + " } results { " + front + " }"));
  Must(RunOp("call { program: 2 outputs { view { " + front + " } } outputs { view { " + back +
             " } } }"));
  EXPECT_THAT(Must(client.Values(1)), ElementsAre(3, 4, 1, 2));
}

TEST_F(ProgramWireTest, ItsHandlesHideTheSessionsAndItsFreesLeaveThoseAlone) {
  Must(Create(R"(ops { free { handles: 1 } } ops { create_buffer { shape: 2 new_handle: 1 } }
                 results { handle: 1 })"));
  EXPECT_THAT(Must(RunOp("call { program: 2 }")).results(0).results(0).tensor().values(),
              ElementsAre(0, 0));
  EXPECT_THAT(Must(client.Values(1)), ElementsAre(1, 2, 3, 4));
}

TEST_F(ProgramWireTest, RefusesWhatCannotBeRecorded) {
  const std::string make = "ops { create_buffer { new_handle: 5 } } ";
  EXPECT_TRUE(Refused(Create(make + make), kInvalidArgument, {"op 1 of", "already names"}));
  EXPECT_TRUE(Refused(Create("ops { create_buffer {} }"), kInvalidArgument, {"cannot be 0"}));
  EXPECT_TRUE(Refused(Create("ops { mean { x { view { handle: 1 } } } }"), kInvalidArgument,
                      {"list it in the results"}));
  EXPECT_TRUE(Refused(Create("ops { begin_write { destination { handle: 1 } } }"), kInvalidArgument,
                      {"can be recorded"}));
  EXPECT_TRUE(Refused(Create(make + "ops { free { handles: 5 } } results { handle: 5 }"), kNotFound,
                      {"result 0", "freed"}));
  EXPECT_TRUE(
      Refused(Create("ops { rcond { factorization: 9 output { new_handle: 5 } } }"), kNotFound));
  EXPECT_EQ(client.last_error().reason(), v1::REASON_UNKNOWN_HANDLE);
}

TEST_F(ProgramWireTest, AFailedMatrixKeepsItsReason) {
  Must(Create(R"(
      ops { factorize { method: METHOD_LU a { tensor { shape: [1, 1] values: 0 } } new_handle: 5 } }
      ops { solve { factorization: 5 b { tensor { shape: 1 values: 1 } } output { new_handle: 6 } } })"));
  EXPECT_TRUE(Refused(RunOp("call { program: 2 }"), kFailedPrecondition, {"op 1 of the program"}));
  EXPECT_EQ(client.last_error().reason(), v1::REASON_FAILED_FACTORIZATION);
}

TEST_F(ProgramWireTest, RefusesACallBeforeItWrites) {
  const std::string large = "results { handle: 1 layout { shape: 300000 strides: 0 } } ";
  Must(Create("parameters { handle: 5 } ops { scal { x { handle: 5 } alpha: 0 } } " + large +
              large));
  const std::string call = "call { program: 2 arguments { array { view { handle: 3 } } } ";
  Must(RunOp("copy { source { tensor { values: 7 } } output { new_handle: 3 } }"));
  EXPECT_TRUE(Refused(RunOp(call + "}"), kResourceExhausted, {"the results take 4800000 bytes"}));
  EXPECT_TRUE(Refused(RunOp(call + "outputs { new_handle: 4 } outputs { new_handle: 4 } }"),
                      kInvalidArgument, {"above 4"}));
  EXPECT_TRUE(Refused(RunOp("call { program: 2 arguments { array { tensor { values: 1 } } } }"),
                      kInvalidArgument, {"must be a view"}));
  EXPECT_THAT(Must(client.Values(3)), ElementsAre(7));
}

TEST_F(ProgramWireTest, RefusesAHeldArrayWhoseUploadWasCutShort) {
  Must(Create("results { handle: 1 }"));
  Must(RunOp("begin_write { destination { handle: 1 } }"));
  EXPECT_TRUE(Refused(RunOp("call { program: 2 }"), kFailedPrecondition, {"cut short"}));
  EXPECT_TRUE(Refused(RunOp("publish { name: 'p' members { program: 2 } }"), kFailedPrecondition));
  Must(RunOp("fill { x { handle: 1 } value { number: 1 } }"));
  Must(RunOp("call { program: 2 }"));
  Must(RunOp("begin_write { destination { handle: 1 } }"));
  Must(RunOp("free { handles: 1 }"));
  EXPECT_TRUE(Refused(RunOp("call { program: 2 }"), kFailedPrecondition, {"cut short"}));
  EXPECT_TRUE(Refused(RunOp("publish { name: 'p' members { program: 2 } }"), kFailedPrecondition));
}

TEST_F(ProgramWireTest, AWrongCountOfAMaskFailsTheCallBeforeItsWrite) {
  Must(Create(R"(parameters { handle: 7 dtype: DATA_TYPE_BOOL shape: 4 }
      ops { compress { mask { view { handle: 7 } } x { view { handle: 1 } } count: 2
                       output { new_handle: 5 } } }
      ops { scan { kind: REDUCE_KIND_SUM x { view { handle: 5 } } output { new_handle: 6 } } }
      ops { scan { kind: REDUCE_KIND_SUM x { view { handle: 6 } } output { new_handle: 8 } } }
      ops { scan { kind: REDUCE_KIND_SUM x { view { handle: 8 } } output { new_handle: 9 } } }
      ops { copy { source { view { handle: 9 } }
                   output { view { handle: 1 layout { shape: 2 } } } } })"));
  const auto call = [&](const std::string& mask) {
    return RunOp(
        "call { program: 2 arguments { array { tensor { dtype: DATA_TYPE_BOOL shape: 4 "
        "values: " +
        mask + " } } } }");
  };
  Must(call("[0, 0, 1, 1]"));
  EXPECT_TRUE(Refused(call("[0, 1, 0, 0]"), kInvalidArgument, {"op 0 ", "has 1 true elements"}));
  EXPECT_TRUE(Refused(call("[1, 1, 0, 1]"), kInvalidArgument, {"op 0 ", "has 3 true elements"}));
  EXPECT_THAT(Must(client.Values(1)), ElementsAre(3, 13, 3, 4));
  Must(call("[0, 1, 1, 0]"));
  EXPECT_THAT(Must(client.Values(1)), ElementsAre(13, 42, 3, 4));
}

}  // namespace
}  // namespace linalgd::test
