// Runs cases.txt, which describes its own format, through the C++ client.

#include <gmock/gmock.h>

#include <deque>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

using Result = absl::StatusOr<ArrayView>;

ArrayType ParseType(const std::string& text) {
  const std::vector<std::string> words =
      absl::StrSplit(text, absl::ByAnyChar("[,]"), absl::SkipEmpty());
  ArrayType type{Must(DType::Parse(words[0]))};
  for (size_t i = 1; i < words.size(); ++i) type.shape.push_back(std::stoll(words[i]));
  return type;
}

template <typename Row, size_t kCount>
auto Named(const std::string& name, const Row (&table)[kCount]) {
  const Row* const row = std::ranges::find(table, name, &Row::name);
  Must(row != std::end(table));
  return row->kind;
}

// The left side of one line, and the arrays that it creates.
class Case {
 public:
  Case(const std::string& text, Session& session, Session& other)
      : session_(session), other_(other) {
    const std::vector<std::string> words = absl::StrSplit(text, ' ');
    op_ = words[0];
    for (size_t i = 1; i < words.size(); ++i) {
      if (words[i].ends_with(']')) {
        types_.push_back(ParseType(words[i]));
      } else {
        options_.insert(std::pair<std::string, std::string>(absl::StrSplit(words[i], '=')));
      }
    }
  }

  Result Run() {
    for (const ArrayType& type : types_) {
      Session& owner = Has("foreign") && &type == &types_.back() ? other_ : session_;
      LINALGD_RETURN_IF_ERROR(Keep(owner.Zeros(type.shape, type.dtype)).status());
    }
    if (Has("attached")) {
      Must(session_.Publish("case", {{"", arrays_[0]}}));
      arrays_[0] = std::move(Must(session_.Attach("case")).arrays.at(""));
    }
    return Has("method") ? OnFactorization() : OnArrays();
  }

 private:
  bool Has(const std::string& option) const { return options_.contains(option); }

  Result Keep(absl::StatusOr<Array> array) {
    LINALGD_RETURN_IF_ERROR(array.status());
    return ArrayView(arrays_.emplace_back(*std::move(array)));
  }

  Result OnArrays() {
    ArrayView a = arrays_.front();
    const ArrayView b = arrays_.back();
    const auto in_place = [&](const absl::Status& status) {
      return status.ok() ? Result(a) : Result(status);
    };
    if (op_ == "zeros") return a;
    if (op_ == "fill") return in_place(a.Fill(std::stod(options_.at("value"))));
    if (op_ == "scal") return in_place(a.Scal(2));
    if (op_ == "assign") return in_place(a.Assign(b));
    if (op_ == "add_to") return in_place(MapInto(a, MapKind::kAdd, a, b));
    if (op_ == "copy") return Keep(a.Copy());
    if (op_ == "add") return Keep(Map(MapKind::kAdd, a, b));
    if (op_ == "exp") return Keep(Map(MapKind::kExp, a));
    if (op_ == "matmul") return Keep(Matmul(a, b));
    if (op_ == "index") return a.Index(0, std::stoll(options_.at("at")));
    if (op_ == "transpose") return a.Transpose();
    if (op_ == "diagonal") return a.Diagonal();
    if (op_ == "reshape") return a.Reshape({std::stoll(options_.at("to"))});

    std::optional<int> axis;
    if (Has("axis")) axis = std::stoi(options_.at("axis"));
    if (op_ == "mean") return Keep(a.Mean(axis));
    const std::map<std::string, ReduceKind> kinds = {{"sum", ReduceKind::kSum},
                                                     {"min", ReduceKind::kMin},
                                                     {"max", ReduceKind::kMax},
                                                     {"norm", ReduceKind::kNorm}};
    return Keep(a.Reduce(kinds.at(op_), axis));
  }

  Result OnFactorization() {
    if (!Has("singular")) Must(Must(arrays_[0].Diagonal()).Fill(1));
    FactorizeOptions factorize;
    if (Has("tolerance")) factorize.tolerance = std::stod(options_.at("tolerance"));
    const Method method = Named(options_.at("method"), kMethods);
    LINALGD_ASSIGN_OR_RETURN(const Factorization f,
                             session_.Factorize(arrays_[0], method, factorize));
    if (op_ == "extract") return Keep(f.Extract(Named(options_.at("part"), kParts)));
    if (op_ == "rcond") return Keep(f.Rcond());
    if (op_ == "logdet") {
      LINALGD_ASSIGN_OR_RETURN(Factorization::SignAndLog both, f.Logdet());
      return Keep(std::move(both.log));
    }
    if (op_ == "info") {
      // Info() is a flat list, so it has only a length to check.
      const Shape batch = DropLast(f.shape(), 2);
      EXPECT_EQ(std::ssize(Must(f.Info())), ElementCount(batch));
      return Keep(session_.Zeros(batch, DType::kI32));
    }
    Must(op_ == "solve");
    SolveOptions solve{.transpose = Has("transpose"), .allow_failed = Has("allow_failed")};
    if (Has("vectors")) solve.vectors = true;
    if (Has("factor")) solve.factor = Named(options_.at("factor"), kParts);
    return Keep(f.Solve(arrays_[1], solve));
  }

  Session& session_;
  Session& other_;
  std::string op_;
  std::vector<ArrayType> types_;
  std::map<std::string, std::string> options_;
  std::deque<Array> arrays_;
};

void ExpectRefusal(const std::string& when, const absl::Status& status,
                   const std::string& expected) {
  const std::string start = when + absl::StatusCodeToString(status.code()) + " ";
  ASSERT_THAT(expected, testing::StartsWith(start)) << status;
  EXPECT_THAT(std::string(status.message()), testing::HasSubstr(expected.substr(start.size())));
}

using CasesTest = ServerTest;

TEST_F(CasesTest, EachHasItsOutcome) {
  Session other = Connect();
  std::ifstream file(CASES_FILE);
  int count = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    SCOPED_TRACE(line);
    ++count;
    const std::pair<std::string, std::string> sides = absl::StrSplit(line, " => ");
    Case one(sides.first, session(), other);
    const Result result = one.Run();
    const absl::Status later = session().Synchronize();
    if (!result.ok()) {
      ExpectRefusal("", result.status(), sides.second);
    } else if (!later.ok()) {
      ExpectRefusal("later ", later, sides.second);
    } else {
      const HostArray array = Download(result);
      EXPECT_EQ(absl::StrCat(array.dtype().name(), "[", absl::StrJoin(array.shape(), ","), "]"),
                sides.second);
    }
  }
  EXPECT_GT(count, 100);
}

}  // namespace
}  // namespace linalgd::test
