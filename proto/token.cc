#include "proto/token.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"

namespace linalgd::wire {
namespace {

constexpr char kHashPrefix[] = "sha256:";

template <size_t kSize>
std::string Hex(const unsigned char (&bytes)[kSize]) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes), kSize});
}

}  // namespace

absl::StatusOr<std::string> NewSecret() {
  unsigned char bytes[16];
  if (RAND_bytes(bytes, sizeof(bytes)) != 1)
    return absl::InternalError("no random bytes to be had");
  return Hex(bytes);
}

std::string Sha256(absl::string_view bytes) {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest);
  return Hex(digest);
}

std::string HashToken(absl::string_view token) { return kHashPrefix + Sha256(token); }

bool IsTokenHash(absl::string_view text) {
  return absl::ConsumePrefix(&text, kHashPrefix) && text.size() == 2 * SHA256_DIGEST_LENGTH &&
         text.find_first_not_of("0123456789abcdef") == absl::string_view::npos;
}

bool SameHash(absl::string_view a, absl::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace linalgd::wire
