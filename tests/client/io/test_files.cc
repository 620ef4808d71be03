#include "tests/client/io/test_files.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "absl/strings/str_split.h"

namespace linalgd::test {

ScratchFolder::ScratchFolder() : root_(std::filesystem::temp_directory_path() / "linalg-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot make " + root_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string ScratchFolder::Write(const std::string& name, const std::string& content) const {
  std::ofstream(Path(name), std::ios::binary) << content;
  return Path(name);
}

std::vector<std::string> ScratchFolder::Names() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(root_)) {
    names.push_back(entry.path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string ContentOf(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::vector<std::string>> ExpectedRows(const std::string& folder) {
  const char* root = std::getenv("LINALGD_TEST_DATA");
  if (root == nullptr || *root == '\0') return {};
  const std::filesystem::path base = std::filesystem::absolute(root) / folder;
  const std::vector<std::string> lines =
      absl::StrSplit(ContentOf(base / "EXPECTED.tsv"), '\n', absl::SkipEmpty());
  std::vector<std::vector<std::string>> rows;
  for (size_t i = 1; i < lines.size(); ++i) {
    std::vector<std::string> cells = absl::StrSplit(lines[i], '\t');
    cells[0] = base / cells[0];
    rows.push_back(std::move(cells));
  }
  return rows;
}

}  // namespace linalgd::test
