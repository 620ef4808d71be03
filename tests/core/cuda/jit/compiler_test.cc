#include "core/cuda/jit/compiler.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/matchers.h"

namespace linalgd::core {
namespace {

using testing::HasSubstr;

TEST(CompilerTest, AFailureCarriesTheLog) {
  EXPECT_TRUE(test::Refused(Compile({"bad", "NoSuchType x;"}, 90), absl::StatusCode::kInternal,
                            {"bad", "NoSuchType", "undefined"}));
}

TEST(CompilerTest, KnowsItsArchitectures) {
  EXPECT_TRUE(CanCompileFor(90));
  EXPECT_FALSE(CanCompileFor(35));
  EXPECT_THAT(CompilerVersion(90), HasSubstr("sm_90"));
  EXPECT_NE(CompilerVersion(75, CodeFormat::kPtx), CompilerVersion(75));
}

// The driver may contract a product and a sum that name no rounding.
TEST(CompilerTest, PtxIsForTheArchitectureAndKeepsItsRoundings) {
  const KernelSource source = {
      .name = "k",
      .text = R"(extern "C" __global__ void k(float* x) { x[0] = x[1] * x[2] + x[3]; })",
      .contracts = false};
  const std::string ptx = test::Must(Compile(source, 75, CodeFormat::kPtx));
  EXPECT_THAT(ptx, testing::AllOf(HasSubstr(".target sm_75"), HasSubstr("mul.rn.f32")));
  EXPECT_EQ(ptx.back(), '\0');
}

}  // namespace
}  // namespace linalgd::core
