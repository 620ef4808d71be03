#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace linalgd::test {

// A certificate authority that lasts as long as a test. All its text is PEM.
class Authority {
 public:
  struct Identity {
    std::string certificate;
    std::string key;
  };

  Authority();

  std::string certificate() const;
  // `names` is a subjectAltName. With `days` below 0 the certificate has expired.
  Identity Issue(const std::string& names = "IP:127.0.0.1", int days = 1) const;

 private:
  std::shared_ptr<EVP_PKEY> key_;
  std::shared_ptr<X509> certificate_;
};

}  // namespace linalgd::test
