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
}

}  // namespace
}  // namespace linalgd::core
