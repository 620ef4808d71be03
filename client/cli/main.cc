// The command line of `linalg`.

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <new>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "client/cli/choices.h"
#include "client/cli/commands.h"
#include "client/cli/connection_flags.h"
#include "client/cli/console.h"
#include "client/cli/interruption.h"
#include "client/io/number.h"
#include "client/io/output_file.h"

namespace linalgd::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

constexpr const char* kExamples = R"(Examples:
  linalg --local solve A.mtx b.csv -o x.npy      solve on a private server
  linalg --address gpu-host:50051 status         ask a shared one how it is doing
  linalg factorize K.npy --method cholesky --publish model
  linalg solve @model y.csv                      factorize once, solve from anywhere
  linalg fill --shape 3,4 --value 1.5 | linalg mean - --axis 0

Files are .npy, Matrix Market or delimited text, also gzipped; - is standard input.
Exit status: 0, 1 for a failure, 2 for bad usage. `linalg COMMAND --help` tells more.)";

// Adds an option whose text `parse` turns into `target`, or refuses by returning nullopt.
template <typename T, typename Parser>
CLI::Option* AddParsed(CLI::App& app, const std::string& name, T& target, const Parser& parse,
                       const std::string& expected, const std::string& help) {
  const auto store = [&target, name, parse, expected](const std::string& text) {
    const auto value = parse(text);
    if (!value)
      throw CLI::ValidationError(name, "expected " + expected + ", not " + io::Quote(text));
    const auto& parsed = *value;
    target = parsed;
  };
  return app.add_option_function<std::string>(name, store, help);
}

// Adds an option that takes one of the words in `choices`.
template <typename T>
CLI::Option* AddChoice(CLI::App& app, const std::string& name, T& target,
                       const std::map<std::string, T>& choices, const std::string& help) {
  std::string words;
  for (const auto& choice : choices) words += (words.empty() ? "" : "|") + choice.first;
  const auto parse = [choices](const std::string& text) {
    return choices.contains(text) ? std::make_optional(choices.at(text)) : std::nullopt;
  };
  return AddParsed(app, name, target, parse, words, help)->type_name(words);
}

std::optional<Shape> ParseShape(const std::string& text) {
  Shape shape;
  if (text.empty()) return shape;
  for (const absl::string_view extent : absl::StrSplit(text, ',')) {
    if (!absl::SimpleAtoi(extent, &shape.emplace_back()) || shape.back() < 0) return std::nullopt;
  }
  return shape;
}

std::optional<double> ParseDouble(const std::string& text) { return io::ParseNumber(text); }

// Keeps every digit of an integer, and the sign of -0.
std::optional<Scalar> ParseScalar(const std::string& text) {
  if (int64_t whole = 0; absl::SimpleAtoi(text, &whole) && whole != 0) return whole;
  if (uint64_t whole = 0; absl::SimpleAtoi(text, &whole) && whole != 0) return whole;
  return ParseDouble(text);
}

std::optional<int64_t> ParseCount(const std::string& text) {
  int64_t count = 0;
  return absl::SimpleAtoi(text, &count) && count >= 0 ? std::make_optional(count) : std::nullopt;
}

// A number alone is seconds.
std::optional<std::chrono::milliseconds> ParseTime(const std::string& text) {
  absl::Duration time;
  if (!absl::ParseDuration(text, &time) && !absl::ParseDuration(text + "s", &time)) {
    return std::nullopt;
  }
  if (time < absl::Milliseconds(1) || time > absl::Hours(365 * 24)) return std::nullopt;
  return absl::ToChronoMilliseconds(time);
}

std::optional<DType> ParseNumberType(const std::string& text) {
  const absl::StatusOr<DType> dtype = DType::Parse(text);
  return dtype.ok() && !dtype->is_opaque() ? std::make_optional(*dtype) : std::nullopt;
}

std::optional<std::string> ParseName(const std::string& text) {
  return text.empty() ? std::nullopt : std::make_optional(text);
}

void AddOutput(CLI::App& app, std::string& output) {
  AddParsed(app, "-o,--output", output, ParseName, "a file name",
            "Write .npy, .mtx, .csv, .tsv or .txt, not standard output")
      ->type_name("FILE");
}

// `choices` as AddChoice takes them, for a target of type T.
template <typename T, typename Value>
std::map<std::string, T> ByWord(const std::vector<Choice<Value>>& choices) {
  std::map<std::string, T> by_word;
  for (const auto& [word, value] : choices) by_word.emplace(word, value);
  return by_word;
}

// "lu gives L, U and P; cholesky gives L", and so on.
std::string DescribeParts() {
  std::vector<std::string> clauses;
  for (const MethodRow& method : kMethods) {
    std::vector<std::string> parts;
    for (const Part part : method.parts) parts.emplace_back(RowOf(part).name);
    clauses.push_back(absl::StrCat(method.name, " gives ", ListInWords(parts, "and")));
  }
  return absl::StrJoin(clauses, "; ");
}

