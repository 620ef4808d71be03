#include "core/cuda/jit/compiler.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/substitute.h"
#include "core/array/op_kinds.h"
#include "tests/support/matchers.h"

namespace linalgd::core {
namespace {

using testing::HasSubstr;

TEST(CompilerTest, CompilesTheFunctorOfEveryFunction) {
  std::string text = R"(
    #include "core/ops/functions.h"
    using namespace linalgd;
    extern "C" __global__ void all(float* x, double* y) {)";
  for (const FunctionRow& row : kFunctions) {
    for (const char* data : {"x", "y"}) {
      absl::SubstituteAndAppend(
          &text, "$0[0] = core::functions::Padded<MapKind($1), $2>::Apply($0[0], $0[1]);", data,
          static_cast<int>(row.kind), row.arity);
    }
  }
  EXPECT_THAT(test::Must(Compile({"all", text + "}"}, 75)), testing::StartsWith("\177ELF"));
}

TEST(CompilerTest, AFailureCarriesTheLog) {
  EXPECT_TRUE(test::Refused(Compile({"bad", "NoSuchType x;"}, 90), absl::StatusCode::kInternal,
                            {"bad", "NoSuchType", "undefined"}));
}

TEST(CompilerTest, KnowsItsArchitectures) {
  EXPECT_TRUE(CanCompileFor(90));
  EXPECT_FALSE(CanCompileFor(35));
  EXPECT_THAT(CompilerVersion(90), HasSubstr("sm_90"));
}

}  // namespace
}  // namespace linalgd::core
