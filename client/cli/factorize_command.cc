#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/diagnosis.h"
#include "client/cli/operands.h"
#include "client/io/array_file.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

absl::StatusOr<HostArray> Download(const Factorization& factorization, Part part) {
  LINALGD_ASSIGN_OR_RETURN(const Array array, factorization.Extract(part, /*allow_failed=*/true));
  return array.Read();
}

absl::StatusOr<HostArray> Prepare(HostArray a, const FactorizeArguments& arguments) {
  const DType dtype = WorkingDType(arguments.dtype, {a.dtype()});
  LINALGD_RETURN_IF_ERROR(FactorizeResult(arguments.method, {dtype, a.shape()}, {}).status());
  LINALGD_ASSIGN_OR_RETURN(a, Cast(std::move(a), dtype));
  if (!NeedsSymmetry(arguments.method)) return a;
  const absl::Status symmetric = CheckSymmetric(a, arguments.method, dtype.epsilon());
  if (!symmetric.ok() && HoldsOnlyLowerTriangles(a)) {
    PrintMessage(arguments.a + ": taken as the lower triangle of a " +
                 (dtype.is_complex() ? "Hermitian" : "symmetric") + " matrix");
  } else {
    LINALGD_RETURN_IF_ERROR(UnlessForced(arguments.force, symmetric));
  }
  return a;
}

absl::Status Print(const Factorization& factorization) {
  LINALGD_ASSIGN_OR_RETURN(const auto output, io::OutputFile::Create(kStandardOutput));
  const char* gap = "";
  for (const Part part : RowOf(factorization.method()).parts) {
    LINALGD_ASSIGN_OR_RETURN(const HostArray values, Download(factorization, part));
    LINALGD_RETURN_IF_ERROR(output->Write(std::exchange(gap, "\n")));
    PrintMessage(absl::StrCat(Name(part), ", of shape ", ToString(values.shape()), ":"));
    LINALGD_RETURN_IF_ERROR(io::WriteArrayFile(kStandardOutput, values));
  }
  return absl::OkStatus();
}

// No file is replaced before all are written, so that old and new factors do not mix.
absl::Status Save(const Factorization& factorization, const std::optional<HostArray>& info,
                  const std::filesystem::path& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error)
    return absl::ErrnoToStatus(error.value(), directory.string() + ": cannot make the folder");

  std::vector<std::unique_ptr<io::OutputFile>> staged;
  for (const Part part : RowOf(factorization.method()).parts) {
    LINALGD_ASSIGN_OR_RETURN(const HostArray values, Download(factorization, part));
    LINALGD_ASSIGN_OR_RETURN(
        staged.emplace_back(),
        io::StageArrayFile(directory / absl::StrCat(Name(part), ".npy"), values));
  }
  if (info) {
    LINALGD_ASSIGN_OR_RETURN(staged.emplace_back(),
                             io::StageArrayFile(directory / "info.npy", *info));
  }
  const auto delay = DelayInterruption();
  for (const auto& file : staged) {
    LINALGD_RETURN_IF_ERROR(WithContext(directory.string(), file->Commit()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Run(const Context& context, const FactorizeArguments& arguments) {
  LINALGD_ASSIGN_OR_RETURN(HostArray given, ReadOperand(arguments.a, context.read));
  absl::StatusOr<HostArray> values = Prepare(std::move(given), arguments);
  LINALGD_RETURN_IF_ERROR(WithContext(arguments.a, values.status()));

  LINALGD_ASSIGN_OR_RETURN(const OpenedSession opened, OpenSession(context.connection));
  Session& session = *opened.session;
  LINALGD_ASSIGN_OR_RETURN(const Array a, session.AsArray(std::exchange(*values, {})));
  LINALGD_ASSIGN_OR_RETURN(const Factorization factorization,
                           session.Factorize(a, arguments.method));
  LINALGD_ASSIGN_OR_RETURN(const std::vector<int32_t> info, factorization.Info());
  LINALGD_RETURN_IF_ERROR(
      UnlessForced(arguments.force, WithContext(arguments.a, CheckInfo(arguments.method, info))));
  PrintMessage(absl::StrCat("factorized ", ToString(a.shape()), " by ", Name(arguments.method),
                            " in ", a.dtype().name(), " on ", DescribeDevice(session)));

  if (arguments.directory) {
    std::optional<HostArray> saved_info;
    if (arguments.force) {
      LINALGD_ASSIGN_OR_RETURN(saved_info, HostArray::FromValues(DropLast(a.shape(), 2), info));
    }
    LINALGD_RETURN_IF_ERROR(Save(factorization, saved_info, *arguments.directory));
  }
  if (arguments.publish) {
    LINALGD_ASSIGN_OR_RETURN(const uint64_t generation,
                             session.Publish(*arguments.publish, {{"", &factorization}}));
    PrintMessage(
        absl::StrCat("published @", *arguments.publish, ", generation ", generation,
                     context.connection.local ? "; it ends now, with the private server" : ""));
  }
  return arguments.directory || arguments.publish ? absl::OkStatus() : Print(factorization);
}

}  // namespace linalgd::cli
