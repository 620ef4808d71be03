// Binding and running, for every op and every value of the enums that the server switches on.

#include "server/ops/bind.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "proto/convert.h"
#include "tests/server/support/faulty_device.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

// A valid request for each op, by its field in Op. Handle 1 is a 2 x 2 matrix, 2 is its LU, 3 its
// Cholesky and 4 a program, and "kept" is published.
const std::map<std::string, std::string> kExamples = {
    {"create_buffer", "dtype: DATA_TYPE_I32 shape: 3"},
    {"free", "handles: 1"},
    {"fill", "x { handle: 1 } value { number: 1 }"},
    {"scal", "x { handle: 1 } alpha: 2"},
    {"mean", "x { view { handle: 1 } } axis: 0"},
    {"copy", "source { view { handle: 1 } } dtype: DATA_TYPE_F32"},
    {"map", "kind: MAP_KIND_ADD a { tensor { values: 1 } } b { view { handle: 1 } }"},
    {"reduce", "kind: REDUCE_KIND_SUM x { view { handle: 1 } } output { new_handle: 0 }"},
    {"matmul", "a { view { handle: 1 } } b { tensor { shape: 2 values: [1, 2] } }"},
    {"scan", "kind: REDUCE_KIND_SUM x { view { handle: 1 } }"},
    {"sort", "x { view { handle: 1 } }"},
    {"search", "sorted { tensor { shape: 1 values: 1 } } values { view { handle: 1 } }"},
    {"take", "x { view { handle: 1 } } indices { tensor { dtype: DATA_TYPE_I8 values: -1 } }"},
    {"put",
     "x { handle: 1 } indices { tensor { dtype: DATA_TYPE_I8 values: 0 } } values { tensor { "
     "values: 1 } }"},
    {"compress", "mask { tensor { dtype: DATA_TYPE_BOOL values: 1 } } count: 1"},
    {"random", "distribution: DISTRIBUTION_NORMAL shape: 3"},
    {"factorize", "method: METHOD_QR a { tensor { shape: [2, 1] values: [1, 2] } }"},
    {"info", "factorization: 2"},
    {"solve", "factorization: 2 b { tensor { shape: 2 values: [1, 2] } }"},
    {"extract", "factorization: 2 part: PART_P"},
    {"logdet", "factorization: 2"},
    {"rcond", "factorization: 2"},
    {"update", "factorization: 3 v { tensor { shape: 2 values: [1, 2] } }"},
    {"append",
     "factorization: 3 columns { tensor { shape: [2, 1] values: [1, 0] } } corner { tensor { "
     "shape: [1, 1] values: 9 } }"},
    {"create_program",
     "ops { rcond { factorization: 2 output { new_handle: 9 } } } results { handle: 9 }"},
    {"call", "program: 4 arguments { array { tensor { shape: 2 values: [1, 2] } } }"},
    {"begin_write", "destination { handle: 1 layout { shape: 2 strides: 3 } }"},
    {"begin_read", "source { handle: 1 layout { shape: 2 strides: 3 } }"},
    {"end_transfer", ""},
    {"publish",
     "name: 'new' members { factorization: 2 } members { key: 'a' array { view { handle: 1 } } }"},
    {"attach", "name: 'kept'"},
    {"unpublish", "name: 'kept'"},
    {"list_published", ""},
    {"synchronize", ""},
    {"acknowledge_error", ""}};

v1::Op Parse(const std::string& text) {
  v1::Op op;
  Must(google::protobuf::TextFormat::ParseFromString(text, &op));
  return op;
}

std::vector<std::string> OpNames() {
  const auto& kinds = *v1::Op::descriptor()->FindOneofByName("kind");
  std::vector<std::string> names(kinds.field_count());
  for (int i = 0; i < kinds.field_count(); ++i) names[i] = kinds.field(i)->name();
  return names;
}

template <typename Bound>
std::optional<ArrayType> ResultTypeOf(const Bound& bound) {
  if constexpr (requires { bound.output; }) {
    return bound.output.type;
  } else if constexpr (requires { bound.type; }) {
    return bound.type.input;
  } else {
    return std::nullopt;
  }
}

class BindTest : public testing::Test {
 protected:
  void SetUp() override {
    Must(
        Execute("copy { source { tensor { shape: [2, 2] values: [4, 1, 2, 3] } } output { "
                "new_handle: 1 } }"));
    Must(Execute("factorize { method: METHOD_LU a { view { handle: 1 } } new_handle: 2 }"));
    Must(Execute("factorize { method: METHOD_CHOLESKY a { view { handle: 1 } } new_handle: 3 }"));
    Must(
        Execute("create_program { parameters { handle: 9 shape: 2 } results { handle: 9 } "
                "new_handle: 4 }"));
    Must(Execute("publish { name: 'kept' members { array { view { handle: 1 } } } }"));
  }