std::string DescribeNumberTypes() {
  std::vector<std::string> names;
  for (const DType::Row& row : DType::table()) {
    if (!DType(row.kind).is_opaque()) names.emplace_back(row.name);
  }
  return ListInWords(names, "or");
}

void AddPrecision(CLI::App& app, std::optional<DType>& dtype) {
  AddChoice(app, "--dtype", dtype, ByWord<std::optional<DType>>(PrecisionChoices()),
            "The precision to compute in (default: that of the input, and f64 for integers)");
}

void Define(CLI::App& app, Context& context) {
  DefineConnection(app, context.connection);
  AddParsed(app, "--timeout", context.connection.timeout, ParseTime,
            "a time from 1ms to a year, such as 5, 500ms or 2m",
            "The longest wait for an answer of the server (default: none)")
      ->type_name("TIME");
  AddParsed(app, "--header", context.read.header_rows, ParseCount, "a count of rows",
            "How many rows to skip in each text file; 0 says that the first is data")
      ->type_name("ROWS");
  AddChoice(app, "--decimal", context.read.decimal,
            {{"point", io::DecimalMark::kPoint}, {"comma", io::DecimalMark::kComma}},
            "The decimal mark, for text that can be read both ways");
  app.add_option("--max-input", context.read.max_bytes,
                 "The largest array to read (default: 16GiB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  context.read.on_note = [](const std::string& note) { PrintMessage(note); };
}

void Define(CLI::App& app, StatusArguments& arguments) {
  app.description("Show the server's devices, sessions and memory");
  app.add_flag("--json", arguments.json, "Print one JSON object");
  app.add_flag("--watch", arguments.watch, "Show it anew each second, until interrupted");
}

void Define(CLI::App& app, SessionsArguments& arguments) {
  app.description("List your tenant's sessions, or as an admin all, and what they hold");
  CLI::Option* json = app.add_flag("--json", arguments.json, "Print one JSON list");
  app.add_option_function<uint64_t>(
         "--close", [&arguments](uint64_t number) { arguments.close = number; },
         "As an admin, close this session")
      ->type_name("NUMBER")
      ->excludes(json);
}

void Define(CLI::App& app, PublishedArguments& arguments) {
  app.description("List the names that your tenant has published");
  CLI::Option* json = app.add_flag("--json", arguments.json, "Print one JSON list");
  AddParsed(app, "--remove", arguments.remove, ParseName, "a name",
            "Unpublish this name, and delete it from the server's store")
      ->type_name("NAME")
      ->excludes(json);
}

void Define(CLI::App& app, TokenArguments& /*arguments*/) {
  app.description("Make a token for a tenant, and its hash for the server's config");
}

void Define(CLI::App& app, SolveArguments& arguments) {
  app.description("Solve A x = b, by least squares or least norm if need be, and check the answer");
  app.add_option("A", arguments.a, "A matrix, a batch, or @NAME of a published factorization")
      ->required();
  app.add_option("b", arguments.b, "A vector, or one right-hand side per column")->required();
  AddOutput(app, arguments.output);
  auto methods = ByWord<std::optional<Method>>(MethodChoices());
  methods["auto"] = std::nullopt;
  AddChoice(
      app, "--method", arguments.method, methods,
      "auto takes qr unless A is square, tries cholesky if it is symmetric, and else takes lu; "
      "svd and eigh solve for any rank");
  AddPrecision(app, arguments.dtype);
  app.add_flag("--force", arguments.force,
               "Give x even if A is nearly singular or the residual is bad");
  app.footer("Examples:\n  linalg solve A.mtx b.csv -o x.npy\n  linalg solve @model y.csv");
  app.parse_complete_callback([&arguments] {
    if (arguments.is_published() && (arguments.method || arguments.dtype)) {
      throw CLI::ValidationError("@NAME", "a published factorization has its own method and dtype");
    }
  });
}

// All but the method. `files` are examples of what it writes.
void DefineFactorizing(CLI::App& app, FactorizeArguments& arguments, const std::string& files) {
  app.add_option("A", arguments.a, "A matrix, or a batch [..., m, n]")->required();
  AddParsed(app, "-o,--output", arguments.directory, ParseName, "a folder",
            "Write " + files + " to this folder")
      ->type_name("DIR");
  AddParsed(app, "--publish", arguments.publish, ParseName, "a name",
            "Keep it on the server, for `linalg solve @NAME`")
      ->type_name("NAME");
  AddPrecision(app, arguments.dtype);
  app.add_flag("--force", arguments.force, "Go on if a matrix fails, and add info.npy to DIR");
}

void Define(CLI::App& app, FactorizeArguments& arguments) {
  app.description("Factorize a matrix or a batch, and write or publish the factors");
  AddChoice(app, "--method", arguments.method, ByWord<Method>(MethodChoices()), DescribeParts())
      ->required();
  DefineFactorizing(app, arguments, "L.npy, U.npy and so on");
  app.footer(
      "Examples:\n  linalg factorize A.mtx --method lu -o factors\n"
      "  linalg factorize K.npy --method cholesky --publish model");
}

struct EighArguments : FactorizeArguments {};
struct EigArguments : FactorizeArguments {};
struct SvdArguments : FactorizeArguments {};

void Define(CLI::App& app, EighArguments& arguments) {
  app.description("The eigenvalues W, ascending, and eigenvectors V of symmetric matrices");
  arguments.method = Method::kEigh;
  DefineFactorizing(app, arguments, "W.npy and V.npy");
  app.footer("Example:\n  linalg eigh covariance.csv -o components");
}

void Define(CLI::App& app, EigArguments& arguments) {
  app.description("The complex eigenvalues W and eigenvectors V of any square matrices");
  arguments.method = Method::kEig;
  DefineFactorizing(app, arguments, "W.npy and V.npy");
  app.footer("Example:\n  linalg eig A.mtx -o modes");
}

void Define(CLI::App& app, SvdArguments& arguments) {
  app.description("The reduced singular value decomposition, A = U diag(S) VH");
  arguments.method = Method::kSvd;
  DefineFactorizing(app, arguments, "U.npy, S.npy and VH.npy");
  app.footer("Example:\n  linalg svd samples.npy -o parts");
}

void Define(CLI::App& app, MeanArguments& arguments) {
  app.description("The mean of an array, whole or along one axis");
  app.add_option("X", arguments.x, "An array")->required();
  app.add_option_function<int>(
      "--axis", [&arguments](int axis) { arguments.axis = axis; },
      "0 gives the mean of each column, -1 that of each row");
  AddOutput(app, arguments.output);
  app.footer("Example:\n  linalg mean samples.csv --axis 0");
}

void Define(CLI::App& app, FillArguments& arguments) {
  app.description("An array with one value in every element");
  AddParsed(app, "--shape", arguments.shape, ParseShape, "extents such as 3,4", "Such as 3,4")
      ->type_name("EXTENTS")
      ->required();
  AddParsed(app, "--value", arguments.value, ParseScalar, "a number", "A number, nan or inf")
      ->type_name("NUMBER")
      ->required();
  const std::string types = DescribeNumberTypes();
  AddParsed(app, "--dtype", arguments.dtype, ParseNumberType, types, types + " (default: f64)")
      ->type_name("TYPE");
  AddOutput(app, arguments.output);
  app.footer("Example:\n  linalg fill --shape 500 --value 1 -o b.npy");
}

void Define(CLI::App& app, ScalArguments& arguments) {
  app.description("Multiply an array by a number");
  app.add_option("X", arguments.x, "An array")->required();
  AddParsed(app, "--alpha", arguments.alpha, ParseDouble, "a number", "The factor")
      ->type_name("NUMBER")
      ->required();
  AddOutput(app, arguments.output);
  app.footer("Example, which converts a file:\n  linalg scal A.mtx --alpha 1 -o A.npy");
}

using Action = std::function<absl::Status(const Context&)>;

// Sets `chosen` if the command line names this command.
template <typename Arguments>
void AddCommand(CLI::App& app, const std::string& name, Action& chosen) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand(name);
  Define(command, *arguments);
  command.final_callback([&chosen, arguments] {
    chosen = [arguments](const Context& context) { return Run(context, *arguments); };
  });
}

