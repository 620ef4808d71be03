#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace linalgd::io {

// Takes the bytes of a file, piece by piece.
using ByteSink = std::function<absl::Status(absl::string_view)>;

// A file that takes the place of `path` only when it is committed, with the permissions of the one
// it replaces. A pipe or a device is written directly, and "-" is standard output.
class OutputFile {
 public:
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& path);

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  // Discards what was not committed.
  ~OutputFile();

  absl::Status Write(absl::string_view bytes);
  absl::Status Commit();

  // For a process that is about to die: removes the draft of every file that is not committed, and
  // lets no other be made. Any thread may call it.
  static void DiscardAllDrafts();

 private:
  OutputFile() = default;

  absl::Status OpenTemporary(const std::string& path);
  void ForgetTemporary();

  int descriptor_ = -1;
  // Both are empty when the bytes go straight to their destination.
  std::string temporary_;
  std::string destination_;
};

}  // namespace linalgd::io