  template <typename Visitor>
  absl::Status BindText(const std::string& op, const Visitor& visit) {
    return server::BindAndVisit({context.handles, catalog}, Parse(op), visit);
  }
  absl::Status BindOnly(const std::string& op) {
    return BindText(op, [](const auto& /*bound*/) { return absl::OkStatus(); });
  }
  absl::StatusOr<v1::Result> Execute(const std::string& op) {
    v1::Result result;
    LINALGD_RETURN_IF_ERROR(
        BindText(op, [&](const auto& bound) { return server::Run(context, bound, result); }));
    return result;
  }

  Faults faults;
  const std::unique_ptr<core::Device> device = NewFaultyDevice(faults);
  server::Catalog catalog;
  server::TransferWindow window;
  server::Meter meter;
  server::RunContext context{*device, Must(device->NewStream({})), catalog, window, meter};
};

class EachOpTest : public BindTest, public testing::WithParamInterface<std::string> {};

TEST_P(EachOpTest, BindsWithoutTheDeviceAndRunsToTheBoundType) {
  ASSERT_TRUE(kExamples.contains(GetParam())) << "add an example of this op";
  const std::string op = GetParam() + " { " + kExamples.at(GetParam()) + " }";
  if (GetParam() == "end_transfer") Must(Execute("begin_read { source { handle: 1 } }"));

  const int64_t calls = faults.calls;
  std::optional<ArrayType> bound_type;
  Must(BindText(op, [&](const auto& bound) {
    bound_type = ResultTypeOf(bound);
    return absl::OkStatus();
  }));
  EXPECT_EQ(faults.calls, calls);

  const v1::Result result = Must(Execute(op));
  std::optional<ArrayType> type;
  if (result.has_tensor()) type = Must(wire::TypeOf(result.tensor()));
  if (result.objects_size() == 1 && GetParam() != "attach" && GetParam() != "create_program") {
    type = Must(wire::TypeOf(result.objects(0)));
  }
  ASSERT_EQ(bound_type.has_value(), type.has_value());
  if (!type) return;
  EXPECT_EQ(bound_type->dtype, type->dtype);
  EXPECT_EQ(bound_type->shape, type->shape);
}

INSTANTIATE_TEST_SUITE_P(Ops, EachOpTest, testing::ValuesIn(OpNames()),
                         [](const auto& instance) { return instance.param; });

TEST_F(BindTest, BindingAloneRefusesHandlesShapesLimitsAndOutputs) {
  const std::string x = "x { view { handle: 1 } }";
  EXPECT_TRUE(Refused(BindOnly("info { factorization: 9 }"), kNotFound, {"handle 9"}));
  EXPECT_TRUE(Refused(BindOnly("mean { " + x + " axis: 2 }"), kInvalidArgument, {"axis 2"}));
  EXPECT_TRUE(Refused(BindOnly("mean { " + x + " output { new_handle: 2 } }"), kInvalidArgument,
                      {"above 4"}));
  EXPECT_TRUE(Refused(BindOnly("mean { " + x + " output { view { handle: 1 } } }"),
                      kInvalidArgument, {"the result's shape"}));
  EXPECT_TRUE(Refused(
      BindOnly("copy { source { view { handle: 1 layout { shape: 500001 strides: 0 } } } }"),
      kResourceExhausted, {"BeginRead"}));
  EXPECT_TRUE(Refused(BindOnly("create_buffer { shape: 137438953473 }"), kResourceExhausted));
  EXPECT_TRUE(
      Refused(BindOnly("fill { x { handle: 1 } value { data: 'abc' } }"), kInvalidArgument));
  EXPECT_TRUE(Refused(BindOnly("publish { members { factorization: 2 } }"), kInvalidArgument,
                      {"name is missing"}));
  EXPECT_TRUE(Refused(BindOnly("publish { name: 'n' members {} }"), kInvalidArgument,
                      {"array is missing"}));
  EXPECT_TRUE(Refused(BindOnly(""), kInvalidArgument, {"newer than this server"}));
}

TEST_F(BindTest, EachEncodingIsServedAndOtherNumbersAreRefused) {
  const auto fetch = [&](int encoding) {
    return Execute(
        absl::StrCat("copy { source { view { handle: 1 } } output { encoding: ", encoding, " } }"));
  };
  const auto& encodings = *v1::Encoding_descriptor();
  for (int i = 0; i < encodings.value_count(); ++i) {
    const int encoding = encodings.value(i)->number();
    const v1::Tensor tensor = Must(fetch(encoding)).tensor();
    EXPECT_EQ(tensor.data().size(), encoding == v1::ENCODING_BYTES ? 32 : 0);
    EXPECT_EQ(tensor.values_size(), encoding == v1::ENCODING_BYTES ? 0 : 4);
  }
  EXPECT_TRUE(Refused(fetch(99), kInvalidArgument, {"encoding 99 is unknown"}));
}

}  // namespace
}  // namespace linalgd::test