int Main(int argc, char** argv) {
  CLI::App app("Dense linear algebra on a linalgd server", "linalg");
  app.set_version_flag("--version", "linalg " LINALG_VERSION);
  app.require_subcommand(0, 1)->fallthrough();
  Context context;
  Define(app, context);
  Action action;
  AddCommand<StatusArguments>(app, "status", action);
  AddCommand<SolveArguments>(app, "solve", action);
  AddCommand<FactorizeArguments>(app, "factorize", action);
  AddCommand<EighArguments>(app, "eigh", action);
  AddCommand<EigArguments>(app, "eig", action);
  AddCommand<SvdArguments>(app, "svd", action);
  AddCommand<MeanArguments>(app, "mean", action);
  AddCommand<FillArguments>(app, "fill", action);
  AddCommand<ScalArguments>(app, "scal", action);
  AddCommand<PublishedArguments>(app, "published", action);
  AddCommand<SessionsArguments>(app, "sessions", action);
  AddCommand<TokenArguments>(app, "token", action);
  // Last, or the commands would inherit it.
  app.footer(kExamples);

  try {
    app.parse(argc, argv);
    if (!action) throw CLI::RequiredError("A command");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  absl::Status status = CatchInterruptions(io::OutputFile::DiscardAllDrafts);
  try {
    if (status.ok()) status = action(context);
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("this host is out of memory");
  }
  YieldToInterruption();
  if (status.ok()) return 0;
  const bool timed_out = absl::IsDeadlineExceeded(status) && context.connection.timeout.count() > 0;
  PrintMessage(absl::StrCat(status.message(), timed_out ? "; a longer --timeout may help" : ""));
  return kFailure;
}

}  // namespace
}  // namespace linalgd::cli

int main(int argc, char** argv) { return linalgd::cli::Main(argc, argv); }
