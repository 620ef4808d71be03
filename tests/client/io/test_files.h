// Files that tests write, and the outside ones under LINALGD_TEST_DATA.
#pragma once

#include <string>
#include <vector>

namespace linalgd::test {

// A fresh folder, removed with all that it holds when this is dropped.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string Path(const std::string& name) const { return root_ + "/" + name; }
  // Returns the path.
  std::string Write(const std::string& name, const std::string& content) const;
  // Sorted.
  std::vector<std::string> Names() const;

 private:
  std::string root_;
};

std::string ContentOf(const std::string& path);

// The rows of `folder`/EXPECTED.tsv below its header, with the first cell made a path. None if
// LINALGD_TEST_DATA is not set.
std::vector<std::vector<std::string>> ExpectedRows(const std::string& folder);

}  // namespace linalgd::test
