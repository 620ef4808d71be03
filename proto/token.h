// Bearer tokens, and the form in which a server stores them.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace linalgd::wire {

// 128 random bits, in hexadecimal.
absl::StatusOr<std::string> NewSecret();

// In 64 hexadecimal digits.
std::string Sha256(absl::string_view bytes);

// "sha256:" and 64 hexadecimal digits. A token is random, so it needs no salt and no slow hash.
std::string HashToken(absl::string_view token);
bool IsTokenHash(absl::string_view text);
// Takes as long wherever the two differ.
bool SameHash(absl::string_view a, absl::string_view b);

}  // namespace linalgd::wire
