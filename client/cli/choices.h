// The words that --method and --dtype take, from the tables in core/array.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/array/dtype.h"
#include "core/array/op_kinds.h"

namespace linalgd::cli {

template <typename T>
struct Choice {
  std::string word;
  T value;
};

inline std::vector<Choice<Method>> MethodChoices() {
  std::vector<Choice<Method>> choices;
  for (const MethodRow& row : kMethods) {
    if (!row.triangular) choices.push_back({row.name, row.kind});
  }
  return choices;
}

// The dtypes that factorizations compute in.
inline std::vector<Choice<DType>> PrecisionChoices() {
  std::vector<Choice<DType>> choices;
  for (const DType::Row& row : DType::table()) {
    const DType dtype = row.kind;
    if (dtype.is_wide_float() || dtype.is_complex()) choices.push_back({row.name, row.kind});
  }
  return choices;
}

// "a, b or c", where `conjunction` is "or".
inline std::string ListInWords(std::vector<std::string> words, const char* conjunction) {
  if (words.size() < 2) return absl::StrJoin(words, "");
  const std::string last = words.back();
  words.pop_back();
  return absl::StrCat(absl::StrJoin(words, ", "), " ", conjunction, " ", last);
}

}  // namespace linalgd::cli
