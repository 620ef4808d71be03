#include "core/cuda/jit/compiler.h"

#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <type_traits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/array/status_macros.h"
#include "core/cuda/jit/embedded_sources.h"

namespace linalgd::core {
namespace {

// Subnormals, division and square roots keep NVRTC's defaults, which are IEEE's.
std::vector<std::string> Options(int architecture, CodeFormat format) {
  const char* const kind = format == CodeFormat::kPtx ? "compute_" : "sm_";
  return {absl::StrCat("--gpu-architecture=", kind, architecture), "--std=c++20",
          "--device-as-default-execution-space", "--minimal", "--no-cache"};
}

absl::Status NvrtcStatus(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("NVRTC: ", nvrtcGetErrorString(result)));
}

struct DestroyProgram {
  void operator()(nvrtcProgram program) const { nvrtcDestroyProgram(&program); }
};
using Program = std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, DestroyProgram>;

absl::StatusOr<Program> NewProgram(const KernelSource& source) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const EmbeddedSource& header : EmbeddedSources()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  LINALGD_RETURN_IF_ERROR(NvrtcStatus(nvrtcCreateProgram(
      &program, source.text.c_str(), "entry_point.cu", names.size(), texts.data(), names.data())));
  return Program(program);
}

std::string Log(nvrtcProgram program) {
  size_t size = 0;
  if (nvrtcGetProgramLogSize(program, &size) != NVRTC_SUCCESS || size == 0) return "";
  std::string log(size - 1, '\0');
  return nvrtcGetProgramLog(program, log.data()) == NVRTC_SUCCESS ? log : "";
}

}  // namespace

bool CanCompileFor(int architecture) {
  int count = 0;
  if (nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS) return false;
  std::vector<int> supported(count);
  return nvrtcGetSupportedArchs(supported.data()) == NVRTC_SUCCESS &&
         std::ranges::find(supported, architecture) != supported.end();
}

absl::StatusOr<std::string> Compile(const KernelSource& source, int architecture,
                                    CodeFormat format) {
  LINALGD_ASSIGN_OR_RETURN(const Program program, NewProgram(source));
  std::vector<std::string> options = Options(architecture, format);
  if (!source.contracts) options.emplace_back("--fmad=false");
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  const nvrtcResult result = nvrtcCompileProgram(program.get(), words.size(), words.data());
  if (result != NVRTC_SUCCESS) {
    return absl::InternalError(absl::StrCat("compiling ", source.name, ": ",
                                            nvrtcGetErrorString(result), "\n", Log(program.get())));
  }
  const auto get_size = format == CodeFormat::kPtx ? nvrtcGetPTXSize : nvrtcGetCUBINSize;
  const auto get_code = format == CodeFormat::kPtx ? nvrtcGetPTX : nvrtcGetCUBIN;
  size_t size = 0;
  LINALGD_RETURN_IF_ERROR(NvrtcStatus(get_size(program.get(), &size)));
  std::string code(size, '\0');
  LINALGD_RETURN_IF_ERROR(NvrtcStatus(get_code(program.get(), code.data())));
  return code;
}

std::string CompilerVersion(int architecture, CodeFormat format) {
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  return absl::StrCat("NVRTC ", major, ".", minor, " ",
                      absl::StrJoin(Options(architecture, format), " "), " ",
                      EmbeddedSourcesDigest());
}

}  // namespace linalgd::core
